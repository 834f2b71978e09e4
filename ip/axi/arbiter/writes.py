"""The buffered write path: a writer for each master, a merge and a write port for each port."""

from myhdl import always, always_comb

from bitflume.ip.axi.arbiter.responses import responses
from bitflume.ip.axi.arbiter.routing import crossbar
from bitflume.ip.axi.arbiter.scheduler import Sharing
from bitflume.ip.axi.arbiter.splitter import burst_of, pieces, splitter
from bitflume.ip.axi.arbiter.wiring import any_of, view, widths, without
from bitflume.ip.axi.arbiter.write_buffer import write_buffer
from bitflume.ip.axi.arbiter.write_data import write_data
from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, index_width, module
from bitflume.spec.arbiter import ArbiterParams


@module
def buffered_writes(
    clk: Wire, rst: Wire, s_axi: list[Axi], m_axi: list[Axi], sharing: Sharing, params: ArbiterParams
) -> Parts:
    """A piece is issued only once its data is in hand and its answer has a place, so no port waits for a master."""
    fields = widths(without(without(pieces(params), "id"), "final"))
    requests, targets = [Channel(**fields) for _ in s_axi], [bits(index_width(len(m_axi))) for _ in s_axi]
    granted = [Channel(**fields, owner=index_width(len(s_axi))) for _ in m_axi]
    beats = [Channel(data=params.width, strb=params.beat_bytes) for _ in s_axi]
    taps = [[view(source, ready=flag()) for source in beats] for _ in m_axi]
    answers = [[Channel(resp=2) for _ in s_axi] for _ in m_axi]

    masters = [
        writer(clk, rst, bus, requests[index], targets[index], beats[index], [row[index] for row in answers], params)
        for index, bus in enumerate(s_axi)
    ]
    outward = crossbar(clk, rst, requests, targets, granted, sharing)
    taken = [any_of(source.ready, [row[index].ready for row in taps]) for index, source in enumerate(beats)]
    ports = [
        write_port(clk, rst, granted[index], taps[index], bus, answers[index], params)
        for index, bus in enumerate(m_axi)
    ]
    return masters, outward, taken, ports


@module
def writer(
    clk: Wire,
    rst: Wire,
    s_axi: Axi,
    request: Channel,
    port: Wire,
    beats: Channel,
    answers: list[Channel],
    params: ArbiterParams,
) -> Parts:
    """One master's writes: cut into pieces, each offered once its data has come."""
    piece, covered = view(request, valid=flag(), id=bits(params.id_bits), final=flag()), flag()
    issued = view(Channel(), valid=request.ready, id=piece.id, final=piece.final, refused=piece.refused, port=port)
    split = splitter(clk, rst, s_axi.aw, piece, port, params)
    buffer = write_buffer(clk, rst, s_axi.w, piece.valid, piece.len, port, request.ready, covered, beats, params)
    answer = responses(clk, rst, issued, answers, s_axi.b)

    @always_comb
    def offer() -> None:
        request.valid.next = piece.valid and covered and issued.ready

    return split, buffer, answer, offer


@module
def write_port(
    clk: Wire,
    rst: Wire,
    piece: Channel,
    sources: list[Channel],
    m_axi: Axi,
    answers: list[Channel],
    params: ArbiterParams,
) -> Parts:
    """Issues writes under their master's number as ID, which keeps each master's writes in order.

    Address and data do not wait for each other. A refused piece's data is dropped.
    """
    aw, b = m_axi.aw, m_axi.b
    order = clone(piece)
    incoming, kept = piece.payload, order.payload
    answered, codes = [each.valid for each in answers], [each.resp for each in answers]
    accepting, asking, takes, code = flag(), flag(), flag(), bits(2)
    address = burst_of(order, aw, params)
    data = write_data(clk, rst, order, sources, m_axi.w)

    @always_comb
    def handshake() -> None:
        piece.ready.next = accepting
        takes.next = accepting and piece.valid
        aw.valid.next = asking and not rst
        aw.id.next = order.owner
        b.ready.next = not rst
        for master in range(len(codes)):
            codes[master].next = code

    @always(clk.posedge)
    def issue() -> None:
        accepting.next = (not takes and (aw.ready or not asking) and (order.ready or not order.valid)) or rst
        if accepting:
            for field in range(len(kept)):
                kept[field].next = incoming[field]
        asking.next = ((takes and not piece.refused) or (asking and not aw.ready)) and not rst
        order.valid.next = (takes or (order.valid and not order.ready)) and not rst
        code.next = b.resp
        for master in range(len(answered)):
            answered[master].next = b.valid and b.id == master and not rst

    return address, data, handshake, issue
