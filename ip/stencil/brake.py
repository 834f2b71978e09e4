"""Ends a job that has strayed from its buffers, whose box may be too large ever to walk."""

import copy

from myhdl import always, always_comb, block, concat

from bitflume.ip.axi.bus import RESPONSES, Axi
from bitflume.ip.hdl import Parts, Wire, bits, fixed, flag, module
from bitflume.ip.wiring import view
from bitflume.spec.dma import DmaParams

_CALM_CYCLES = 6  # longer than a word or a burst stays out of sight, in a FIFO that it has just entered


@module
def brake(
    clk: Wire,
    rst: Wire,
    strayed: Wire,
    bursting: list[Wire],
    working: list[Wire],
    stopping: Wire,
    halted: Wire,
    clear: Wire,
) -> Parts:
    """Stops in three steps, so that no bus is left in mid-burst and no result arrives in the next job.

    While `stopping`, no output begins a burst. Once none is `bursting` either, the pipeline is `halted` and takes no
    more words. The inputs' buffers then fill and the outputs drain; when nothing is `working`, `clear` resets them all.

    `clear` also follows `rst`, by a cycle. It comes straight from a register, since it reaches every handshake.
    """
    calm = bits(_CALM_CYCLES)

    @always(clk.posedge)
    def follow() -> None:
        still = bool(halted and concat(*working) == 0 and not clear)
        stopping.next = (stopping or strayed) and not clear and not rst
        halted.next = stopping and concat(*bursting) == 0 and not clear
        calm.next = calm << 1 | 1 if still else 0
        clear.next = rst or (still and calm[_CALM_CYCLES - 1])

    return follow


def guard_port(clk: Wire, rst: Wire, clear: Wire, m_axi: Axi, working: Wire) -> tuple[Axi, Parts]:
    """A port that only reads or only writes, for an array that `clear` resets. `rst` silences it at once.

    It is `working` from a burst's request to the end of its answer.
    """
    inner, parts = copy.copy(m_axi), []
    for name, channel in vars(m_axi).items():
        driven, early = "ready" if name in RESPONSES else "valid", flag()
        setattr(inner, name, view(channel, **{driven: early}))
        parts.append(_silence(rst, early, getattr(channel, driven)))
    reads = hasattr(inner, "ar")
    request, answer = (inner.ar, inner.r) if reads else (inner.aw, inner.b)
    last = answer.last if reads else fixed(True)
    parts.append(_open_bursts(clk, clear, request.valid, request.ready, answer.valid, answer.ready, last, working))
    return inner, parts


@block
def _silence(rst: Wire, early: Wire, late: Wire) -> Parts:
    @always_comb
    def wire() -> None:
        late.next = early and not rst

    return wire


@module
def _open_bursts(
    clk: Wire, rst: Wire, asks: Wire, accepted: Wire, answers: Wire, taken: Wire, last: Wire, working: Wire
) -> Parts:
    count = bits((2 * DmaParams.bursts).bit_length())

    @always_comb
    def wire() -> None:
        working.next = asks or count != 0

    @always(clk.posedge)
    def tally() -> None:
        opens = bool(asks and accepted)
        if opens != bool(answers and taken and last):
            count.next = count + (1 if opens else -1)
        if rst:
            count.next = 0

    return wire, tally
