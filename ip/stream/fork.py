from myhdl import always, always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Ports, Wire, bits, connect, module, vector_stream
from bitflume.spec.stream import BranchParams


@module
def fork(clk: Wire, rst: Wire, s_axis: Channel, m_axis: list[Channel]) -> Parts:
    """Copies each beat to every output. Each takes it when it is ready, and the next beat follows once all have.

    Latency 0, a beat a cycle, in order. No output's valid depends on another's ready.
    """
    valids, readies = [each.valid for each in m_axis], [each.ready for each in m_axis]
    served, done = bits(len(m_axis)), bits(len(m_axis))
    copies = [connect(out, field) for each in m_axis for out, field in zip(each.payload, s_axis.payload, strict=True)]

    @always_comb
    def handshake() -> None:
        for way in range(len(valids)):
            valids[way].next = s_axis.valid and not served[way] and not rst
        done.next = served | concat(*reversed(readies))
        s_axis.ready.next = done == (1 << len(valids)) - 1 and not rst

    @always(clk.posedge)
    def remember() -> None:
        if s_axis.valid:
            served.next = done
        if s_axis.ready or rst:
            served.next = 0

    return copies, handshake, remember


def ports(params: BranchParams) -> Ports:
    return {"s_axis": vector_stream(params.width), "m_axis": [vector_stream(params.width) for _ in range(params.ways)]}
