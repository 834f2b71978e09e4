"""Constants and polynomials, worked out in rational arithmetic, and the parts of a floating-point value."""

import functools
import itertools
import math
from collections.abc import Callable
from fractions import Fraction

from bitflume.spec.fp import Format
from bitflume.spec.graph import Value, constant, equal, reinterpret, select
from bitflume.spec.operators import Integer

_DIGITS = 1400  # enough of π to reduce the greatest f64
_SERIES_TERMS = 28


def _odd_series(denominator: int, sign: int) -> Fraction:
    """atan(1 / denominator), or with a positive sign atanh."""
    powers = itertools.takewhile(bool, ((1 << _DIGITS) // denominator ** (2 * k + 1) for k in itertools.count()))
    return Fraction(sum(sign**k * (power // (2 * k + 1)) for k, power in enumerate(powers)), 1 << _DIGITS)


PI = 16 * _odd_series(5, -1) - 4 * _odd_series(239, -1)
LN2 = 2 * _odd_series(3, 1)
LN10 = 3 * LN2 + 2 * _odd_series(9, 1)


def format_of(x: Value) -> Format:
    assert isinstance(x.type, Format)
    return x.type


def bits_of(x: Value) -> Value:
    return reinterpret(x, Integer(x.type.width, signed=True))


def is_nan(x: Value) -> Value:
    return ~equal(x, x)


def head_and_tail(number: Fraction, bits: int) -> tuple[float, float]:
    """Its leading `bits` bits, and the rest."""
    unit = Fraction(2) ** (math.frexp(number)[1] - bits)
    head = round(number / unit) * unit
    return float(head), float(number - head)


def polynomial(x: Value, term: Callable[[int], Fraction], span: tuple[float, float], weight: float) -> Value:
    """The power series Σ term(k) × x^k over `span`, so closely that `weight` times its error is lost in rounding."""
    *lower, top = _economised(term, span, 2.0 ** -(format_of(x).fraction + 4) / weight)
    return functools.reduce(
        lambda total, coefficient: total * x + coefficient, reversed(lower[:-1]), top * x + lower[-1]
    )


@functools.cache
def _economised(term: Callable[[int], Fraction], span: tuple[float, float], tolerance: float) -> list[float]:
    """Trades the highest power for lower ones, by a Chebyshev polynomial, for as long as the error allows."""
    low, high = (Fraction(each).limit_denominator(1000) for each in span)
    zero = Fraction(0)
    slope, middle = 4 / (high - low), (high + low) / 2
    chebyshev = [[Fraction(1)], [-middle * slope / 2, slope / 2]]
    while len(chebyshev) < _SERIES_TERMS:
        columns = itertools.zip_longest([zero, *chebyshev[-1]], *chebyshev[:-3:-1], fillvalue=zero)
        chebyshev.append([slope * (raised - middle * same) - older for raised, same, older in columns])
    series = [term(k) for k in range(_SERIES_TERMS)]
    while len(series) > 2 and abs(share := series[-1] / chebyshev[len(series) - 1][-1]) < tolerance:
        series = [own - share * theirs for own, theirs in zip(series, chebyshev[len(series) - 1], strict=True)][:-1]
    return [float(each) for each in series]


def power_of_two(exponent: Value, fmt: Format) -> Value:
    """For the exponents of normal numbers."""
    return reinterpret(exponent + fmt.bias << fmt.fraction, fmt)


def scaled(x: Value, exponent: Value) -> Value:
    """x × 2^exponent, rounded once, for an x near 1 and up to twice the exponents of normal numbers."""
    half = exponent >> 1
    return x * power_of_two(half, format_of(x)) * power_of_two(exponent - half, format_of(x))


def split(x: Value, least: float = 1.0) -> tuple[Value, Value]:
    """A positive finite x as m × 2^e, with m from `least` up to twice that."""
    fmt = format_of(x)
    tiny, lift = x < 2.0 ** (1 - fmt.bias), fmt.fraction + 1
    word = bits_of(select(tiny, x * 2.0**lift, x))
    mantissa, exponent = math.frexp(least)
    above = word - ((exponent - 2 + fmt.bias << fmt.fraction) + int(mantissa * 2**lift)) >> fmt.fraction
    return reinterpret(word - (above << fmt.fraction), fmt), select(tiny, above - lift, above)


def nearest(x: Value) -> tuple[Value, Value]:
    """A small x rounded to a whole number: as a float, and as an integer."""
    fmt = format_of(x)
    magic = constant(1.5 * 2.0**fmt.fraction, fmt)  # adding it leaves the whole number in the low bits
    shifted = x + magic
    return shifted - magic, bits_of(shifted) - bits_of(magic)


def _halves(x: Value) -> tuple[Value, Value]:
    dropped = (format_of(x).fraction + 2) // 2
    head = reinterpret(bits_of(x) + (1 << dropped - 1) & -1 << dropped, x.type)
    return head, x - head


def exact_product(a: Value, b: Value) -> tuple[Value, Value]:
    """a × b rounded, and what rounding lost."""
    (a_head, a_tail), (b_head, b_tail), product = _halves(a), _halves(b), a * b
    return product, a_head * b_head - product + a_head * b_tail + a_tail * b_head + a_tail * b_tail


def exact_sum(greater: Value, lesser: Value) -> tuple[Value, Value]:
    """Their sum rounded, and what rounding lost. The first may also be 0."""
    total = greater + lesser
    return total, greater - total + lesser
