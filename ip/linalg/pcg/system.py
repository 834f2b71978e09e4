from enum import IntEnum

from myhdl import always, always_comb, concat

from bitflume.ip.axi.bus import READ, WRITE, Axi
from bitflume.ip.axi.sharing import share
from bitflume.ip.hdl import Parts, Record, Wire, bits, fixed, flag, index_width, module, vector_stream
from bitflume.ip.linalg.pcg import links, transfers
from bitflume.ip.linalg.pcg.hub import hub
from bitflume.ip.linalg.pcg.unit import compute_unit
from bitflume.ip.wiring import handshake_of, tie, view
from bitflume.spec.dot import DotParams
from bitflume.spec.pcg import PcgParams, Trouble
from bitflume.spec.stream import BEAT_BITS, BEAT_BYTES

_PATIENCE = 4096  # cycles that every CU may wait for the others; a sum and a division take a tenth of this


class State(IntEnum):
    IDLE = 0
    RUN = 1
    HALT = 2


@module
def pcg(
    clk: Wire,
    rst: Wire,
    start: Wire,
    busy: Wire,
    arguments: Record,
    status: Wire,
    results: Record,
    m_axi: list[Axi],
    params: PcgParams,
) -> Parts:
    """Preconditioned conjugate gradients, started once and run to the end on the card; also plain products.

    Each CU runs its own program from memory: a packed part of the matrix between vector instructions. They exchange
    halos through memory, behind barriers. The hub sums their partial dot products, divides α and β, and says when to
    stop. The programs fix the order of all arithmetic, so no stall changes a bit.

    A CU takes a beat of its program, or a line of a vector instruction, every cycle. An address outside a buffer, a
    bus error, a malformed or damaged program, a circle of jumps or CUs that wait for each other end the job with
    `status` set; the next is unharmed.
    """
    named, cus = vars(arguments), range(params.cus)
    jobs = [_pick(arguments, "active", "entry", "program_rounds", "buffer_lines", "checked") for _ in cus]
    for cu, job in enumerate(jobs):
        vars(job)["entry_rounds"] = named[f"entry_rounds_{cu}"]
    vector_bases = [named[f"vectors_{cu}_address"] for cu in cus]
    notices = [links.notice(params.format.width) for _ in range(params.cus + 1)]
    reports = [links.report() for _ in range(params.cus + 1)]
    packets = [links.packet_channel() for _ in range(params.cus + 1)]
    is_last = [flag() for _ in cus]
    masters: dict[tuple[int, tuple[str, ...]], list[Axi]] = {
        (port, half): [] for port in range(params.ports) for half in (READ, WRITE)
    }

    def bus(port: int, *halves: tuple[str, ...]) -> Axi:
        made = Axi(BEAT_BITS, reads=READ in halves, writes=WRITE in halves)
        for half in halves:
            masters[port, half].append(made.only(half))
        return made

    units = [
        compute_unit(
            clk,
            rst,
            job=jobs[cu],
            program_bases=[named[f"program_{cu}_{stripe}_address"] for stripe in range(params.stripes)],
            own_base=vector_bases[cu],
            vector_bases=vector_bases,
            is_last=is_last[cu],
            heard=notices[cu],
            passed=notices[cu + 1],
            further=reports[cu + 1],
            report=reports[cu],
            s_axis_packet=packets[cu + 1],
            m_axis_packet=packets[cu],
            m_axi_program=[bus(params.program_port(cu, stripe), READ) for stripe in range(params.stripes)],
            m_axi_vectors=bus(params.vector_port(cu), READ, WRITE),
            vector_lines=params.vector_lines,
            params=params.spmv,
        )
        for cu in cus
    ]
    chain_end = [
        tie(each.signal, 0) for link in (reports[-1], packets[-1]) for each in link.members() if not each.backward
    ]

    halted, deciding, logged = flag(), flag(), transfers.state()
    history = vector_stream(BEAT_BITS)
    request = links.request_channel()
    request = view(request, buffer=fixed(0, len(request.buffer)), start=fixed(0, len(request.start)))
    request = view(request, count=arguments.history_lines)
    answer = _pick(notices[0], "answers", "verdict", "stop", "value")
    scalars = hub(
        *(clk, halted, start, arguments.limit, arguments.threshold, packets[0], answer),
        *(handshake_of(request), history, results, deciding, DotParams(params.dtype)),
    )
    log = transfers.writer(
        *(clk, rst, halted, request, arguments.history_address, arguments.history_lines),
        *(history, bus(params.history_port, WRITE), logged),
    )
    addresses = [named[f"{name}_address"] for name in params.buffers]
    control = _supervise(
        *(clk, rst, start, arguments.active, addresses, reports[0], logged, deciding),
        *(_pick(notices[0], "running", "released"), is_last, halted, busy, status),
    )
    ports = [share(clk, rst, each, m_axi[port].only(half)) for (port, half), each in masters.items()]
    return units, chain_end, scalars, log, control, ports


def _pick(record: Record, *names: str) -> Record:
    some = Record()
    vars(some).update({name: getattr(record, name) for name in names})
    return some


@module
def _supervise(
    clk: Wire,
    rst: Wire,
    start: Wire,
    active: Wire,
    addresses: list[Wire],
    report: Record,
    logged: Record,
    deciding: Wire,
    notice: Record,
    is_last: list[Wire],
    halted: Wire,
    busy: Wire,
    status: Wire,
) -> Parts:
    """Lets the CUs run until all have finished or one is in trouble, and then waits for their transfers to end."""
    state, waited, refused, settled = bits(2), bits(index_width(_PATIENCE) + 1), flag(), flag()
    within_beats = sum(BEAT_BYTES - 1 << index * len(each) for index, each in enumerate(addresses))

    @always_comb
    def wire() -> None:
        halted.next = rst or not notice.running
        busy.next = state != State.IDLE

    @always(clk.posedge)
    def follow() -> None:
        refused.next = concat(*addresses) & within_beats != 0 or active == 0 or active > len(is_last)
        for cu in range(len(is_last)):
            is_last[cu].next = active <= cu + 1 or cu == len(is_last) - 1  # a refused job must end too
        if report.high or report.low:
            notice.released.next = report.high
        stuck = bool(waited[len(waited) - 1])
        if state == State.IDLE and start:
            state.next = State.HALT if refused else State.RUN
            notice.running.next = not refused
            status.next = Trouble.ADDRESS if refused else 0
        elif state == State.RUN:
            status.next = status | report.trouble | logged.trouble | (Trouble.PROGRAM if stuck else 0)
            waited.next = waited + 1 if report.blocked and not deciding else 0
            if status != 0 or (report.finished and not deciding):
                state.next = State.HALT
                notice.running.next = False
                waited.next = 0
        elif state == State.HALT:
            status.next = status | report.trouble | logged.trouble
            # Until the order to halt has gone down the chain and back, a report may be from before the job.
            if not settled:
                waited.next = waited + 1
            settled.next = waited > 2 * active + 2
            if settled and report.idle and not logged.busy:
                state.next = State.IDLE
        if state == State.IDLE or rst:
            waited.next = 0
            settled.next = False
            notice.released.next = False
        if rst:
            state.next = State.IDLE
            notice.running.next = False
            status.next = 0

    return wire, follow
