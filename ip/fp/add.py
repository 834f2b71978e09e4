from myhdl import always, always_comb, concat, modbv

from bitflume.ip.fp.number import Number, number, unpack
from bitflume.ip.fp.pipeline import bypass, stage_enables
from bitflume.ip.fp.rounding import round_and_pack
from bitflume.ip.fp.shift import distance_bits, normalise, shift_right
from bitflume.ip.hdl import Parts, Wire, bits, clone, flag, like, module
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS

SUM_BITS = 4  # a carry above the operands; guard, round and sticky bits below


@module
def unrounded_sum(clk: Wire, enables: list[Wire], a: Number, b: Number, total: Number, scale: Wire) -> Parts:
    """Swaps, aligns and adds, a cycle each. `scale` is the greater exponent, a cycle before `total`.

    The swap waits only for the exponents, so the operand with the greater one, be it infinite, must be the larger.
    Where they are equal and the smaller operand leads, that one is subtracted instead.
    """
    width = len(a.significand) + 3
    leader, waiting = clone(a), Number(len(scale), width)
    vars(waiting).update(exponent=scale)
    follower, aligned, distance = bits(width), bits(width), distance_bits(bits(width))
    opposed, level, a_less, subtracts, inverts = (flag() for _ in range(5))
    farthest = (1 << len(distance)) - 1

    @always(clk.posedge)
    def order() -> None:
        if enables[0]:
            a_lead = modbv(a.exponent.signed() - b.exponent.signed())[len(scale) + 1 :]
            swap = a_lead[len(scale)]
            # Inverting a negative lead gives one less than its magnitude; `a` makes that up by starting a place lower.
            lead = modbv(a_lead ^ -swap)[len(scale) :]
            distance.next = farthest if lead >> len(distance) != 0 else lead
            # These choose by masks, which spares a simulator a branch that it cannot predict.
            follower.next = (a.significand & -swap) << 2 | (b.significand & swap - 1) << 3
            leader.significand.next = b.significand & -swap | a.significand & swap - 1
            leader.exponent.next = b.exponent & -swap | a.exponent & swap - 1
            leader.sign.next = b.sign & swap | a.sign & swap - 1
            leader.infinite.next = a.infinite or b.infinite
            leader.nan.next = a.nan or b.nan or (a.infinite and b.infinite and a.sign != b.sign)
            opposed.next = a.sign != b.sign
            level.next = a.exponent == b.exponent
            # Of equal magnitudes the positive one counts as larger, which makes x − x = +0.
            a_less.next = concat(a.significand, b.sign) < concat(b.significand, a.sign)

    @always(clk.posedge)
    def wait() -> None:
        if enables[1]:
            flip = opposed and level and a_less
            waiting.significand.next = (leader.significand << 3) ^ -flip
            waiting.sign.next = leader.sign != flip
            waiting.infinite.next = leader.infinite
            waiting.nan.next = leader.nan
            scale.next = leader.exponent
            subtracts.next = opposed
            inverts.next = opposed and not flip

    @always(clk.posedge)
    def combine() -> None:
        if enables[2]:
            addend = modbv(aligned ^ -inverts)[width:]
            total.significand.next = waiting.significand + concat(subtracts, addend) + subtracts
            total.exponent.next = scale + 1

    aligner = shift_right(clk, enables[1], follower, distance, aligned)
    flags = bypass(clk, enables[2:], waiting.flags, total.flags)
    return order, aligner, wait, combine, flags


@module
def add(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format) -> Parts:
    """a + b, correctly rounded. Latency 6, an operation a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["add"].latency(fmt))
    augend, addend, total, normal = number(fmt), number(fmt), number(fmt, SUM_BITS), number(fmt, SUM_BITS)
    scale, stop = like(total.exponent), like(total.significand)

    @always(clk.posedge)
    def mark_subnormal() -> None:
        # Normalising no further than exponent 1 leaves a subnormal sum in place, and spares a second shifter.
        if enables[2]:
            stop.next = (1 << len(stop) - 1) >> scale[fmt.exponent :]

    operands = [unpack(a, augend, fmt), unpack(b, addend, fmt)]
    adder = unrounded_sum(clk, enables[:3], augend, addend, total, scale)
    shifter = normalise(clk, enables[3:5], total, normal, stop)
    rounder = round_and_pack(clk, enables[5], normal, result, fmt)
    return chain, operands, adder, mark_subnormal, shifter, rounder


@module
def subtract(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format) -> Parts:
    """a − b, correctly rounded. Latency 6, an operation a cycle."""
    negated = like(b)

    @always_comb
    def negate() -> None:
        negated.next = b ^ 1 << fmt.width - 1

    adder = add(clk, enable, a, negated, result, fmt)
    return negate, adder
