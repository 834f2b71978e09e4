"""Renumbers a square matrix so that its entries lie near the diagonal."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bitflume.jit import cached_njit

_SAMPLE = 100_000  # entries whose distance from the diagonal judges a numbering
_SEEDS, _STEPS, _REACHED = 16, 12, 4096  # of the walk that tells whether a graph expands


class Numbered(NamedTuple):
    """A matrix, with the first index of each of its rows and columns; None where they have not moved."""

    matrix: csr_array
    rows: NDArray[np.int32] | None = None
    columns: NDArray[np.int32] | None = None

    def moved(self, rows: NDArray[np.int32] | None, columns: NDArray[np.int32]) -> "Numbered":
        """Each gives the present index of each new one. Entries keep their order within a row."""
        matrix = self.matrix if rows is None else self.matrix[rows]
        matrix = csr_array((matrix.data, inverse(columns)[matrix.indices], matrix.indptr), matrix.shape)
        if rows is None or self.rows is None:
            rows = self.rows if rows is None else rows
        else:
            rows = self.rows[rows]
        return Numbered(matrix, rows, columns if self.columns is None else self.columns[columns])


def pattern(matrix: csr_array, symmetric: bool) -> csr_array:
    """Where a square matrix or its transpose has an entry."""
    graph = csr_array((np.ones(matrix.nnz, np.bool_), matrix.indices, matrix.indptr), matrix.shape)
    return graph if symmetric else graph + graph.T


def inverse(order: NDArray[np.int32]) -> NDArray[np.int32]:
    """The new index of each old one."""
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order), dtype=np.int32)
    return places


def expands(matrix: csr_array) -> bool:
    """Whether nearly every step along an entry leads somewhere new, as in a random graph. No numbering bands that."""
    seen = front = np.arange(0, matrix.shape[0], matrix.shape[0] // _SEEDS + 1)
    for step in range(_STEPS):
        reached = matrix[front].indices
        front = np.setdiff1d(reached, seen)
        seen = np.concatenate([seen, front])
        if step and len(seen) > _REACHED:
            return 2 * len(front) > len(reached)
    return False


def banding_order(matrix: csr_array, symmetric: bool) -> NDArray[np.int32] | None:
    """The old index of each new one, or None where the given numbering is about as good."""
    size, graph = matrix.shape[0], pattern(matrix, symmetric)
    order = _breadth_first(graph.indptr.astype(np.int64), graph.indices.astype(np.int32), 10 * math.isqrt(size))
    rank = inverse(order)
    sample = np.arange(0, matrix.nnz, matrix.nnz // _SAMPLE + 1)
    rows, columns = np.searchsorted(matrix.indptr, sample, "right") - 1, matrix.indices[sample]
    before = np.abs(rows - columns).sum(dtype=np.int64)
    after = np.abs(rank[rows] - rank[columns]).sum(dtype=np.int64)
    return order if after < 0.7 * before else None


@cached_njit()
def _breadth_first(starts: NDArray[np.int64], neighbours: NDArray[np.int32], hub_degree: int) -> NDArray[np.int32]:
    """Each component by distance from a far node, as in Cuthill-McKee.

    SciPy's breaks ties with an unstable sort, so its order, and our bits with it, would vary with the processor. It
    also walks through hubs, which puts every node at distance two.
    """
    size = len(starts) - 1
    order = np.empty(size, np.int32)
    seen = np.zeros(size, np.bool_)
    done = 0
    for seed in range(size):
        if seen[seed]:
            continue
        root, end = seed, done
        for _ in range(2):  # the first walk only finds the far node
            seen[order[done:end]] = False
            order[done], seen[root] = root, True
            head, end = done, done + 1
            while head < end:
                node = order[head]
                head += 1
                if starts[node + 1] - starts[node] > hub_degree:
                    continue
                root = node
                for neighbour in neighbours[starts[node] : starts[node + 1]]:
                    if not seen[neighbour]:
                        order[end], seen[neighbour] = neighbour, True
                        end += 1
        done = end
    return order
