"""The buffered read path: splitters and reorder buffers for the masters, a merge and a read port for each port."""

from myhdl import always_comb, block, concat

from bitflume.ip.axi.arbiter.read_port import read_port
from bitflume.ip.axi.arbiter.reorder_buffer import place_bits, reorder_buffer, word_bits
from bitflume.ip.axi.arbiter.routing import crossbar, gather
from bitflume.ip.axi.arbiter.scheduler import Sharing
from bitflume.ip.axi.arbiter.splitter import pieces, splitter
from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, fixed, flag, index_width, module
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.ip.wiring import branch, view, widths, wipe, without
from bitflume.spec.arbiter import ArbiterParams

_PORT_LATENCY = 3


@module
def buffered_reads(
    clk: Wire, rst: Wire, s_axi: list[Axi], m_axi: list[Axi], sharing: Sharing, params: ArbiterParams
) -> Parts:
    """A piece is issued only once its master's buffer has places for it, so returning data never waits for a master."""
    placed = widths(pieces(params)) | {"place": place_bits(params)}
    requests, targets = [Channel(**placed) for _ in s_axi], [bits(index_width(len(m_axi))) for _ in s_axi]
    arrivals = [Record(valid=bool, place=place_bits(params), word=word_bits(params)) for _ in s_axi]
    granted = [Channel(**placed, owner=index_width(len(s_axi))) for _ in m_axi]
    found = [Record(owners=len(s_axi), place=place_bits(params), word=word_bits(params)) for _ in m_axi]
    room, enters = [flag() if len(m_axi) > 1 else fixed(True) for _ in m_axi], [flag() for _ in m_axi]
    wiped = Record(active=bool, row=index_width(params.depth // 2))

    wiper = wipe(clk, rst, wiped.active, wiped.row)
    masters = [
        reader(clk, rst, bus.ar, bus.r, requests[index], targets[index], arrivals[index], wiped, params)
        for index, bus in enumerate(s_axi)
    ]
    outward = crossbar(clk, rst, requests, targets, granted, sharing)
    ports = [
        read_port(clk, rst, granted[index], bus.ar, bus.r, room[index], enters[index], found[index], params)
        for index, bus in enumerate(m_axi)
    ]
    if len(m_axi) == 1:
        homeward = [_deliver(found[0], index, arrival) for index, arrival in enumerate(arrivals)]
    else:
        homeward = return_crossbar(clk, rst, room, enters, found, arrivals)
    return wiper, masters, outward, ports, homeward


@module
def reader(
    clk: Wire,
    rst: Wire,
    ar: Channel,
    r: Channel,
    request: Channel,
    port: Wire,
    arrival: Record,
    wiped: Record,
    params: ArbiterParams,
) -> Parts:
    """One master's reads: cut into pieces, each offered once there is room for its data."""
    piece, room = view(without(request, "place"), valid=flag()), flag()
    split = splitter(clk, rst, ar, piece, port, params)
    buffer = reorder_buffer(clk, rst, piece.len, request.ready, room, request.place, arrival, wiped, r, params)

    @always_comb
    def offer() -> None:
        request.valid.next = piece.valid and room

    return split, buffer, offer


@block
def _deliver(found: Record, master: int, arrival: Record) -> Parts:
    @always_comb
    def wire() -> None:
        arrival.valid.next = found.owners[master]
        arrival.place.next = found.place
        arrival.word.next = found.word

    return wire


@module
def return_crossbar(
    clk: Wire, rst: Wire, room: list[Wire], enters: list[Wire], found: list[Record], arrivals: list[Record]
) -> Parts:
    """Brings each port's beats to their masters. Ports that have beats for the same master take turns."""
    queued = [Channel(owners=len(each.owners), place=len(each.place), word=len(each.word)) for each in found]
    lanes = [[branch(queue) for _ in arrivals] for queue in queued]
    queues = [
        _queue(clk, rst, room[port], enters[port], found[port], queued[port], lanes[port]) for port in range(len(found))
    ]
    masters = [gather(clk, rst, [row[index] for row in lanes], arrival) for index, arrival in enumerate(arrivals)]
    return queues, masters


@block
def _queue(
    clk: Wire, rst: Wire, room: Wire, enters: Wire, found: Record, queued: Channel, lanes: list[Channel]
) -> Parts:
    arrives, valids, readies = flag(), [lane.valid for lane in lanes], [lane.ready for lane in lanes]
    payload = [found.owners, found.place, found.word]
    queue = landing(clk, rst, room, enters, arrives, payload, queued, landing_depth(_PORT_LATENCY + 2))

    @always_comb
    def handshake() -> None:
        arrives.next = found.owners != 0
        for master in range(len(valids)):
            valids[master].next = queued.valid and queued.owners[master]
        queued.ready.next = concat(*valids) & concat(*readies) != 0

    return queue, handshake
