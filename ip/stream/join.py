from myhdl import always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Ports, Wire, clone, module
from bitflume.ip.stream.register_slice import register_slice
from bitflume.ip.wiring import any_of, pack
from bitflume.spec.stream import BranchParams


@module
def join(s_axis: list[Channel], m_axis: Channel) -> Parts:
    """Takes one beat from every input at once. Latency 0, and no state: reset reaches it through its neighbours.

    Each output field holds the inputs' fields of that name side by side, the first lowest; a flag is their OR.
    """
    valids, readies = [each.valid for each in s_axis], [each.ready for each in s_axis]
    fields = [
        (any_of if isinstance(merged.val, bool) else pack)(
            merged, [each.fields[name] for each in s_axis if name in each.fields]
        )
        for name, merged in m_axis.fields.items()
    ]

    @always_comb
    def handshake() -> None:
        m_axis.valid.next = concat(*valids) == (1 << len(valids)) - 1
        for way in range(len(readies)):
            readies[way].next = m_axis.valid and m_axis.ready

    return fields, handshake


@module
def registered_join(clk: Wire, rst: Wire, s_axis: list[Channel], m_axis: Channel) -> Parts:
    """Takes one beat from every input at once, and sets their data side by side, the first lowest.

    `tlast` is high if any input's is. Latency 1, a beat a cycle, in order.
    """
    joined = clone(m_axis)
    return join(s_axis, joined), register_slice(clk, rst, joined, m_axis)


def ports(params: BranchParams) -> Ports:
    return {
        "s_axis": [Channel(data=params.width, last=bool) for _ in range(params.ways)],
        "m_axis": Channel(data=params.width * params.ways, last=bool),
    }
