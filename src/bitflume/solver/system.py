"""Checks that CG can solve a system, and finds the symmetric matrix and the preconditioner that it iterates with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitflume.inputs import as_matrix
from bitflume.inputs.arrays import first, position
from bitflume.spec.errors import InputError

# Covers a matrix that was assembled in f32 or printed with seven digits.
SYMMETRY_TOLERANCE = 2e-6


def require_finite(values: NDArray[np.floating], name: str) -> None:
    if (index := first(~np.isfinite(values))) is not None:
        raise InputError(f"{name} holds {values[index]} at index {index}, but a system to solve must be finite")


def symmetric_part(matrix: sparse.csr_array) -> sparse.csr_array:
    """A canonical `matrix` itself if it is exactly symmetric; its lower triangle, mirrored, if it is so to rounding."""
    rows, columns = matrix.shape
    if rows != columns:
        raise InputError(f"only a square matrix can be solved, and this one is {rows} x {columns}")
    if (entry := first(~np.isfinite(matrix.data))) is not None:
        where = position(matrix, entry)
        raise InputError(f"the matrix holds {matrix.data[entry]} at {where}, but a system to solve must be finite")
    diagonal = matrix.diagonal()
    if (row := first(diagonal <= 0)) is not None:
        raise InputError(
            f"the matrix is not positive definite, as CG needs: its diagonal is "
            f"{f'{diagonal[row]:g}' if diagonal[row] else 'zero'} in row {row} (counting from 0)"
        )
    mirrored = matrix.T.tocsr()
    difference = matrix - mirrored
    scale = np.sqrt(diagonal)
    entry_rows = np.arange(rows).repeat(np.diff(difference.indptr))
    allowed = SYMMETRY_TOLERANCE * scale[entry_rows] * scale[difference.indices]
    if (entry := first(abs(difference.data) > allowed)) is not None:
        row, column = entry_rows[entry], difference.indices[entry]
        raise InputError(
            f"the matrix is not symmetric, as CG needs: it holds {matrix[row, column]:.9g} at "
            f"{position(difference, entry)} and {matrix[column, row]:.9g} opposite"
        )
    if not difference.nnz and np.array_equal(matrix.indices, mirrored.indices):
        return matrix
    return sparse.csr_array(sparse.tril(matrix) + sparse.triu(mirrored, 1))


def preconditioner(matrix: sparse.csr_array, given: Any) -> NDArray[np.float64]:
    """The diagonal that multiplies each residual: the user's, or else Jacobi's."""
    if given is None:
        with np.errstate(over="ignore"):
            return 1 / matrix.diagonal()
    if not (sparse.issparse(given) or isinstance(given, np.ndarray)):
        raise InputError("M must be a diagonal matrix, such as scipy.sparse.diags_array(...), or None for Jacobi")
    given = as_matrix(given, np.float64, "M")
    diagonal = given.diagonal()
    if given.shape != matrix.shape or given.count_nonzero() != len(diagonal) or not np.all(diagonal > 0):
        raise InputError(f"M must be a {matrix.shape[0]} x {matrix.shape[0]} diagonal matrix with a positive diagonal")
    return diagonal
