from myhdl import always, always_comb, concat, modbv

from bitflume.ip.axi.bus import READ, WRITE, Axi
from bitflume.ip.axi.dma_plan import fetch_channel
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, index_width, like, module, vector_stream
from bitflume.ip.linalg.pcg import links, transfers
from bitflume.ip.linalg.pcg.dispatcher import dispatcher, progress
from bitflume.ip.linalg.pcg.program import program_reader, seal_check
from bitflume.ip.linalg.pcg.vectors import vector_file
from bitflume.ip.linalg.spmv.step import loan
from bitflume.ip.linalg.spmv.unit import spmv_core
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.stream.register_slice import register_slice
from bitflume.ip.wiring import branch, view, without
from bitflume.spec.pcg import ACCUMULATORS, FETCHES, Trouble
from bitflume.spec.spmv import SpmvParams
from bitflume.spec.stream import BEAT_BITS


@module
def compute_unit(
    clk: Wire,
    rst: Wire,
    job: Record,
    program_bases: list[Wire],
    own_base: Wire,
    vector_bases: list[Wire],
    is_last: Wire,
    heard: Record,
    passed: Record,
    further: Record,
    report: Record,
    s_axis_packet: Channel,
    m_axis_packet: Channel,
    m_axi_program: list[Axi],
    m_axi_vectors: Axi,
    vector_lines: int,
    params: SpmvParams,
) -> Parts:
    """An SpMV unit whose operators also do the vector arithmetic, two vector RAMs, and a program that drives them.

    It is held in reset, its scalars and RAMs aside, unless the hub's notice says `running`. Notices pass through it
    to the next CU, and reports and packets pass back, each through a register.
    """
    halted, fenced, working, room, bad_result, scale = flag(), flag(), flag(), flag(), flag(), like(heard.value)
    now, status, lent = links.instruction(), progress(), loan(params)
    segment, read, write = (links.request_channel() for _ in range(3))
    program, incoming, matrix, x = (links.line_channel() for _ in range(4))
    y, fetch = vector_stream(BEAT_BITS, user=bool), fetch_channel()
    outgoing, packet = (branch(without(without(y, "keep"), "user")) for _ in range(2))
    *stripe_states, reads, writes = states = [transfers.state() for _ in range(len(program_bases) + 2)]

    instructions = program_reader(
        clk, rst, halted, segment, program_bases, job.program_rounds, m_axi_program, program, stripe_states
    )
    damaged = flag()
    seals = seal_check(clk, halted, program.valid, program.ready, program.data, program.last, damaged)
    reader = transfers.reader(
        clk, rst, halted, read, vector_bases, job.active, job.buffer_lines, m_axi_vectors.only(READ), incoming, reads
    )
    writer = transfers.writer(
        clk, rst, halted, write, own_base, job.buffer_lines, outgoing, m_axi_vectors.only(WRITE), writes
    )
    control = dispatcher(
        *(clk, halted, job.entry, job.entry_rounds, program, fetch, heard, fenced, working),
        *(segment, read, write, without(matrix, "data"), now, scale, status, params),
    )
    vectors = vector_file(
        *(clk, halted, now, status.begin, scale, program.data, incoming, y, room, matrix.data, x, lent),
        *(_handshake(outgoing), _handshake(packet), working, bad_result, vector_lines, params),
    )
    operators = _operators(clk, halted, matrix, x, y, fetch, lent, room, params)
    own_packet = view(packet, purpose=now.purpose, closes=now.closes)
    gathering = _join_packets(clk, halted, own_packet, s_axis_packet, m_axis_packet)
    neighbours = _link(
        *(clk, rst, is_last, heard, passed, further, report, status, bad_result, job.checked, damaged),
        *(packet.valid, packet.ready, states, halted, fenced),
    )
    return instructions, seals, reader, writer, control, vectors, operators, gathering, neighbours


def _handshake(lines: Channel) -> Channel:
    return without(without(lines, "data"), "last")


@module
def _operators(
    clk: Wire,
    rst: Wire,
    s_axis_matrix: Channel,
    s_axis_x: Channel,
    m_axis_y: Channel,
    m_axis_fetch: Channel,
    lent: Record,
    room: Wire,
    params: SpmvParams,
) -> Parts:
    """The SpMV unit, lending its operators between products."""
    return spmv_core(clk, rst, s_axis_matrix, s_axis_x, m_axis_y, m_axis_fetch, lent, room, FETCHES, params)


@module
def _join_packets(clk: Wire, rst: Wire, s_axis_own: Channel, s_axis_further: Channel, m_axis: Channel) -> Parts:
    """Sends this CU's lines, and then, unless they close the packet, those of the CUs after it."""
    own, further, joined, forwarding = clone(s_axis_own), s_axis_further, links.packet_channel(), flag()
    queue = fifo(clk, rst, s_axis_own, own, 1 << index_width(2 * ACCUMULATORS))  # so the CU works on while it waits
    output = register_slice(clk, rst, joined, m_axis)

    @always_comb
    def choose() -> None:
        joined.valid.next = further.valid if forwarding else own.valid
        joined.data.next = further.data if forwarding else own.data
        joined.purpose.next = further.purpose if forwarding else own.purpose
        joined.last.next = further.last if forwarding else own.last and own.closes
        own.ready.next = joined.ready and not forwarding
        further.ready.next = joined.ready and forwarding

    @always(clk.posedge)
    def turn() -> None:
        if joined.valid and joined.ready:
            forwarding.next = not further.last if forwarding else own.last and not own.closes
        if rst:
            forwarding.next = False

    return queue, output, choose, turn


@module
def _link(
    clk: Wire,
    rst: Wire,
    is_last: Wire,
    heard: Record,
    passed: Record,
    further: Record,
    report: Record,
    status: Record,
    bad_result: Wire,
    checked: Wire,
    damaged: Wire,
    sending: Wire,
    sent: Wire,
    engine: list[Record],
    halted: Wire,
    fenced: Wire,
) -> Parts:
    """The CU's place in the chain. At a barrier it turns its phase over, and waits for the hub to follow."""
    signalling, phase, arrived, writing = flag(), flag(), flag(), engine[-1].busy
    busy, troubles, trouble = [each.busy for each in engine], [each.trouble for each in engine], like(report.trouble)
    own, others, every = (
        bits(len(links.EVERY)),
        *([getattr(each, name) for name in links.EVERY] for each in (further, report)),
    )

    @always_comb
    def judge() -> None:
        halted.next = rst or not heard.running
        arrived.next = phase != heard.released
        fenced.next = signalling or arrived

    @always(clk.posedge)
    def step() -> None:
        if status.signal:
            signalling.next = True
        elif signalling and not writing:
            signalling.next = False
            phase.next = not phase
        if halted:
            signalling.next = False
            phase.next = False

        quiet = bool(concat(*busy) == 0)
        finished = bool(status.finished and quiet and not fenced and not halted)
        blocked = bool(finished or status.blocked or arrived or (sending and not sent))
        own.next = concat(halted and quiet, blocked and not halted, finished, not phase, phase)
        found = modbv(Trouble.DAMAGED if checked != 0 and damaged else 0)[len(trouble) :]
        for index in range(len(troubles)):
            found[:] = found | troubles[index]
        trouble.next = found | (Trouble.PROGRAM if (status.malformed or bad_result) and not halted else 0)
        for index in range(len(every)):
            every[index].next = own[index] and (others[index] or is_last)
        report.trouble.next = trouble | (0 if is_last else further.trouble)

        passed.running.next = heard.running and not is_last and not rst
        passed.released.next = heard.released
        passed.answers.next = heard.answers
        if heard.answers:
            passed.verdict.next = heard.verdict
            passed.stop.next = heard.stop
            passed.value.next = heard.value
        if rst:
            trouble.next = 0
            report.trouble.next = 0

    return judge, step
