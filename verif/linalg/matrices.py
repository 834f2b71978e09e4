"""Sparse matrices that find faults: a strategy, and the cases that broke other designs."""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bitflume.spec.fp import Format
from bitflume.verif.kit import float_vectors

type Product = tuple[csr_array, NDArray[np.floating]]


@st.composite
def products(draw: st.DrawFn, fmt: Format, largest: int) -> Product:
    """A matrix and its x: any shape, scattered or banded, with empty and dense rows and columns, often symmetric."""
    sizes = st.integers(0, 12) | st.integers(largest // 4, largest)
    symmetric = draw(st.booleans())
    height = draw(sizes)
    width = height if symmetric or draw(st.booleans()) else draw(sizes)
    generator = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    reach = draw(st.sampled_from([largest, 10, 2]))
    pattern = generator.random((height, width)) < draw(st.sampled_from([3, 0.5, 8])) / min(2 * reach, max(width, 1))
    pattern &= abs(np.subtract.outer(np.arange(height), np.arange(width))) <= reach
    pattern |= np.eye(height, width, dtype=bool) & draw(st.booleans())
    for lines in (pattern, pattern.T):
        for position, filled in draw(st.lists(st.tuples(st.integers(0, largest), st.booleans()), max_size=2)):
            lines[position % max(len(lines), 1) :][:1] = filled

    rows, columns = np.nonzero(np.tril(pattern) if symmetric else pattern)
    values = draw(float_vectors(fmt, len(rows)))
    if symmetric:
        below = rows > columns
        rows, columns = np.append(rows, columns[below]), np.append(columns, rows[below])
        values = np.append(values, values[below])
    order = np.lexsort((generator.random(len(rows)) if draw(st.booleans()) else columns, rows))
    starts = np.searchsorted(rows[order], np.arange(height + 1))
    return csr_array((values[order], columns[order], starts), (height, width)), draw(float_vectors(fmt, width))


def scattered(rows: int, length: int, columns: int) -> csr_array:
    """Rows of one length, whose columns are drawn at random and so are unsorted and may repeat."""
    generator = np.random.default_rng(0)
    entries = generator.standard_normal(rows * length), generator.integers(columns, size=rows * length)
    return csr_array((*entries, np.arange(rows + 1) * length), (rows, columns))


def _fault_cases() -> dict[str, Product]:
    generator = np.random.default_rng(0)

    def case(pattern: NDArray[np.number] | NDArray[np.bool_], symmetric: bool = False) -> Product:
        dense = generator.standard_normal(pattern.shape) * pattern
        return csr_array(dense + dense.T if symmetric else dense), generator.standard_normal((pattern.shape[1],))

    first = np.arange(56) == 0
    gaps = np.ones((9, 9)) * np.array([0, 0, 1, 1, 0, 0, 1, 0, 0])[:, None]
    cases = {
        "4x5": case(np.ones((4, 5))),
        "1x1": case(np.ones((1, 1))),
        "0x0": case(np.ones((0, 0))),
        "one dense row": case(np.outer(first[:3], np.ones(56))),
        "one dense column": case(np.outer(np.ones(56), first[:3])),
        "symmetric arrow": case(np.outer(np.ones(56), first) + np.eye(56), symmetric=True),
        "no entries": case(np.zeros((9, 9))),
        "empty rows at the start, middle and end": case(gaps),
        "larger than a small window": case(np.eye(140) + np.eye(140, k=-70), symmetric=True),
        "inf and nan in x": case(np.diag(np.arange(9) % 3 == 0) + np.eye(9, k=3), symmetric=True),
    }
    cases["inf and nan in x"][1][[1, 2]] = np.inf, np.nan
    return cases


FAULT_CASES = _fault_cases()
