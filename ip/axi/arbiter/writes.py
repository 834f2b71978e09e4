"""The buffered write path: a writer for each master, a merge and a write port for each port."""

from myhdl import always_comb

from bitflume.ip.axi.arbiter.responses import responses
from bitflume.ip.axi.arbiter.routing import crossbar
from bitflume.ip.axi.arbiter.scheduler import Sharing
from bitflume.ip.axi.arbiter.splitter import pieces, splitter
from bitflume.ip.axi.arbiter.write_buffer import write_buffer
from bitflume.ip.axi.arbiter.write_port import channel_tag, write_port
from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, index_width, module
from bitflume.ip.wiring import any_of, view, widths, without
from bitflume.spec.arbiter import ArbiterParams


@module
def buffered_writes(
    clk: Wire, rst: Wire, s_axi: list[Axi], m_axi: list[Axi], sharing: Sharing, params: ArbiterParams
) -> Parts:
    """A piece is issued only once its data is in hand and its answer has a place, so no port waits for a master."""
    fields = widths(without(without(pieces(params), "id"), "final"))
    requests, targets = [Channel(**fields) for _ in s_axi], [bits(index_width(len(m_axi))) for _ in s_axi]
    granted = [Channel(**fields, owner=index_width(len(s_axi))) for _ in m_axi]
    pulled, words = [flag() for _ in s_axi], [bits(params.width + params.beat_bytes) for _ in s_axi]
    pulls = [clone(pulled) for _ in m_axi]
    ids = 1 << params.write_id_bits
    answers = [[Channel(resp=2) for _ in range(len(s_axi) * ids)] for _ in m_axi]
    owed = [[each for row in answers for each in row[k * ids :][:ids]] for k in range(len(s_axi))]

    masters = [
        writer(clk, rst, bus, requests[k], targets[k], pulled[k], words[k], owed[k], params)
        for k, bus in enumerate(s_axi)
    ]
    outward = crossbar(clk, rst, requests, targets, granted, sharing)
    pulling = [any_of(pull, [row[k] for row in pulls]) for k, pull in enumerate(pulled)]
    ports = [write_port(clk, rst, granted[k], pulls[k], words, bus, answers[k], params) for k, bus in enumerate(m_axi)]
    return masters, outward, pulling, ports


@module
def writer(
    clk: Wire,
    rst: Wire,
    s_axi: Axi,
    request: Channel,
    port: Wire,
    pull: Wire,
    word: Wire,
    answers: list[Channel],
    params: ArbiterParams,
) -> Parts:
    """One master's writes: cut into pieces, each offered once its data has come."""
    piece, covered = view(request, valid=flag(), id=bits(params.id_bits), final=flag()), flag()
    source = bits(index_width(len(answers)))
    issued = view(Channel(), valid=request.ready, id=piece.id, final=piece.final, refused=piece.refused, source=source)
    split = splitter(clk, rst, s_axi.aw, piece, port, params)
    buffer = write_buffer(clk, rst, s_axi.w, piece.valid, piece.len, port, request.ready, covered, pull, word, params)
    answer = channel_tag(port, piece.beat, source, params), responses(clk, rst, issued, answers, s_axi.b)

    @always_comb
    def offer() -> None:
        request.valid.next = piece.valid and covered and issued.ready

    return split, buffer, answer, offer
