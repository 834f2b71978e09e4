from myhdl import always, always_comb

from bitflume.ip.axi.arbiter.ring import ring
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, module
from bitflume.ip.wiring import pack, unpack
from bitflume.spec.arbiter import Response

_ROW_BITS = 6


@module
def responses(clk: Wire, rst: Wire, issued: Channel, answers: list[Channel], b: Channel) -> Parts:
    """Gives one master a response for each burst, in the order of its bursts: the worst of its pieces' answers.

    A piece is `issued` with the `source` of its answer: one ID of one port, which answers its own pieces in order.
    Every answer has a place, so a port never waits.
    """
    oldest, queued = clone(issued), clone(answers)
    ledger = slow_queue(clk, rst, issued, oldest)
    queues = [slow_queue(clk, rst, answer, kept) for answer, kept in zip(answers, queued, strict=True)]
    valids, readies = [each.valid for each in queued], [each.ready for each in queued]
    codes = [each.resp for each in queued]
    offering = flag()

    @always_comb
    def handshake() -> None:
        b.valid.next = offering and not rst
        oldest.ready.next = oldest.valid and (oldest.refused or valids[oldest.source]) and not offering
        for each in range(len(readies)):
            readies[each].next = oldest.ready and not oldest.refused and (len(readies) == 1 or oldest.source == each)

    @always(clk.posedge)
    def settle() -> None:
        if oldest.ready:
            offering.next = oldest.final
            b.id.next = oldest.id
            b.resp.next = Response.DECERR if oldest.refused else b.resp | codes[oldest.source]
        if (offering and b.ready) or rst:
            offering.next = False
            b.resp.next = Response.OKAY

    return ledger, queues, handshake, settle


@module
def slow_queue(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel) -> Parts:
    """A `ring` that offers an entry every other cycle. `m_axis` must be ready only while it is valid.

    It takes every valid entry: its ready is only a warning, which leaves room for several more.
    """
    head, tail = bits(_ROW_BITS), bits(_ROW_BITS)
    incoming, outgoing = (bits(sum(map(len, s_axis.payload))) for _ in range(2))
    entries = ring(clk, rst, s_axis.valid, incoming, s_axis.ready, m_axis.ready, outgoing, head, tail)

    @always(clk.posedge)
    def offer() -> None:
        m_axis.valid.next = head != tail and not m_axis.ready and not rst

    return pack(incoming, s_axis.payload), entries, unpack(outgoing, m_axis.payload), offer
