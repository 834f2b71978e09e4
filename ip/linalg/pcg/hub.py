from enum import IntEnum

from myhdl import always, always_comb, modbv

from bitflume.ip.fp.divide import divide
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, fixed, flag, index_width, module, vector_stream
from bitflume.ip.linalg.dot import result_stream
from bitflume.ip.linalg.dot_sum import dot_sum
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.stream.resize import resize
from bitflume.ip.wiring import view
from bitflume.spec.dot import DotParams
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS
from bitflume.spec.pcg import Outcome, Purpose
from bitflume.spec.stream import BEAT_BITS, BEAT_BYTES


class State(IntEnum):
    TAKE = 0
    CLASSIFY = 1
    ACT = 2
    DIVIDE = 3
    CHECK = 4
    LOG = 5


@module
def hub(
    clk: Wire,
    rst: Wire,
    start: Wire,
    limit: Wire,
    threshold: Wire,
    s_axis_packet: Channel,
    answer: Record,
    m_axis_request: Channel,
    m_axis_history: Channel,
    results: Record,
    busy: Wire,
    params: DotParams,
) -> Parts:
    """Sums each packet pairwise, and does the scalar part of an iteration, whose r·r goes to `m_axis_history`.

    `rst` is high between jobs, and spares `results` and the latest r·z.
    """
    fmt, packet = params.format, s_axis_packet
    lines = view(vector_stream(BEAT_BITS), data=packet.data, last=packet.last, keep=fixed(-1, BEAT_BYTES))
    sums, noted = result_stream(fmt), view(Channel(), purpose=packet.purpose)
    purposes = clone(noted)
    norms = view(vector_stream(fmt.width), data=results.norm, keep=fixed(-1, fmt.width // 8))
    due, deciding = view(Channel(), data=sums.data, purpose=purposes.purpose), flag()

    summer = dot_sum(clk, rst, lines, sums, params)
    queue = fifo(clk, rst, noted, purposes, 4)
    judge = _judge(
        clk, rst, start, limit, threshold, due, answer, m_axis_request, _flags(norms), results, deciding, fmt
    )
    history = resize(clk, rst, norms, m_axis_history)

    @always_comb
    def wire() -> None:
        lines.valid.next = packet.valid and noted.ready
        packet.ready.next = lines.ready and noted.ready
        noted.valid.next = packet.valid and packet.last and lines.ready
        due.valid.next = sums.valid and purposes.valid
        sums.ready.next = due.ready and purposes.valid
        purposes.ready.next = due.ready and sums.valid
        busy.next = deciding or purposes.valid or m_axis_history.valid

    return summer, queue, judge, history, wire


def _flags(stream: Channel) -> Channel:
    return view(Channel(), last=stream.last, valid=stream.valid, ready=stream.ready)


@module
def _judge(
    clk: Wire,
    rst: Wire,
    start: Wire,
    limit: Wire,
    threshold: Wire,
    s_axis: Channel,
    answer: Record,
    m_axis_request: Channel,
    m_axis_norm: Channel,
    results: Record,
    busy: Wire,
    fmt: Format,
) -> Parts:
    """Divides α and β, and decides when to stop. The first cause to stop is the one reported."""
    state, purpose, request = bits(3), clone(s_axis.purpose), m_axis_request
    value, weight, numerator, denominator, quotient = (bits(fmt.width) for _ in range(5))
    latency = OPERATORS["divide"].latency(fmt)
    left, dividing = bits(index_width(latency + 1)), flag()
    infinite, zero, small, vanished, opening, exhausted, logs, logging, opened = (flag() for _ in range(9))
    sign, exponent, all_ones = fmt.width - 1, slice(fmt.width - 1, fmt.fraction), (1 << fmt.exponent) - 1
    divider = divide(clk, dividing, numerator, denominator, quotient, fmt)

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = state == State.TAKE and not rst
        m_axis_norm.valid.next = state == State.LOG and logs and not rst
        m_axis_norm.last.next = results.outcome != Outcome.RUNNING
        busy.next = state != State.TAKE

    @always(clk.posedge)
    def decide() -> None:
        cause = modbv(Outcome.RUNNING)[len(results.outcome) :]
        dividing.next = False
        answer.answers.next = False
        if request.ready:
            request.valid.next = False
        if state == State.TAKE and s_axis.valid:
            value.next = s_axis.data
            purpose.next = s_axis.purpose
            state.next = State.CLASSIFY
            if s_axis.purpose == Purpose.NORM and not opening:
                results.iterations.next = results.iterations + 1
        elif state == State.CLASSIFY:
            infinite.next = value[exponent] == all_ones
            zero.next = value[sign:] == 0
            small.next = value <= threshold  # neither is negative, so their bits compare as they do
            exhausted.next = results.iterations >= limit
            state.next = State.ACT
        elif state == State.ACT:
            if infinite:
                cause[:] = Outcome.OVERFLOW
            elif purpose == Purpose.CURVATURE and (zero or value[sign]):
                cause[:] = Outcome.SINGULAR if zero else Outcome.INDEFINITE
            elif purpose == Purpose.NORM and (small or vanished or exhausted):
                cause[:] = Outcome.CONVERGED if small or vanished else Outcome.LIMIT
            numerator.next = weight if purpose == Purpose.CURVATURE else value
            denominator.next = value if purpose == Purpose.CURVATURE else weight
            left.next = latency
            # Only once, or a program that kept starting again would never reach the limit.
            opening.next = purpose == Purpose.FIRST_WEIGHT and not opened
            opened.next = opened or opening
            if purpose == Purpose.WEIGHT or purpose == Purpose.FIRST_WEIGHT:
                weight.next = value
                vanished.next = zero
            if purpose == Purpose.NORM:
                results.norm.next = value
                request.valid.next = not (opening or logging)
                logging.next = not opening
                logs.next = not opening
                state.next = State.LOG
            elif purpose == Purpose.FIRST_WEIGHT:
                answer.value.next = 0
                state.next = State.TAKE
            else:
                dividing.next = True
                state.next = State.DIVIDE
        elif state == State.DIVIDE:
            left.next = left - 1
            if left == 0:
                answer.value.next = quotient
                state.next = State.CHECK
        elif state == State.CHECK or (state == State.LOG and (m_axis_norm.ready or not logs)):
            if state == State.CHECK and answer.value[exponent] == all_ones:
                cause[:] = Outcome.OVERFLOW
            answer.answers.next = purpose != Purpose.WEIGHT
            answer.verdict.next = state == State.LOG
            answer.stop.next = state == State.LOG and m_axis_norm.last
            logging.next = logging and not (state == State.LOG and m_axis_norm.last)
            state.next = State.TAKE
        if results.outcome == Outcome.RUNNING and not rst:
            results.outcome.next = cause
        if start:
            results.outcome.next = Outcome.RUNNING
            results.iterations.next = 0
            results.norm.next = 0
        if rst:
            state.next = State.TAKE
            opening.next = False
            opened.next = False
            logging.next = False
            request.valid.next = False
            answer.answers.next = False

    return divider, handshake, decide
