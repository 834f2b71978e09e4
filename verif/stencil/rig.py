"""A host and a memory round a stencil's kernel, which hold each job to the model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflume.models.axi.hbm_arbiter import Memory
from bitflume.spec.dma import DmaParams, Fault
from bitflume.spec.stencil_engine import CELL_BITS, Array
from bitflume.spec.stream import BEAT_BYTES
from bitflume.verif.axi.arbiter.slaves import Slave
from bitflume.verif.axi.host import Host
from bitflume.verif.kit.bench import Bench
from bitflume.verif.stencil.jobs import Job

_JUNK = b"\xa5" * BEAT_BYTES


class _Placed(NamedTuple):
    """A buffer of `nbytes` in memory, of which the `elements` hold the job's `originals`."""

    address: int
    nbytes: int
    elements: NDArray[np.int64]
    originals: NDArray[np.int64]

    def holds(self, beat: int) -> bool:
        return self.nbytes > 0 and self.address - BEAT_BYTES < beat < self.address + self.nbytes

    def beats(self, data: NDArray[Any]) -> dict[int, int]:
        numbers, offsets = np.divmod(self.address + self.elements * data.itemsize, BEAT_BYTES)
        numbers, rows = np.unique(numbers, return_inverse=True)
        beats = np.tile(np.frombuffer(_JUNK, data.dtype), (len(numbers), 1))
        beats[rows, offsets // data.itemsize] = data[self.originals]
        return {int(n) * BEAT_BYTES: int.from_bytes(x.tobytes(), "little") for n, x in zip(numbers, beats, strict=True)}


class Rig:
    """Lays each job's buffers anywhere in a memory that fails any beat outside them."""

    def __init__(self, bench: Bench, seed: int = 0, latency: int = 3) -> None:
        self.pipeline, self.random = bench.params.pipeline, np.random.default_rng(seed)
        spec = self.pipeline.kernel()
        self.host = Host(bench, spec.layout)
        self.placed: dict[str, _Placed] = {}
        self.beats: dict[int, int] = {}
        self.held: dict[str, int] = {}
        self.broken: set[int] = set()
        self.memory = Memory(self.contents, self.fails)
        self.slaves = [Slave(bench, port, self.memory, seed, latency) for port in range(spec.ports)]

    def contents(self, beat: int) -> int:
        return self.beats.get(beat, int.from_bytes(_JUNK))

    def fails(self, beat: int) -> bool:
        return beat in self.broken or not any(each.holds(beat) for each in self.placed.values())

    async def load(self, job: Job, spread: bool = False) -> None:
        """Fills memory and registers. Buffers that are `spread` have the same cells, gigabytes apart."""
        registers = dict(job.registers)
        self.placed, self.beats, self.broken, self.memory.written = {}, {}, set(), {}
        for array in self.pipeline.layout.arrays:
            data, name = job.buffers[array.name], array.name
            count, elements, originals = data.size, np.arange(data.size), np.arange(data.size)
            if spread:
                count, elements, originals = self._spread(array, data.size, registers)
            address = self._address(count * data.itemsize, elements * data.itemsize)
            self.placed[name] = _Placed(address, count * data.itemsize, elements, originals)
            self.beats |= self.placed[name].beats(data)
            registers |= {f"{name}_address": address, f"{name}_count": count}
        await self.host.write(**{name: value for name, value in registers.items() if self.held.get(name, 0) != value})
        self.held = registers

    def check(self, job: Job, faults: int) -> None:
        after, due = job.outcome(self.pipeline)
        assert faults == due
        if faults != Fault.ADDRESS:
            self.memory_holds(after)
            return
        found = self.read_back(job)
        for name, data in found.items():
            ours, *allowed = (each.view(f"u{data.itemsize}") for each in (data, after[name], job.buffers[name]))
            assert (ours == allowed).any(axis=0).all()
        self.memory_holds(found)

    def read_back(self, job: Job) -> dict[str, NDArray[Any]]:
        """The buffers as they are now, for a job that ended early. Inputs must be as they were."""
        found = {name: data.copy() for name, data in job.buffers.items()}
        for array in self.pipeline.layout.outputs:
            data, placed = found[array.name], self.placed[array.name]
            for element, original in zip(placed.elements.tolist(), placed.originals, strict=True):
                number, offset = divmod(placed.address + element * data.itemsize, BEAT_BYTES)
                beat = self.memory.read(number * BEAT_BYTES)[0].to_bytes(BEAT_BYTES, "little")
                data[original] = np.frombuffer(beat, data.dtype, 1, offset)[0]
        return found

    def memory_holds(self, buffers: dict[str, NDArray[Any]]) -> None:
        """Of every beat that was laid or written."""
        expected = {at: beat for name, data in buffers.items() for at, beat in self.placed[name].beats(data).items()}
        assert {at: self.memory.read(at)[0] for at in [*expected, *self.memory.written]} == expected

    async def run(self, job: Job, spread: bool = False) -> Fault:
        await self.load(job, spread)
        faults = Fault(await self.host.run())
        self.check(job, faults)
        return faults

    def _address(self, nbytes: int, used: NDArray[np.int64]) -> int:
        """A free one that puts a `used` byte at a multiple of some power of two, so that carries run far."""
        top = 1 << DmaParams().address_bits
        while True:
            low_bits = int(self.random.integers(3, DmaParams().address_bits))
            aligned = int(self.random.integers(top)) >> low_bits << low_bits
            first = aligned - int(self.random.choice(used) if used.size else 0)
            others = [
                (each.address - BEAT_BYTES, each.address + each.nbytes + BEAT_BYTES) for each in self.placed.values()
            ]
            if 0 <= first < top - nbytes and all(first + nbytes < low or high < first for low, high in others):
                return first

    def _spread(
        self, array: Array, count: int, registers: dict[str, int]
    ) -> tuple[int, NDArray[np.int64], NDArray[np.int64]]:
        """Draws a new offset and strides into `registers`, for rows of single neighbours in a box that is not empty."""
        layout, offset = self.pipeline.layout, f"{array.name}_offset"
        names, margins = list(layout.strides(array).values()), np.array(layout.halo) * (array in layout.inputs)
        sizes = [registers[f"size_{axis}"] + 2 * margin for axis, margin in enumerate(margins)]
        cells = np.indices(sizes).reshape(layout.rank, -1) - margins[:, None]
        first, *strides = np.array([registers[name] for name in (offset, *names)]).astype(np.int32)
        originals = first + np.array([1, *strides]) @ cells
        there = (originals >= 0) & (originals < count)
        while True:
            most = (1 << CELL_BITS - 1) // len(names) // np.array(sizes[1:])
            wide = self.random.integers(-most, most) >> self.random.choice([0, 0, 6, 12], len(names))
            elements = np.array([1, *wide]) @ cells
            if len(np.unique(elements)) == len(elements):
                break
        start = int(self.random.integers(-elements.min(), 1 << CELL_BITS - 1))
        registers |= {name: int(value) for name, value in zip((offset, *names), (start, *wide), strict=True)}
        least = start + int(elements.max()) + 1
        count = least if self.random.random() < 0.5 else int(self.random.integers(least, 1 << CELL_BITS))
        return count, start + elements[there], originals[there]
