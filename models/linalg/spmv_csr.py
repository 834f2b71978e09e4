"""What the `spmv_csr` unit computes."""

import numpy as np
from numpy.typing import NDArray

from bitflume.models.fp.values import canonical
from bitflume.spec.spmv_csr import CsrError, CsrParams

type Indices = NDArray[np.integer]
type Numbers = NDArray[np.floating]


def spmv_csr(row_ptr: Indices, col_ind: Indices, values: Numbers, x: Numbers, params: CsrParams) -> Numbers:
    """y, for arrays that have no `errors`."""
    lengths = np.diff(row_ptr).astype(np.int64)
    with np.errstate(all="ignore"):
        terms: Numbers = values * x[col_ind]
        if params.order == "free":
            segments = -(-lengths // params.segment)
            sizes = np.full(segments.sum(), params.segment)
            sizes[np.cumsum(segments)[lengths > 0] - 1] = (lengths[lengths > 0] - 1) % params.segment + 1
            terms, lengths = _sums(terms, sizes), segments
        return canonical(_sums(terms, lengths))


def _sums(terms: Numbers, lengths: Indices) -> Numbers:
    """Of consecutive runs of terms, each added left to right from +0."""
    sums = np.zeros(len(lengths), terms.dtype)
    np.add.at(sums, np.arange(len(lengths)).repeat(lengths), terms)
    return sums


def errors(row_ptr: Indices, col_ind: Indices, values: Numbers, columns: int) -> CsrError:
    """What the unit reports. A bad `row_ptr` gives no length to compare the others with."""
    found = CsrError(0)
    if len(row_ptr) == 0 or row_ptr[0] != 0 or (row_ptr[1:] < row_ptr[:-1]).any():
        found |= CsrError.ROW_PTR
    elif not row_ptr[-1] == len(col_ind) == len(values):
        found |= CsrError.LENGTH
    if ((col_ind < 0) | (col_ind >= columns)).any():
        found |= CsrError.COLUMN
    return found
