from myhdl import always, always_comb

from bitflume.ip.axi.arbiter.wiring import credit, handshake_of, pack, unpack, view
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.stream.fifo import fifo
from bitflume.spec.arbiter import ArbiterParams


@module
def write_buffer(
    clk: Wire,
    rst: Wire,
    w: Channel,
    waiting: Wire,
    length: Wire,
    port: Wire,
    claim: Wire,
    covered: Wire,
    beats: Channel,
    params: ArbiterParams,
) -> Parts:
    """One master's write data. A `waiting` piece is `covered`, and may be claimed, once all its beats are here.

    It also waits until the beats claimed for another port have left. Otherwise two ports that share a link could
    each hold it while waiting for data that is queued behind the other's.
    """
    sign, incoming = index_width(params.depth) + 1, view(handshake_of(w), word=bits(params.width + params.beat_bytes))
    stored, fetched, word = clone(incoming), like(incoming.word), like(incoming.word)
    queue = fifo(clk, rst, incoming, stored, params.depth)
    packing, has_fetched = (pack(incoming.word, [w.data, w.strb]), unpack(word, [beats.data, beats.strb])), flag()
    in_hand, pushed = bits(sign), flag()
    unclaimed = credit(clk, rst, claim, length, pushed, in_hand, 0)
    offering, popped, owed, last_port = flag(), flag(), bits(sign), like(port)
    claimed = credit(clk, rst, claim, length, popped, owed, 0) if params.ports > 1 else []

    @always_comb
    def handshake() -> None:
        stored.ready.next = beats.ready or not offering
        beats.valid.next = offering

    @always(clk.posedge)
    def advance() -> None:
        pushed.next = w.valid and w.ready
        # A block RAM's output comes late in the cycle: one register stays beside it, one beside the port's multiplexer.
        if stored.ready:
            has_fetched.next = stored.valid
            fetched.next = stored.word
            offering.next = has_fetched
            word.next = fetched
        enough = waiting and not claim and in_hand > length
        if params.ports > 1:
            popped.next = offering and beats.ready and not rst
            covered.next = enough and (owed == 0 or port == last_port)
            if claim:
                last_port.next = port
        else:
            covered.next = enough or in_hand[: len(length) + 1] != 0  # enough for this piece and the next
        if rst:
            has_fetched.next = False
            offering.next = False
            covered.next = False

    return queue, packing, unclaimed, claimed, handshake, advance
