from myhdl import always, always_comb, block, concat

from bitflume.ip.axi.arbiter.splitter import burst_of
from bitflume.ip.axi.arbiter.write_buffer import PULL_LATENCY
from bitflume.ip.axi.arbiter.write_order import write_order
from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, fixed, flag, index_width, like, module
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.ip.wiring import handshake_of, unpack, view
from bitflume.spec.arbiter import ArbiterParams


@module
def write_port(
    clk: Wire,
    rst: Wire,
    piece: Channel,
    pulls: list[Wire],
    words: list[Wire],
    m_axi: Axi,
    answers: list[Channel],
    params: ArbiterParams,
) -> Parts:
    """Issues writes under their master's number and `channel_tag`, which keeps its writes to a channel in order.

    `answers` has a channel for each ID. Address and data do not wait for each other. A refused piece's data is dropped.
    """
    aw, b = m_axi.aw, m_axi.b
    order = clone(piece)
    incoming, kept = piece.payload, order.payload
    answered, codes = [each.valid for each in answers], [each.resp for each in answers]
    accepting, asking, takes, code = flag(), flag(), flag(), bits(2)
    address = burst_of(order, aw, params), channel_tag(order.owner, order.beat, aw.id, params)
    data = fetch_data(clk, rst, order, pulls, words, m_axi.w)

    @always_comb
    def handshake() -> None:
        piece.ready.next = accepting
        takes.next = accepting and piece.valid
        aw.valid.next = asking and not rst
        b.ready.next = not rst
        for tag in range(len(codes)):
            codes[tag].next = code

    @always(clk.posedge)
    def issue() -> None:
        accepting.next = (not takes and (aw.ready or not asking) and (order.ready or not order.valid)) or rst
        if accepting:
            for field in range(len(kept)):
                kept[field].next = incoming[field]
        asking.next = ((takes and not piece.refused) or (asking and not aw.ready)) and not rst
        order.valid.next = (takes or (order.valid and not order.ready)) and not rst
        code.next = b.resp
        for tag in range(len(answered)):
            answered[tag].next = b.valid and b.id == tag and not rst

    return address, data, handshake, issue


@block
def channel_tag(number: Wire, beat: Wire, tagged: Wire, params: ArbiterParams) -> Parts:
    """Sets `write_id_bits` of the channel that `beat` lies in below `number`."""
    low, count = index_width(params.channel_bytes // params.beat_bytes), params.write_id_bits

    @always_comb
    def join() -> None:
        if count:
            tagged.next = concat(number, beat[low + count : low])
        else:
            tagged.next = number

    return join


@module
def fetch_data(clk: Wire, rst: Wire, order: Channel, pulls: list[Wire], words: list[Wire], w: Channel) -> Parts:
    """Pulls each order's beats from its owner's buffer. They land in a short queue, which alone feels WREADY."""
    slot, owner, reserve = Channel(last=bool), like(order.owner), flag()
    sources = [view(Channel(), valid=fixed(True)) for _ in pulls]
    wanted = [each.ready for each in sources]
    sequence = write_order(clk, rst, order, sources, slot, owner)

    latency = 1 + PULL_LATENCY
    late_owner, late_last, in_flight = like(owner), flag(), [flag() for _ in range(latency + 1)]
    delays = delay(clk, owner, late_owner, latency), delay(clk, slot.last, late_last, latency)
    validity = valid_chain(clk, rst, reserve, in_flight)
    arriving, landed = bits(len(words[0]) + 1), view(handshake_of(w), word=bits(len(words[0]) + 1))
    queue = landing(clk, rst, slot.ready, reserve, in_flight[-1], [arriving], landed, landing_depth(len(in_flight)))

    @always_comb
    def book() -> None:
        reserve.next = slot.valid and slot.ready

    @always(clk.posedge)
    def advance() -> None:
        for master in range(len(pulls)):
            pulls[master].next = wanted[master]
        arriving.next = concat(late_last, words[late_owner])

    return sequence, delays, validity, queue, unpack(landed.word, w.payload), book, advance
