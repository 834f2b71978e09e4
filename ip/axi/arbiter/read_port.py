from myhdl import always, always_comb

from bitflume.ip.axi.arbiter.splitter import burst_of
from bitflume.ip.axi.arbiter.tag_table import tag_table
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.wiring import credit
from bitflume.spec.arbiter import ArbiterParams, Response


@module
def read_port(
    clk: Wire,
    rst: Wire,
    piece: Channel,
    ar: Channel,
    r: Channel,
    room: Wire,
    enters: Wire,
    found: Record,
    params: ArbiterParams,
) -> Parts:
    """Issues reads, each under an ID of its own, and addresses their data to the reorder buffers.

    It keeps about half a buffer's beats in flight. With more, every master would be held back by its own buffer, and
    the policy would decide nothing. A refused piece is answered here, with zeros and DECERR.
    A beat `enters` only while there is `room`, and is `found` 3 cycles later.
    """
    held = clone(piece)
    incoming, kept = piece.payload, held.payload
    free = Channel(tag=len(ar.id))
    lent = Record(valid=bool, tag=len(ar.id))
    vars(lent).update(tag=ar.id, owner=held.owner, place=held.place, id=held.id, final=held.final)
    beat = Record(valid=bool, tag=len(ar.id), last=bool, resp=2, data=params.width)
    tags = tag_table(clk, rst, free, lent, beat, found.owners, found.place, found.word, len(piece.len))
    allowance = bits(index_width(params.depth) + 1)
    window = credit(clk, rst, lent.valid, held.len, beat.valid, allowance, params.depth // 2 - 1)
    address = burst_of(held, ar, params)
    accepting, asking, refusing, refused_beats = flag(), flag(), flag(), like(piece.len)

    @always_comb
    def handshake() -> None:
        piece.ready.next = accepting
        free.ready.next = accepting and piece.valid
        ar.valid.next = asking and not rst
        r.ready.next = room and not refusing and not rst
        enters.next = room and (refusing or r.valid)

    @always(clk.posedge)
    def issue() -> None:
        idle = not refusing and (ar.ready or not asking) and not free.ready
        accepting.next = idle and free.valid and not allowance[len(allowance) - 1] and not rst
        lent.valid.next = free.ready and not rst
        if accepting:
            ar.id.next = free.tag
            for field in range(len(kept)):
                kept[field].next = incoming[field]
        asking.next = ((free.ready and not piece.refused) or (asking and not ar.ready)) and not rst
        refusing.next = (
            (free.ready and piece.refused) or (refusing and not (room and refused_beats == held.len))
        ) and not rst

    @always(clk.posedge)
    def receive() -> None:
        beat.valid.next = enters and not rst
        beat.tag.next = ar.id if refusing else r.id
        beat.last.next = refused_beats == held.len if refusing else r.last
        if not refusing:
            refused_beats.next = 0
        elif room:
            refused_beats.next = refused_beats + 1
        if refusing:
            beat.resp.next = Response.DECERR
            beat.data.next = 0
        elif r.valid:
            beat.resp.next = r.resp
            beat.data.next = r.data

    return tags, window, address, handshake, issue, receive
