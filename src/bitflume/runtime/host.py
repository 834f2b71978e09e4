"""Runs a host program on a simulated card."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.runtime.kernel import Registers
from bitflume.runtime.status import require_success
from bitflume.sim import Buffer, Hardware, Simulator
from bitflume.spec.graph import element_bytes
from bitflume.spec.host import (
    FAULT_SHIFT,
    Address,
    Argument,
    Bits,
    Check,
    EngineSpec,
    For,
    HostProgram,
    Launch,
    Let,
    Read,
    Repeat,
    Step,
    Storage,
    When,
    length,
)
from bitflume.spec.index import ZERO
from bitflume.spec.kernel import STATUS
from bitflume.spec.nest import Place


@dataclass
class Cost:
    """Of one call, counted at the kernels' ports. `host_bytes` went to or from the card, and took no cycles."""

    cycles: int = 0
    bytes_read: int = 0
    bytes_written: int = 0
    host_bytes: int = 0
    launches: int = 0
    cycles_at: dict[Place, int] = field(default_factory=dict)  # by the nest that was launched


class Runner:
    """Calls one program any number of times. A kernel is built when it is first launched."""

    def __init__(self, device: Hardware, program: HostProgram) -> None:
        self.device, self.program = device, program
        if isinstance(device, Simulator):
            device.allow_quiet_work()  # a routine's loop may run for long on registers alone
        self._kernels: dict[str, Registers] = {}

    def __call__(self, arguments: Mapping[str, NDArray[Any]]) -> Cost:
        """Works in place on flat arrays, as `models.nest.interpret` does. A refused call leaves them as they were."""
        routine = self.program.routine
        self._arguments, self._cost = arguments, Cost()
        self._names = {each.name: arguments[each.name].item() for each in routine.arguments if not each.dimensions}
        self._pieces: dict[str, list[Buffer]] = {}
        self._types = {each.name: each.type for each in self.program.storage}
        passed = {each.name for each in routine.arguments}
        self._run(self.program.sizing)
        try:
            for each in self.program.storage:
                self._place(each, arguments[each.name] if each.name in passed else None)
            self._buffers = [piece for pieces in self._pieces.values() for piece in pieces]
            self._run(self.program.body)
            for each in self.program.storage:
                if each.name in passed and each.name in routine.written:
                    self._fetch(each, arguments[each.name])
        finally:
            for pieces in self._pieces.values():
                for piece in pieces:
                    piece.free()
        return self._cost

    def _place(self, storage: Storage, data: NDArray[Any] | None) -> None:
        count = (storage.count or ZERO).evaluate(self._names) if data is None else data.size
        self._names[str(length(storage.name))] = count
        variable = self.program.routine.variables.get(storage.name)
        if variable and variable.initial is not None:
            data = np.frombuffer(variable.initial, storage.type.dtype)
        channels = storage.spread.channels if storage.spread else (storage.channel,)
        size = max(1, self._piece_count(storage, count)) * element_bytes(storage.type)
        pieces = self._pieces[storage.name] = []
        pieces.extend(self.device.allocate(size, channel) for channel in channels)
        if data is not None:
            for piece, offset, part in self._parts(storage, data):
                piece.write(part, offset)
            self._cost.host_bytes += data.nbytes

    def _fetch(self, storage: Storage, data: NDArray[Any]) -> None:
        for piece, offset, part in self._parts(storage, data):
            part[:] = piece.read(part.dtype, part.size, offset)
        self._cost.host_bytes += data.nbytes

    def _shape(self, storage: Storage) -> tuple[int, int, int]:
        """A spread array's elements in a plane, its planes, and how many of those a piece has room for."""
        assert storage.spread
        plane, planes = (max(1, each.evaluate(self._names)) for each in (storage.spread.plane, storage.spread.planes))
        return plane, planes, -(-planes // len(storage.spread.channels))

    def _piece_count(self, storage: Storage, count: int) -> int:
        if not storage.spread:
            return count
        plane, planes, depth = self._shape(storage)
        return -(-count // (plane * planes)) * depth * plane

    def _parts(self, storage: Storage, data: NDArray[Any]) -> list[tuple[Buffer, int, NDArray[Any]]]:
        """Each run of elements that lie together on the device, with its buffer and its offset in bytes."""
        pieces = self._pieces[storage.name]
        if not storage.spread:
            return [(pieces[0], 0, data)]
        plane, planes, depth = self._shape(storage)
        parts, first = [], storage.spread.first.evaluate(self._names)
        for start in range(0, data.size, plane):
            n, k = divmod(start // plane, planes)
            offset = (k // len(pieces) + n * depth) * plane * data.itemsize
            parts.append((pieces[(first + k) % len(pieces)], offset, data[start : start + plane]))
        return parts

    def _run(self, body: Sequence[Step]) -> None:
        names = self._names
        for step in body:
            match step:
                case Launch():
                    self._launch(step)
                case Let():
                    names[step.name] = step.value.evaluate(names)
                case Check() if not step.condition.evaluate(names):
                    raise step.place.refuse(step.reason)
                case When():
                    self._run(step.body if step.condition.evaluate(names) else step.otherwise)
                case Read(scalar=name):
                    names[name] = int(self._pieces[name][0].read(self._types[name].dtype)[0])
                case Repeat():
                    while step.condition.evaluate(names):
                        self._run(step.body)
                case For():
                    end = step.last.evaluate(names) + (1 if step.step > 0 else -1)
                    for value in range(step.first.evaluate(names), end, step.step):
                        names[step.variable] = value
                        self._run(step.body)

    def _value(self, argument: Argument) -> int:
        match argument:
            case Address(storage=name):
                offset: int = argument.offset.evaluate(self._names)
                return self._pieces[name][argument.piece].address + offset * element_bytes(self._types[name])
            case Bits(scalar=name):
                held = self._arguments.get(name)
                if name in self._pieces:
                    size = element_bytes(self._types[name])
                    held = self._pieces[name][0].read(count=size, offset=argument.offset.evaluate(self._names) * size)
                assert held is not None
                return int.from_bytes(held.tobytes(), "little")
        return int(argument.evaluate(self._names))

    def _launch(self, launch: Launch) -> None:
        status = self._job(launch, {name: self._value(argument) for name, argument in launch.registers})
        if isinstance(launch.kernel, EngineSpec) and status >> FAULT_SHIFT:
            place, reason = launch.faults[(status >> FAULT_SHIFT) - 1]
            raise place.refuse(reason)
        require_success(launch.kernel, status)

    def _job(self, launch: Launch, registers: dict[str, int]) -> int:
        """Gives the status."""
        if launch.kernel.top not in self._kernels:
            self._kernels[launch.kernel.top] = Registers(self.device, launch.kernel)
        results, counters = self._kernels[launch.kernel.top].launch(registers, self._buffers)
        cost = self._cost
        cost.launches += 1
        cost.cycles += counters.cycles
        cost.bytes_read += counters.bytes_read
        cost.bytes_written += counters.bytes_written
        cost.cycles_at[launch.place] = cost.cycles_at.get(launch.place, 0) + counters.cycles
        return results[STATUS.name]
