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
    """Compares, swaps, aligns and adds, a cycle each. The operand with the greater exponent must not be the smaller.

    `scale` is that exponent, a cycle before `total`.
    """
    width = len(a.significand) + 3
    first, second = clone(a), clone(b)
    swap, a_lead, b_lead = flag(), like(a.exponent), like(a.exponent)
    larger, waiting = clone(a), clone(a)
    smaller, aligned, distance = bits(width), bits(width), distance_bits(bits(width))
    opposed, subtracts = flag(), flag()
    farthest = (1 << len(distance)) - 1

    @always(clk.posedge)
    def compare() -> None:
        if enables[0]:
            # Of equal magnitudes the positive one counts as larger, which makes x − x = +0.
            a_rank = concat(a.exponent, a.significand, not a.sign)
            b_rank = concat(b.exponent, b.significand, not b.sign)
            swap.next = a_rank.signed() < b_rank.signed()
            a_lead.next = a.exponent - b.exponent
            b_lead.next = b.exponent - a.exponent

    @always(clk.posedge)
    def order() -> None:
        if enables[1]:
            lead = concat(b_lead if swap else a_lead)
            distance.next = farthest if lead >> len(distance) != 0 else lead
            smaller.next = (first.significand if swap else second.significand) << 3
            opposed.next = first.sign != second.sign
            larger.significand.next = second.significand if swap else first.significand
            larger.exponent.next = second.exponent if swap else first.exponent
            larger.sign.next = first.sign if first.infinite else second.sign if swap or second.infinite else first.sign
            larger.infinite.next = first.infinite or second.infinite
            larger.nan.next = (
                first.nan or second.nan or (first.infinite and second.infinite and first.sign != second.sign)
            )

    @always(clk.posedge)
    def combine() -> None:
        if enables[3]:
            addend = concat(subtracts, ~aligned if subtracts else aligned)
            total.significand.next = (waiting.significand << 3) + addend + subtracts
            total.exponent.next = scale + 1

    waiting.exponent = scale
    operands = bypass(clk, enables[:1], [*a.fields, *b.fields], [*first.fields, *second.fields])
    aligner = shift_right(clk, enables[2], smaller, distance, aligned)
    wait = bypass(clk, enables[2:3], [*larger.fields, opposed], [*waiting.fields, subtracts])
    flags = bypass(clk, enables[3:], waiting.flags, total.flags)
    return compare, operands, order, aligner, wait, combine, flags


@module
def add(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format) -> Parts:
    """a + b, correctly rounded. Latency 7, an operation a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["add"].latency(fmt))
    augend, addend, total, normal = number(fmt), number(fmt), number(fmt, SUM_BITS), number(fmt, SUM_BITS)
    scale, stop = like(total.exponent), like(total.significand)

    @always(clk.posedge)
    def mark_subnormal() -> None:
        # Normalising no further than exponent 1 leaves a subnormal sum in place, and spares a second shifter.
        if enables[3]:
            stop.next = (1 << len(stop) - 1) >> scale[fmt.exponent :]

    operands = [unpack(a, augend, fmt), unpack(b, addend, fmt)]
    adder = unrounded_sum(clk, enables[:4], augend, addend, total, scale)
    shifter = normalise(clk, enables[4:6], total, normal, stop)
    rounder = round_and_pack(clk, enables[6], normal, result, fmt)
    return chain, operands, adder, mark_subnormal, shifter, rounder


@module
def subtract(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format) -> Parts:
    """a − b, correctly rounded. Latency 7, an operation a cycle."""
    negated = like(b)

    @always_comb
    def negate() -> None:
        negated.next = b ^ 1 << fmt.width - 1

    adder = add(clk, enable, a, negated, result, fmt)
    return negate, adder
