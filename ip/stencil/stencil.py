"""A stencil as the core of a kernel."""

from dataclasses import replace
from typing import Any

from myhdl import always, block

from bitflume.ip.datapath import word
from bitflume.ip.hdl import Parts, Wire, bits, clone, connect, fixed, flag, module
from bitflume.ip.stencil.engine import engine, pipeline_ports
from bitflume.ip.stencil.outlet import Result
from bitflume.ip.stencil.stage import stage
from bitflume.ip.stream.lanes import gather, split
from bitflume.ip.wiring import tie
from bitflume.spec.graph import element_bytes
from bitflume.spec.stencil import STEPS, Pipeline
from bitflume.spec.stencil_engine import CELL_BITS


@block
def stencil(clk: Wire, rst: Wire, start: Wire, params: Pipeline, slab_origin: Wire = None, **ports: Any) -> Parts:
    """The memory engine, and between its inputs and its outputs a chain of stages.

    With a `slab_origin`, the box is a slab of a larger one, in which bounds and coordinates are counted.
    """
    layout, definition, lanes = params.layout, params.stencil, params.lanes
    beat, streams, results = pipeline_ports(layout)
    too_many, actives = flag(), [flag() for _ in range(params.steps)]
    parts = [
        _steps(clk, ports[STEPS.name], actives, too_many),
        engine(clk, rst, start, ports, beat, streams, results, layout, bad=too_many),
    ]

    words = {name: word(definition.types[name], lanes) for name in params.inputs}
    for stream, members in zip(streams, params.readers.values(), strict=True):
        needed = [(place, words[name]) for place, name in enumerate(members) if name in words]
        parts += [_component(stream, own, place, len(members), lanes) for place, own in needed]
    parts += [tie(own, 0) for name, own in words.items() if name in params.internal]

    outputs = {name: Result(element_bytes(definition.types[name]), lanes) for name in definition.outputs}
    for place, link in enumerate(params.links):
        step, number = divmod(place, len(definition.stages))
        low, high = ([ports[name] for name in names] for names in zip(*definition.bounds(number), strict=True))
        ahead = [fixed(cells % (1 << CELL_BITS), CELL_BITS) for cells in link.ahead]
        if slab_origin is not None:
            ahead[-1] = bits(CELL_BITS)
            parts.append(_sum(clk, slab_origin, link.ahead[-1], ahead[-1]))
        scalars = [ports[each.name] for each in link.stage.graph.scalars]
        entering, next_beat = [words[name] for name, _ in link.leads], clone(beat)
        words = {name: clone(words[name]) for name in link.passed}
        fresh = [outputs[each.array] for each in link.stage.updates if each.array not in link.passed]
        parts.append(
            stage(
                *(clk, rst, actives[step], low, high, ahead, scalars, beat, entering),
                *(next_beat, list(words.values()), fresh if link is params.links[-1] else []),
                # With `ahead` on a port, the steps of a chain share one module.
                *(replace(link, ahead=(0,) * layout.rank), lanes, layout.depths),
            )
        )
        beat = next_beat

    for name, final in words.items():
        vars(outputs[name]).update(valid=beat.valid, data=final, mask=fixed((1 << lanes) - 1, lanes))
    for result, members in zip(results, params.writers.values(), strict=True):
        parts.append(_interleave([outputs.get(name) for name in members], result))
    return parts


@module
def _steps(clk: Wire, steps: Wire, actives: list[Wire], too_many: Wire) -> Parts:
    """A job of fewer steps than the chain has uses its last ones."""

    @always(clk.posedge)
    def decode() -> None:
        too_many.next = steps > len(actives)
        for step in range(len(actives)):
            actives[step].next = steps >= len(actives) - step

    return decode


@block
def _sum(clk: Wire, origin: Wire, cells: int, total: Wire) -> Parts:
    @always(clk.posedge)
    def add() -> None:
        total.next = origin + cells

    return add


@block
def _component(stream: Wire, own: Wire, place: int, components: int, lanes: int) -> Parts:
    """The elements at one place of each cell."""
    if components == 1:
        return connect(own, stream)
    width = len(own) // lanes
    elements = [bits(width) for _ in range(components * lanes)]
    return split(stream, elements), gather(elements[place::components], own)


@block
def _interleave(members: list[Result | None], result: Result) -> Parts:
    """A component that nothing updates is masked."""
    present = [each for each in members if each is not None]
    parts = [connect(result.valid, present[0].valid)]
    if len(members) == 1:
        return parts, connect(result.data, present[0].data), connect(result.mask, present[0].mask)
    for field in ("data", "mask"):
        whole = vars(result)[field]
        width = len(whole) // len(result.mask)
        elements = [fixed(0, width) if each is None else bits(width) for each in members * len(present[0].mask)]
        for place, each in enumerate(members):
            parts += [] if each is None else [split(vars(each)[field], elements[place :: len(members)])]
        parts.append(gather(elements, whole))
    return parts
