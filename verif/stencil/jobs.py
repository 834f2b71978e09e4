"""Jobs to draw for any stencil, and stencils that reach what the catalogue's do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflume.models.stencil.stencil import run
from bitflume.spec.dma import Fault
from bitflume.spec.fp import Format
from bitflume.spec.graph import Graph, convert, scalar, vector
from bitflume.spec.operators import TYPES, Type
from bitflume.spec.params import Params, param
from bitflume.spec.stencil import Coordinate, Pipeline, Stage, Stencil, Tap, Update


class Job(NamedTuple):
    registers: dict[str, int]  # unsigned, and without the buffers' own
    buffers: dict[str, NDArray[Any]]

    def outcome(self, pipeline: Pipeline) -> tuple[dict[str, NDArray[Any]], Fault]:
        after = {name: each.copy() for name, each in self.buffers.items()}
        return after, run(pipeline, self.registers, after)


def cells(generator: np.random.Generator, kind: Type, count: int) -> NDArray[Any]:
    """Floats are mostly ordinary, with some subnormal and a few of any bits at all."""
    anything = np.frombuffer(generator.bytes(count * np.dtype(kind.dtype).itemsize), kind.dtype)
    if not isinstance(kind, Format):
        return anything.copy()
    scales = generator.choice([1, 1, 1, np.finfo(kind.dtype).tiny], count)
    ordinary = (generator.standard_normal(count) * scales).astype(kind.dtype)
    return np.where(generator.random(count) < 0.01, anything, ordinary)


def draw_job(pipeline: Pipeline, seed: int, most_cells: int = 400) -> Job:
    """A grid with padded rows and a box in it. Each stage's bounds keep its taps on the grid, which fills its buffer
    from end to end, so that the engine's halo reaches outside."""
    generator, stencil, layout = np.random.default_rng(seed), pipeline.stencil, pipeline.layout
    taps = [[(0,) * stencil.rank, *(tap.offset for tap in stage.taps)] for stage in stencil.stages]
    before, after = -np.min(np.concatenate(taps), axis=0), np.max(np.concatenate(taps), axis=0)
    shares = generator.dirichlet([2.0] + [1.0] * (stencil.rank - 1))
    grid = before + after + generator.integers(1, 1 + np.ceil(most_cells**shares))
    for axis, cells_of_tile in enumerate(layout.tile):  # often more than one tile, where those are small
        grid[axis] += (cells_of_tile - layout.halo[axis]) * (cells_of_tile <= 16 and generator.random() < 0.5)
    corner = generator.integers(0, before + 1)
    size = grid - corner - generator.integers(0, after + 1)
    if generator.random() < 0.1:
        size[generator.integers(stencil.rank)] = generator.choice([0, -1, 1])
    registers = {f"size_{axis}": count for axis, count in enumerate(size)}
    registers["steps"] = pipeline.steps if generator.random() < 0.6 else generator.integers(pipeline.steps + 1)
    for number, offsets in enumerate(taps):
        inset = generator.choice([0, 0, 0, 0, 1, 2], (2, stencil.rank))
        if generator.random() < 0.95:  # seldom may the bounds be empty
            inset *= inset.sum(axis=0) < grid - np.ptp(offsets, axis=0)
        lows, highs = inset[0] - np.min(offsets, axis=0), grid - np.max(offsets, axis=0) - inset[1]
        for (low, high), first, end in zip(stencil.bounds(number), lows - corner, highs - corner, strict=True):
            registers |= {low: first, high: end}

    buffers = {}
    for array, members in zip(layout.arrays, [*pipeline.readers.values(), *pipeline.writers.values()], strict=True):
        strides: list[Any] = [generator.choice([1, 1, 2, 5, 19]) if array.strided else array.row_stride]
        for count in grid[:-1]:
            strides.append(max(strides[-1] * count, 1) + generator.choice([0, 0, 1, 7]))
        first, count = generator.choice([0, 0, 3]), array.components + np.dot(grid - 1, strides)
        buffers[array.name] = cells(generator, pipeline.element(members), first + count)
        for axis in layout.strides(array):
            if generator.random() < 0.15:
                first, strides[axis] = first + (grid[axis] - 1) * strides[axis], -strides[axis]
        registers[f"{array.name}_offset"] = first + np.dot(corner, strides)
        registers |= {name: strides[axis] for axis, name in layout.strides(array).items()}
    unsigned = {name: int(value) % (1 << 32) for name, value in registers.items()}
    return Job(unsigned | _scalars(generator, pipeline), buffers)


def padded_job(pipeline: Pipeline, size: Sequence[int], seed: int = 0, **changes: int) -> Job:
    """For the catalogue's stencil: every step on every cell of a box whose neighbours all exist, so that any bounds
    among the `changes` to its registers give a defined result."""
    generator, layout, kind = np.random.default_rng(seed), pipeline.layout, pipeline.stencil.types["u"]
    registers, buffers = {"steps": pipeline.steps}, {}
    for axis, count in enumerate(size):
        registers |= {f"size_{axis}": count, f"low_{axis}": 0, f"high_{axis}": count}
    for array, margins in zip(layout.arrays, (np.array(layout.halo) // 2, np.zeros(layout.rank, int)), strict=True):
        *strides, count = np.cumprod([1, *(size + 2 * margins)]).tolist()
        buffers[array.name] = cells(generator, kind, count)
        registers[f"{array.name}_offset"] = int(margins @ strides)
        registers |= {name: strides[axis] for axis, name in layout.strides(array).items()}
    unsigned = {name: value % (1 << 32) for name, value in (registers | changes).items()}
    return Job(unsigned | _scalars(generator, pipeline), buffers)


def _scalars(generator: np.random.Generator, pipeline: Pipeline) -> dict[str, int]:
    kinds = pipeline.stencil.scalars.items()
    return {name: int.from_bytes(cells(generator, kind, 1).tobytes(), "little") for name, kind in kinds}


def mixed() -> Pipeline:
    """Two stages over arrays of three widths, with lopsided windows, coordinates and a guard. Integers are quick to
    simulate, and no sum hides a wrong cell."""
    i32, u8, i16 = (TYPES[name] for name in ("i32", "u8", "i16"))
    left, above, weight = vector("left", i32), vector("above", i32), vector("weight", u8)
    x, y, gain = vector("x", i32), vector("y", i32), scalar("gain", i32)
    first = Stage(
        (Tap("a", (-5, 0)), Tap("a", (1, 2)), Tap("w", (0, 1)), Coordinate(0), Coordinate(1)),
        Graph.of([left, above, weight, x, y, gain], b=(left ^ gain) + above - convert(weight, i32) + (x ^ y << 8)),
        (Update("b", "b"),),
    )
    second = Stage(
        (Tap("b", (0, -1)), Tap("a", (0, 0))),
        Graph.of([left, above], a=left - above, c=convert(left, i16), rises=left < above),
        (Update("a", "a", "rises"), Update("c", "c")),
    )
    return Pipeline(Stencil(2, (first, second)), 4, tile=(16,), strided=("c",), repeating=("w",))


def interleaved() -> Pipeline:
    """Cells of five components, of which three are read, become cells of three, of which two are written."""
    a, b, c = (vector(name, TYPES["i32"]) for name in "abc")
    stage = Stage(
        (Tap("u0", (-1, 0)), Tap("u1", (0, 1)), Tap("u4", (2, -1))),
        Graph.of([a, b, c], first=a - b, second=b ^ c, rises=a < c),
        (Update("v0", "first"), Update("v2", "second", "rises")),
    )
    streams = (("u", tuple(f"u{k}" for k in range(5))), ("v", ("v0", "v1", "v2")))
    return Pipeline(Stencil(2, (stage,)), 2, tile=(16,), interleaved=streams)


SAMPLES = {"mixed": mixed, "interleaved": interleaved}


@dataclass(frozen=True)
class SampleParams(Params):
    sample: str = param("", "which stencil", SAMPLES)

    @property
    def pipeline(self) -> Pipeline:
        return SAMPLES[self.sample]()
