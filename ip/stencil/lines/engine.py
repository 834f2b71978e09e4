"""The line engine: loader, stages and storer work at once on successive batches of lines, as `spec.lines` lays down.

With a batch of at least `params.period` lines, each lane does a cell a cycle. The buffers change hands only when every
agent has finished, and each thread owns its lines, so no result depends on the memory's timing.
"""

from typing import Any

from myhdl import always, always_comb, block, concat

from bitflume.ip.axi.bus import READ, WRITE, Axi
from bitflume.ip.axi.sharing import share
from bitflume.ip.hdl import Parts, Record, Wire, bits, fixed, flag, index_width, like, module
from bitflume.ip.stencil.lines.movers import Worker, loader, storer
from bitflume.ip.stencil.lines.planes import Read, Write, buffers
from bitflume.ip.stencil.lines.stage import Beat, datapaths, placed, sequencer
from bitflume.ip.stencil.parts import bus_faults, record
from bitflume.ip.wiring import any_of
from bitflume.spec.dma import Fault
from bitflume.spec.host import FAULT_SHIFT
from bitflume.spec.lines import LineProgram, planes_read, planes_written
from bitflume.spec.stream import BEAT_BITS

_SHAPE = ("positions", "along", "across", "wrap", "group", "short", "idle")


class _Ports:
    """Each agent's ports on each plane, in each lane. Those that an agent does not use stay idle."""

    def __init__(self, params: LineProgram) -> None:
        self.params = params
        self._opened: dict[tuple[type, int, int], list[Any]] = {}

    def open[T: Write](self, kind: type[T], plane: int, agent: int, **shared: Wire) -> list[T]:
        if (kind, plane, agent) not in self._opened:
            width = 8 * self.params.planes[plane].element_bytes
            self._opened[kind, plane, agent] = [kind(self.params.row_bits, width) for _ in range(self.params.lanes)]
            for each in self._opened[kind, plane, agent]:
                vars(each).update(shared)
        return self._opened[kind, plane, agent]

    def buffers(self, clk: Wire, index: int, turn: Wire) -> list[Parts]:
        plane, idle = self.params.planes[index], {"valid": fixed(False), "row": fixed(0, self.params.row_bits)}
        agents, nothing = range(plane.first, plane.last + 1), fixed(0, 8 * plane.element_bytes)
        writes = zip(*(self.open(Write, index, agent, **idle, data=nothing) for agent in agents), strict=True)
        reads = zip(*(self.open(Read, index, agent, **idle) for agent in agents), strict=True)
        return [buffers(clk, turn, list(x), list(y)) for x, y in zip(writes, reads, strict=True)]


@module
def line_engine(
    clk: Wire,
    rst: Wire,
    start: Wire,
    busy: Wire,
    arguments: Record,
    status: Wire,
    m_axi: list[Axi],
    params: LineProgram,
) -> Parts:
    named, ports = vars(arguments), _Ports(params)
    job = Record(start=bool, running=bool, draining=bool, pitch=(params.threads * params.lanes).bit_length())
    vars(job).update({name: named[name] for name in ("lines", "batch", "extent", "rotates")})
    workers: list[tuple[int, Worker]] = []
    buses: dict[bool, list[list[Axi]]] = {True: [], False: []}  # of each reader, and of each writer, in each lane
    errors: dict[bool, list[Wire]] = {True: [], False: []}
    parts, pending, sizes = [], [], []
    for k, plane in enumerate(params.planes):
        for reads in [True] * (plane.first == 0) + [False] * (plane.last == params.storer):
            shape = record(**{name: named[f"plane_{k}_{name}"] for name in _SHAPE})
            lanes = [
                record(**{x: named[f"plane_{k}_{x}_{lane}"] for x in ("address", "row")})
                for lane in range(params.lanes)
            ]
            workers.append((0 if reads else params.storer, Worker()))
            buses[reads].append([Axi(BEAT_BITS, reads=reads, writes=not reads) for _ in lanes])
            errors[reads].append(flag())
            common = clk, rst, job, shape, lanes, workers[-1][1], buses[reads][-1]
            if reads:
                sizes.append(shape.positions)
                parts.append(loader(*common, ports.open(Write, k, 0), errors[reads][-1]))
            else:
                pending.append(flag())
                parts.append(storer(*common, ports.open(Read, k, params.storer), pending[-1], errors[reads][-1]))
    for lane, port in enumerate(m_axi):
        for reads, half in ((True, READ), (False, WRITE)):
            parts.append(share(clk, rst, [each[lane] for each in buses[reads]], port.only(half)))
    for index in range(len(params.stages)):
        workers.append((index + 1, Worker()))
        parts += _stage(clk, rst, named, workers[-1][1], ports, index)

    advance, faults, is_bad, storing = flag(), bits(FAULT_SHIFT), flag(), flag()
    turns = {count: bits(index_width(count)) for count in sorted({x.last - x.first + 1 for x in params.planes})}
    parts += [_turn(clk, job.start, advance, turn, count) for count, turn in turns.items()]
    parts += [ports.buffers(clk, k, turns[x.last - x.first + 1]) for k, x in enumerate(params.planes)]
    parts += [any_of(storing, pending), bus_faults(clk, rst, start, errors[True], errors[False], faults)]
    parts.append(_admit(clk, rst, start, job, sizes, is_bad, params.lanes, params.threads))
    parts.append(
        _relay(clk, rst, job, [each for _, each in workers], storing, advance, [agent for agent, _ in workers])
    )

    @always_comb
    def report() -> None:
        busy.next = job.start or job.running
        status.next = faults | (Fault.CORE if is_bad else 0)

    return parts, report


def _stage(clk: Wire, rst: Wire, named: dict[str, Wire], worker: Worker, ports: _Ports, index: int) -> list[Parts]:
    params, passes = ports.params, ports.params.stages[index]
    first = sum(map(len, params.stages[:index]))
    beat, landed = Beat(len(passes), params.row_bits, params.threads), [flag() for _ in range(params.lanes)]

    def of_passes(name: str) -> list[Wire]:
        return [named.get(f"pass_{first + p}_{name}", fixed(0, params.row_bits)) for p in range(len(passes))]

    latencies = tuple(each.latency for each in passes)
    parts = [
        sequencer(clk, rst, named["batch"], of_passes("trips"), of_passes("pitch"), worker, landed[0], beat, latencies)
    ]
    arguments = {x.name: named[x.name] for graph in passes for x in graph.inputs if x.name.startswith("argument_")}
    given, results = [dict(arguments) for _ in landed], [dict[str, Wire]() for _ in landed]
    for k in sorted({k for graph in passes for k in planes_read(graph)}):
        row = like(beat.row)
        parts.append(placed(row, beat.row, beat.current, of_passes(f"reads_{k}")))
        for lane, read in enumerate(ports.open(Read, k, index + 1, valid=beat.reading, row=row)):
            given[lane][f"plane_{k}"] = read.data
    for k in sorted({k for graph in passes for k in planes_written(graph)}):
        row = like(beat.row)
        parts.append(placed(row, beat.landing_row, beat.current, of_passes(f"writes_{k}")))
        for lane, write in enumerate(ports.open(Write, k, index + 1, row=row)):
            results[lane] |= {f"plane_{k}": write.data, f"plane_{k}_wanted": write.valid}
    lanes = zip(given, results, landed, strict=True)
    return parts + [datapaths(clk, rst, beat, record(**x), record(**y), done, passes) for x, y, done in lanes]


@block
def _turn(clk: Wire, start: Wire, advance: Wire, turn: Wire, count: int) -> Parts:
    @always(clk.posedge)
    def step() -> None:
        if start or advance:
            turn.next = 0 if start or turn == count - 1 else turn + 1

    return step


@block
def _admit(
    clk: Wire, rst: Wire, start: Wire, job: Record, sizes: list[Wire], is_bad: Wire, lanes: int, threads: int
) -> Parts:
    """A job with a size out of range ends at once."""

    @always(clk.posedge)
    def check() -> None:
        bad = bool(job.batch == 0 or job.batch > threads or job.extent == 0)
        for plane in range(len(sizes)):
            bad = bool(bad or sizes[plane] == 0)
        job.start.next = start and not bad and not rst
        job.pitch.next = job.batch * lanes if job.rotates != 0 else job.batch
        if start or rst:
            is_bad.next = bad and not rst

    return check


@block
def _relay(
    clk: Wire, rst: Wire, job: Record, workers: list[Worker], storing: Wire, advance: Wire, agents: list[int]
) -> Parts:
    """When all are done, each agent takes the batch of the one before."""
    gos, dones = [each.go for each in workers], [each.done for each in workers]
    left, holding, working = like(job.lines), bits(max(agents) + 1), bits(len(workers))

    @always_comb
    def wire() -> None:
        advance.next = job.running and working == 0 and not job.draining

    @always(clk.posedge)
    def hand_on() -> None:
        following = concat(holding[len(holding) - 1 :], left != 0)
        for index in range(len(gos)):
            gos[index].next = advance and following[agents[index]] and not rst
            working.next[index] = (
                following[agents[index]] if advance else working[index] and not dones[index]
            ) and not rst
        if advance:
            holding.next = following
            left.next = left - job.pitch if left > job.pitch else 0
            job.draining.next = following == 0
        if job.start:
            holding.next = 0
            left.next = job.lines
            job.running.next = True
        if rst or (job.draining and not storing):
            job.running.next = False
            job.draining.next = False

    return wire, hand_on
