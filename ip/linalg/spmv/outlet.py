from myhdl import always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, module
from bitflume.ip.linalg.spmv.step import FATE
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.spec.spmv import LOOP_LINES


@module
def outlet(
    clk: Wire,
    rst: Wire,
    room: Wire,
    reserve: Wire,
    fate: Record,
    totals: list[Wire],
    m_axis_y: Channel,
    m_axis_loop: Channel,
    latency: int,
) -> Parts:
    """Queues stored lines, which arrive `latency` cycles after `reserve`, and sends each to y or round the loop."""
    element_bytes = len(totals[0]) // 8
    line, late_fate = bits(len(m_axis_y.data)), clone(fate)
    storing = [flag() for _ in range(latency)]
    landed = Channel(data=len(line), **FATE)

    stores = valid_chain(clk, rst, reserve, storing)
    fates = [delay(clk, getattr(fate, name), getattr(late_fate, name), latency - 1) for name in FATE]
    payload = [line, *(getattr(late_fate, name) for name in FATE)]
    queue = landing(clk, rst, room, reserve, storing[-1], payload, landed, max(LOOP_LINES, landing_depth(latency)))

    @always_comb
    def steer() -> None:
        line.next = concat(*reversed(totals))
        landed.ready.next = m_axis_loop.ready if landed.loops else m_axis_y.ready
        m_axis_loop.valid.next = landed.valid and landed.loops
        m_axis_loop.data.next = landed.data
        m_axis_y.valid.next = landed.valid and not landed.loops
        m_axis_y.data.next = landed.data
        m_axis_y.keep.next = ~(-1 << landed.tail * element_bytes)
        m_axis_y.last.next = landed.last
        m_axis_y.user.next = landed.failed

    return stores, fates, queue, steer
