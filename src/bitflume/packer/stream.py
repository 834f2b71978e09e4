"""Writes the beats of a packed matrix, keeping the count of cycles that the adders' hazard needs."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitflume.jit import cached_njit
from bitflume.packer.schedule import Indices, schedule
from bitflume.spec.fp import F32, F64
from bitflume.spec.spmv import CONTROL, KIND, MAX_FETCHES, Field, Kind, Slots, SpmvParams, Sweep

type Beats = NDArray[np.uint64]  # eight words a beat, the lowest first

_CLEARING = (Sweep.CLEAR, Sweep.LOAD_CLEAR, Sweep.LOAD_DIAGONAL, Sweep.RELOAD)


class Stream:
    """Every call but `entries` ends in a control beat, and `entries` must come after one, to set its first tile."""

    def __init__(self, params: SpmvParams) -> None:
        self.params = params
        self.pieces: list[Beats] = []
        self.length = 0
        self.control = _controls(1)  # the latest control beat
        self.now = 0  # counts cycles without stalls; a stall only moves two uses of a sum further apart
        self.ready = np.zeros((2, params.window), np.int64)
        self.unread = range(0)  # positions whose sums are never stored, and so may be spoilt
        self.loads: list[NDArray[np.int64]] = []  # rows of (beat, first line of x, lines)

    def scratch(self) -> "Stream":
        """An empty stream at the same moment, for trying a way of packing."""
        other = Stream(self.params)
        other.now, other.ready, other.unread = self.now, self.ready.copy(), self.unread
        return other

    def sweep(self, kind: Sweep, line: int, count: int, tail: int = 0) -> None:
        banks = self.params.banks
        ready = self.ready[:, line * banks : (line + count) * banks]
        steps = np.arange(count).repeat(banks)
        self.now += 1
        wait = max(0, int((ready - steps).max()) - self.now) if kind in (Sweep.STORE, Sweep.RECYCLE) else 0
        self.append_controls(_controls(1, sweep=kind, line=line, further_lines=count - 1, wait=wait, tail=tail))
        if kind in _CLEARING:
            ready[:] = self.now + steps + self.params.hazard
        self.now += wait + count

    def load(self, kind: Sweep, start: int, count: int, diagonal: NDArray[np.unsignedinteger] | None = None) -> None:
        """Lines of x from `start` go to the bottom of the window."""
        self.loads.append(np.array([[self.length, start, count]]))
        self.sweep(kind, 0, count)
        if diagonal is not None:
            self.append(diagonal.view(np.uint64).reshape(count, 8))

    def load_more(self, line: int, count: int) -> None:
        """The lines of x that follow the latest load's, with no fetch of their own. Their sums are `unread`."""
        self.loads[-1][-1, 2] += count
        self.sweep(Sweep.LOAD, line, count)
        self.unread = range(line * self.params.banks, (line + count) * self.params.banks)

    def gather(self, starts: NDArray[np.int64], counts: NDArray[np.int64]) -> None:
        """Runs of lines of x go side by side into the window, from its bottom."""
        self.loads.append(np.column_stack([self.length + np.arange(len(starts)), starts, counts]))
        lines = np.cumsum(counts) - counts
        self.append_controls(_controls(len(starts), sweep=Sweep.LOAD, line=lines, further_lines=counts - 1))
        self.now += len(starts) + int(counts.sum())

    def entries(
        self,
        rows: Indices,
        columns: Indices,
        values: NDArray[np.unsignedinteger],
        mirror: bool,
        sequential: bool = False,
    ) -> None:
        params = self.params
        narrowed = _narrowed(values) if params.mixed else values
        hazards = np.full(params.window, params.hazard, np.int8)
        hazards[self.unread.start : self.unread.stop] = 0
        plan = schedule(rows, columns, mirror, sequential, narrowed is not None, self.ready, hazards, self.now, params)
        if params.mixed and narrowed is not None:
            values = np.where(plan.beat < plan.first_wide, narrowed, values)
        beats = np.full((plan.beats, 8), ~np.uint64(0))
        beats[:, 7] >>= KIND.width
        _set(beats[: plan.first_wide], KIND, Kind.NARROW)
        _set(beats[plan.first_wide :], KIND, Kind.WIDE)

        bases = np.zeros((plan.beats, 2), np.int32)
        if len(plan.tile_starts):
            lengths = np.diff(plan.tile_starts, append=plan.first_wide)
            bases[: plan.first_wide] = np.column_stack([plan.row_bases, plan.column_bases]).repeat(lengths, axis=0)
            lines = {"row_base": plan.row_bases // params.banks, "column_base": plan.column_bases // params.banks}
            headers = _controls(len(lengths), mirror=mirror, **lines)
            self.control |= headers[:1]
            beats[plan.tile_starts[1:] - 1] = headers[1:]
        _set(self.control, CONTROL["mirror"], mirror)

        fields = np.array([_fields(slots, params.narrow.size) for slots in (params.narrow, params.wide)])
        _fill(beats, plan.beat, plan.slot, plan.first_wide, fields, bases, rows, columns, values.astype(np.uint64))
        self.append(beats)
        self.now += plan.beats

    def finish(
        self, locate: Callable[[NDArray[np.int64]], NDArray[np.int64]] = np.asarray, max_fetches: int = MAX_FETCHES
    ) -> tuple[Beats, int]:
        """The beats, and how many lines from the start of x the unit expects without asking.

        `locate` gives the number under which each line of x is fetched.
        """
        loads = np.concatenate(self.loads)
        assert loads[0, 1] == 0
        lead = min(max_fetches - 2, len(loads) - 1)  # x is asked for so many loads ahead, to hide the memory's latency
        beats = np.concatenate([_controls(lead), *self.pieces])
        askers = np.concatenate([np.arange(lead), loads[:, 0] + lead])[: len(loads) - 1]
        _set(beats, CONTROL["fetch_start"], locate(loads[1:, 1]), askers)
        _set(beats, CONTROL["fetch_count"], loads[1:, 2], askers)
        return beats, int(loads[0, 2])

    def append_controls(self, beats: Beats) -> None:
        self.control = beats[-1:]
        self.append(beats)

    def append(self, beats: Beats) -> None:
        self.pieces.append(beats)
        self.length += len(beats)


def _narrowed(values: NDArray[np.unsignedinteger]) -> NDArray[np.unsignedinteger] | None:
    """The f32 patterns of f64 ones, if that loses nothing."""
    with np.errstate(all="ignore"):
        short = values.view(F64.dtype).astype(F32.dtype)
    return short.view(F32.bits_dtype) if np.array_equal(short.astype(F64.dtype).view(values.dtype), values) else None


def _controls(count: int, **fields: ArrayLike) -> Beats:
    beats = np.zeros((count, 8), np.uint64)
    for name, values in fields.items():
        _set(beats, CONTROL[name], values)
    return beats


def _set(beats: Beats, field: Field, values: ArrayLike, chosen: NDArray[np.int64] | slice = np.s_[:]) -> None:
    """For a field that is still zero and lies within one word."""
    beats[chosen, field.start // 64] |= np.asarray(values).astype(np.uint64) << np.uint64(field.start % 64)


def _fields(slots: Slots, lanes: int) -> list[list[Field]]:
    return [[slots.value(slot), slots.row(slot), slots.column(slot)] for slot in range(lanes)]


@cached_njit()
def _fill(
    beats: Beats,
    beat: NDArray[np.int64],
    slot: NDArray[np.int8],
    first_wide: int,
    fields: NDArray[np.int64],
    bases: Indices,
    rows: Indices,
    columns: Indices,
    values: NDArray[np.uint64],
) -> None:
    """Writes each entry over the ones that fill an empty slot."""
    for entry in range(len(beat)):
        at = beat[entry]
        parts = values[entry], np.uint64(rows[entry] - bases[at, 0]), np.uint64(columns[entry] - bases[at, 1])
        for part in range(3):
            start, width = (
                fields[int(at >= first_wide), slot[entry], part, 0],
                fields[int(at >= first_wide), 0, part, 1],
            )
            zeros = ~parts[part] & ~np.uint64(0) >> np.uint64(64 - width)
            beats[at, start >> 6] ^= zeros << np.uint64(start & 63)
            if (start & 63) + width > 64:
                beats[at, (start >> 6) + 1] ^= zeros >> np.uint64(64 - (start & 63))
