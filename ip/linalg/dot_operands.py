"""The front of every reduction: vectors set side by side and padded, and their products."""

from myhdl import always, always_comb

from bitflume.ip.fp.multiply import multiply
from bitflume.ip.hdl import Channel, Parts, Wire, clone, flag, module
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS


class Operands(Channel):
    """A beat of x, and of y unless the reduction is a plain sum. Every lane counts; `error` is valid with `last`."""

    def __init__(self, fmt: Format, lanes: int, vectors: int) -> None:
        words = {f"{name}{lane}": fmt.width for name in "xy"[:vectors] for lane in range(lanes)}
        super().__init__(**words, last=bool, error=bool)

    @property
    def factors(self) -> list[list[Wire]]:
        """For each vector, its lanes."""
        vectors = [[word for name, word in self.fields.items() if name[0] == letter] for letter in "xy"]
        return [lanes for lanes in vectors if lanes]


def negative_zero(fmt: Format) -> int:
    """The one value whose addition changes nothing: +0 would turn a sum of −0 into +0."""
    return 1 << fmt.width - 1


@module
def operands(clk: Wire, rst: Wire, s_axis: list[Channel], m_axis: Operands, fmt: Format) -> Parts:
    """Takes a beat of each vector at once, and makes the term of each lane that is not kept −0.

    An empty vector becomes the single term +0. If one vector ends first, its last beat waits while the other is
    drained, and the last beat out carries `error` and a NaN. Latency 1, a beat a cycle, in order.
    """
    x, y = s_axis[0], s_axis[-1]
    paired = len(s_axis) == 2
    xs, ys = m_axis.factors[0], m_axis.factors[-1]
    lanes, width, size = len(xs), fmt.width, fmt.width // 8
    padding = negative_zero(fmt)
    take, offering, first, unequal, differs = flag(), flag(), flag(), flag(), flag()
    whole = sum(1 << lane * size + size - 1 for lane in range(lanes))  # a lane is kept if its top byte is

    @always_comb
    def handshake() -> None:
        take.next = x.valid and y.valid and (m_axis.ready or not offering) and not rst
        x.ready.next = take and (y.last or not x.last)
        if paired:
            y.ready.next = take and (x.last or not y.last)
        m_axis.valid.next = offering and not rst
        differs.next = paired and (unequal or x.last != y.last or (x.keep ^ y.keep) & whole != 0)

    @always(clk.posedge)
    def load() -> None:
        if m_axis.ready:
            offering.next = False
        if take:
            for lane in range(lanes):
                kept = x.keep[lane * size + size - 1]
                xs[lane].next = x.data[lane * width + width : lane * width] if kept else padding
                if lane == 0:
                    if first and not kept:
                        xs[0].next = 0
                    if differs:
                        xs[0].next = fmt.nan
                if paired:
                    ys[lane].next = y.data[lane * width + width : lane * width] if kept else 0
            offering.next = True
            m_axis.last.next = x.last and y.last
            m_axis.error.next = differs
            first.next = x.last and y.last
            unequal.next = differs and not (x.last and y.last)
        if rst:
            offering.next = False
            first.next = True
            unequal.next = False

    return handshake, load


def term_latency(fmt: Format, vectors: int) -> int:
    return OPERATORS["multiply"].latency(fmt) if vectors == 2 else 0


def terms(clk: Wire, enable: Wire, factors: list[list[Wire]], fmt: Format) -> tuple[list[Wire], Parts]:
    """What is to be summed, `term_latency` after `enable`, and the multipliers that make it."""
    if len(factors) == 1:
        return factors[0], []
    products = clone(factors[0])
    return products, [multiply(clk, enable, x, y, xy, fmt) for x, y, xy in zip(*factors, products, strict=True)]
