"""The stages of an operator: each loads only in a cycle when it has work."""

from myhdl import always, block

from bitflume.ip.hdl import Parts, Wire, clone, fixed, flag
from bitflume.ip.stream.delay import valid_chain


def stage_enables(clk: Wire, enable: Wire, stages: int) -> tuple[list[Wire], Parts]:
    """`enable` as each stage sees it, and the registers that delay it."""
    later = [flag() for _ in range(stages - 1)]
    return [enable, *later], valid_chain(clk, fixed(False), enable, later) if later else []


@block
def bypass(clk: Wire, enables: list[Wire], early: list[Wire], late: list[Wire]) -> Parts:
    """Takes signals unchanged past one stage for each of `enables`."""
    taps = [early, *(clone(early) for _ in enables[1:]), late]

    @always(clk.posedge)
    def pass_on() -> None:
        for stage in range(len(enables) - 1, -1, -1):
            if enables[stage]:
                for field in range(len(early)):
                    taps[stage + 1][field].next = taps[stage][field]

    return pass_on
