"""The model of each entry in `spec.operators.OPERATORS`: `MODELS[name](*operands, fmt=fmt)`, on typed arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.models.fp.values import canonical
from bitflume.spec.fp import FORMATS, Format
from bitflume.spec.operators import INTEGERS, Integer

type Array = NDArray[Any]
type Model = Callable[..., Array]


def _fma(a: Array, b: Array, c: Array) -> Array:
    from bitflume.models.fp.fused import fma  # importing Numba is slow, and no other operator needs it

    return fma(a, b, c)


def _min(a: Array, b: Array) -> Array:
    """NumPy's `fmin` leaves the order of zeros, and signalling NaNs, to the processor."""
    return np.where(np.isnan(b) | (a < b) | ((a == b) & np.signbit(a)), a, b)


def _to_integer(a: Array, target: Integer) -> Array:
    too_high = a >= float(target.high + 1)  # a power of two, and so exact
    inside = np.where(too_high | np.isnan(a), 0, a).clip(float(target.low), None)
    return np.where(too_high, np.array(target.high, target.dtype), inside.astype(target.dtype))


def _model(function: Model) -> Model:
    """Overflow and invalid operations have their IEEE results, and are no cause for a warning."""

    def model(*operands: Array, fmt: Format) -> Array:
        with np.errstate(all="ignore"):
            result = function(*operands)
        return canonical(result) if result.dtype.kind == "f" else result

    return model


def _from_integer(a: Array, *, fmt: Format) -> Array:
    return a.astype(fmt.dtype)


_FUNCTIONS: dict[str, Model] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "sqrt": np.sqrt,
    "fma": _fma,
    "negate": np.negative,
    "abs": np.abs,
    "less": np.less,
    "less_equal": np.less_equal,
    "equal": np.equal,
    "min": _min,
    "max": lambda a, b: -_min(-a, -b),
    **{f"to_{name}": partial(np.asarray, dtype=kind.dtype) for name, kind in FORMATS.items()},
    **{f"to_{name}": partial(_to_integer, target=kind) for name, kind in INTEGERS.items()},
}
MODELS: dict[str, Model] = {
    **{name: _model(function) for name, function in _FUNCTIONS.items()},
    **{f"from_{name}": _from_integer for name in INTEGERS},
}
