from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Ports, Wire, clone, flag, module, vector_stream
from bitflume.spec.stream import StreamParams


@module
def register_slice(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel) -> Parts:
    """Registers valid, ready and the payload, so that no path but reset crosses it.

    Latency 1, a beat a cycle, in order. Ready drops a cycle late, so a second register catches the beat in flight.
    """
    incoming, outgoing = s_axis.payload, m_axis.payload
    caught = clone(incoming)
    offering, has_caught = flag(), flag()

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = not has_caught and not rst
        m_axis.valid.next = offering and not rst

    @always(clk.posedge)
    def advance() -> None:
        if not has_caught:
            for field in range(len(incoming)):
                caught[field].next = incoming[field]
        if m_axis.ready or not offering:
            for field in range(len(incoming)):
                outgoing[field].next = caught[field] if has_caught else incoming[field]
            offering.next = has_caught or s_axis.valid
            has_caught.next = False
        elif s_axis.valid:
            has_caught.next = True
        if rst:
            offering.next = False
            has_caught.next = False

    return handshake, advance


def ports(params: StreamParams) -> Ports:
    return {"s_axis": vector_stream(params.width), "m_axis": vector_stream(params.width)}
