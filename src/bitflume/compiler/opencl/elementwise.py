"""OpenCL's built-in functions on numbers: maths, common, integer, relational, geometric and conversions."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from bitflume.compiler import maths
from bitflume.compiler.folding import number_of
from bitflume.compiler.maths.numbers import bits_of, format_of, is_nan
from bitflume.compiler.opencl import arithmetic
from bitflume.compiler.opencl.conditions import Condition
from bitflume.compiler.opencl.integers import Int, Integers
from bitflume.compiler.opencl.lanes import Lane, choose, lane_of, value_of
from bitflume.spec.fp import F32, F64, Format
from bitflume.spec.graph import Value, apply, constant, convert, equal, reinterpret, select
from bitflume.spec.operators import Integer, Type

SCALARS: dict[str, Type] = {"float": F32, "double": F64} | {
    prefix + name: Integer(width, signed=prefix != "u")
    for name, width in (("char", 8), ("short", 16), ("int", 32), ("long", 64))
    for prefix in ("", "u", "signed ")
}

type Vector = Sequence[Value]


def _clamp(x: Value, low: Value | float, high: Value | float) -> Value:
    return apply("min", apply("max", x, low), high)


def _is_plain(y: Value) -> bool:
    """Whether it is a constant against which a comparison chooses just as fmin and fmax do."""
    return abs(number_of(y) or 0) > 0


def _pow(x: Value, y: Value) -> Value:
    """Small constant powers are cheaper, and no less accurate, as products."""
    exponent = number_of(y)
    if exponent in range(1, 9):
        half = _pow(x, constant(exponent // 2, y.type)) if exponent > 1 else None
        return x if half is None else half * half * x if exponent % 2 else half * half
    if exponent == 0.5:
        return select(equal(x, -math.inf), math.inf, abs(apply("sqrt", x)))
    return 1 / x if exponent == -1 else maths.FUNCTIONS["pow"](x, y)


def _pown(x: Value, n: Value) -> Value:
    if abs(number_of(n) or 1 << 24) < 1 << 24:
        return _pow(x, constant(number_of(n), x.type))
    size = _pow(abs(x), convert(n, x.type))
    return select(equal(n & 1, 0), size, maths.FUNCTIONS["copysign"](size, x))


def _smoothstep(low: Value, high: Value, x: Value) -> Value:
    t = _clamp((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _fract(x: Value) -> Value:
    rest = apply("min", x - maths.FUNCTIONS["floor"](x), 1 - 2.0 ** -(format_of(x).fraction + 1))
    return select(abs(x) < math.inf, rest, select(is_nan(x), x, maths.FUNCTIONS["copysign"](constant(0, x.type), x)))


def _modf(x: Value) -> Value:
    return maths.FUNCTIONS["copysign"](select(equal(abs(x), math.inf), 0, x - maths.FUNCTIONS["trunc"](x)), x)


_ON_FLOATS: dict[str, Callable[..., Value]] = {
    **maths.FUNCTIONS,
    **{name: functools.partial(apply, name) for name in ("sqrt", "fma", "divide")},
    "min": lambda x, y: apply("min", x, y) if _is_plain(y) else select(x < y, x, y),
    "max": lambda x, y: apply("max", x, y) if _is_plain(y) else select(x > y, x, y),
    **{f"f{name}": functools.partial(apply, name) for name in ("abs", "min", "max")},
    **dict.fromkeys(("pow", "powr"), _pow),
    **dict.fromkeys(("mad", "fmuladd"), lambda a, b, c: a * b + c),
    "pown": _pown,
    "recip": lambda x: 1 / x,
    "clamp": _clamp,
    "mix": lambda x, y, a: x + (y - x) * a,
    "step": lambda edge, x: select(x < edge, 0, 1, x.type),
    "smoothstep": _smoothstep,
    "sign": lambda x: select(x > 0, 1, select(x < 0, -1, select(is_nan(x), 0, x))),
    "degrees": lambda x: x * (180 / math.pi),
    "radians": lambda x: x * (math.pi / 180),
    "fract": _fract,
    "modf": _modf,
    "isequal": equal,
    "isnotequal": lambda a, b: ~equal(a, b),
    "isgreater": lambda a, b: a > b,
    "isgreaterequal": lambda a, b: a >= b,
    "isless": lambda a, b: a < b,
    "islessequal": lambda a, b: a <= b,
    "islessgreater": lambda a, b: (a < b) | (a > b),
    "isordered": lambda a, b: equal(a, a) & equal(b, b),
    "isunordered": lambda a, b: is_nan(a) | is_nan(b),
    "isnan": is_nan,
    "isinf": lambda x: equal(abs(x), math.inf),
    "isfinite": lambda x: abs(x) < math.inf,
    "isnormal": lambda x: (abs(x) < math.inf) & (abs(x) >= 2.0 ** (1 - format_of(x).bias)),
    "signbit": lambda x: bits_of(x) < 0,
}


def _limit(a: Value) -> tuple[int, int]:
    assert isinstance(a.type, Integer)
    return a.type.low, a.type.high


def _saturating(a: Value, b: Value, subtract: bool) -> Value:
    (low, high), result = _limit(a), a - b if subtract else a + b
    if low == 0:
        return select(a < b, 0, result) if subtract else select(result < a, high, result)
    wraps = ((a ^ result) & (a ^ b if subtract else b ^ result)) < 0
    return select(wraps, select(a < 0, low, high, a.type), result)


def _rotate(a: Value, count: Value) -> Value:
    a, count = (reinterpret(each, Integer(a.type.width, signed=False)) for each in (a, count))
    return a << count | a >> -count


def _popcount(a: Value) -> Value:
    width = a.type.width
    a = reinterpret(a, Integer(width, signed=False))
    for field in (1 << k for k in range(width.bit_length() - 1)):
        mask = ((1 << width) - 1) // ((1 << field) + 1)
        a = (a & mask) + (a >> field & mask)
    return a


def _upsample(high: Value, low: Value) -> Value:
    wide, narrow = (Integer(high.type.width * each, signed=False) for each in (2, 1))
    return convert(high, wide) << narrow.width | convert(reinterpret(low, narrow), wide)


_ON_INTEGERS: dict[str, Callable[..., Value]] = {
    "abs": abs,
    "abs_diff": lambda a, b: apply("max", a, b) - apply("min", a, b),
    "add_sat": functools.partial(_saturating, subtract=False),
    "sub_sat": functools.partial(_saturating, subtract=True),
    "hadd": lambda a, b: (a >> 1) + (b >> 1) + (a & b & 1),
    "rhadd": lambda a, b: (a >> 1) + (b >> 1) + ((a | b) & 1),
    "mul_hi": functools.partial(apply, "multiply_high"),
    "mad_hi": lambda a, b, c: apply("multiply_high", a, b) + c,
    "clz": functools.partial(apply, "leading_zeros"),
    "popcount": _popcount,
    "rotate": _rotate,
    "upsample": _upsample,
}


def is_negative(integers: Integers, a: Int) -> Condition:
    return integers.compare(a, integers.constant(0, a.width), signed=True)


def elementwise(integers: Integers, name: str, signed: bool, in_vector: bool, *lanes: Any) -> Lane:
    first = lanes[0]
    match name, lanes:
        case "select", [a, b, mask]:
            if in_vector:
                return choose(integers, is_negative(integers, mask), b, a)
            return choose(integers, integers.compare(mask, integers.constant(0, mask.width), True, True), a, b)
        case "bitselect", _:
            kind = first.value.type if isinstance(first, Int) else first.type
            a, b, mask = (value_of(integers, each, Integer(kind.width, signed=True)) for each in lanes)
            return lane_of(integers, reinterpret(a ^ (a ^ b) & mask, kind))
        case "min" | "max", [Int(), b]:
            return arithmetic.ordered(integers, name, first, b, signed)
        case "clamp", [Int(), low, high]:
            return arithmetic.ordered(
                integers, "min", arithmetic.ordered(integers, "max", first, low, signed), high, signed
            )
        case "mul24" | "mad24", [Int(), b, *addend]:
            product = arithmetic.wrapping(integers, "multiply", first, b)
            return arithmetic.wrapping(integers, "add", product, addend[0]) if addend else product
        case "abs", [Int()] if (
            signed and (exact := integers.exact(first, signed)) and exact.low > -1 << first.width - 1
        ):
            negated = arithmetic.wrapping(integers, "subtract", integers.constant(0, first.width), first)
            return arithmetic.ordered(integers, "max", first, negated, signed=True)
        case _, [Int(), *_] if name in _ON_INTEGERS:
            return lane_of(integers, _ON_INTEGERS[name](*(each.typed(signed) for each in lanes)))
    name = re.sub(r"^(native_|half_|llvm\.)|\.v?\d*f\d+$", "", name)
    if not isinstance(first, Value) or name not in _ON_FLOATS:
        raise integers.place.refuse(f"{name} is not supported, or is declared but not defined")
    return lane_of(integers, _ON_FLOATS[name](*(each.value if isinstance(each, Int) else each for each in lanes)))


def converted(integers: Integers, name: str, signed: bool, lane: Any) -> Lane:
    """`name` is such as convert_uchar4_sat_rte."""
    _, spelling, *modes = name.split("_")
    kind, rounding = SCALARS[spelling.rstrip("0123456789")], next((each for each in modes if each != "sat"), None)
    if isinstance(kind, Format):
        value = integers.as_number(lane, signed) if isinstance(lane, Int) else lane
        if rounding not in (None, "rte") and value.type.width > kind.fraction and value.type not in (kind, F32):
            raise integers.place.refuse(f"{name} is not supported: conversions to floating point round to nearest")
        return integers.fold(convert(value, kind))
    if isinstance(lane, Int):
        if "sat" in modes:
            own = Integer(lane.width, signed)
            for bound, end, is_tighter in (
                ("max", kind.low, kind.low > own.low),
                ("min", kind.high, kind.high < own.high),
            ):
                lane = (
                    arithmetic.ordered(integers, bound, lane, integers.constant(end, own.width), signed)
                    if is_tighter
                    else lane
                )
        return integers.resized(lane, kind.width, signed)
    whole = {"rte": "rint", "rtp": "ceil", "rtn": "floor"}.get(rounding or "")
    value = maths.FUNCTIONS[whole](lane) if whole else lane
    if "sat" in modes and kind.width < 32:
        value = _clamp(convert(value, Integer(32, signed=True)), kind.low, kind.high)
    return integers.of(convert(value, kind))


def _dot(a: Vector, b: Vector) -> Value:
    products = [x * y for x, y in zip(a, b, strict=True)]
    while len(products) > 1:
        products = [
            *(x + y for x, y in zip(products[::2], products[1::2], strict=False)),
            *products[len(products) & ~1 :],
        ]
    return products[0]


def _length(a: Vector) -> Value:
    return abs(a[0]) if len(a) == 1 else apply("sqrt", _dot(a, a))


def _normalize(a: Vector) -> Vector:
    length = _length(a)
    return [select(equal(length, 0), each, each * (1 / length)) for each in a]


def _cross(a: Vector, b: Vector) -> Vector:
    product = [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return [*product, constant(0, a[0].type)][: len(a)]


GEOMETRY: dict[str, Callable[..., Value | Vector]] = {
    "dot": _dot,
    "length": _length,
    "distance": lambda a, b: _length([x - y for x, y in zip(a, b, strict=True)]),
    "normalize": _normalize,
    "cross": _cross,
}
