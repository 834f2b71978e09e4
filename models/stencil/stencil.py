"""What a stencil's kernel does to its buffers in one job."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.models.datapath import evaluate
from bitflume.spec.dma import Fault
from bitflume.spec.graph import element_bytes
from bitflume.spec.stencil import STEPS, Pipeline, Tap
from bitflume.spec.stencil_engine import CELL_BITS, Array


def run(
    pipeline: Pipeline, registers: Mapping[str, int], buffers: Mapping[str, NDArray[Any]], origin: int = 0
) -> Fault:
    """Changes the flat `<array>_out` buffers, given the `<array>_in` ones and the kernel's other registers.

    Cells outside an input's buffer are zero here, and undefined in hardware. After the fault `ADDRESS` the hardware
    may have made any of these changes, or none. Along the last axis, bounds and coordinates give the first cell the
    number `origin`.
    """
    stencil, layout = pipeline.stencil, pipeline.layout

    def signed(name: str) -> int:
        return (registers[name] + (1 << CELL_BITS - 1)) % (1 << CELL_BITS) - (1 << CELL_BITS - 1)

    steps, size = registers[STEPS.name], [signed(f"size_{axis}") for axis in range(stencil.rank)]
    if steps > pipeline.steps:
        return Fault.CORE
    if min(size) <= 0:
        return Fault(0)

    # A margin that no step's taps can cross, so that rolling an array brings nothing wrong into the box.
    zero = (0,) * stencil.rank
    reach = sum(np.abs([zero, *(tap.offset for tap in stage.taps)]).max(axis=0) for stage in stencil.stages)
    margins = [steps * int(cells) for cells in np.atleast_1d(reach)]
    cells = np.ix_(*(np.arange(-margin, count + margin) for margin, count in zip(margins, size, strict=True)))
    box = tuple(slice(margin, margin + count) for margin, count in zip(margins, size, strict=True))
    shape, coordinates = np.broadcast(*cells).shape, (*cells[:-1], cells[-1] + origin)

    def elements(array: Array) -> NDArray[np.int64]:
        strides = {0: array.row_stride} | {axis: signed(name) for axis, name in layout.strides(array).items()}
        return np.asarray(signed(f"{array.name}_offset") + sum(cells[axis] * each for axis, each in strides.items()))

    fault = Fault(0)
    values = {name: np.zeros(shape, kind.dtype) for name, kind in stencil.types.items()}
    written = {name: np.full(shape, name in pipeline.inputs) for name in stencil.outputs}
    for name, array, component in _members(pipeline.readers, layout.inputs, pipeline.inputs):
        places, buffer = elements(array) + component, buffers[array.name]
        there = (places >= 0) & (places < buffer.size)
        values[name][there] = buffer[places[there]]
        if array.checked and buffer.size and not there[box].all():
            fault = Fault.ADDRESS
    scalars = {
        name: np.frombuffer(registers[name].to_bytes(element_bytes(kind), "little"), kind.dtype)
        for name, kind in stencil.scalars.items()
    }

    for number, stage in [*enumerate(stencil.stages)] * steps:
        operands = {each.name: scalars[each.name] for each in stage.graph.scalars}
        for node, source in zip(stage.graph.vectors, stage.sources, strict=True):
            operands[node.name] = (
                np.roll(values[source.array], np.negative(source.offset), range(stencil.rank))
                if isinstance(source, Tap)
                else np.broadcast_to(coordinates[source.axis], shape)
            )
        results, inside = evaluate(stage.graph, **operands), np.ones(shape, bool)
        for along, (low, high) in zip(coordinates, stencil.bounds(number), strict=True):
            inside &= (along >= signed(low)) & (along < signed(high))
        for update in stage.updates:
            chosen = inside & results[update.guard] if update.guard else inside
            values[update.array] = np.where(chosen, results[update.value], values[update.array])
            written[update.array] |= chosen

    for name, array, component in _members(pipeline.writers, layout.outputs, stencil.outputs):
        buffer, chosen = buffers[array.name], written[name][box]
        places = elements(array)[box][chosen] + component
        there = (places >= 0) & (places < buffer.size)
        buffer[places[there]] = values[name][box][chosen][there]
        if buffer.size and not there.all():
            fault = Fault.ADDRESS
    return fault


def _members(
    streams: Mapping[str, Sequence[str]], arrays: Sequence[Array], wanted: Sequence[str]
) -> Iterator[tuple[str, Array, int]]:
    """Each wanted array of the stencil, with its stream and its place in a cell of that."""
    for names, array in zip(streams.values(), arrays, strict=True):
        yield from ((name, array, component) for component, name in enumerate(names) if name in wanted)
