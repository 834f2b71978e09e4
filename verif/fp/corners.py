"""Operands in bulk, weighted toward ties, cancellation, exact results, underflow, overflow and special values."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bitflume.spec.fp import F32, Format
from bitflume.spec.operators import OPERATORS, Integer
from bitflume.verif.fp.patterns import Patterns, modelled


def corner_batches(name: str, fmt: Format) -> Iterator[list[Patterns]]:
    """Ten million cases, always the same."""
    random = np.random.default_rng(1)
    return (corner_operands(name, fmt, 50_000, random) for _ in range(200))


def corner_operands(name: str, fmt: Format, count: int, random: Generator) -> list[Patterns]:
    kinds = OPERATORS[name].operand_types(fmt)
    if isinstance(kinds[0], Integer):
        magnitudes = _runs(kinds[0].width, count, random)
        return [_mix(random, magnitudes, magnitudes, -magnitudes) & np.uint64((1 << kinds[0].width) - 1)]
    a, b, c = (_floats(fmt, count, random) for _ in range(3))
    # `c` is drawn as a result; working back from it gives operands whose result lands on or beside a corner.
    if name == "sqrt":
        return [_mix(random, a, _nudged(modelled("multiply", fmt, [c, c]), fmt, random))]
    if len(kinds) == 1:
        return [a]
    limits = random.choice(np.array([1, 1 << fmt.fraction, fmt.infinity - 1], np.uint64), count)
    c = _mix(random, c, c, c, limits | _signs(fmt, count, random))
    if name == "multiply":
        aimed = modelled("divide", fmt, [c, a])
    elif name == "divide":
        aimed = modelled("divide", fmt, [a, c])
    else:
        aimed = _mix(random, a, _beside(a, b, fmt, random)) ^ _signs(fmt, count, random)
        aimed = _mix(random, aimed, aimed, modelled("divide" if name == "fma" else "subtract", fmt, [c, a]))
    b = _mix(random, b, _nudged(aimed, fmt, random))
    if name == "fma":
        product = modelled("multiply", fmt, [a, b]) ^ _signs(fmt, count, random)
        c = _mix(random, c, _nudged(product, fmt, random), _beside(product, c, fmt, random))
    return [a, b, c][: len(kinds)]


def lone_bits(name: str, fmt: Format) -> list[Patterns]:
    """Pairs for `multiply` or `add` whose result hangs on one bit, in each place in turn. Chance seldom draws them."""
    unit, minus = 1 << fmt.fraction, 1 << fmt.width - 1
    one, half_tiny = fmt.bias * unit, (fmt.bias - fmt.fraction - 1) * unit  # the second, times the least normal
    pairs = []
    for place in range(fmt.fraction):
        bit, low = 1 << place, (place + 4) * unit
        if name == "multiply":
            pairs += [(fmt.infinity | bit, one), (one, fmt.infinity | bit)]  # what makes a NaN
            pairs += [(bit, 2 * one), (2 * one, bit | 1)]  # a subnormal's leading one
            pairs += [(one + 2, one | unit >> 2 | bit), (unit | bit, half_tiny)]  # what breaks a tie
        else:
            pairs += [(fmt.infinity | bit, one), (one, half_tiny | bit)]
            pairs += [(one | bit, minus | one), (one, minus | one - bit), (one, minus | one - bit - 1)]  # what is left
            pairs += [(low, minus | low - 1), (low + 1, minus | low), (bit, bit >> 1)]  # and that beside underflow
    return list(np.array(pairs, np.uint64).T)


def _mix[T: np.integer](random: Generator, *choices: NDArray[T]) -> NDArray[T]:
    return np.choose(random.integers(len(choices), size=len(choices[0])), choices)


def _signs(fmt: Format, count: int, random: Generator) -> Patterns:
    return random.integers(2, size=count, dtype=np.uint64) << np.uint64(fmt.width - 1)


def _runs(width: int, count: int, random: Generator) -> Patterns:
    """Noise, long runs of ones or zeros, and noise with zeros above or below it."""
    ones = np.full(count, (1 << width) - 1, np.uint64)
    noise = random.integers(1 << width, size=count, dtype=np.uint64)
    first, second = ones >> random.integers(width + 1, size=(2, count), dtype=np.uint64)
    extreme = ones * (noise & np.uint64(1))
    return _mix(
        random, noise, noise, noise & first, noise & ~first, first, first ^ second, ones ^ first ^ second, extreme
    )


def _floats(fmt: Format, count: int, random: Generator) -> Patterns:
    top = (1 << fmt.exponent) - 1
    ends_of_f32 = [fmt.bias + F32.bias, fmt.bias - F32.bias, fmt.bias - F32.bias - F32.fraction]
    landmarks = [
        0,
        0,
        0,
        1,
        top,
        fmt.bias,
        fmt.bias // 2,
        fmt.bias * 3 // 2,
        fmt.bias + 32,
        fmt.bias + 64,
        *ends_of_f32,
    ]
    near = random.choice(landmarks, count)
    spreads = (near + random.integers(-reach, reach + 1, count) for reach in (0, 2, fmt.fraction + 3))
    exponents = _mix(random, *spreads, random.integers(top + 1, size=count)).clip(0, top).astype(np.uint64)
    return _signs(fmt, count, random) | exponents << np.uint64(fmt.fraction) | _runs(fmt.fraction, count, random)


def _nudged(patterns: Patterns, fmt: Format, random: Generator) -> Patterns:
    steps = random.choice([0, 0, 0, -1, 1, -2, 2], len(patterns)).astype(np.uint64)
    return (patterns + steps) & np.uint64((1 << fmt.width) - 1)


def _beside(anchor: Patterns, other: Patterns, fmt: Format, random: Generator) -> Patterns:
    """The fraction of `other`, at an exponent where it overlaps `anchor` or just fails to."""
    reach = random.choice([2, fmt.fraction + 4, 2 * fmt.fraction + 6], len(anchor))
    top, fraction = (1 << fmt.exponent) - 1, np.uint64(fmt.fraction)
    exponents = ((anchor >> fraction).astype(np.int64) & top) + random.integers(-reach, reach + 1)
    return other & ~np.uint64(fmt.infinity) | exponents.clip(0, top).astype(np.uint64) << fraction
