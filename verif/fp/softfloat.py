"""Berkeley SoftFloat as the oracle. Its C functions are called in a compiled loop: the Python ones are too slow."""

import ctypes
from typing import Any

import numba
import numpy as np
from softfloatpy import RoundingMode, _core

from bitflume.spec.fp import Format
from bitflume.spec.graph import type_name
from bitflume.spec.operators import OPERATORS, Integer, Type
from bitflume.verif.fp.patterns import Patterns, three_rows

# Every argument and result of these functions travels in an integer register, so one prototype fits them all.
_PROTOTYPE = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 4)
_LIBRARY = ctypes.CDLL(_core.__file__)
_DIRECT = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div", "sqrt": "sqrt", "fma": "mulAdd"},
    **{"less": "lt", "less_equal": "le", "equal": "eq"},
}


@numba.njit
def _each(function: Any, rows: Any, results: Any) -> None:
    for at in range(len(results)):
        results[at] = function(rows[0, at], rows[1, at], rows[2, at])


def _call(symbol: str, gives: Type, *operands: Patterns) -> Patterns:
    results = np.empty_like(operands[0])
    _each(_PROTOTYPE((symbol, _LIBRARY)), three_rows(list(operands)), results)
    return results & np.uint64((1 << gives.width) - 1)


def _spelling(kind: Type) -> str:
    return type_name(kind).replace("u", "ui")


def _is_nan(patterns: Patterns, fmt: Format) -> Any:
    return patterns & np.uint64((1 << fmt.width - 1) - 1) > fmt.infinity


def softfloat(name: str, fmt: Format, operands: list[Patterns]) -> Patterns:
    """With the choices that IEEE 754 leaves open made as docs/floating-point.md states them."""
    result, kind = _answer(name, fmt, operands), OPERATORS[name].result_type(fmt)
    return np.where(_is_nan(result, kind), np.uint64(kind.nan), result) if isinstance(kind, Format) else result


def _answer(name: str, fmt: Format, operands: list[Patterns]) -> Patterns:
    source, target = OPERATORS[name].operand_types(fmt)[0], OPERATORS[name].result_type(fmt)
    a, sign = operands[0], np.uint64(1 << fmt.width - 1)
    if name in _DIRECT:
        return _call(f"{_spelling(fmt)}_{_DIRECT[name]}", target, *operands)
    if name in ("min", "max"):
        b = operands[1]
        a_lower = softfloat("less", fmt, [a, b]).astype(bool) | ((a == sign) & (b == 0))
        return np.where(_is_nan(b, fmt) | (~_is_nan(a, fmt) & (a_lower == (name == "min"))), a, b)
    if source == target:
        return {"negate": a ^ sign, "abs": a & ~sign}.get(name, a)
    symbol = f"{_spelling(source)}_to_{_spelling(target)}"
    if not isinstance(target, Integer):
        return _call(symbol, target, a)
    # What SoftFloat gives for an invalid conversion depends on the processor it imitates, so that is settled here.
    whole = _call(f"{_spelling(fmt)}_roundToInt", fmt, a, np.full_like(a, RoundingMode.MIN_MAG))
    low, beyond = (np.array(float(end), fmt.dtype).view(fmt.bits_dtype) for end in (target.low, target.high + 1))
    too_low = softfloat("less", fmt, [whole, np.full_like(a, low)]) == 1
    too_high = softfloat("less_equal", fmt, [np.full_like(a, beyond), whole]) == 1
    ends = [np.uint64(end % (1 << target.width)) for end in (0, target.low, target.high)]
    return np.select([_is_nan(a, fmt), too_low, too_high], ends, _call(symbol, target, whole))
