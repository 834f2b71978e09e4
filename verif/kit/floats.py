"""Strategies for floating-point data."""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from bitflume.spec.fp import Format


def float_bits(fmt: Format) -> st.SearchStrategy[int]:
    """Bit patterns, heavy on corners: zeros, subnormals, the largest numbers, infinities, NaNs and runs of ones."""
    top, ones = (1 << fmt.exponent) - 1, (1 << fmt.fraction) - 1
    exponents = st.sampled_from([fmt.bias, 0, 1, 2, fmt.bias - 1, fmt.bias + 1, top - 1, top]) | st.integers(0, top)
    runs = st.integers(0, fmt.fraction).map(lambda length: (1 << length) - 1)
    fractions = st.builds(int.__xor__, runs, runs) | st.integers(0, ones)
    return st.builds(
        lambda sign, exponent, fraction: (sign << fmt.exponent | exponent) << fmt.fraction | fraction,
        st.integers(0, 1),
        exponents,
        fractions,
    )


@st.composite
def float_vectors(draw: st.DrawFn, fmt: Format, length: int) -> NDArray[np.floating]:
    """Ordinary values whose sums round, with a few corners among them so that not every result is NaN."""
    generator = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    spread = draw(st.sampled_from([0, 4, 30]))
    values = np.ldexp(generator.standard_normal(length), generator.integers(-spread, spread + 1, length))
    values = values.astype(fmt.dtype)
    if length:
        for position, pattern in draw(st.lists(st.tuples(st.integers(0, length - 1), float_bits(fmt)), max_size=3)):
            values.view(fmt.bits_dtype)[position] = pattern
    return values
