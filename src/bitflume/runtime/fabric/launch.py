"""Turns one pass, at the values that its names now have, into a job."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.compiler.fabric.bitstream import Configuration
from bitflume.compiler.fabric.passes import AXES, Pass, offset_of
from bitflume.compiler.fabric.windows import Feed
from bitflume.models.fabric.cores import patterns, values
from bitflume.models.operators import compute
from bitflume.runtime.fabric.memory import Memory
from bitflume.spec.cores import WAYS
from bitflume.spec.fabric import Fabric
from bitflume.spec.fabric_job import Access, Job, folds
from bitflume.spec.graph import Constant, Operation
from bitflume.spec.nest import Load, Position, Store
from bitflume.spec.stencil_engine import CELL_BITS


class Launch:
    """Its box has an axis for each of the pass's loops. The job's axes are the same, unless the pass folds."""

    def __init__(self, work: Pass, shape: Fabric, memory: Memory, numbers: Mapping[str, Any]) -> None:
        self.work, self.shape, self.memory = work, shape, memory
        self.loops = (*work.loops, *[None] * AXES)[:AXES]
        self.sizes = [int(loop.trips.evaluate(numbers)) if loop else 1 for loop in self.loops]
        self.origins = tuple(int(loop.first.evaluate(numbers)) if loop else 0 for loop in self.loops)
        self.corner = {
            **numbers,
            **{loop.variable: at for loop, at in zip(self.loops, self.origins, strict=True) if loop},
        }
        self.count = math.prod(self.sizes)
        self.dense = [math.prod(self.sizes[:axis]) for axis in range(AXES)]
        if max(self.sizes) >> CELL_BITS - 1:
            raise work.block.place.refuse(f"a loop of {max(self.sizes)} trips is too long for a fabric")

    def job(self, configuration: Configuration, feeds: list[Feed]) -> Job[Any]:
        block, shape = self.work.block, self.shape
        certain: list[Load | Store] = [each for each in block.loads if not each.guarded]
        for access in certain + [each for each in block.stores if not each.guard]:
            self._check(access, self._extremes(access))
        streams = [self._stream(feed, stream.words) for feed, stream in zip(feeds, shape.streams, strict=True)]
        if self.work.scattered:
            blank = np.zeros(self.count, np.uint64)
            outputs = [self._access(self.memory.staged(blank), 0, self.dense) for _ in range(self.work.outputs)]
        else:
            outputs = [self._access(self.memory.on_card(s.variable), *self._affine(s)) for s in block.stores]
        taps = [tap for feed in feeds if feed.window for tap in feed.window.shape] or [(0, 0)]
        items, rows, planes = self.sizes
        sizes = (WAYS, planes, -(-items // WAYS), rows) if self.work.folds else (*self.sizes, *[1] * folds(shape))
        return Job(
            configuration.bits | shape.encode(self._arguments(configuration)),
            sizes,
            (max(x for x, _ in taps), max(y for _, y in taps)),
            self.origins,
            items * self.work.folds,
            tuple(streams),
            (*outputs, *[None] * (shape.outputs - len(outputs))),
        )

    def finish(self, job: Job[Any]) -> None:
        """Notes what the job has written, or puts it in place."""
        stores, memory = self.work.block.stores, self.memory
        if not self.work.scattered:
            for store in stores:
                memory.on_card(store.variable, writes=True)
            return
        results = (memory.fetch(each.storage, self.count) for each in job.outputs if each)
        for store in stores:
            words, offsets = next(results), self._offsets(store)
            if store.guard:
                stored = next(results) & 1 != 0
                words, offsets = words[stored], offsets[stored]
            self._check(store, offsets)
            memory.on_host(store.variable, writes=True)[offsets] = values(
                words, memory.routine.variables[store.variable].type
            )

    def _affine(self, access: Load | Store) -> tuple[int, list[int]]:
        """The offset at the box's first corner, and the strides."""
        offset = offset_of(self.memory.routine, access)
        low = offset.evaluate(self.corner)
        moved = ({loop.variable: self.corner[loop.variable] + loop.step} if loop else {} for loop in self.loops)
        return low, [offset.evaluate(self.corner | each) - low for each in moved]

    def _offsets(self, access: Load | Store | Position) -> NDArray[np.int64]:
        """For each work-item, axis 0 varying fastest."""
        steps = np.ix_(*(np.arange(size) for size in self.sizes[::-1]))[::-1]
        grid = {
            loop.variable: self.corner[loop.variable] + loop.step * step
            for loop, step in zip(self.loops, steps, strict=True)
            if loop
        }
        offsets = offset_of(self.memory.routine, access).evaluate(self.corner | grid)
        return np.broadcast_to(offsets, self.sizes[::-1]).reshape(-1)

    def _extremes(self, access: Load | Store) -> NDArray[Any]:
        if offset_of(self.memory.routine, access).affine(each.variable for each in self.loops if each) is None:
            return self._offsets(access)
        low, strides = self._affine(access)
        spans = [stride * (size - 1) for stride, size in zip(strides, self.sizes, strict=True)]
        return np.array([low + sum(end(each, 0) for each in spans) for end in (min, max)], object)

    def _check(self, access: Load | Store, offsets: NDArray[Any]) -> None:
        size = self.memory.arrays[access.variable].size
        for offset in (offsets.min(), offsets.max()) if offsets.size else ():
            if not 0 <= offset < size:
                raise access.place.refuse(f"{access.variable} has {size} elements, but number {offset + 1} is needed")

    def _access(self, storage: Any, offset: int, strides: list[int]) -> Access[Any]:
        if self.work.folds:
            return Access(storage, offset, (strides[0], strides[2], WAYS * strides[0], strides[1]))
        return Access(storage, offset, (*strides, *[0] * folds(self.shape)))

    def _stream(self, feed: Feed, words: int) -> Access[Any] | None:
        if feed.window and feed.window.in_place:
            place, (x, y) = next(iter(feed.window.taps.items()))
            load = self.work.block.sources[place]
            assert isinstance(load, Load)
            low, strides = self._affine(load)
            return self._access(self.memory.on_card(load.variable), low + x * strides[0] + y * strides[1], strides)
        if not (places := feed.window.taps if feed.window else feed.packed):
            return None
        cells = np.zeros((self.count, words), np.uint64)
        for word, place in enumerate(places):
            cells[:, word] = patterns(self._source(place, self._offsets(self.work.block.sources[place])), extend=True)
        return self._access(self.memory.staged(cells), 0, self.dense)

    def _source(self, place: int, offsets: NDArray[np.int64]) -> NDArray[Any]:
        source, dtype = self.work.block.sources[place], self.work.block.graph.steps[place].node.type.dtype
        if isinstance(source, Position):
            return offsets.astype(dtype)
        array = self.memory.on_host(source.variable)
        return array.take(offsets, mode="clip") if array.size else np.zeros(offsets.shape, dtype)

    def _arguments(self, configuration: Configuration) -> dict[str, int]:
        """The values that are the same for every work-item, by the field that holds each."""
        block, known = self.work.block, {}
        for place in sorted(self.work.uniform):
            step = block.graph.steps[place]
            if isinstance(step.node, Constant):
                known[place] = step.node.array
            elif isinstance(step.node, Operation):
                known[place] = compute(step.node, *(known[each] for each in step.operands))
            else:
                offset = offset_of(self.memory.routine, block.sources[place]).evaluate(self.corner)
                known[place] = self._source(place, np.array([(offset + 2**63) % 2**64 - 2**63], np.int64))
        words = {field: int(patterns(known[step], extend=True)[0]) for field, step in configuration.arguments}
        return {field: word % (1 << self.shape.fields[field].bits) for field, word in words.items()}
