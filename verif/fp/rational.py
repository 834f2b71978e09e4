"""Exact rational arithmetic as the oracle, for formats so small that every numerator fits 64 bits.

A finite value is a whole number of the least subnormal. The host's floats hold such values exactly; they supply only
comparisons, the signs of results, and what becomes of infinities and NaNs.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS, Integer
from bitflume.verif.fp.patterns import Patterns, to_patterns, to_values

type Array = NDArray[Any]
_ON_HOST: dict[str, Any] = {
    **{"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide, "sqrt": np.sqrt},
    **{"fma": lambda a, b, c: a * b + c, "negate": np.negative, "abs": np.abs},
    **{"less": np.less, "less_equal": np.less_equal, "equal": np.equal},
}


class Rationals:
    def __init__(self, fmt: Format) -> None:
        self.fmt = fmt
        self.one = 1 << fmt.bias - 1 + fmt.fraction
        exponent, fraction = np.divmod(np.arange(1 << fmt.width - 1), 1 << fmt.fraction)
        # Infinity stands at the next power of two, which is where rounding overflows to.
        self.units = np.where(exponent == 0, fraction, (fraction + (1 << fmt.fraction) << exponent) // 2)
        floats = self.units / self.one
        floats[fmt.infinity], floats[fmt.infinity + 1 :] = np.inf, np.nan
        self.floats = np.concatenate([floats, -floats])

    def answer(self, name: str, operands: list[Patterns]) -> Patterns:
        source, target = OPERATORS[name].operand_types(self.fmt)[0], OPERATORS[name].result_type(self.fmt)
        if isinstance(source, Integer):
            values = to_values(operands[0], source)
            whole = np.array([min(abs(value), 1 << 32) for value in values.tolist()])  # far past infinity
            return self.pack(self.nearest(2 * whole * self.one, np.False_), values.astype(float))
        floats = [self.floats[each] for each in operands]
        if name in ("min", "max"):
            a, b = operands
            rank = np.where(np.isnan(self.floats), np.inf, np.argsort(self.ascending()) * (1 if name == "min" else -1))
            chosen = np.where(rank[a] <= rank[b], a, b)
            return np.where(np.isnan(self.floats[chosen]), np.uint64(self.fmt.nan), chosen)
        if name.startswith("to_") and isinstance(target, Integer):
            ends = (
                0 if math.isnan(value) else max(target.low, min(target.high, value)) for value in floats[0].tolist()
            )
            return np.array([int(value) % (1 << target.width) for value in ends], np.uint64)
        if name.startswith("to_"):
            return to_patterns(np.where(np.isnan(floats[0]), np.nan, floats[0]).astype(target.dtype))
        with np.errstate(all="ignore"):
            host = _ON_HOST[name](*floats)
        if isinstance(target, Integer):
            return to_patterns(host)
        signed_units = np.concatenate([self.units, -self.units])
        return self.pack(self.nearest(*self.twice(name, *(signed_units[each] for each in operands))), host)

    def ascending(self) -> Array:
        """Every pattern in IEEE 754's total order."""
        magnitudes = np.arange(len(self.units))
        return np.concatenate([magnitudes[::-1] + len(self.units), magnitudes])

    def twice(self, name: str, a: Array, b: Any = 0, c: Any = 0) -> tuple[Array, Array]:
        """Twice the magnitude of the result, rounded down, and whether that lost anything."""
        if name == "sqrt":
            squares = 4 * abs(a) * self.one
            roots = np.array([math.isqrt(square) for square in squares.tolist()])
            return roots, roots * roots != squares
        numerator, denominator = {
            **{"add": (a + b, 1), "subtract": (a - b, 1), "negate": (a, 1), "abs": (a, 1)},
            **{"multiply": (a * b, self.one), "fma": (a * b + c * self.one, self.one), "divide": (a * self.one, b)},
        }[name]
        floor, remainder = np.divmod(2 * abs(numerator), np.maximum(np.abs(denominator), 1))
        return floor, remainder != 0

    def nearest(self, twice: Array, inexact: Any) -> Array:
        midpoints = self.units[: self.fmt.infinity] + self.units[1 : self.fmt.infinity + 1]
        above = np.searchsorted(midpoints, twice, "right")
        tie = (midpoints[above - 1] == twice) & ~inexact
        return above - (tie & (above % 2 == 1))

    def pack(self, magnitude: Array, host: Array) -> Patterns:
        magnitude = np.select([np.isinf(host), host == 0], [self.fmt.infinity, 0], magnitude)
        signed = magnitude + np.signbit(host) * len(self.units)
        return np.where(np.isnan(host), self.fmt.nan, signed).astype(np.uint64)
