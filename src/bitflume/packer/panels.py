"""Cuts a matrix into what fits the window: panels of rows, and for each the runs of x that its entries need."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, get_index_dtype

from bitflume.models.fp.values import canonical
from bitflume.packer.hubs import spare_lines, spread_entries
from bitflume.packer.schedule import Indices
from bitflume.packer.stream import Stream
from bitflume.spec.spmv import SpmvParams, Sweep

GAP_LINES = 3  # loading this many unused lines is cheaper than a new run


class Entries(NamedTuple):
    rows: Indices  # within the panel, ascending
    columns: Indices
    values: NDArray[np.unsignedinteger]  # bit patterns

    def where(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(self.rows[chosen], self.columns[chosen], self.values[chosen])


def lines_of(elements: int, banks: int) -> int:
    """An empty vector is still one beat."""
    return max(1, -(-elements // banks))


def panel_lines(params: SpmvParams) -> int:
    return params.lines - spare_lines(params)


def bit_patterns(matrix: csr_array, params: SpmvParams) -> csr_array:
    """Of its values. No NaN may look like padding."""
    values = canonical(matrix.data.astype(params.format.dtype, copy=False)).view(params.format.bits_dtype)
    index = get_index_dtype(maxval=max(matrix.nnz, *matrix.shape))
    return csr_array(
        (values, *(each.astype(index, copy=False) for each in (matrix.indices, matrix.indptr))), matrix.shape
    )


class Panels:
    """Each panel's sums stay on chip until they are complete, so y is written once, in order.

    If it is `square`, column i stands for the same unknown as row i; there may be further columns.
    """

    def __init__(
        self, shape: tuple[int, int], square: bool, symmetric: bool, sequential: bool, params: SpmvParams
    ) -> None:
        self.shape, self.square, self.symmetric, self.sequential = shape, square, symmetric, sequential
        self.params, self.banks = params, params.banks
        self.capacity = panel_lines(params) * params.banks
        self.stream = Stream(params)
        self.places = np.empty(0, np.int32)  # scratch, by line of x

    def add_rows(self, starts: NDArray[np.integer], columns: Indices, values: NDArray[np.unsignedinteger]) -> None:
        """All of them, from CSR arrays."""
        height = self.shape[0]
        for top in range(0, max(height, 1), self.capacity):
            bounds = starts[top : top + self.capacity + 1]
            size = len(bounds) - 1
            rows = np.arange(size, dtype=np.int32).repeat(np.diff(bounds))
            entries = Entries(rows, columns[bounds[0] : bounds[-1]], values[bounds[0] : bounds[-1]])
            lines = self.lines(size)
            if self.square and not self.sequential:
                self.add_distant(self.add_own(entries, top, size))
            else:
                self.add_general(entries, top, lines)
            self.stream.sweep(Sweep.STORE, 0, lines, tail=size - (lines - 1) * self.banks)

    def lines(self, elements: int) -> int:
        return lines_of(elements, self.banks)

    def add_own(self, entries: Entries, top: int, size: int) -> Entries:
        """Adds the square block on the diagonal, half of it if the matrix is symmetric. Returns the other entries."""
        own = entries._replace(columns=entries.columns - np.int32(top))
        inside = (own.columns >= 0) & (own.columns < size)
        beside = not top and self.shape[1] <= self.capacity and not inside.all()  # the further columns fit too
        distant = entries.where(~inside & (not beside))
        on_diagonal = own.where(own.rows == own.columns)
        lines = self.lines(size)
        if len(on_diagonal.rows) > (0 if self.symmetric else lines):
            diagonal = np.full(lines * self.banks, self.params.padding, entries.values.dtype)
            diagonal[on_diagonal.rows] = on_diagonal.values
            self.stream.load(Sweep.LOAD_DIAGONAL, top // self.banks, lines, diagonal)
            inside &= own.rows != own.columns
        else:
            self.stream.load(Sweep.LOAD_CLEAR, top // self.banks, lines)
        if self.symmetric:
            inside &= own.rows > own.columns
        if beside:
            self.stream.load_more(lines, self.lines(self.shape[1]) - lines)
            inside |= own.columns >= size
        self.add(own.where(inside), mirror=self.symmetric)
        return distant

    def add_general(self, entries: Entries, top: int, lines: int) -> None:
        fits = self.shape[1] <= self.capacity
        cleared = 0
        if top == 0:  # the unit always expects the start of x; all of it stays on chip if it fits
            cleared = self.lines(self.shape[1]) if fits else 1
            self.stream.load(Sweep.LOAD_CLEAR, 0, cleared)
        if cleared < lines:
            self.stream.sweep(Sweep.CLEAR, cleared, lines - cleared)
        if fits:
            self.add(entries)
        else:
            self.add_distant(entries)

    def add_distant(self, entries: Entries) -> None:
        """Adds entries whose x is not on chip, a window's worth of x at a time."""
        if not len(entries.rows):
            return
        stages = self.runs(entries.columns // self.banks)[2] // (self.capacity // self.banks)
        if self.sequential:
            # A row whose columns are out of order must come back to an earlier part of x, in a further round.
            same_row = entries.rows[1:] == entries.rows[:-1]
            returns = np.concatenate([[0], np.cumsum(same_row & (stages[1:] < stages[:-1]))])
            stages = stages + (returns - returns[np.searchsorted(entries.rows, entries.rows)]) * (stages.max() + 1)
        order = np.argsort(stages.astype(np.min_scalar_type(stages.max())), kind="stable")  # short keys sort faster
        for chosen in np.split(order, np.flatnonzero(np.diff(stages[order])) + 1):
            stage = entries.where(chosen)
            starts, counts, places = self.runs(stage.columns // self.banks)
            self.stream.gather(starts, counts)
            self.add(stage._replace(columns=places * self.banks + (stage.columns & self.banks - 1)))

    def add(self, entries: Entries, mirror: bool = False) -> None:
        if self.sequential:
            self.stream.entries(*entries, mirror=False, sequential=True)
        else:
            spread_entries(self.stream, *entries, mirror)

    def runs(self, lines: Indices) -> tuple[NDArray[np.int64], NDArray[np.int64], Indices]:
        """The starts and lengths of runs that cover `lines`, and each line's place once the runs are side by side."""
        ordered = np.sort(lines)
        needed = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        begins = np.diff(needed, prepend=-GAP_LINES - 2) > GAP_LINES + 1
        starts = needed[begins].astype(np.int64)
        counts = needed[np.roll(begins, -1)] - starts + 1
        if len(self.places) <= needed[-1]:
            self.places = np.empty(2 * int(needed[-1]) + 1, np.int32)
        self.places[needed] = needed + (np.cumsum(counts) - counts - starts)[np.cumsum(begins) - 1]
        return starts, counts, self.places[lines]
