"""The order `sequential`: one adder, and each addition waits for the one before."""

from myhdl import always, always_comb, concat

from bitflume.ip.fp.add import add
from bitflume.ip.hdl import Channel, Parts, Wire, bits, flag, module
from bitflume.ip.linalg.dot_operands import Operands, term_latency, terms
from bitflume.ip.stream import fifo
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.landing import landing
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS


def interval(fmt: Format) -> int:
    """Cycles from one element to the next."""
    return OPERATORS["add"].latency(fmt) + 1


def latency(fmt: Format, vectors: int) -> int:
    """From the last element to the result."""
    return term_latency(fmt, vectors) + OPERATORS["add"].latency(fmt) + fifo.LATENCY


@module
def sequential(clk: Wire, rst: Wire, s_axis: Operands, m_axis: Channel, fmt: Format) -> Parts:
    """Adds the terms of a single lane to +0, left to right. One in each `interval`, results in order."""
    ahead = term_latency(fmt, len(s_axis.factors))
    cycles = ahead + OPERATORS["add"].latency(fmt)
    stages = [flag() for _ in range(cycles + 1)]
    take, recent, added = stages[0], stages[: interval(fmt) - 1], stages[-1]
    running, total = bits(fmt.width), bits(fmt.width)
    room, resting, reserve, arrive, last, error = (flag() for _ in range(6))

    @always_comb
    def admit() -> None:
        s_axis.ready.next = room and not resting
        take.next = s_axis.valid and s_axis.ready
        reserve.next = take and s_axis.last
        arrive.next = added and last

    @always(clk.posedge)
    def carry_on() -> None:
        resting.next = concat(*recent) != 0 and not rst
        if added:
            running.next = total
        if arrive or rst:
            running.next = 0

    [term], multiplier = terms(clk, take, s_axis.factors, fmt)
    adder = add(clk, stages[ahead], running, term, total, fmt)
    chain = valid_chain(clk, rst, take, stages[1:])
    marks = [delay(clk, s_axis.last, last, cycles), delay(clk, s_axis.error, error, cycles)]
    results = landing(clk, rst, room, reserve, arrive, [total, error], m_axis, 4)
    return admit, chain, marks, multiplier, adder, carry_on, results
