"""Data that tells the orders apart, for the tests of the dot product's hardware, model and bounds."""

from fractions import Fraction
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from bitflume.models.linalg.dot import partial
from bitflume.spec.fp import Format
from bitflume.verif.kit.floats import float_bits, float_vectors

type Pair = tuple[NDArray[np.floating], NDArray[np.floating]]


def ill_conditioned(fmt: Format, length: int, bits: float, generator: np.random.Generator) -> Pair:
    """Vectors whose product is about 1, and whose terms reach about 2^bits.

    The first half is random. Each later term takes the exact sum so far to a smaller random value.
    """
    half = length // 2
    scales = np.concatenate([generator.uniform(0, bits, half), np.linspace(bits, 0, length - half)])
    x, y = ((generator.standard_normal(length) * 2 ** (scales / 2)).astype(fmt.dtype) for _ in "xy")
    so_far = partial(x[:half], y[:half], fmt).value
    for index in range(half, length):
        y[index] = (generator.standard_normal() * 2 ** scales[index] - float(so_far)) / float(x[index])
        so_far += Fraction(float(x[index])) * Fraction(float(y[index]))
    shuffle = generator.permutation(length)
    return x[shuffle], y[shuffle]


def corner_pairs(fmt: Format) -> list[Pair]:
    """Short vectors, each of which some way of summing gets wrong."""
    limits = np.finfo(fmt.dtype)
    huge, tiny, normal, half_ulp = limits.max, limits.smallest_subnormal, limits.smallest_normal, limits.eps / 2
    sums: list[list[Any]] = [
        [0.0],
        [-0.0],
        [-0.0] * 5,
        [1, -1],
        [huge, 1, -huge],
        [huge, huge, -huge],  # a partial sum overflows
        [huge, np.ldexp(half_ulp, fmt.bias)],  # a tie that rounds to infinity
        [huge, np.ldexp(half_ulp, fmt.bias), -tiny],
        [1, half_ulp],
        [1, half_ulp, tiny],
        [1, 3 * half_ulp],
        [1, 3 * half_ulp, -tiny],
        [1, -tiny],
        [normal, -tiny],
        [np.inf, -huge, -huge],
        [np.inf, 1, -np.inf],
        [1, np.nan],
    ]
    pairs = [(terms, [1] * len(terms)) for terms in sums] + [
        ([], []),
        ([tiny], [0.5]),
        ([tiny], [1.5]),
        ([tiny, tiny], [0.5, tiny]),
        ([tiny] * 3, [0.25] * 3),
        ([normal], [1 - half_ulp]),
        ([huge, tiny, -huge], [huge, 3, huge]),
        ([huge] * 3, [huge] * 3),
        ([np.inf], [tiny]),
        ([np.inf, 0], [1, np.inf]),
        ([np.inf], [0]),
    ]
    return [(sign * np.array(x, fmt.dtype), np.array(y, fmt.dtype)) for x, y in pairs for sign in (1, -1)]


@st.composite
@np.errstate(all="ignore")
def pairs(draw: st.DrawFn, fmt: Format, lengths: st.SearchStrategy[int]) -> Pair:
    """Ordinary vectors, or ones that cancel, straddle underflow or overflow, or are all corners."""
    length = draw(lengths)
    x, y = draw(float_vectors(fmt, length)), draw(float_vectors(fmt, length))
    generator = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    kind = draw(st.sampled_from(["ordinary", "scaled", "whole range", "corners", "zeros"]))
    if kind == "scaled":
        x = np.ldexp(x, draw(st.sampled_from([-fmt.bias - fmt.fraction, -fmt.bias - 3, fmt.bias - 2])))
    elif kind == "whole range":
        x, y = (np.ldexp(each, generator.integers(-fmt.bias - fmt.fraction, fmt.bias - 32, length)) for each in (x, y))
    elif kind == "corners":
        corners = np.array(draw(st.lists(float_bits(fmt), min_size=1, max_size=5)), fmt.bits_dtype).view(fmt.dtype)
        x, y = generator.choice(corners, length), generator.choice(corners, length)
    elif kind == "zeros":
        x, y = -np.zeros_like(x), abs(y)
    if draw(st.booleans()):
        cancelled = max(0, length // 2 - draw(st.integers(0, 2)))
        kept, undone = generator.permutation(length)[: 2 * cancelled].reshape(2, -1)
        x[undone], y[undone] = -x[kept], y[kept]
    return x, y
