"""The functions whose results are exact, or rounded once."""

import math

from bitflume.compiler.maths.numbers import bits_of, format_of, is_nan, scaled, split
from bitflume.spec.graph import Value, apply, convert, equal, reinterpret, select
from bitflume.spec.operators import Integer


def copysign(x: Value, sign: Value) -> Value:
    top = 1 << x.type.width - 1
    return reinterpret(bits_of(x) & top - 1 | bits_of(sign) & -top, x.type)


def _rounded_size(x: Value) -> Value:
    whole = 2.0 ** format_of(x).fraction  # from here on there are only whole numbers
    return select(abs(x) < whole, abs(x) + whole - whole, abs(x))


def rint(x: Value) -> Value:
    return copysign(_rounded_size(x), x)


def trunc(x: Value) -> Value:
    size = _rounded_size(x)
    return copysign(select(size > abs(x), size - 1, size), x)


def floor(x: Value) -> Value:
    near = rint(x)
    return select(near > x, near - 1, near)


def ceil(x: Value) -> Value:
    return -floor(-x)


def round(x: Value) -> Value:
    size = _rounded_size(x)
    return copysign(select(equal(abs(x) - size, 0.5), size + 1, size), x)


def fdim(x: Value, y: Value) -> Value:
    return select(x <= y, 0, x - y)


def ldexp(x: Value, count: Value) -> Value:
    fmt = format_of(x)
    mantissa, exponent = split(abs(x))
    count = convert(_within(count, 4 * fmt.bias), exponent.type)
    moved = copysign(scaled(mantissa, _within(exponent + count, 2 * fmt.bias - 4)), x)
    return select((abs(x) > 0) & (abs(x) < math.inf), moved, x)


def _within(number: Value, reach: int) -> Value:
    return apply("max", apply("min", number, reach), -reach)


def fmod(x: Value, y: Value) -> Value:
    """With significands a and b as integers, and exponents d apart, it is a × 2^d mod b: square and multiply."""
    fmt, whole = format_of(x), Integer(x.type.width, signed=True)
    (x_mantissa, x_exponent), (y_mantissa, y_exponent) = split(abs(x)), split(abs(y))
    a, b = (bits_of(each) - (fmt.bias - 1 << fmt.fraction) for each in (x_mantissa, y_mantissa))
    inverse, distance = 1 / convert(b, x.type), x_exponent - y_exponent

    def product(first: Value, second: Value) -> Value:
        """Modulo b, and at most about b in size. The low bits suffice, since the estimated quotient is near."""
        rest = first * second - convert(convert(first, x.type) * convert(second, x.type) * inverse, whole) * b
        return rest - convert(convert(rest, x.type) * inverse, whole) * b

    steps = (2 * fmt.bias + fmt.fraction).bit_length() - 4
    power = 1 << (distance >> steps)
    for bit in reversed(range(steps)):
        power = product(power, power << (distance >> bit & 1))
    rest = product(power, a)
    rest = select(rest < 0, rest + b, rest)
    rest = select(rest >= b, rest - b, rest)
    size = scaled(convert(rest, x.type) * 2.0**-fmt.fraction, y_exponent)
    invalid = ~(abs(x) < math.inf) | is_nan(y) | equal(y, 0)
    return select(invalid, math.nan, select(abs(x) < abs(y), x, copysign(size, x)))
