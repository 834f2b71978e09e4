from myhdl import always, always_comb, concat

from bitflume.ip.axi.arbiter.ring import ring
from bitflume.ip.hdl import Channel, Parts, Wire, bits, flag, index_width, like, module
from bitflume.ip.wiring import credit
from bitflume.spec.arbiter import ArbiterParams

PULL_LATENCY = 2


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
    pull: Wire,
    word: Wire,
    params: ArbiterParams,
) -> Parts:
    """One master's write data. A `waiting` piece is `covered`, and may be claimed, once all its beats are here.

    It also waits until the beats claimed for another port have left. Otherwise two ports that share a link could
    each hold it while waiting for data that is queued behind the other's.
    A claimed beat is in `word`, strobes above data, 2 cycles after its `pull`.
    """
    rows = index_width(params.depth)
    push, room, incoming, oldest, head, tail = flag(), flag(), like(word), like(word), bits(rows), bits(rows)
    beats = ring(clk, rst, push, incoming, room, pull, oldest, head, tail)
    in_hand, pushed = bits(rows), flag()
    unclaimed = credit(clk, rst, claim, length, pushed, in_hand, 0)
    owed, last_port = bits(rows), like(port)
    claimed = credit(clk, rst, claim, length, pull, owed, 0) if params.ports > 1 else []

    @always_comb
    def take() -> None:
        w.ready.next = room and not rst
        push.next = w.valid and room
        incoming.next = concat(w.strb, w.data)

    @always(clk.posedge)
    def advance() -> None:
        pushed.next = push and not rst
        word.next = oldest  # a block RAM's output comes too late in the cycle to go far
        enough = waiting and not claim and in_hand > length
        if params.ports > 1:
            covered.next = enough and (owed == 0 or port == last_port)
            if claim:
                last_port.next = port
        else:
            covered.next = enough or in_hand >> len(length) + 1 != 0  # enough for this piece and the next
        if rst:
            covered.next = False

    return beats, unclaimed, claimed, take, advance
