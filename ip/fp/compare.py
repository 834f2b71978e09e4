"""Comparisons, min and max, and the two operators that change only the sign."""

from myhdl import always, always_comb, concat

from bitflume.ip.fp.number import number, unpack
from bitflume.ip.fp.pipeline import bypass, stage_enables
from bitflume.ip.hdl import Parts, Record, Wire, flag, like, module
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS


def _relation() -> Record:
    """`before` counts −0 as below +0, and means nothing if the two words are the same."""
    return Record(before=bool, equal=bool, a_nan=bool, b_nan=bool)


@module
def _relate(clk: Wire, enable: Wire, a: Wire, b: Wire, relation: Record, fmt: Format) -> Parts:
    """How a stands to b. Latency 1."""
    first, second = number(fmt), number(fmt)
    nearer_zero, a_negative, b_negative = flag(), flag(), flag()
    sign = fmt.width - 1

    @always(clk.posedge)
    def measure() -> None:
        if enable:
            nearer_zero.next = a[sign:] < b[sign:]
            a_negative.next = first.sign
            b_negative.next = second.sign
            relation.equal.next = a == b or a[sign:] | b[sign:] == 0
            relation.a_nan.next = first.nan
            relation.b_nan.next = second.nan

    @always_comb
    def order() -> None:
        relation.before.next = a_negative if a_negative != b_negative else nearer_zero != a_negative

    operands = [unpack(a, first, fmt), unpack(b, second, fmt)]
    return operands, measure, order


@module
def compare(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format, less: bool, equal: bool) -> Parts:
    """a < b if `less`, a = b if `equal`, or either. Zeros are equal; NaN gives false. Latency 2, one a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["less"].latency(fmt))
    relation = _relation()

    @always(clk.posedge)
    def decide() -> None:
        if enables[1]:
            holds = bool(equal if relation.equal else less and relation.before)
            result.next = holds and not relation.a_nan and not relation.b_nan

    comparator = _relate(clk, enable, a, b, relation, fmt)
    return chain, comparator, decide


@module
def extreme(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format, greatest: bool) -> Parts:
    """The least or the greatest of a and b. A number beats a NaN, and −0 is below +0. Latency 2, one a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["min"].latency(fmt))
    relation, first, second = _relation(), like(a), like(b)

    @always(clk.posedge)
    def choose() -> None:
        if enables[1]:
            if relation.a_nan and relation.b_nan:
                result.next = fmt.nan
            elif relation.b_nan or (not relation.a_nan and relation.before != greatest):
                result.next = first
            else:
                result.next = second

    comparator = _relate(clk, enable, a, b, relation, fmt)
    wait = bypass(clk, [enable], [a, b], [first, second])
    return chain, comparator, wait, choose


@module
def change_sign(clk: Wire, enable: Wire, a: Wire, result: Wire, fmt: Format, negate: bool) -> Parts:
    """−a if `negate`, else |a|. Latency 1, one a cycle."""
    value = number(fmt)

    @always(clk.posedge)
    def sign() -> None:
        if enable:
            result.next = fmt.nan if value.nan else concat(negate and not value.sign, a[fmt.width - 1 :])

    operand = unpack(a, value, fmt)
    return operand, sign
