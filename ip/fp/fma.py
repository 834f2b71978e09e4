from myhdl import always

from bitflume.ip.fp.add import SUM_BITS, unrounded_sum
from bitflume.ip.fp.multiply import exact_product
from bitflume.ip.fp.number import Number, number
from bitflume.ip.fp.pipeline import bypass, stage_enables
from bitflume.ip.fp.rounding import round_any_exponent
from bitflume.ip.fp.shift import nearly_normalise, unpack_normal
from bitflume.ip.hdl import Parts, Wire, clone, like, module
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS


@module
def _term(clk: Wire, enable: Wire, value: Number, term: Number) -> Parts:
    """Widens a value, and gives it an exponent that ranks it: zero lowest and infinity highest. Latency 1.

    The leading one must be on top; in a value that is already wide, as a product is, it may be one place short.
    """
    top, room = len(value.significand) - 1, len(term.significand) - len(value.significand)
    highest = (1 << len(term.exponent) - 1) - 1

    @always(clk.posedge)
    def rank() -> None:
        if enable:
            short = bool(room == 0 and not value.significand[top])
            term.significand.next = value.significand << 1 if short else value.significand << room
            if value.infinite:
                term.exponent.next = highest
            elif value.significand[: top - 1] == 0:
                term.exponent.next = -1 - highest
            else:
                term.exponent.next = value.exponent - short

    flags = bypass(clk, [enable], value.flags, term.flags)
    return rank, flags


@module
def fma(clk: Wire, enable: Wire, a: Wire, b: Wire, c: Wire, result: Wire, fmt: Format) -> Parts:
    """a × b + c, rounded once. Latency 14 in f32 and 15 in f64, an operation a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["fma"].latency(fmt))
    left, right, addend, late_addend = (number(fmt) for _ in range(4))
    product, product_term, addend_term = (number(fmt, fmt.fraction + 1) for _ in range(3))
    total = number(fmt, fmt.fraction + 1 + SUM_BITS)
    normal, scale = clone(total), like(total.exponent)

    operands = [unpack_normal(clk, enables[:2], *pair, fmt) for pair in ((a, left), (b, right), (c, addend))]
    multiplier = exact_product(clk, enables[2:-9], left, right, product, fmt)
    wait = bypass(clk, enables[2:-9], addend.fields, late_addend.fields)
    terms = [_term(clk, enables[-9], product, product_term), _term(clk, enables[-9], late_addend, addend_term)]
    adder = unrounded_sum(clk, enables[-8:-5], product_term, addend_term, total, scale)
    shifter = nearly_normalise(clk, enables[-5:-3], total, normal)
    rounder = round_any_exponent(clk, enables[-3:], normal, result, fmt)
    return chain, operands, multiplier, wait, terms, adder, shifter, rounder
