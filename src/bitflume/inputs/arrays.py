"""Checks and converts the matrices and vectors that callers hold in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

from bitflume.inputs.limits import check_length, check_size
from bitflume.spec.errors import InputError


def as_matrix(A: Any, dtype: DTypeLike, name: str = "the matrix") -> sparse.csr_array:
    """`A` as CSR of `dtype`. CSR input keeps its stored order and duplicates; the result may share its arrays."""
    if not sparse.issparse(A):
        A = _dense(A, name)
    _check_real(A.dtype, name)
    if A.ndim != 2:
        raise InputError(f"{name} must have two dimensions, but has shape {A.shape}")
    check_size(name, A.shape, 0)
    csr = _to_csr(A, name)
    check_size(name, csr.shape, int(csr.indptr[-1]))
    data = _cast(csr.data, dtype, name, lambda entry: position(csr, entry))
    result = sparse.csr_array((data, csr.indices, csr.indptr), shape=csr.shape)
    # Harmless-looking SciPy calls such as abs() sort and merge in place, which must not reach the caller's arrays.
    return result if result.has_canonical_format else result.copy()


def as_vector(x: Any, dtype: DTypeLike, name: str, length: int | None = None) -> NDArray[Any]:
    """`x`, of shape (n,) or (n, 1), as a contiguous 1-D array of `dtype`; it may share memory with `x`."""
    if not sparse.issparse(x):
        x = _dense(x, name)
    _check_real(x.dtype, name)
    if x.ndim == 0 or x.shape[1:] not in ((), (1,)):
        raise InputError(f"{name} must be a vector, of shape (n,) or (n, 1), but has shape {x.shape}")
    check_length(name, x.shape[0], length)
    check_size(name, (x.shape[0], 1), 0)
    values = x.toarray() if sparse.issparse(x) else x
    return _cast(values.reshape(-1), dtype, name, lambda index: f"index {index}")


def sum_entries(
    values: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any], shape: tuple[int, int], name: str
) -> sparse.csr_array:
    """Canonical CSR from entries whose indices are in range. Duplicates add up, in at least float64."""
    values = values.astype(np.promote_types(values.dtype, np.float64), copy=False)
    csr = sparse.csr_array((values, (rows, columns)), shape=shape)
    if csr.nnz < len(values) and not np.isfinite(csr.data).all():
        given_finite = sparse.csr_array((~np.isfinite(values), (rows, columns)), shape=shape).data == 0
        if (entry := first(given_finite & ~np.isfinite(csr.data))) is not None:
            raise InputError(f"{name}: the sum of the duplicates at {position(csr, entry)} overflows float64")
    return csr


def first(mask: NDArray[np.bool_]) -> int | None:
    """The flat index of the first true element."""
    return int(mask.argmax()) if mask.any() else None


def position(csr: sparse.csr_array, entry: int) -> str:
    row = np.searchsorted(csr.indptr, entry, side="right") - 1
    return f"row {row}, column {csr.indices[entry]} (counting from 0)"


def _dense(values: ArrayLike, name: str) -> NDArray[Any]:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values; fill them first")
    try:
        array = np.asarray(values)
        # Python integers past 64 bits, fractions and decimals arrive as objects.
        if array.dtype == object and array.ndim > 0:
            array = np.array([float(value + 0) for value in array.flat]).reshape(array.shape)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{name} is not a rectangular array of real numbers: {error}") from error
    if array.dtype == object:
        raise InputError(f"{name} must be an array of numbers, not {type(values).__name__}")
    return array


def _check_real(dtype: np.dtype[Any], name: str) -> None:
    if dtype.kind == "c":
        raise InputError(f"{name} is complex; only real values are supported")
    if dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {dtype}")


def _cast(values: NDArray[Any], dtype: DTypeLike, name: str, place: Callable[[int], str]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        result = np.ascontiguousarray(values, dtype=dtype)
    if not np.can_cast(values.dtype, dtype):
        if (index := first(np.isinf(result) & np.isfinite(values))) is not None:
            raise InputError(
                f"{name} holds {values[index]!s} at {place(index)}, which overflows {result.dtype} "
                f"(largest value {np.finfo(result.dtype).max!s})"
            )
    return result


def _to_csr(A: Any, name: str) -> sparse.csr_array:
    """SciPy's converters trust the indices and write out of bounds on bad ones, so those are checked first."""
    if isinstance(A, np.ndarray):
        rows, columns = A.nonzero()
        return sum_entries(A[rows, columns], rows, columns, A.shape, name)
    malformed = f"{name} is malformed {A.format.upper()}"
    if A.format in ("csr", "csc", "bsr"):
        _check_compressed(A, malformed)
        return A.tocsr()
    if A.format == "dia":
        inside = (A.offsets > -A.shape[0]) & (A.offsets < A.shape[1])
        return sparse.dia_array((A.data[inside], A.offsets[inside]), shape=A.shape).tocsr()
    coo = A.tocoo()
    if not coo.row.shape == coo.col.shape == coo.data.shape:
        raise InputError(f"{malformed}: row, col and data differ in length")
    _check_indices(coo.row, A.shape[0], f"{malformed}: row")
    _check_indices(coo.col, A.shape[1], f"{malformed}: col")
    return sum_entries(coo.data, coo.row, coo.col, A.shape, name)


def _check_compressed(A: Any, malformed: str) -> None:
    major, minor = A.shape[::-1] if A.format == "csc" else A.shape
    block = A.blocksize if A.format == "bsr" else ()
    if block:
        if 0 in block or major % block[0] or minor % block[1]:
            raise InputError(f"{malformed}: blocks of {block} do not tile its shape {A.shape}")
        major, minor = major // block[0], minor // block[1]
    indptr, indices = A.indptr, A.indices
    if indptr.dtype.kind not in "iu" or indices.dtype.kind not in "iu":
        raise InputError(f"{malformed}: indptr and indices must be integers")
    if indptr.shape != (major + 1,):
        raise InputError(f"{malformed}: indptr has shape {indptr.shape}, but ({major + 1},) is needed")
    if indices.ndim != 1 or A.data.shape != (*indices.shape, *block):
        raise InputError(f"{malformed}: indices has shape {indices.shape}, but data has shape {A.data.shape}")
    if indptr[0] != 0 or indptr[-1] > len(indices):
        raise InputError(f"{malformed}: indptr runs from {indptr[0]} to {indptr[-1]}, not from 0 to {len(indices)}")
    if (index := first(indptr[1:] < indptr[:-1])) is not None:
        raise InputError(f"{malformed}: indptr[{index + 1}] is less than indptr[{index}]")
    _check_indices(indices[: indptr[-1]], minor, f"{malformed}: indices")


def _check_indices(indices: NDArray[Any], size: int, what: str) -> None:
    if (index := first((indices < 0) | (indices >= size))) is not None:
        raise InputError(f"{what}[{index}] is {indices[index]}, outside 0 to {size - 1}")
