"""How a pipeline that cannot stall meets a stream that can."""

from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, index_width, module
from bitflume.ip.stream import fifo


def landing_depth(latency: int) -> int:
    """The depth that keeps a pipeline at full rate, given its cycles from `reserve` to `arrive`."""
    return 1 << index_width(latency + fifo.LATENCY + 2)


@module
def landing(
    clk: Wire, rst: Wire, room: Wire, reserve: Wire, arrive: Wire, payload: list[Wire], m_axis: Channel, depth: int
) -> Parts:
    """A FIFO whose places are reserved ahead, so that the pipeline which fills it never has to stop.

    Raise `reserve`, only while `room` is high, as a beat enters the pipeline, and `arrive` as its `payload` leaves.
    `room` comes from a register and is low in reset. Latency 2 from `arrive`, in order.
    """
    landed = clone(m_axis)
    vars(landed).update(zip(m_axis.fields, payload, strict=True), valid=arrive)
    reserved = bits(index_width(depth) + 1)
    freed = flag()
    queue = fifo.fifo(clk, rst, landed, m_axis, depth)

    @always_comb
    def offer() -> None:
        room.next = not reserved[len(reserved) - 1] and not rst

    @always(clk.posedge)
    def count() -> None:
        freed.next = m_axis.valid and m_axis.ready
        if reserve != freed:
            reserved.next = reserved + (1 if reserve else -1)
        if rst:
            reserved.next = 0

    return queue, offer, count
