"""The dot product and the plain sum in each order, with the bits that the hardware gives."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitflume.models.linalg.dot_exact import Partial
from bitflume.spec.dot import DotParams
from bitflume.spec.errors import InputError
from bitflume.spec.fp import Format

type Vector = NDArray[np.floating]

_BLOCK = 1 << 15  # elements taken at a time, so that temporaries stay in the cache


def dot(x: ArrayLike, y: ArrayLike, params: DotParams) -> np.floating:
    return _reduce(params, x, y)


def total(x: ArrayLike, params: DotParams) -> np.floating:
    """The plain sum. In the order `pairwise`, it also merges the results of pieces of 2^k elements."""
    return _reduce(params, x)


def partial(x: ArrayLike, y: ArrayLike, fmt: Format) -> Partial:
    """The exact dot product. Partials add with `+`, and `rounded()` gives the result of the order `exact`."""
    return _exact(_vectors(fmt, x, y), fmt)


@np.errstate(all="ignore")
def _reduce(params: DotParams, *given: ArrayLike) -> np.floating:
    vectors = _vectors(params.format, *given)
    match params.order:
        case "sequential":
            value = _interleaved(vectors, 1)[0]
        case "strided":
            value = _tree(_interleaved(vectors, params.stride))
        case "pairwise":
            sums = [_tree(_terms(block)) for block in _blocks(vectors, _BLOCK)]
            value = sums[0] if len(sums) == 1 else _tree(np.array(sums, params.format.dtype))
        case _:
            value = _exact(vectors, params.format).rounded()
    return value if value == value else value.dtype.type(np.nan)


def _vectors(fmt: Format, *given: ArrayLike) -> list[Vector]:
    vectors = [np.asarray(vector, fmt.dtype) for vector in given]
    x, y = vectors[0], vectors[-1]
    if x.ndim != 1 or x.shape != y.shape:
        raise InputError(f"x and y must be vectors of the same length, but their shapes are {x.shape} and {y.shape}")
    return vectors


def _blocks(vectors: list[Vector], size: int) -> Iterator[list[Vector]]:
    return ([vector[start : start + size] for vector in vectors] for start in range(0, len(vectors[0]), size))


def _terms(vectors: list[Vector]) -> Vector:
    return vectors[0] * vectors[1] if len(vectors) == 2 else vectors[0]


def _tree(nodes: Vector) -> np.floating:
    """Adds neighbours, level by level. An unpaired node passes up unchanged, as it does when −0 is added to it."""
    if not len(nodes):
        return nodes.dtype.type(0)
    level = np.full(1 << (len(nodes) - 1).bit_length(), -0.0, nodes.dtype)
    level[: len(nodes)] = nodes
    while len(level) > 1:
        level = level[::2] + level[1::2]
    return level[0]


def _interleaved(vectors: list[Vector], stride: int) -> Vector:
    """Sum j takes terms j, j + stride, ... in turn, from +0."""
    sums = np.zeros(stride, vectors[0].dtype)
    for block in _blocks(vectors, _BLOCK // stride * stride):
        terms = _terms(block)
        rows = np.concatenate([sums, terms, np.zeros(-len(terms) % stride, sums.dtype)]).reshape(-1, stride)
        sums = np.add.accumulate(rows)[-1]  # unlike `sum`, it promises its order
    return sums


def _exact(vectors: list[Vector], fmt: Format) -> Partial:
    blocks = (block if len(block) == 2 else [*block, np.ones_like(block[0])] for block in _blocks(vectors, _BLOCK))
    return sum((Partial.of(x, y, fmt) for x, y in blocks), Partial(fmt))
