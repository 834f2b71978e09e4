"""A checked system, and how it is scaled, divided and packed for a device."""

import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import norm

from bitflume.device import Device
from bitflume.inputs import as_matrix, as_vector
from bitflume.matrix import packings_of
from bitflume.packer import Recipe, Split, split
from bitflume.packer.parts import Part
from bitflume.platforms.pcg_kernel import useful_cus
from bitflume.solver.system import preconditioner, require_finite, symmetric_part
from bitflume.spec.errors import InputError
from bitflume.spec.pcg import PcgParams


class Problem:
    def __init__(self, device: Device, A: Any, b: ArrayLike, x0: ArrayLike | None, M: Any) -> None:
        self.device, self.dtype, self.packings = device, device.format.dtype, packings_of(A)
        self.matrix = as_matrix(self.packings.source, np.float64)
        self.matrix.sum_duplicates()
        as_matrix(self.matrix, self.dtype)  # a value that overflows is named before anything derived from it
        self.symmetric = symmetric_part(self.matrix)
        size = self.matrix.shape[0]
        self.b = as_vector(b, np.float64, "b", size)
        self.x0 = np.zeros(size, self.dtype) if x0 is None else as_vector(x0, self.dtype, "x0", size).copy()
        self.m = as_vector(preconditioner(self.matrix, M), self.dtype, "the preconditioner")
        for name, values in (
            ("b", as_vector(self.b, self.dtype, "b")),
            ("x0", self.x0),
            ("the preconditioner", self.m),
        ):
            require_finite(values, name)
        self.b_norm = float(norm(self.b))
        if not self.b_norm:
            self.x0[:] = 0
        # A power of two changes no rounding, and keeps r·r and r·z from overflowing or vanishing.
        exponents = [math.frexp(np.abs(values).max(initial=0))[1] for values in (self.b, self.m)]
        self.shift = -exponents[0] - exponents[1] // 4

    def checksums(self) -> dict[str, int]:
        arrays = {"the matrix": self.matrix.data, "its columns": self.matrix.indices, "b": self.b}
        return {
            name: zlib.crc32(np.ascontiguousarray(each))
            for name, each in (arrays | {"x0": self.x0, "M": self.m}).items()
        }

    def pack(self, params: PcgParams, reproducible: bool, cards: int, card: int) -> Split:
        cus = useful_cus(params, self.device.card, self.matrix.shape[0] // cards, self.matrix.nnz // cards)
        order = "reproducible" if reproducible else "free"
        recipe = Recipe(params.spmv, order, True, cus, reproducible or cus * cards > 1, cards, card)

        def make() -> Split:
            return split(self.rounded() if params.mixed else self.symmetric, recipe, self.matrix)

        return self.packings.get(recipe, make, self.is_altered(recipe))

    def is_altered(self, recipe: Recipe) -> bool:
        return recipe.params.mixed or self.symmetric is not self.matrix

    def as_given(self, packed: Split) -> list[Part]:
        """The matrix that true residuals are taken against, in the same parts."""
        return self.packings.companion(packed, self.matrix) if self.is_altered(packed.recipe) else packed.parts

    def rounded(self) -> Any:
        rounded = as_matrix(self.symmetric, np.float32).astype(np.float64)
        if (rounded.diagonal() < np.finfo(np.float32).tiny).any():
            raise InputError("the matrix has a diagonal entry too small for f32, so it cannot be solved in mixed mode")
        return rounded

    def scaled(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        return as_vector(np.ldexp(values, self.shift), self.dtype, "the scaled system")

    def unscaled(self, x: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.ldexp(x, -self.shift, dtype=np.float64).astype(self.dtype)

    def residual(self, x: NDArray[np.floating]) -> float:
        """The host's audit. It steers no bit of the iteration; it only decides when that ends."""
        return float(norm(self.b - self.matrix @ x, check_finite=False)) / (self.b_norm or 1)
