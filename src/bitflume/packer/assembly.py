"""Writes the program of one compute unit: instructions in named segments, behind a table of their entries."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from bitflume.models.stream.checksum import checksum
from bitflume.packer.parts import Part
from bitflume.packer.stream import Beats
from bitflume.spec.pcg import INSTRUCTION, SEAL, Keep, Op, Send


class Place(NamedTuple):
    """A line of a vector: in U or V, or in the CU's memory if it is kept `NOWHERE`."""

    ram: Keep
    line: int

    @property
    def on_chip(self) -> bool:
        return self.ram != Keep.NOWHERE

    def after(self, lines: int) -> "Place":
        return Place(self.ram, self.line + lines)


def in_memory(line: int) -> Place:
    return Place(Keep.NOWHERE, line)


class Assembler:
    """With no `entries`, the program is one segment."""

    def __init__(self, cu: int, entries: Iterable[int] = ()) -> None:
        self.cu = cu
        self.segments: dict[int, list[Beats]] = {entry: [] for entry in entries}
        self.jumps: list[tuple[Beats, int, int | None]] = []
        self.current: list[Beats] = []

    def begin(self, entry: int) -> None:
        self.current = self.segments[entry]

    def emit(self, op: Op, results: Sequence[Place] = (), second: Place | None = None, /, **fields: int) -> Beats:
        """`results` are at most one place on chip and one in memory."""
        if second is not None:
            assert second.ram != Keep.U
            fields |= {"second": second.line, "from_memory": not second.on_chip}
        for place in results:
            fields |= (
                {"keep": place.ram, "kept": place.line} if place.on_chip else {"send": Send.MEMORY, "sent": place.line}
            )
        beat = np.zeros((1, 8), np.uint64)
        _fill(beat, op=op, home=self.cu, **fields)
        self.current.append(beat)
        return beat

    def product(self, part: Part, lines: int, x_in_memory: Place, x_on_chip: Place | None, y: Place) -> None:
        source = {"from_memory": True} if x_on_chip is None else {"first": x_on_chip.line}
        sizes = {"count": lines, "beats": len(part.beats), "first_lines": part.first_lines}
        _fill(self.emit(Op.PRODUCT, [y], None, **source, **sizes), second=x_in_memory.line)
        self.current.append(part.beats)

    def branch(self, onward: int, stop: int) -> None:
        """Waits for the hub's verdict, and starts to read the next segment while the rest of this one runs."""
        self.jumps.append((self.emit(Op.JUMP, awaits=True), onward, stop))

    def link(self, stripes: int) -> Beats:
        """Round e of the program jumps to the segment of entry e. Segments are whole rounds, and sealed."""
        if not self.segments:
            return _seal(np.concatenate(_padded(self.current, stripes)))
        table = np.zeros((len(self.segments), stripes, 8), np.uint64)
        pieces, places, start = [table.reshape(-1, 8)], {}, len(table)
        for entry, segment in self.segments.items():
            pieces += _padded(segment, stripes)
            places[entry] = start, -(-sum(map(len, segment)) // stripes)
            start += places[entry][1]
            _fill(table[entry, :1], op=Op.JUMP)
        for beat, onward, stop in [*((table[entry, :1], entry, None) for entry in places), *self.jumps]:
            _fill(beat, start=places[onward][0], rounds=places[onward][1])
            if stop is not None:
                _fill(beat, stop_start=places[stop][0], stop_rounds=places[stop][1])
        program = np.concatenate(pieces)
        for start, rounds in [*((entry, 1) for entry in places), *places.values()]:
            _seal(program[start * stripes :][: rounds * stripes])
        return program


def _seal(segment: Beats) -> Beats:
    segment[:1, SEAL.start // 64] |= np.uint64(checksum(segment) << SEAL.start % 64)
    return segment


def _padded(segment: list[Beats], stripes: int) -> list[Beats]:
    return [*segment, np.zeros((-sum(map(len, segment)) % stripes, 8), np.uint64)]


def _fill(beat: Beats, **fields: int) -> None:
    for name, value in fields.items():
        start, width = INSTRUCTION[name]
        assert 0 <= value < 1 << width, name
        beat[0, start // 64] |= np.uint64(int(value) << start % 64)
