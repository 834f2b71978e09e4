"""The general engine: a batch of threads goes through one fixed datapath after another, as `spec.threads` lays down.

A phase takes a thread a cycle, or if it is serial one every latency + 1 cycles. It ends when its loads have arrived and
its stores are acknowledged, so no result depends on the memory's timing. Stores of one port keep the threads' order.
"""

from collections import defaultdict

from myhdl import always, always_comb, block, concat

from bitflume.ip.axi.bus import READ, WRITE, Axi
from bitflume.ip.datapath import pipeline, word
from bitflume.ip.hdl import Parts, Record, Wire, bits, flag, like, module
from bitflume.ip.stencil.parts import Write, bus_faults, register_file, whichever
from bitflume.ip.stencil.threads.control import Control, enter, odometer, sequencer
from bitflume.ip.stencil.threads.memory import Given, loads, stores
from bitflume.ip.wiring import any_of
from bitflume.spec.host import FAULT_SHIFT
from bitflume.spec.threads import FAULT_BITS, ThreadProgram


@module
def thread_engine(
    clk: Wire,
    rst: Wire,
    start: Wire,
    busy: Wire,
    arguments: Record,
    status: Wire,
    m_axi: list[Axi],
    params: ThreadProgram,
) -> Parts:
    control, faults = Control(params), bits(FAULT_SHIFT)
    state = {name: bits(8 * size) for prefix in ("own_", "shared_") for name, size in params.inputs(prefix).items()}
    axes, entering = [bits(32) for _ in range(params.axes)], bits(32)
    readable = state | vars(arguments) | {"thread": entering} | {f"axis_{k}": axis for k, axis in enumerate(axes)}
    enables, valids = ([flag() for _ in params.phases] for _ in range(2))
    parts: list[Parts] = [enter(clk, rst, control, enables, entering)]
    given: Given = defaultdict(list)
    for phase, enable, valid in zip(params.phases, enables, valids, strict=True):
        outputs = {name: word(kind) for name, kind in phase.graph.output_types.items()}
        inputs = [readable[each.name] for each in phase.graph.inputs]
        parts.append(pipeline(clk, rst, enable, inputs, valid, list(outputs.values()), phase.graph, 1, "argument_"))
        for name, wire in outputs.items():
            given[name].append((valid, wire))
    writes = {name: [Write(valid, control.landing, data) for valid, data in given[name]] for name in state}

    loading, storing = ([Record(pending=bool, failed=bool) for _ in m_axi] for _ in range(2))
    for unit, bus in enumerate(m_axi):
        parts += loads(clk, rst, params, unit, control, readable, given, writes, bus.only(READ), loading[unit])
        parts += stores(clk, rst, params, unit, control, readable, given, bus.only(WRITE), storing[unit])
    for name, value in state.items():
        if name.startswith("own_"):
            parts.append(register_file(clk, writes[name], control.issue, control.thread, value, params.threads))
        else:
            parts.append(_shared(clk, [(start, readable[name.replace("shared", "initial")]), *given[name]], value))

    result = Record(valid=bool, branch=bool, fault=FAULT_BITS, pending=bool)
    parts += [any_of(result.valid, valids), any_of(result.pending, [each.pending for each in loading + storing])]
    parts += [whichever(vars(result)[name], given[name], zero=True) for name in ("branch", "fault")]
    job = [arguments.entry, arguments.count, arguments.batch]
    table = tuple((each.serial, each.following, each.taken) for each in params.phases)
    parts.append(sequencer(clk, rst, start, busy, job, result, control, table))
    parts.append(bus_faults(clk, rst, start, [x.failed for x in loading], [x.failed for x in storing], faults))
    if axes:
        extents = [readable[f"extent_{k}"] for k in range(params.axes)]
        parts.append(odometer(clk, start, control.issue, control.spawning, extents, axes))

    @always_comb
    def report() -> None:
        status.next = concat(control.fault, faults)

    return parts, report


@block
def _shared(clk: Wire, sources: list[tuple[Wire, Wire]], value: Wire) -> Parts:
    valid, data = flag(), like(value)

    @always(clk.posedge)
    def keep() -> None:
        if valid:
            value.next = data

    return any_of(valid, [each for each, _ in sources]), whichever(data, sources), keep
