"""The paths without buffers. Bursts pass unchanged, their master's number above their ID."""

from myhdl import always_comb, block

from bitflume.ip.axi.arbiter.routing import merge, steer
from bitflume.ip.axi.arbiter.scheduler import Sharing
from bitflume.ip.axi.arbiter.write_order import write_order
from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, Parts, Wire, bits, connect, fixed, flag, index_width, like, module
from bitflume.ip.stream.fork import fork
from bitflume.ip.wiring import branch, handshake_of, select, view


@module
def direct_reads(clk: Wire, rst: Wire, s_axi: list[Axi], m_axi: Axi, sharing: Sharing, id_bits: int) -> Parts:
    """An address takes a cycle, or none from a lone master. Data takes none."""
    owner = bits(index_width(len(s_axi)))
    outward = _requests(clk, rst, [bus.ar for bus in s_axi], m_axi.ar, owner, sharing, id_bits)
    return outward, _replies(rst, m_axi.r, [bus.r for bus in s_axi], id_bits)


@module
def direct_writes(clk: Wire, rst: Wire, s_axi: list[Axi], m_axi: Axi, sharing: Sharing, id_bits: int) -> Parts:
    """An address takes a cycle, or none from a lone master, and its data follows a cycle later."""
    owner = bits(index_width(len(s_axi)))
    granted = branch(m_axi.aw)
    outward = _requests(clk, rst, [bus.aw for bus in s_axi], granted, owner, sharing, id_bits)
    order = view(Channel(), len=granted.len, owner=owner, refused=fixed(False))
    both = fork(clk, rst, handshake_of(granted), [handshake_of(m_axi.aw), handshake_of(order)])
    w, sources, sender = m_axi.w, [bus.w for bus in s_axi], like(owner)
    sequence = write_order(
        clk, rst, order, list(map(handshake_of, sources)), view(handshake_of(w), last=w.last), sender
    )
    data = [select(w.fields[name], [each.fields[name] for each in sources], sender) for name in ("data", "strb")]
    return outward, both, sequence, data, _replies(rst, m_axi.b, [bus.b for bus in s_axi], id_bits)


@block
def _requests(
    clk: Wire, rst: Wire, masters: list[Channel], port: Channel, owner: Wire, sharing: Sharing, id_bits: int
) -> Parts:
    own_id = bits(id_bits)
    merged = merge(clk, rst, masters, view(port, id=own_id), owner, sharing)

    @always_comb
    def label() -> None:
        port.id.next = owner << id_bits | own_id

    return merged, label


@block
def _replies(rst: Wire, port: Channel, masters: list[Channel], id_bits: int) -> Parts:
    owner, live = bits(index_width(len(masters))), view(port, valid=flag())
    payload = [connect(each.fields[name], field) for each in masters for name, field in port.fields.items()]

    @always_comb
    def find() -> None:
        owner.next = port.id >> id_bits
        live.valid.next = port.valid and not rst

    return payload, find, steer(live, owner, masters)
