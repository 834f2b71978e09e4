"""How far a reordered sum can be from the exact one, and assertions built on that. docs/dot.md derives the bounds.

    assert_dot(value, x, y, dtype="f32", order="pairwise")
    assert_product(y, A, x)                                    # each row, summed in any order

Every operation in a bound is rounded upwards, so the bounds hold as computed.
"""

from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from bitflume.models.linalg.dot import partial
from bitflume.spec.dot import ORDERS, DotParams
from bitflume.spec.errors import InputError
from bitflume.spec.fp import FloatParams
from bitflume.spec.params import unknown

type Reals = NDArray[np.float64]


@np.errstate(all="ignore")
def error_bound(
    length: ArrayLike, magnitude: ArrayLike, dtype: str = "f64", order: str = "any", lanes: int = 0
) -> Reals:
    """The most that a dot product of `length` terms with Σ|xᵢyᵢ| ≤ `magnitude` can differ from the exact one.

    Both may be arrays. `order` is one of the dot's, or "any"; `lanes` matters to `strided` alone. The bound is
    infinite where there is none, since the sum could overflow or its terms are not finite.
    """
    if order not in (*ORDERS, "any"):
        raise InputError(unknown("order", order, (*ORDERS, "any")))
    count, size = np.asarray(length), np.asarray(magnitude, np.float64)
    if count.dtype.kind not in "iu" or (count < 0).any() or (size < 0).any():
        raise InputError("a length must be a whole number, and neither it nor a magnitude can be negative")
    limits, terms = np.finfo(FloatParams(dtype).format.dtype), count.astype(np.float64)
    unit = float(limits.eps) / 2
    if order == "exact":
        growth, underflows = np.float64(unit), np.ones_like(terms)
    else:
        # Each order sums `chains` runs of terms in some order, and then their sums in a tree.
        chains = np.maximum(terms if order == "pairwise" else np.minimum(terms, _stride(dtype, order, lanes)), 1)
        roundings = 1 + np.frexp(chains - 1)[1]  # the product's, and one for each level of the tree
        tree = _up(roundings * unit / (1 - roundings * unit))
        chain = np.maximum(np.ceil(terms / chains) - 1, 0) * unit
        growth = _up(tree + _up(chain * _up(1 + tree)))
        underflows = _up(terms * _up(1 + growth))
    bound = _up(_up(growth * size) + np.ceil(underflows / 2) * float(limits.smallest_subnormal))
    return np.where(_up(size + bound) <= float(limits.max), np.where(count == 0, 0, bound), np.inf)[()]


@np.errstate(all="ignore")
def magnitude(a: Any, x: ArrayLike) -> Reals:
    """Σ|aᵢxᵢ|, never rounded down: for a vector `a`, or for each row of a dense or sparse matrix."""
    rows = _rows(a, x)
    absolute = scipy.sparse.csr_array((abs(rows.data.astype(np.float64)), rows.indices, rows.indptr), rows.shape)
    terms, limits = np.diff(rows.indptr), np.finfo(np.float64)
    computed = _up(absolute @ abs(np.asarray(x, np.float64)) + terms * limits.smallest_subnormal)
    sizes = _up(computed / (1 - terms * limits.eps / 2))  # no term is rounded more than `terms` times
    return sizes if np.ndim(a) == 2 else sizes[0]


def row_bounds(matrix: Any, x: ArrayLike, dtype: str = "f64") -> Reals:
    """`error_bound` for each element of `matrix @ x`, in any order, from its row's stored entries."""
    rows = _rows(matrix, x)
    return error_bound(np.diff(rows.indptr), magnitude(rows, x), dtype)


@np.errstate(all="ignore")
def assert_within(actual: ArrayLike, expected: ArrayLike, bound: ArrayLike) -> None:
    """Each element must equal its expected value or be within a finite bound of it. NaN matches only NaN."""
    got, due = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    if got.shape != due.shape:
        raise AssertionError(f"the shape is {got.shape}, but should be {due.shape}")
    got, due, allowed = (each.ravel() for each in (got, due, np.broadcast_to(bound, due.shape)))
    right = (got == due) | (np.isnan(got) & np.isnan(due)) | (np.isfinite(allowed) & (abs(got - due) <= allowed))
    if len(wrong := np.flatnonzero(~right)):
        first = wrong[0]
        where = f"{len(wrong)} of {len(got)} are wrong; element {first}" if len(got) > 1 else "the result"
        raise AssertionError(f"{where} {_verdict(got[first], due[first], allowed[first])}")


@np.errstate(all="ignore")
def assert_dot(
    actual: float | np.floating, x: ArrayLike, y: ArrayLike, dtype: str = "f64", order: str = "any", lanes: int = 0
) -> None:
    """`actual` must be within the order's bound of the exact product of x and y, once those are rounded to `dtype`.

    For `exact`, it must be the nearest value to that product.
    """
    fmt = FloatParams(dtype).format
    x, y = np.asarray(x, fmt.dtype), np.asarray(y, fmt.dtype)
    exact = partial(x, y, fmt)
    bound = 0.0 if order == "exact" else float(error_bound(len(x), magnitude(x, y), dtype, order, lanes))
    if order == "exact" or not (np.isfinite(actual) and np.isfinite(bound)):
        assert_within(actual, exact.rounded(), bound)
    elif abs(Fraction(float(actual)) - exact.value) > bound:
        raise AssertionError(f"the result {_verdict(actual, exact.rounded(), bound)}")


@np.errstate(all="ignore")
def assert_product(actual: ArrayLike, matrix: Any, x: ArrayLike, dtype: str = "f64") -> None:
    """`actual` must be `matrix @ x` summed in some order, once both are rounded to `dtype`.

    The reference is SciPy's product in f64, so that one's bound is allowed too.
    """
    kind = FloatParams(dtype).format.dtype
    rows, x = _rows(matrix, x).astype(kind).astype(np.float64), np.asarray(x, kind).astype(np.float64)
    terms, sizes = np.diff(rows.indptr), magnitude(rows, x)
    assert_within(actual, rows @ x, _up(error_bound(terms, sizes, dtype) + error_bound(terms, sizes)))


def _up(value: Any) -> Any:
    """No less than the exact result of the operation that was rounded to `value`."""
    return np.nextafter(value, np.inf)


def _stride(dtype: str, order: str, lanes: int) -> int:
    return DotParams(dtype, lanes, order).stride if order == "strided" else 1


def _rows(a: Any, x: ArrayLike) -> Any:
    if np.ndim(a) not in (1, 2) or np.shape(x) != np.shape(a)[-1:]:
        raise InputError(f"shapes {np.shape(a)} and {np.shape(x)} have no product")
    if scipy.sparse.issparse(a):
        return scipy.sparse.csr_array(a if a.ndim == 2 else a.reshape(1, -1))
    dense = np.atleast_2d(a)
    height, width = dense.shape  # its zeros are stored too, since 0 × inf is NaN
    entries = dense.ravel(), np.tile(np.arange(width), height), np.arange(height + 1) * width
    return scipy.sparse.csr_array(entries, dense.shape)


def _verdict(actual: Any, expected: Any, bound: Any) -> str:
    reach = f"within {bound:.3g}" if np.isfinite(bound) else "and no bound holds where a sum can overflow"
    return f"is {float(actual)!r}, but should be {float(expected)!r}" + (f", {reach}" if np.isfinite(expected) else "")
