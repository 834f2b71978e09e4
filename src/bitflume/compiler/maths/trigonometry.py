"""Sines and tangents of any argument, however large, and their inverses."""

import itertools
import math
from fractions import Fraction

from bitflume.compiler.maths.exact import copysign
from bitflume.compiler.maths.numbers import PI, bits_of, format_of, head_and_tail, polynomial
from bitflume.spec.graph import Value, apply, constant, convert, equal, reinterpret, select
from bitflume.spec.operators import Integer


def _sine_term(k: int) -> Fraction:
    return Fraction((-1) ** (k + 1), math.factorial(2 * k + 3))


def _cosine_term(k: int) -> Fraction:
    return Fraction((-1) ** (k + 1), math.factorial(2 * k + 2))


def _arctangent_term(k: int) -> Fraction:
    return Fraction((-1) ** (k + 1), 2 * k + 3)


def _turns(size: Value) -> tuple[Value, Value]:
    """The fraction of size / 2π, in two words. Bits of 1 / 2π that would give only whole turns are passed over."""
    fmt = format_of(size)
    width, word = fmt.width, Integer(fmt.width, signed=False)
    pattern = reinterpret(size, word)
    significand = pattern & (1 << fmt.fraction) - 1 | 1 << fmt.fraction
    skipped = (pattern >> fmt.fraction) - (fmt.bias - 1)  # from a size of one half
    count = (fmt.bias + 1) // width + 4
    table = int(Fraction(1 << width * count - fmt.fraction - 1) / (2 * PI))
    words = [constant(table >> width * place & word.high, word) for place in reversed(range(count))]
    for bit in reversed(range((count - 4).bit_length())):
        stays = equal(skipped & width << bit, 0)
        words = [select(stays, a, b) for a, b in zip(words, [*words[1 << bit :], *words], strict=False)][
            : 3 + (1 << bit)
        ]
    high, middle, low = (a << skipped | b >> 1 >> ~skipped for a, b in itertools.pairwise(words))
    lower = significand * middle + apply("multiply_high", significand, low)
    carry = convert(lower < significand * middle, word)
    return significand * high + apply("multiply_high", significand, middle) + carry, lower


def _reduced(x: Value) -> tuple[Value, Value]:
    """|x| as r + quadrant × π/2, with r within π/4 of zero."""
    fmt, size = format_of(x), abs(x)
    width, signed = fmt.width, Integer(fmt.width, signed=True)
    upper, lower = (reinterpret(each, signed) for each in _turns(size))
    quadrant = upper + (1 << width - 3) >> width - 2
    whole = upper - (quadrant << width - 2) - (lower >> width - 1)  # since `lower` now counts as signed
    head = convert(whole, x.type)
    tail = convert(whole - convert(head, signed), x.type) + convert(lower, x.type) * 2.0**-width
    unit, more = head_and_tail(2 * PI / (1 << width), fmt.fraction + 1)
    r = head * unit + (tail * unit + head * more)
    is_large = size > 0.785
    return select(is_large, r + (size - size), size), select(is_large, quadrant, 0)


def _sine_and_cosine(r: Value) -> tuple[Value, Value]:
    square = r * r
    sine = r + r * square * polynomial(square, _sine_term, (0, 0.62), 0.7)
    return sine, 1 + square * polynomial(square, _cosine_term, (0, 0.62), 0.9)


def _in_quadrant(r: Value, quadrant: Value) -> Value:
    value = select(equal(quadrant & 1, 0), *_sine_and_cosine(r))
    return select(equal(quadrant & 2, 0), value, -value)


def _odd(x: Value, of_size: Value) -> Value:
    return select(bits_of(x) < 0, -of_size, of_size)


def sin(x: Value) -> Value:
    return _odd(x, _in_quadrant(*_reduced(x)))


def cos(x: Value) -> Value:
    r, quadrant = _reduced(x)
    return _in_quadrant(r, quadrant + 1)


def tan(x: Value) -> Value:
    r, quadrant = _reduced(x)
    (sine, cosine), even = _sine_and_cosine(r), equal(quadrant & 1, 0)
    return _odd(x, select(even, sine, -cosine) / select(even, cosine, sine))


def atan2(y: Value, x: Value) -> Value:
    """The angle is a whole number of eighth turns, and the arctangent of a ratio no greater than tan(π/8)."""
    fmt, steep = format_of(x), abs(y) > abs(x)
    lesser, greater = select(steep, abs(x), abs(y)), select(steep, abs(y), abs(x))
    ratio = select(equal(lesser, greater), select(equal(greater, 0), 0, 1, fmt), lesser / greater)
    wide = ratio > 0.4142
    t = select(wide, (ratio - 1) / (ratio + 1), ratio)
    angle = t + t * (t * t) * polynomial(t * t, _arctangent_term, (0, 0.172), 0.18)
    eighths, backward = select(wide, 1, 0, fmt), bits_of(x) < 0
    eighths = select(steep, 2 - eighths, eighths)
    eighths = select(backward, 4 - eighths, eighths)
    head, tail = head_and_tail(PI / 4, fmt.fraction - 2)
    return copysign(eighths * head + (eighths * tail + select(steep ^ backward, -angle, angle)), y)


def atan(x: Value) -> Value:
    return atan2(x, constant(1, x.type))


def _other_side(x: Value) -> Value:
    return apply("sqrt", select(abs(x) < 0.5, 1 - x * x, (1 - x) * (1 + x)))


def asin(x: Value) -> Value:
    return atan2(x, _other_side(x))


def acos(x: Value) -> Value:
    return atan2(_other_side(x), x)
