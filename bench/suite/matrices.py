"""Families of sparse matrices. Each takes about the number of non-zeros that it should have."""

import functools
import math
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay

from bitflume import load_matrix


def _random(rows: int, columns: int, nnz: int, skew: int = 1) -> sparse.csr_array:
    """With a `skew` of 3, the k-th longest row or column has k^(-2/3) of the entries of the longest."""
    random = np.random.default_rng(1)
    ends = [random.permutation(size)[(size * random.random(nnz) ** skew).astype(int)] for size in (rows, columns)]
    return sparse.csr_array((random.uniform(0.5, 1, nnz), ends), (rows, columns))


def _laplacian(graph: sparse.csr_array) -> sparse.csr_array:
    """Plus the identity, so that it is positive definite."""
    return sparse.csr_array(sparse.diags_array(graph.sum(axis=1) + 1) - graph)


def irregular(points: int) -> sparse.csr_array:
    """The Laplacian of a Delaunay mesh of random points in a cube."""
    starts, neighbours = Delaunay(np.random.default_rng(0).random((points, 3))).vertex_neighbor_vertices
    return _laplacian(sparse.csr_array((np.ones(len(neighbours)), neighbours, starts), (points, points)))


def _power_law_laplacian(nnz: int) -> sparse.csr_array:
    graph = _random(nnz // 11, nnz // 11, nnz // 2, skew=3)
    return _laplacian(graph + graph.T)


def _poisson(nnz: int) -> sparse.csr_array:
    side = math.isqrt(nnz // 5) | 1
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


FAMILIES: dict[str, Callable[[int], sparse.csr_array]] = {
    "elasticity": lambda nnz: load_matrix(f"mesh:{round((nnz / 137) ** (1 / 3))}"),
    "Poisson, 5 a row": _poisson,
    "power-law Laplacian": _power_law_laplacian,
    "power law": lambda nnz: _random(nnz // 10, nnz // 10, nnz, skew=3),
    "scattered, 2 a row": lambda nnz: _random(nnz // 2, nnz // 2, nnz),
    "wide": lambda nnz: _random(nnz // 1000 + 3, nnz // 4, nnz),
    "tall": lambda nnz: _random(nnz // 4, nnz // 1000 + 3, nnz),
}
POSITIVE_DEFINITE = list(FAMILIES)[:3]


@functools.cache
def matrix(family: str, nnz: int) -> sparse.csr_array:
    return FAMILIES[family](nnz)
