"""Packed streams written beat by beat, which reach what the packer seldom makes: every slot, sweep and limit."""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bitflume.models.linalg.spmv import Spmv
from bitflume.models.stream.transport import Beat
from bitflume.spec.spmv import CONTROL, KIND, Field, Kind, Slots, SpmvParams, Sweep
from bitflume.spec.stream import BEAT_BITS, BEAT_BYTES
from bitflume.verif.kit import to_beats
from bitflume.verif.kit.bench import Bench

type Values = NDArray[np.floating]

LOADS = (Sweep.LOAD, Sweep.LOAD_CLEAR, Sweep.LOAD_DIAGONAL)
_CLEARS = (Sweep.CLEAR, Sweep.LOAD_CLEAR, Sweep.LOAD_DIAGONAL, Sweep.RELOAD)


def _put(beat: int, field: Field, value: int) -> int:
    mask = (1 << field.width) - 1
    return beat & ~(mask << field.start) | (int(value) & mask) << field.start


def _words(beats: Sequence[int]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(beat.to_bytes(BEAT_BYTES, "little") for beat in beats), np.uint64).reshape(-1, 8)


class Script:
    """One job. Bits that the unit must ignore are random. `starts` has the cycle of each beat, with no stalls."""

    def __init__(self, params: SpmvParams, seed: int = 0) -> None:
        self.params, self.random, self.numbers = params, random.Random(seed), np.random.default_rng(seed)
        self.beats: list[int] = []
        self.starts: list[int] = []
        self.fetches: dict[int, Beat] = {}  # by the beat that asks
        self.vectors: list[Values] = []
        self.bases, self.mirror, self.now = [0, 0], False, 0
        self.ready = np.zeros((2, params.window), int)  # when each side's sum may next be used

    def ordinary(self, count: int) -> Values:
        return self.numbers.standard_normal(count).astype(self.params.format.dtype)

    def append(self, beat: int) -> None:
        self.beats.append(beat)
        self.starts.append(self.now)
        self.now += 1

    def control(self, mirror: bool | None = None, **fields: int) -> None:
        """Moves the tile, as every control beat may."""
        self.bases = [self.random.randrange(self.params.lines) for _ in self.bases]
        self.mirror = self.random.random() < 0.7 if mirror is None else mirror
        tile = {"row_base": self.bases[0], "column_base": self.bases[1], "mirror": self.mirror}
        beat = _put(self.random.getrandbits(BEAT_BITS), KIND, Kind.CONTROL)
        for name, value in ({"sweep": Sweep.NONE, "fetch_count": 0} | tile | fields).items():
            beat = _put(beat, CONTROL[name], value)
        self.append(beat)

    def ask(self, count: int | None = None) -> None:
        """Adds a fetch to the latest beat. The unit only passes it on, so any numbers will do."""
        count = count or self.random.choice([1 << self.random.randrange(32), self.random.randrange(1, 1 << 32)])
        self.fetches[len(self.beats) - 1] = {"start": self.random.getrandbits(32), "count": count}

    def sweep(
        self,
        kind: Sweep,
        lines: range | None = None,
        x: Values | None = None,
        diagonal: Values | None = None,
        **fields: int,
    ) -> None:
        """By default, of the whole window with ordinary numbers. A load asks for its x, unless that is already owed."""
        lines, banks = lines or range(self.params.lines), self.params.banks
        ready, steps = self.ready[:, lines.start * banks : lines.stop * banks], np.arange(len(lines)).repeat(banks)
        least = int((ready - steps).max()) - self.now - 1 if kind in (Sweep.STORE, Sweep.RECYCLE) else 0
        wait = max(fields.pop("wait", 0), least)
        self.control(None, sweep=kind, line=lines.start, further_lines=len(lines) - 1, wait=wait, **fields)
        self.now += wait
        if kind in _CLEARS:
            ready[:] = self.now + steps + self.params.hazard
        if kind in LOADS:
            if len(self.vectors) > len(self.fetches):
                self.ask()
            self.vectors.append(self.ordinary(len(steps)) if x is None else x)
        if kind != Sweep.LOAD_DIAGONAL:
            self.now += len(lines)
            return
        if diagonal is None:
            diagonal = self.ordinary(len(steps))
            diagonal.view(self.params.format.bits_dtype)[self.numbers.random(len(steps)) < 0.2] = self.params.padding
        for line in diagonal.reshape(-1, banks):
            self.append(int.from_bytes(line.tobytes(), "little"))

    def slots(self, kind: Kind) -> Slots:
        return self.params.narrow if kind == Kind.NARROW else self.params.wide

    def entries(self, kind: Kind, entries: dict[int, tuple[int, int, int]]) -> None:
        """A beat with a row, a column and a value's bits in some slots."""
        params, slots = self.params, self.slots(kind)
        beat = _put(self.random.getrandbits(BEAT_BITS), KIND, kind)
        for slot in range(slots.size):
            *positions, value = entries.get(slot, (slots.padding,))
            beat = _put(beat, slots.value(slot), value)
            for side, position in enumerate(positions):
                index = position - self.bases[side] * params.banks * (kind == Kind.NARROW)
                field = (slots.row, slots.column)[side](slot)
                beat = _put(beat, field, index + params.window * self.random.getrandbits(field.width))
                if side == 0 or self.mirror:
                    assert self.ready[side, position] <= self.now, "a sum is used while it is in the adder"
                    self.ready[side, position] = self.now + params.hazard
        self.append(beat)

    def scatter(self, kind: Kind, values: Sequence[int] | None = None) -> None:
        """A beat of entries in random places. Without `values`, they are ordinary and some slots are empty."""
        slots, banks, places = self.slots(kind), self.params.banks, []
        if values is None:
            numbers = self.ordinary(slots.size).astype(f"f{slots.value_bits // 8}").view(f"u{slots.value_bits // 8}")
            values = [slots.padding if self.random.random() < 0.15 else int(each) for each in numbers]
        for ready in self.ready:
            free = self.numbers.permutation(np.flatnonzero(ready <= self.now)).tolist()
            places.append({position % banks: position for position in free}.values())
        order = self.random.sample(range(slots.size), slots.size)
        chosen = zip(order, *places, strict=False)
        self.entries(kind, {slot: (*place, values[slot]) for slot, *place in chosen if values[slot] != slots.padding})

    def idle(self) -> None:
        """Until every sum may be used."""
        while self.now < self.ready.max():
            self.entries(Kind.WIDE, {})

    def end(self, lines: range | None = None) -> "Script":
        self.sweep(Sweep.STORE, lines, tail=self.random.randint(1, self.params.banks))
        return self

    def y(self) -> Values:
        model = Spmv(_words(self.beats), 0, self.params)
        return model.from_lines(np.concatenate(self.vectors)).ravel()[: model.length]

    def send(self, bench: Bench) -> None:
        """Queues the matrix alone."""
        beats = list(self.beats)
        for place, fetch in self.fetches.items():
            for name, value in fetch.items():
                beats[place] = _put(beats[place], CONTROL[f"fetch_{name}"], value)
        bench.send("s_axis_matrix", to_beats(_words(beats), BEAT_BITS))

    def queue(self, bench: Bench) -> None:
        """Queues the whole job, and expects the model's y."""
        self.send(bench)
        for vector in self.vectors:
            bench.send("s_axis_x", to_beats(vector, BEAT_BITS))
        bench.expect("m_axis_fetch", self.fetches.values())
        bench.expect("m_axis_y", [beat | {"user": 0} for beat in to_beats(self.y(), BEAT_BITS)])


def random_job(params: SpmvParams, seed: int, rounds: int, loops: bool = True) -> Script:
    """Runs of entries between sweeps of every kind."""
    script = Script(params, seed)
    choose = script.random

    def some_lines(count: int) -> range:
        first = choose.randint(0, params.lines - count)
        return range(first, first + count)

    script.sweep(choose.choice([Sweep.LOAD_CLEAR, Sweep.LOAD_DIAGONAL]))
    for _ in range(rounds):
        for _ in range(2):
            script.control()
            for _ in range(choose.randint(1, 10)):
                script.scatter(choose.choice([Kind.NARROW, Kind.NARROW, Kind.WIDE]))
        script.sweep(Sweep.STORE)
        kind, count = choose.choice([*LOADS, Sweep.CLEAR, *[Sweep.RECYCLE] * loops]), choose.randint(1, params.lines)
        script.sweep(kind, some_lines(count), wait=choose.choice([0, 0, 1 << choose.randrange(5), 31]))
        if kind == Sweep.RECYCLE:
            script.scatter(Kind.WIDE)
            script.sweep(Sweep.RELOAD, some_lines(count))
    return script.end(some_lines(choose.randint(1, params.lines)))
