"""Delay lines, which keep values level with a pipeline beside them."""

from myhdl import always

from bitflume.ip.hdl import Parts, Wire, connect, like, module


@module
def delay(clk: Wire, early: Wire, late: Wire, cycles: int) -> Parts:
    """`late` is `early` of `cycles` cycles ago. With no reset or enable, it fits shift-register LUTs."""
    if cycles == 0:
        return connect(late, early)
    taps = [early, *(like(early) for _ in range(cycles - 1)), late]

    @always(clk.posedge)
    def shift() -> None:
        for tap in range(cycles, 0, -1):
            taps[tap].next = taps[tap - 1]

    return shift


@module
def valid_chain(clk: Wire, rst: Wire, early: Wire, late: list[Wire]) -> Parts:
    """`late[k]` is the flag `early` of k + 1 cycles ago. Reset clears them all."""
    taps = [early, *late]

    @always(clk.posedge)
    def shift() -> None:
        for tap in range(len(late), 0, -1):
            taps[tap].next = taps[tap - 1] and not rst

    return shift
