"""Stencil engines side by side, each on a slab of one box, as `spec.slabs` lays down."""

from myhdl import always, always_comb, concat, modbv

from bitflume.ip.axi.bus import READ, WRITE, Axi
from bitflume.ip.axi.sharing import share
from bitflume.ip.hdl import Parts, Record, Wire, bits, flag, module
from bitflume.ip.stencil.parts import record
from bitflume.ip.stencil.stencil import stencil
from bitflume.spec.host import FAULT_SHIFT
from bitflume.spec.slabs import Slabs
from bitflume.spec.stencil import Pipeline
from bitflume.spec.stream import BEAT_BITS


@module
def slabs(
    clk: Wire, rst: Wire, start: Wire, busy: Wire, arguments: Record, status: Wire, m_axi: list[Axi], params: Slabs
) -> Parts:
    """The units share nothing but their start, and the job is done when the last is."""
    named, group = vars(arguments), params.group
    used = len(m_axi) - (params.units - 1) * group
    names = ["slab_origin", *(each.name for each in params.pipeline.kernel().layout.arguments)]
    working, faults = [flag() for _ in range(params.units)], [bits(FAULT_SHIFT) for _ in range(params.units)]
    parts = []
    for unit in range(params.units):
        own = record(**{name: named[f"{name}_{unit}" if name in params.own else name] for name in names})
        ports = m_axi[unit * group :][:group]
        parts.append(_unit(clk, rst, start, working[unit], own, faults[unit], ports[:used], params.pipeline, group))
        parts += [share(clk, rst, [], port) for port in ports[used:]]

    @always_comb
    def report() -> None:
        found = modbv(0)[FAULT_SHIFT:]
        for unit in range(len(faults)):
            found[:] = found | faults[unit]
        status.next = found
        busy.next = concat(*working) != 0

    return parts, report


@module
def _unit(
    clk: Wire,
    rst: Wire,
    start: Wire,
    busy: Wire,
    arguments: Record,
    faults: Wire,
    m_axi: list[Axi],
    pipeline: Pipeline,
    group: int,
) -> Parts:
    layout, ports, parts = pipeline.layout, dict(vars(arguments)), []
    for arrays, half in ((layout.inputs, READ), (layout.outputs, WRITE)):
        for number, port in enumerate(m_axi):
            names = [f"m_axi_{each.name}" for each in arrays if each.port % group == number]
            if len(names) == 1:
                ports[names[0]] = port.only(half)
            else:
                ports |= {name: Axi(BEAT_BITS).only(half) for name in names}
                parts.append(share(clk, rst, [ports[name] for name in names], port.only(half)))
    progress = {f"progress_{x.name}": Record(busy=bool, misaligned=bool, fault=FAULT_SHIFT) for x in layout.arrays}
    working, raised = [each.busy for each in progress.values()], [each.fault for each in progress.values()]
    core = stencil(clk, rst, start, pipeline, **ports, **progress)

    @always(clk.posedge)
    def follow() -> None:
        found = modbv(faults)[len(faults) :]
        for array in range(len(raised)):
            found[:] = found | raised[array]
        faults.next = 0 if start or rst else found
        busy.next = (start or concat(*working) != 0) and not rst

    return parts, core, follow
