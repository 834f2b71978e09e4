"""Runs host programs on the engines' models, so that testing the scheduler builds nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitflume.compiler.schedule import spread_over_lanes
from bitflume.compiler.schedule.lineoffers import LineOffers
from bitflume.compiler.schedule.planner import Planner
from bitflume.models.stencil import lines, stencil, threads
from bitflume.platforms import load_card
from bitflume.runtime.host import Runner
from bitflume.spec.arbiter import PAGE_BYTES
from bitflume.spec.host import HostProgram, Launch
from bitflume.spec.lines import LineProgram
from bitflume.spec.nest import Routine
from bitflume.spec.slabs import Pieced, Slabs
from bitflume.spec.stencil import Pipeline
from bitflume.spec.stream import BEAT_BYTES
from bitflume.spec.threads import ThreadProgram


def without_stencils(routine: Routine, cus: int = 1, platform: str = "u55c") -> HostProgram:
    """Scheduled for the line engine and the general engine alone."""
    card = load_card(platform)
    if cus > 1 and (program := spread_over_lanes(routine, card, cus)):
        return program
    offers = LineOffers(card)
    engines = offers.recurrences, offers.transposes, offers.totals
    return Planner(routine, engines, card.ports).program(dict.fromkeys(routine.variables, 0))


def run_model(program: Any, registers: dict[str, int], memory: NDArray[np.uint8]) -> int:
    if isinstance(program, Pipeline):
        return _run_stencil(program, registers, memory)
    if isinstance(program, Slabs):
        return _run_slabs(program, registers, memory)
    if isinstance(program, Pieced):
        return _run_pieced(program, registers, memory)
    assert isinstance(program, LineProgram | ThreadProgram)
    values = {each.name: registers.get(each.name, 0) % (1 << each.bits) for each in program.arguments}
    return (
        lines.run(program, values, memory) if isinstance(program, LineProgram) else threads.run(program, values, memory)
    )


def _run_stencil(pipeline: Pipeline, registers: dict[str, int], memory: NDArray[np.uint8]) -> int:
    values = {each.name: registers[each.name] % (1 << each.bits) for each in pipeline.kernel().layout.arguments}
    buffers = {}
    for array, members in zip(
        pipeline.layout.arrays, [*pipeline.readers.values(), *pipeline.writers.values()], strict=True
    ):
        address, count = values[f"{array.name}_address"], values[f"{array.name}_count"]
        buffers[array.name] = memory[address:][: count * array.element_bytes].view(pipeline.element(members).dtype)
    return stencil.run(pipeline, values, buffers, registers.get("slab_origin", 0))


def _run_slabs(slabs: Slabs, registers: dict[str, int], memory: NDArray[np.uint8]) -> int:
    """One after another, so that a slab which needs its neighbour's old cells gets the wrong ones."""
    status = 0
    for unit in range(slabs.units):
        own = {name: registers[f"{name}_{unit}"] for name in slabs.own}
        status |= _run_stencil(slabs.pipeline, registers | own, memory)
    return status


def _run_pieced(pieced: Pieced, registers: dict[str, int], memory: NDArray[np.uint8]) -> int:
    """Each array's pieces are joined beyond the end of the memory, and parted again afterwards."""
    pointers, places, starts = {}, [np.arange(memory.size)], dict[int, int]()
    for name in (name for name, _ in pieced.whole.pointers if f"{name}_0" in registers):
        first = pointers[name] = registers[f"{name}_0"]
        if f"{name}_1" in registers:
            if first not in starts:
                starts[first], piece = sum(map(len, places)), np.arange(registers[f"{name}_pages"] * PAGE_BYTES)
                places += [registers[f"{name}_{k}"] + piece for k in range(pieced.pieces)]
            pointers[name] = starts[first]
    origins = np.concatenate(places)
    joined = memory[origins]
    status = run_model(pieced.whole.params, registers | pointers, joined)
    memory[:] = joined[: memory.size]
    memory[origins[memory.size :]] = joined[memory.size :]
    return status


class _Memory:
    """A device that is only one array of bytes, full of junk."""

    def __init__(self) -> None:
        self.bytes = np.zeros(0, np.uint8)

    def allocate(self, nbytes: int, channel: int) -> "_Buffer":
        address = len(self.bytes)
        self.bytes = np.append(self.bytes, np.full(nbytes + -nbytes % BEAT_BYTES, 0xA5, np.uint8))
        return _Buffer(self, address, nbytes)


@dataclass
class _Buffer:
    memory: _Memory
    address: int
    nbytes: int

    def _bytes(self, offset: int) -> NDArray[np.uint8]:
        return self.memory.bytes[self.address + offset : self.address + self.nbytes]

    def write(self, data: NDArray[Any], offset: int) -> None:
        self._bytes(offset)[: data.nbytes] = data.view(np.uint8)

    def read(self, dtype: DTypeLike = np.uint8, count: int | None = None, offset: int = 0) -> NDArray[Any]:
        return self._bytes(offset).view(dtype)[:count].copy()

    def free(self) -> None:
        self.memory.bytes = self.memory.bytes[: self.address]


@dataclass(frozen=True)
class Job:
    launch: Launch
    registers: dict[str, int]
    memory: NDArray[np.uint8]  # as it was before


class ModelRunner(Runner):
    """`jobs` lists what was launched, to be replayed on RTL."""

    def __init__(self, program: HostProgram) -> None:
        self._memory = _Memory()
        self.jobs: list[Job] = []
        super().__init__(self._memory, program)  # type: ignore[arg-type]

    def _job(self, launch: Launch, registers: dict[str, int]) -> int:
        self.jobs.append(Job(launch, registers, self._memory.bytes.copy()))
        return run_model(launch.kernel.params, registers, self._memory.bytes)
