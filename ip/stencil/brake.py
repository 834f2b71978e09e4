"""Ends a job that has strayed from its buffers, whose box may be too large ever to walk."""

from myhdl import always, always_comb, concat

from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Parts, Wire, bits, fixed, flag, module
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
    """
    calm, resets = bits(_CALM_CYCLES), flag()

    @always(clk.posedge)
    def follow() -> None:
        still = bool(halted and concat(*working) == 0 and not clear)
        stopping.next = (stopping or strayed) and not clear
        halted.next = stopping and concat(*bursting) == 0 and not clear
        calm.next = calm << 1 | 1 if still else 0
        resets.next = still and calm[_CALM_CYCLES - 1] and not rst

    @always_comb
    def wire() -> None:
        clear.next = rst or resets

    return follow, wire


def watch_port(clk: Wire, rst: Wire, m_axi: Axi, working: Wire) -> Parts:
    """A port that only reads or only writes is `working` from a burst's request to the end of its answer."""
    reads = hasattr(m_axi, "ar")
    request, answer = (m_axi.ar, m_axi.r) if reads else (m_axi.aw, m_axi.b)
    last = answer.last if reads else fixed(True)
    return _open_bursts(clk, rst, request.valid, request.ready, answer.valid, answer.ready, last, working)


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
