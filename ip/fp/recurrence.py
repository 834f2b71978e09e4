"""The end that division and square root share."""

from myhdl import always, concat, modbv

from bitflume.ip.fp.number import number
from bitflume.ip.fp.pipeline import bypass
from bitflume.ip.fp.rounding import round_any_exponent
from bitflume.ip.hdl import Parts, Wire, module
from bitflume.spec.fp import Format


@module
def round_digits(
    clk: Wire,
    enables: list[Wire],
    head: list[Wire],
    digits: Wire,
    remainder: Wire,
    last_term: Wire,
    word: Wire,
    fmt: Format,
) -> Parts:
    """Rounds what a non-restoring recurrence found: `digits` under a spare zero, then the sign of `remainder`.

    An exact result ends in a zero, so it leaves a remainder of −`last_term`. `head` holds the flags and the exponent;
    it is taken with the first of `enables`, and the rest with the fourth from last.
    """
    width = len(remainder)
    value = number(fmt, len(digits) - fmt.fraction)

    @always(clk.posedge)
    def finish() -> None:
        if enables[-4]:
            # A sum is zero only if each bit cancels the carry into it, and then the carries need no chain.
            carries = modbv((remainder | last_term) << 1)[width:]
            value.significand.next = concat(digits, not remainder[width - 1], remainder ^ last_term != carries)

    wait = bypass(clk, enables[:-3], head, value.head)
    rounder = round_any_exponent(clk, enables[-3:], value, word, fmt)
    return finish, wait, rounder
