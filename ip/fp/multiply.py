from myhdl import always, block, concat, modbv

from bitflume.ip.fp.number import Number, number
from bitflume.ip.fp.pipeline import bypass, stage_enables
from bitflume.ip.fp.rounding import round_any_exponent
from bitflume.ip.fp.shift import unpack_normal
from bitflume.ip.hdl import Parts, Wire, bits, clone, module
from bitflume.spec.fp import Format
from bitflume.spec.operators import MULTIPLIER_BITS, OPERATORS


@block
def _add_shifted(clk: Wire, enable: Wire, low: list[Wire], high: list[Wire], total: Wire, distance: int) -> Parts:
    """total = low + (high << distance), where each list holds the pieces of a number, lowest first."""

    @always(clk.posedge)
    def overlap() -> None:
        if enable:
            upper = modbv(concat(*reversed(low))[:distance] + concat(*reversed(high)))[len(total) - distance :]
            total.next = concat(upper, low[0][distance:])

    return overlap


@module
def wide_product(clk: Wire, enables: list[Wire], a: Wire, b: Wire, product: Wire) -> Parts:
    """Multiplies integers of one width on a square of DSP blocks, each between registers of its own."""
    width = len(a)
    count = -(-width // MULTIPLIER_BITS)
    side = -(-width // count)
    edges = [min(side * index, width) for index in range(count + 1)]
    tiles = [[bits(2 * side) for _ in range(count)] for _ in range(count)] if count > 1 else [[product]]

    @always(clk.posedge)
    def multiply_tiles() -> None:
        if enables[0]:
            for row in range(count):
                for column in range(count):
                    tiles[row][column].next = a[edges[column + 1] : edges[column]] * b[edges[row + 1] : edges[row]]

    if count == 1:
        return multiply_tiles

    # Every other tile of a row joins end to end, so one adder sums the row. The rows then join one a cycle.
    rows = [bits(width + edges[row + 1] - edges[row]) for row in range(count)]
    due = rows[:2] + clone(rows[2:])
    sums = [rows[0], *(bits(width + edge) for edge in edges[2:-1]), product]
    row_adders = [_add_shifted(clk, enables[1], tiles[k][::2], tiles[k][1::2], rows[k], side) for k in range(count)]
    waits = [bypass(clk, enables[2 : k + 1], [rows[k]], [due[k]]) for k in range(2, count)]
    joins = [_add_shifted(clk, enables[k + 1], [sums[k - 1]], [due[k]], sums[k], edges[k]) for k in range(1, count)]
    return multiply_tiles, row_adders, waits, joins


@module
def exact_product(clk: Wire, enables: list[Wire], a: Number, b: Number, product: Number, fmt: Format) -> Parts:
    """a × b with every bit kept. Both must be normalised."""
    early = clone(product.head) if enables[1:] else product.head
    sign, infinite, nan, exponent = early

    @always(clk.posedge)
    def classify() -> None:
        if enables[0]:
            sign.next = a.sign != b.sign
            infinite.next = a.infinite or b.infinite
            zero = not (a.significand[fmt.fraction] and b.significand[fmt.fraction])
            nan.next = a.nan or b.nan or (zero and (a.infinite or b.infinite))
            exponent.next = a.exponent + b.exponent + (1 - fmt.bias)

    multiplier = wide_product(clk, enables, a.significand, b.significand, product.significand)
    wait = bypass(clk, enables[1:], early, product.head) if enables[1:] else []
    return classify, multiplier, wait


@module
def multiply(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format) -> Parts:
    """a × b, correctly rounded. Latency 8 in f32 and 9 in f64, an operation a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["multiply"].latency(fmt))
    left, right, product = number(fmt), number(fmt), number(fmt, fmt.fraction + 1)
    operands = [unpack_normal(clk, enables[:2], a, left, fmt), unpack_normal(clk, enables[:2], b, right, fmt)]
    multiplier = exact_product(clk, enables[2:-3], left, right, product, fmt)
    rounder = round_any_exponent(clk, enables[-3:], product, result, fmt)
    return chain, operands, multiplier, rounder
