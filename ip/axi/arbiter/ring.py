from myhdl import always, modbv

from bitflume.ip.hdl import Parts, Wire, fixed, module
from bitflume.ip.stream.ram import ram


@module
def ring(
    clk: Wire, rst: Wire, push: Wire, incoming: Wire, room: Wire, pop: Wire, outgoing: Wire, head: Wire, tail: Wire
) -> Parts:
    """A queue's RAM and pointers, without the handshakes that make up most of a `fifo`'s logic.

    `outgoing` is the word that was at `head` a cycle ago. `room` falls once three quarters to seven eighths are full,
    a cycle late.
    """
    top = len(head)
    words = ram(clk, push, tail, incoming, fixed(True), head, outgoing, 1 << top)

    @always(clk.posedge)
    def advance() -> None:
        if push:
            tail.next = tail + 1
        if pop:
            head.next = head + 1
        next_eighth = modbv(tail[top : top - 3] + 1)[3:]
        room.next = next_eighth != head[top : top - 3]
        if rst:
            head.next = 0
            tail.next = 0
            room.next = True

    return words, advance
