"""What the `spmv` unit computes from a packed stream: the same operations in the same order, without the clock."""

import numpy as np
from numpy.typing import NDArray

from bitflume.jit import cached_njit
from bitflume.models.fp.values import canonical
from bitflume.spec.fp import F32
from bitflume.spec.spmv import CONTROL, KIND, LOOP_LINES, Field, Kind, SpmvParams, Sweep

type Beats = NDArray[np.uint64]


class Spmv:
    """Decodes a well-formed stream once; calling it gives y for an x.

    `runs` holds the (first line, lines) of each vector that the unit takes on `s_axis_x`, in order.
    """

    def __init__(self, beats: Beats, first_lines: int, params: SpmvParams) -> None:
        self.params = params
        kinds = _field(beats, KIND)
        diagonal = _diagonal_beats(kinds, _field(beats, CONTROL["sweep"]), _field(beats, CONTROL["further_lines"]))
        is_control = (kinds == Kind.CONTROL) & ~diagonal
        control = {name: _field(beats[is_control], field) for name, field in CONTROL.items()}
        latest = np.cumsum(is_control) - 1

        lanes = params.narrow.size
        patterns = beats.view(params.format.bits_dtype)
        values, live = patterns[:, :lanes].view(params.format.dtype), patterns[:, :lanes] != params.padding
        if params.mixed:
            short, is_narrow = beats.view(F32.bits_dtype)[:, :lanes], (kinds == Kind.NARROW)[:, None]
            with np.errstate(invalid="ignore"):
                values = np.where(is_narrow, short.view(F32.dtype), values)
            live = np.where(is_narrow, short != params.narrow.padding, live)
        live[is_control | diagonal] = False
        live[kinds == Kind.WIDE, params.wide.size :] = False
        rows, columns = np.zeros((2, len(beats), lanes), np.uint16)
        for kind, slots in ((Kind.NARROW, params.narrow), (Kind.WIDE, params.wide)):
            chosen = np.flatnonzero(kinds == kind)
            of_kind, scale = beats[chosen], params.banks * (kind == Kind.NARROW)
            row_base, column_base = (control[name][latest[chosen]] * scale for name in ("row_base", "column_base"))
            for slot in range(slots.size):
                rows[chosen, slot] = (row_base + _field(of_kind, slots.row(slot))) % params.window
                columns[chosen, slot] = (column_base + _field(of_kind, slots.column(slot))) % params.window
        self.entries = rows[live], columns[live], values[live]
        self.diagonal = (
            patterns[diagonal].ravel().view(params.format.dtype),
            patterns[diagonal].ravel() != params.padding,
        )

        ends = np.cumsum(np.bincount(latest, live.sum(axis=1))).astype(np.int64)
        first, count = control["line"] * params.banks, (control["further_lines"] + 1) * params.banks
        self.steps = np.column_stack([control["sweep"], first, count, control["mirror"], ends])
        self.stored = int(count[control["sweep"] == Sweep.STORE].sum())
        self.length = self.stored - params.banks + int(control["tail"][-1])
        fetches = np.column_stack([control["fetch_start"], control["fetch_count"]])
        self.runs = np.concatenate([[[0, first_lines]], fetches[control["fetch_count"] > 0]])
        starts, counts = self.runs.T
        self.lines = np.arange(counts.sum()) + (starts - np.cumsum(counts) + counts).repeat(counts)

    def __call__(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        banks = self.params.banks
        padded = np.zeros((len(x) // banks + 1, banks), self.params.format.dtype)
        padded.ravel()[: len(x)] = x
        return self.from_lines(padded[self.lines]).ravel()[: self.length]

    def from_lines(self, incoming: NDArray[np.floating]) -> NDArray[np.floating]:
        """The lines of y, from those of x in the order that the unit takes them."""
        banks = self.params.banks
        y = np.empty(self.stored, incoming.dtype)
        _run(
            self.steps,
            *self.entries,
            *self.diagonal,
            incoming.ravel(),
            y,
            self.params.window,
            banks,
            self.params.narrow.size,
        )
        return canonical(y).reshape(-1, banks)


def _field(beats: Beats, field: Field) -> NDArray[np.int64]:
    word, offset = divmod(field.start, 64)
    bits = beats[:, word] >> np.uint64(offset)
    if offset + field.width > 64:
        bits |= beats[:, word + 1] << np.uint64(64 - offset)
    return (bits & np.uint64((1 << field.width) - 1)).astype(np.int64)


def _diagonal_beats(
    kinds: NDArray[np.int64], sweeps: NDArray[np.int64], further: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """They are all values, so only the control beat before them tells them apart."""
    diagonal = np.zeros(len(kinds), np.bool_)
    for beat in np.flatnonzero((kinds == Kind.CONTROL) & (sweeps == Sweep.LOAD_DIAGONAL)):
        if not diagonal[beat]:
            diagonal[beat + 1 : beat + 2 + further[beat]] = True
    return diagonal


@cached_njit()
def _run(
    steps: NDArray[np.int64],
    rows: NDArray[np.uint16],
    columns: NDArray[np.uint16],
    values: NDArray[np.floating],
    diagonal: NDArray[np.floating],
    on_diagonal: NDArray[np.bool_],
    incoming: NDArray[np.floating],
    y: NDArray[np.floating],
    window: int,
    banks: int,
    lanes: int,
) -> None:
    x, row_sums, column_sums = np.empty(window, y.dtype), np.empty(window, y.dtype), np.empty(window, y.dtype)
    loop = np.empty(LOOP_LINES * banks, y.dtype)
    entry = loaded = stored = diagonals = recycled = reloaded = 0
    for step in range(len(steps)):
        sweep, first, count, mirror, end = (
            steps[step, 0],
            steps[step, 1],
            steps[step, 2],
            steps[step, 3],
            steps[step, 4],
        )
        for position in range(first, first + count * (sweep != Sweep.NONE)):
            if sweep == Sweep.STORE:
                y[stored] = row_sums[position] + column_sums[position]
                stored += 1
            elif sweep == Sweep.RECYCLE:
                loop[recycled % len(loop)] = row_sums[position] + column_sums[position]
                recycled += 1
            elif sweep == Sweep.RELOAD:
                x[position] = loop[reloaded % len(loop)]
                reloaded += 1
            elif sweep != Sweep.CLEAR:
                x[position] = incoming[loaded]
                loaded += 1
            if sweep != Sweep.LOAD and sweep != Sweep.STORE and sweep != Sweep.RECYCLE:
                row_sums[position] = column_sums[position] = 0
            if sweep == Sweep.LOAD_DIAGONAL:
                if on_diagonal[diagonals]:
                    # A line has more elements than there are lanes, so the column side takes the rest.
                    sums = row_sums if position % banks < lanes else column_sums
                    sums[position] += diagonal[diagonals] * x[position]
                diagonals += 1
        while entry < end:
            row_sums[rows[entry]] += values[entry] * x[columns[entry]]
            if mirror:
                column_sums[columns[entry]] += values[entry] * x[rows[entry]]
            entry += 1
