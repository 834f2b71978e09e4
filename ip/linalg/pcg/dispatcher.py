from enum import IntEnum

from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, flag, like, module
from bitflume.spec.pcg import INSTRUCTION, LINE_BITS, MAX_JUMPS, Factor, Op, Send
from bitflume.spec.spmv import SpmvParams


class State(IntEnum):
    FETCH = 0
    WAIT = 1
    RUN = 2


def progress() -> Record:
    """`begin` is high as an instruction starts; the dispatcher's `scale` holds its factor from the next cycle."""
    return Record(begin=bool, signal=bool, finished=bool, blocked=bool, malformed=bool)


@module
def dispatcher(
    clk: Wire,
    rst: Wire,
    entry: Wire,
    entry_rounds: Wire,
    s_axis_program: Channel,
    s_axis_fetch: Channel,
    notice: Record,
    fenced: Wire,
    working: Wire,
    m_axis_segment: Channel,
    m_axis_read: Channel,
    m_axis_write: Channel,
    m_axis_matrix: Channel,
    now: Record,
    scale: Wire,
    status: Record,
    params: SpmvParams,
) -> Parts:
    """Runs one instruction at a time, each to its end, so that none can see another half done.

    It asks for the memory that an instruction names, and passes on a product's matrix. `working` must be high from the
    cycle after `status.begin` until the last result has left. While `fenced`, nothing new touches memory.
    """
    program, fetch, matrix = s_axis_program, s_axis_fetch, m_axis_matrix
    segment, read, write = m_axis_segment, m_axis_read, m_axis_write
    fields, places = list(vars(now).values()), [field.bounds for field in INSTRUCTION.values()]
    state, segments, beats, passing = bits(2), bits(3), like(now.beats), flag()
    alpha, beta, answered, stop = like(scale), like(scale), flag(), flag()
    reading, settled, touches_memory = flag(), flag(), flag()
    jumped = bits(MAX_JUMPS.bit_length() + 1)
    sign, one = 1 << len(scale) - 1, params.format.bias << params.format.fraction

    @always_comb
    def handshake() -> None:
        touches_memory.next = now.from_memory or now.send == Send.MEMORY or now.op == Op.SIGNAL
        status.blocked.next = state == State.WAIT and now.awaits and not answered
        status.begin.next = state == State.WAIT and not status.blocked and not (touches_memory and fenced)
        status.signal.next = status.begin and now.op == Op.SIGNAL
        status.finished.next = state == State.FETCH and segments == 0
        settled.next = not (working or passing or reading or write.valid or segment.valid)
        program.ready.next = state == State.FETCH or (passing and matrix.ready)
        matrix.valid.next = passing and program.valid
        read.valid.next = reading or (fetch.valid and not fenced)
        read.buffer.next = now.home if reading else fetch.start >> LINE_BITS
        read.start.next = now.second + (0 if reading else fetch.start[LINE_BITS:])
        read.count.next = (now.first_lines if now.op == Op.PRODUCT else now.count) if reading else fetch.count
        fetch.ready.next = read.ready and not reading and not fenced
        write.buffer.next = 0
        write.start.next = now.sent
        write.count.next = now.count
        segment.buffer.next = 0

    @always(clk.posedge)
    def listen() -> None:
        if status.begin and now.awaits:
            answered.next = False
        if notice.answers:
            answered.next = True
            stop.next = notice.stop
            if notice.verdict:
                beta.next = notice.value
            else:
                alpha.next = notice.value
        if status.begin:
            if now.factor == Factor.ALPHA or now.factor == Factor.MINUS_ALPHA:
                scale.next = alpha ^ (sign if now.factor == Factor.MINUS_ALPHA else 0)
            elif now.factor == Factor.BETA:
                scale.next = beta
            else:
                scale.next = one ^ (sign if now.factor == Factor.MINUS_ONE else 0)
        if rst:
            answered.next = False
            stop.next = False

    @always(clk.posedge)
    def control() -> None:
        jumps = bool(status.begin and now.op == Op.JUMP and (now.stop_rounds if stop else now.rounds) != 0)
        segments.next = segments + jumps - (program.valid and program.ready and program.last)
        jumped.next = 0 if notice.answers and notice.verdict and not notice.stop else jumped + jumps
        if segment.ready:
            segment.valid.next = False
        if read.ready:
            reading.next = False
        if write.ready:
            write.valid.next = False
        if jumps:
            segment.valid.next = True
            segment.start.next = now.stop_start if stop else now.start
            segment.count.next = now.stop_rounds if stop else now.rounds
        if matrix.valid and matrix.ready:
            beats.next = beats - 1
            matrix.last.next = beats == 2
            passing.next = not matrix.last

        if state == State.FETCH and program.valid:
            for field in range(len(fields)):
                fields[field].next = program.data[places[field]]
            state.next = State.WAIT
        elif status.begin:
            state.next = State.RUN
            reading.next = now.from_memory
            write.valid.next = now.send == Send.MEMORY
            passing.next = now.op == Op.PRODUCT
            beats.next = now.beats
            matrix.last.next = now.beats == 1
        elif state == State.RUN and settled:
            state.next = State.FETCH

        gives = bool(now.op == Op.PRODUCT or now.op == Op.MAP or now.op == Op.FOLD)
        takes = bool(now.op == Op.PRODUCT or now.op == Op.MAP or now.op == Op.DOT)
        status.malformed.next = (
            (passing and segments == 0)
            or segments > 2
            or jumped > MAX_JUMPS
            or (
                state == State.WAIT
                and (
                    now.op > Op.FOLD
                    or now.send > Send.HUB
                    or ((gives or takes) and now.count == 0)
                    or (now.send != Send.NOWHERE and not gives)
                    or (now.from_memory and not takes)
                    or (now.op == Op.PRODUCT and (now.beats == 0 or now.first_lines == 0))
                )
            )
        )
        if rst:
            state.next = State.FETCH
            segments.next = 1
            jumped.next = 0
            segment.valid.next = True
            segment.start.next = entry
            segment.count.next = entry_rounds
            reading.next = False
            write.valid.next = False
            passing.next = False
            status.malformed.next = False

    return handshake, listen, control
