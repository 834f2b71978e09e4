"""Exponentials, logarithms, powers and roots."""

import math
from fractions import Fraction

from bitflume.compiler.maths.exact import copysign, rint
from bitflume.compiler.maths.numbers import (
    LN2,
    LN10,
    bits_of,
    exact_product,
    exact_sum,
    format_of,
    head_and_tail,
    nearest,
    polynomial,
    power_of_two,
    scaled,
    split,
)
from bitflume.spec.fp import F32, Format
from bitflume.spec.graph import Value, apply, constant, convert, equal, select


def _exp_term(k: int) -> Fraction:
    return Fraction(1, math.factorial(k + 2))


def _log_term(k: int) -> Fraction:
    return Fraction(2, 2 * k + 3)


def _later_log_term(k: int) -> Fraction:
    return _log_term(k + 1)


def _multiplier(number: Fraction, fmt: Format) -> tuple[float, float]:
    """With a head so short that its product with any exponent is exact."""
    return head_and_tail(number, fmt.fraction - fmt.exponent)


def _limited(x: Value, reach: float) -> Value:
    return select(x > reach, reach, select(x < -reach, -reach, x))


def _reduced(x: Value, log_base: Fraction = Fraction(1), tail: Value | None = None) -> tuple[Value, Value]:
    """The base to the power of x + tail, as p and k in (1 + p) × 2^k."""
    fmt, octave = format_of(x), LN2 / log_base
    x = _limited(x, float(octave) * (fmt.bias + fmt.fraction + 8))
    count, exponent = nearest(x if octave == 1 else x * float(1 / octave))
    head, rest = _multiplier(octave, fmt)
    r = x - count if octave == 1 else x - count * head - count * rest
    r = r if log_base == 1 else r * float(log_base)
    r = r if tail is None else r + tail
    return r + r * r * polynomial(r, _exp_term, (-0.35, 0.35), 0.35), exponent


def _exponential(x: Value, log_base: Fraction = Fraction(1), tail: Value | None = None, halved: bool = False) -> Value:
    excess, exponent = _reduced(x, log_base, tail)
    return scaled(excess + 1, exponent - 1 if halved else exponent)


def exp(x: Value) -> Value:
    return _exponential(x)


def exp2(x: Value) -> Value:
    return _exponential(x, LN2)


def exp10(x: Value) -> Value:
    return _exponential(x, LN10)


def expm1(x: Value) -> Value:
    fmt = format_of(x)
    excess, exponent = _reduced(x)
    octave = power_of_two(exponent, fmt)
    return copysign(select(abs(x) > 40, exp(x) - 1, octave * excess + (octave - 1)), x)


def sinh(x: Value) -> Value:
    excess = expm1(abs(x))
    return copysign(select(abs(x) > 20, _exponential(abs(x), halved=True), (excess + excess / (excess + 1)) * 0.5), x)


def cosh(x: Value) -> Value:
    half = _exponential(abs(x), halved=True)
    return half + 0.25 / half


def tanh(x: Value) -> Value:
    excess, exponent = _reduced(_limited(abs(x), 20) * 2)
    octave = power_of_two(exponent, format_of(x))
    excess = octave * excess + (octave - 1)
    return copysign(excess / (excess + 2), x)


def _logarithm(x: Value, log_base: Fraction = Fraction(1), tail: Value | None = None) -> Value:
    """With x = (1 + f) × 2^e and s = f / (2 + f), log(1 + f) is 2 atanh s, and 2s is f − s × f."""
    mantissa, exponent = split(x, math.sqrt(0.5))
    f, count, octave = mantissa - 1, convert(exponent, x.type), LN2 / log_base
    s = f / (f + 2)
    shortfall = s * (f - s * s * polynomial(s * s, _log_term, (0, 0.03), 0.015))
    small = f - (shortfall if tail is None else shortfall - tail)
    small = small if log_base == 1 else small * float(1 / log_base)
    head, rest = _multiplier(octave, format_of(x))
    return _or_special(x, count + small if octave == 1 else count * head + (count * rest + small))


def _or_special(x: Value, logarithm: Value) -> Value:
    unusual = select(equal(x, 0), -math.inf, select(x < 0, math.nan, x))
    return select((x > 0) & (x < math.inf), logarithm, unusual)


def log(x: Value) -> Value:
    return _logarithm(x)


def log2(x: Value) -> Value:
    return _logarithm(x, LN2)


def log10(x: Value) -> Value:
    return _logarithm(x, LN10)


def log1p(x: Value) -> Value:
    rounded = x + 1
    return select(equal(rounded, 1), x, _logarithm(rounded, tail=(x - (rounded - 1)) / rounded))


def _long_log(x: Value) -> tuple[Value, Value]:
    """log x as a sum of two numbers, since a power magnifies its error by up to the greatest exponent."""
    fmt = format_of(x)
    mantissa, exponent = split(x, math.sqrt(0.5))
    f, count = mantissa - 1, convert(exponent, x.type)
    below, below_lost = exact_sum(constant(2, fmt), f)
    s = f / below
    back, back_lost = exact_product(s, below)
    s_lost = (f - back - back_lost - s * below_lost) / below
    square = s * s
    lost = s_lost * 2 * (square + 1)
    if fmt == F32:
        cubic = s * square * polynomial(square, _log_term, (0, 0.03), 0.25)
    else:
        cube, cube_lost = exact_product(s, square)
        two_thirds, more = head_and_tail(Fraction(2, 3), fmt.fraction + 1)
        cubic, cubic_lost = exact_product(cube, constant(two_thirds, fmt))
        lost += cubic_lost + (cube_lost + s * exact_product(s, s)[1]) * two_thirds
        lost += cube * (more + square * polynomial(square, _later_log_term, (0, 0.03), 0.25))
    small, small_lost = exact_sum(s * 2, cubic)
    head, rest = _multiplier(LN2, fmt)
    total, total_lost = exact_sum(count * head, small)
    return exact_sum(total, total_lost + (small_lost + lost + count * rest))


def pow(x: Value, y: Value) -> Value:
    fmt, size = format_of(x), abs(x)
    logarithm, lost = _long_log(size)
    ordinary = (size > 0) & (size < math.inf)
    exponent = _limited(y, 2.0 ** (fmt.fraction + 16))  # beyond which every power but of 1 is out of range
    product, product_lost = exact_product(exponent, logarithm)
    tail = select(abs(product) < 2 * fmt.bias, product_lost + exponent * lost, 0)
    power = _exponential(select(ordinary, product, y * _or_special(size, size)), tail=select(ordinary, tail, 0))
    whole = equal(rint(y), y)
    odd = whole & ~equal(rint(y * 0.5), y * 0.5)
    signed = select((x < 0) & ordinary & ~whole, math.nan, select(odd & (bits_of(x) < 0), -power, power))
    return select(equal(y, 0) | equal(x, 1), 1, signed)


def rsqrt(x: Value) -> Value:
    return 1 / apply("sqrt", x)


def cbrt(x: Value) -> Value:
    guess = exp2(log2(abs(x)) * (1 / 3))
    better = guess - (guess - abs(x) / (guess * guess)) * (1 / 3)
    return select((abs(x) > 0) & (abs(x) < math.inf), copysign(better, x), x)


def hypot(x: Value, y: Value) -> Value:
    fmt = format_of(x)
    greater, far = apply("max", abs(x), abs(y)), fmt.bias * 3 // 4
    huge, tiny = greater > 2.0 ** (fmt.bias // 2 - 2), greater < 2.0 ** (fmt.fraction - fmt.bias // 2)
    down, up = (select(huge, 2.0**-k, select(tiny, 2.0**k, 1, fmt)) for k in (far, -far))
    a, b = x * down, y * down
    return select(equal(greater, math.inf), math.inf, apply("sqrt", a * a + b * b) * up)
