from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, module
from bitflume.ip.stream.fifo import fifo
from bitflume.spec.arbiter import Response

OPEN_WRITES = 32
"""Pieces that one master may have waiting for their response; as many as an HBM port allows."""


@module
def responses(clk: Wire, rst: Wire, issued: Channel, answers: list[Channel], b: Channel) -> Parts:
    """Gives one master a response for each burst, in the order of its bursts: the worst of its pieces' answers.

    Each port answers its own pieces in order. Every piece `issued` has a place for its answer, so a port never waits.
    """
    oldest, queued = clone(issued), clone(answers)
    ledger = fifo(clk, rst, issued, oldest, OPEN_WRITES)
    queues = [fifo(clk, rst, answer, kept, OPEN_WRITES) for answer, kept in zip(answers, queued, strict=True)]
    valids, readies = [each.valid for each in queued], [each.ready for each in queued]
    codes = [each.resp for each in queued]
    offering, settles, code = flag(), flag(), bits(2)

    @always_comb
    def handshake() -> None:
        b.valid.next = offering and not rst
        oldest.ready.next = settles
        code.next = Response.DECERR if oldest.refused else codes[oldest.port]
        for port in range(len(readies)):
            readies[port].next = settles and not oldest.refused and (len(readies) == 1 or oldest.port == port)

    @always(clk.posedge)
    def settle() -> None:
        answered = oldest.valid and (oldest.refused or valids[oldest.port])
        settles.next = answered and not settles and (b.ready or not offering)
        if settles:
            offering.next = oldest.final
            b.id.next = oldest.id
            b.resp.next = b.resp | code
        if (offering and b.ready) or rst:
            offering.next = False
            b.resp.next = Response.OKAY

    return ledger, queues, handshake, settle
