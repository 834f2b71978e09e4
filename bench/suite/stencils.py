"""Stencils written as Python functions."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.stencils import stencil
from suite.case import SIZES, Case, Figures, beats_of, least_seconds, roofline
from suite.watch import Watch


def odd(cells: int, dimensions: int = 2) -> tuple[int, ...]:
    """Nearly square, with sides that share no factor with a beat."""
    side = round(cells ** (1 / dimensions)) | 1
    return tuple(side + 2 * axis for axis in range(dimensions))


def thin(cells: int) -> tuple[int, ...]:
    """Rows of 11 cells, the last axis being the one that is contiguous."""
    return cells // 11, 11


def five_point(u: Any) -> Any:
    return 0.25 * (u[0, -1] + u[0, 1] + u[-1, 0] + u[1, 0])


def box(u: Any) -> Any:
    first, *rest = (u[offset] for offset in itertools.product((-1, 0, 1), repeat=3))
    return sum(rest, first) * (1 / 27)


class _Shifted:
    """Gives a stencil function NumPy's slices in place of cells."""

    def __init__(self, grid: NDArray[Any]) -> None:
        self.grid = grid

    def __getitem__(self, offsets: tuple[int, ...]) -> NDArray[Any]:
        return self.grid[tuple(slice(1 + each, each - 1 or None) for each in offsets)]


def cases() -> Iterator[Case]:
    for size, cells in SIZES.items():
        for name, shape in (("odd", odd(cells)), ("thin", thin(cells)), ("five rows", (5, cells // 5))):
            yield Case("stencil", "Python", f"5 points, {name}", size, partial(_sweep, five_point, shape, 16))
        yield Case("stencil", "Python", "27 points, 4 lanes", size, partial(_sweep, box, odd(cells, 3), 4))


def _sweep(function: Callable[[Any], Any], shape: tuple[int, ...], lanes: int, watch: Watch) -> Figures:
    grid = np.random.default_rng(0).random(shape, np.float32)
    outcome = watch(lambda: stencil("f32")(function).build(lanes=lanes)(grid))
    numpy = partial(function, _Shifted(grid))
    assert np.array_equal(_Shifted(outcome["u"])[(0,) * grid.ndim], numpy()), "it differs from NumPy's"
    bound = roofline(max(beats_of(grid.nbytes), grid.size / lanes))
    return Figures(math.prod(each - 2 for each in shape), outcome.cycles, bound, "NumPy", least_seconds(numpy))
