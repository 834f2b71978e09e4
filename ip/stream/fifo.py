from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Ports, Wire, bits, flag, index_width, module, vector_stream
from bitflume.ip.stream.ram import ram
from bitflume.spec.stream import FifoParams

LATENCY = 2


@module
def fifo(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel, depth: int) -> Parts:
    """A queue of `depth` beats, a power of two, and one more in its output register.

    Latency 2, in order, a beat a cycle from depth 4 up. Neither side's ready or valid depends on the other side.
    """
    assert depth & (depth - 1) == 0 and depth >= 2
    head, tail = bits(index_width(depth)), bits(index_width(depth))
    stored = bits(index_width(depth) + 1)
    push, pop, offering, has_stored = flag(), flag(), flag(), flag()
    fields = [
        ram(clk, push, tail, incoming, pop, head, outgoing, depth)
        for incoming, outgoing in zip(s_axis.payload, m_axis.payload, strict=True)
    ]

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = not stored[len(stored) - 1] and not rst
        m_axis.valid.next = offering and not rst
        push.next = s_axis.valid and not stored[len(stored) - 1]
        pop.next = has_stored and (m_axis.ready or not offering)

    @always(clk.posedge)
    def count() -> None:
        if push:
            tail.next = tail + 1
        if pop:
            head.next = head + 1
        if push != pop:
            stored.next = stored + (1 if push else -1)
            has_stored.next = push or stored != 1
        offering.next = has_stored or (offering and not m_axis.ready)
        if rst:
            head.next = 0
            tail.next = 0
            stored.next = 0
            has_stored.next = False
            offering.next = False

    return fields, handshake, count


def ports(params: FifoParams) -> Ports:
    return {"s_axis": vector_stream(params.width), "m_axis": vector_stream(params.width), "depth": params.depth}
