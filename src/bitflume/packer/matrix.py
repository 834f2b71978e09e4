"""A packed matrix, and the choices made for the whole of it: symmetry and numbering."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bitflume.inputs import as_matrix
from bitflume.packer.ordering import Numbered, banding_order, expands
from bitflume.packer.panels import Panels, bit_patterns, panel_lines
from bitflume.packer.scattered import gathered
from bitflume.packer.schedule import Indices
from bitflume.packer.stream import Beats
from bitflume.spec.errors import InputError
from bitflume.spec.params import unknown
from bitflume.spec.spmv import ORDERS, SpmvParams

_FEW_PANELS = 4  # in so few, even a random graph gains from a walk, which is then also quick


@dataclass(frozen=True)
class PackedMatrix:
    """The stream computes `y[numbering]` from `x[numbering]`; without a numbering, y from x."""

    params: SpmvParams
    shape: tuple[int, int]
    nnz: int
    beats: Beats
    first_lines: int  # the beats of x that the unit expects without asking
    numbering: Indices | None
    column_numbering: Indices | None = None  # of x, where that is not `numbering`

    @property
    def y_order(self) -> Indices | slice:
        return slice(None) if self.numbering is None else self.numbering

    @property
    def x_order(self) -> Indices | slice:
        return self.y_order if self.column_numbering is None else self.column_numbering

    @property
    def nbytes(self) -> int:
        return self.beats.nbytes


def pack(
    matrix: Any, params: SpmvParams, order: str = "free", renumber: bool = True, apart: bool = False
) -> PackedMatrix:
    """`sequential` sums each row in its stored order. `free` chooses the order, and a numbering if it may.

    With `apart`, a matrix whose pattern is not symmetric may get another for its columns.
    """
    if order not in ORDERS:
        raise InputError(unknown("order", order, ORDERS))
    matrix = as_matrix(matrix, params.format.dtype)
    nnz, free = matrix.nnz, order == "free"
    if free:
        matrix.sum_duplicates()  # `as_matrix` has copied any matrix that this changes
    matrix = bit_patterns(matrix, params)
    found = symmetry(matrix) if free else Symmetry(False, False)
    matrix, rows, columns = _renumbered(matrix, found, apart, params) if free and renumber else Numbered(matrix)
    if rows is not None and columns is not None and np.array_equal(rows, columns):
        columns = None
    square = matrix.shape[0] == matrix.shape[1] and columns is None
    panels = Panels(matrix.shape, square, found.values, not free, params)
    panels.add_rows(matrix.indptr, matrix.indices.astype(np.int32, copy=False), matrix.data)
    return PackedMatrix(params, matrix.shape, nnz, *panels.stream.finish(), rows, columns)


class Symmetry(NamedTuple):
    pattern: bool
    values: bool


def symmetry(matrix: csr_array) -> Symmetry:
    """Of a canonical matrix."""
    height, width = matrix.shape
    # Equal sums of row and column indices are quick to check, and rare without a symmetric pattern.
    if height != width or matrix.indices.sum(dtype=np.int64) != (matrix.nnz - matrix.indptr[1:]).sum(dtype=np.int64):
        return Symmetry(False, False)
    mirrored = matrix.tocsc()
    pattern = np.array_equal(matrix.indptr, mirrored.indptr) and np.array_equal(matrix.indices, mirrored.indices)
    return Symmetry(pattern, pattern and np.array_equal(matrix.data, mirrored.data))


def _renumbered(matrix: csr_array, found: Symmetry, apart: bool, params: SpmvParams) -> Numbered:
    (height, width), numbered, apart = matrix.shape, Numbered(matrix), apart and not found.pattern
    panels = min(height, width) / (panel_lines(params) * params.banks)
    if height == width > min(params.window // 2, 1 << params.narrow.row_bits):
        hopeless = panels > _FEW_PANELS and expands(matrix)
        if not hopeless and (order := banding_order(matrix, found.pattern)) is not None:
            numbered = numbered.moved(order, order)
    return gathered(numbered, found.values, apart, params) if panels > 1 and (apart or height == width) else numbered
