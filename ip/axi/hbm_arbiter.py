from collections.abc import Sequence

from myhdl import block

from bitflume.ip.axi.arbiter.counters import traffic_counters
from bitflume.ip.axi.arbiter.direct import direct_reads, direct_writes
from bitflume.ip.axi.arbiter.reads import buffered_reads
from bitflume.ip.axi.arbiter.scheduler import Sharing
from bitflume.ip.axi.arbiter.writes import buffered_writes
from bitflume.ip.axi.bus import READ, WRITE, Axi
from bitflume.ip.hdl import Parts, Ports, Record, Wire, module
from bitflume.ip.wiring import tie
from bitflume.spec.arbiter import COUNTERS, ArbiterParams
from bitflume.spec.errors import ParameterError


@module
def hbm_arbiter(
    clk: Wire, rst: Wire, s_axi: list[Axi], m_axi: list[Axi], params: ArbiterParams, counters: Sequence[Record] = ()
) -> Parts:
    """Shares ports to memory among AXI4 masters. Reads and writes are arbitrated apart, and each port on its own.

    Any burst becomes full-width INCR pieces that are short enough for AXI3 and stay in one channel. Addresses outside
    the map get DECERR. A read is issued only with room for its data, and a write only with its data in hand, so a
    master that stalls delays nobody else, and reads and writes never wait for each other.

    Each master's reads return in the order it asked for them, whatever their IDs, and so do its write responses.
    A read takes 9 cycles more than the port does, or 13 with several ports.
    Each port moves a beat a cycle each way, and a piece every other cycle.

    With `direct`, bursts pass unchanged to one port, a read takes 1 cycle more, and a stalled master stalls the port.
    """
    _check(s_axi, m_axi, params)
    reads = _path(clk, rst, s_axi, m_axi, READ, params)
    writes = _path(clk, rst, s_axi, m_axi, WRITE, params)
    counting = [traffic_counters(clk, rst, s_axi[index], counts) for index, counts in enumerate(counters)]
    return reads, writes, counting


def read_latency(params: ArbiterParams) -> int:
    """The cycles that an idle arbiter adds to a read, from its address to its first beat."""
    shared = params.masters - len(params.write_only) > 1
    return shared + (0 if params.direct else 8 if params.ports == 1 else 12)


@block
def _path(
    clk: Wire, rst: Wire, s_axi: list[Axi], m_axi: list[Axi], channels: tuple[str, ...], params: ArbiterParams
) -> Parts:
    """One direction, for the masters that have it."""
    users = [index for index, bus in enumerate(s_axi) if hasattr(bus, channels[0])]
    ports = [bus.only(channels) for bus in m_axi if hasattr(bus, channels[0])]
    if not users:
        return [tie(member.signal, 0) for bus in ports for member in bus.members() if not member.backward]
    if len(ports) < len(m_axi):
        raise ParameterError(f"master {users[0]} has an {channels[0].upper()} channel, but a port has none")
    masters, sharing = [s_axi[index].only(channels) for index in users], Sharing.among(users, params)
    if params.direct:
        direct = direct_reads if channels == READ else direct_writes
        return direct(clk, rst, masters, ports[0], sharing, params.id_bits)
    buffered = buffered_reads if channels == READ else buffered_writes
    return buffered(clk, rst, masters, ports, sharing, params)


def _check(s_axi: list[Axi], m_axi: list[Axi], params: ArbiterParams) -> None:
    for name, buses, count, id_bits in (
        ("masters", s_axi, params.masters, params.id_bits),
        ("ports", m_axi, params.ports, params.port_id_bits),
    ):
        wanted = {"id": id_bits, "data": params.width, "addr": params.address_bits}
        fields = [field for bus in buses for channel in vars(bus).values() for field in channel.fields.items()]
        if len(buses) != count or any(len(signal) != wanted.get(field, len(signal)) for field, signal in fields):
            raise ParameterError(f"the parameters ask for {count} {name} with these bits: {wanted}")


def ports(params: ArbiterParams) -> Ports:
    masters = range(params.masters)
    reads, writes = ([each not in lacking for each in masters] for lacking in (params.write_only, params.read_only))
    return {
        "s_axi": [Axi(params.width, params.id_bits, params.address_bits, reads[k], writes[k]) for k in masters],
        "m_axi": [
            Axi(params.width, params.port_id_bits, params.address_bits, any(reads), any(writes))
            for _ in range(params.ports)
        ],
        "params": params,
        "counters": [Record(**dict.fromkeys(COUNTERS, params.counter_bits)) for _ in masters if params.counter_bits],
    }
