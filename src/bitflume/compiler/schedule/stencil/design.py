"""Sizes the hardware for a stencil, and fills in its registers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bitflume.compiler.schedule.budget import BLOCK_RAM_BYTES, ULTRA_RAM_BYTES
from bitflume.compiler.schedule.stencil.access import LARGEST, all_of
from bitflume.compiler.schedule.stencil.stages import Stager, Stream
from bitflume.compiler.schedule.stencil.sweep import Sweep
from bitflume.files import digest
from bitflume.platforms import Card
from bitflume.platforms.stencil_kernel import spread_over_ports
from bitflume.spec.errors import ParameterError
from bitflume.spec.graph import Graph, Input, Operation, element_bytes
from bitflume.spec.host import Address, Argument, Launch, length
from bitflume.spec.index import ONE, ZERO, Index, less
from bitflume.spec.kernel import KernelSpec
from bitflume.spec.nest import Place, blocks
from bitflume.spec.stencil import STEPS, Pipeline, Stencil
from bitflume.spec.stencil_engine import Offset
from bitflume.spec.stream import BEAT_BYTES

MOST_SWEEPS = 10  # in one pass; more would spend their gain on the halo

# Arithmetic is weighed in pipeline stages of 32 bits. An f32 adder has 6, and takes about 500 LUTs.
_LUTS_A_STAGE, _LUTS_A_STREAM = 85, 7500
_SHARE_OF_CARD = 0.5
_SWEEP_WEIGHT, _CHAIN_WEIGHT = 2400, 5200  # what the simulator builds in about half a minute, and in a minute


class Target(NamedTuple):
    """`channels` says where each array lies. A stencil that is to be widened has several `units`, and may then have
    room for fewer `steps` in a pass."""

    card: Card
    channels: Mapping[str, int]
    units: int = 1
    steps: int = MOST_SWEEPS


@dataclass(frozen=True)
class Design:
    pipeline: Pipeline
    kernel: KernelSpec
    streams: Mapping[str, Stream]
    registers: Mapping[str, Argument]  # those that are the same in every pass
    condition: Index
    place: Place

    def launch(self, steps: Index = ONE, storage: Mapping[str, str] = {}, used: Mapping[str, Index] = {}) -> Launch:
        """`storage` and `used` go by the engine's names for its arrays. They put one somewhere other than in its
        variable, and switch one off."""
        layout, registers = self.pipeline.layout, {**self.registers, STEPS.name: steps}
        for array in layout.arrays:
            access = self.streams[array.name.rpartition("_")[0]].access
            registers |= {
                f"{array.name}_address": Address(storage.get(array.name, access.variable)),
                f"{array.name}_count": length(access.variable) * used.get(array.name, ONE),
                f"{array.name}_offset": access.base,
                **{name: access.strides[axis] for axis, name in layout.strides(array).items()},
            }
        return Launch(self.kernel, tuple(registers.items()), place=self.place)


def design(
    stager: Stager,
    sweeps: Sequence[Sweep],
    corners: Sequence[Offset],
    sizes: tuple[Index, ...],
    card: Card,
    steps: int = 1,
    internal: tuple[str, ...] = (),
) -> Design | None:
    """For up to `steps` time steps, in which sweep k covers the cells from `corners[k]` in a box of `sizes`. None if
    that needs more streams or registers than a kernel has."""
    stencil = Stencil(len(sizes), tuple(stager.stage(each) for each in sweeps))
    strides = {
        each.name: each.access.strides[0]
        for each in stager.streams
        if each.components == 1 and each.name not in internal
    }
    repeating = tuple(name for name, stride in strides.items() if stride == ZERO and name not in stencil.outputs)
    strided = tuple(name for name, stride in strides.items() if stride != ONE and name not in repeating)
    interleaved = tuple((each.name, each.arrays) for each in stager.streams if each.components > 1)

    variables = stager.routine.variables
    widest = max(element_bytes(variables[each.access.variable].type) * each.components for each in stager.streams)
    weight = max(1, sum(_weight(stage.graph) for stage in stencil.stages))
    room = int(card.resources.lut * _SHARE_OF_CARD / _LUTS_A_STAGE)
    # Every nest of the routine may have a kernel on the card, and gets a share by its weight.
    rivals = sum(_weight(block.graph) for block, loops in blocks(stager.routine.body) if loops)
    budget = min(room * weight // max(rivals, weight), _CHAIN_WEIGHT if steps * len(sweeps) > 1 else _SWEEP_WEIGHT)
    row = 2 * (sizes[0].constant or BEAT_BYTES) - 1
    lanes = 1 if strided else 1 << max(1, min(BEAT_BYTES // widest, budget // weight, row)).bit_length() - 1
    windowed = sum(len({tap.offset for tap in stage.taps}) > 1 for stage in stencil.stages)
    steps = max(1, min(steps, budget // (weight * lanes), MOST_SWEEPS // max(windowed, 1)))
    pipeline = Pipeline(stencil, lanes, steps, (), strided, repeating, interleaved, internal)
    pipeline = replace(pipeline, ports=spread_over_ports(pipeline, card))
    try:
        kernel = pipeline.kernel(f"stencil_{digest([repr(pipeline)])}")
    except ParameterError:
        return None

    registers: dict[str, Argument] = {name: stager.scalars[name] for name in stencil.scalars}
    registers |= {f"size_{axis}": size for axis, size in enumerate(sizes)}
    for number, (sweep, corner) in enumerate(zip(sweeps, corners, strict=True)):
        for (low, high), first, size in zip(stencil.bounds(number), corner, sweep.sizes, strict=True):
            registers |= {low: Index.of(first), high: size + first}
    fits = all_of(less(each, LARGEST) for each in sizes)
    return Design(pipeline, kernel, {each.name: each for each in stager.streams}, registers, fits, sweeps[0].place)


def share_of_card(pipeline: Pipeline, card: Card) -> float:
    """Of its LUTs or of its RAM, whichever is the greater."""
    layout, types, resources = pipeline.layout, pipeline.stencil.types, card.resources
    weight = sum(_weight(link.stage.graph) for link in pipeline.links)
    luts = weight * pipeline.lanes * _LUTS_A_STAGE + len(layout.arrays) * _LUTS_A_STREAM
    cached = sum(
        depth * pipeline.lanes * element_bytes(types[name]) * max(each[axis] for each in link.delays(name).values())
        for link in pipeline.links
        for name, _ in link.leads
        for axis, depth in enumerate(layout.depths, 1)
    )
    return max(luts / resources.lut, cached / (resources.uram * ULTRA_RAM_BYTES + resources.bram * BLOCK_RAM_BYTES))


def _weight(graph: Graph) -> int:
    """Of one lane. What depends only on scalars is built once for all lanes."""
    varies: list[bool] = []
    total = 0
    for step in graph.steps:
        node = step.node
        varies.append(not node.is_scalar if isinstance(node, Input) else any(varies[each] for each in step.operands))
        if isinstance(node, Operation) and varies[-1]:
            total += node.latency * -(-node.format.width // 32)
    return total
