"""The dot product's model against its definitions, written as plain loops, and against rational arithmetic."""

import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.models.linalg.dot import dot, partial, total
from bitflume.models.linalg.dot_exact import Partial
from bitflume.spec.dot import ORDERS, DotParams
from bitflume.spec.errors import InputError, ParameterError
from bitflume.spec.fp import F32, F64, FORMATS
from bitflume.verif.linalg.dot_cases import corner_pairs, pairs

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def loop(terms, kind):
    running = kind(0)
    for term in terms:
        running = running + term
    return running


def tree(terms, kind):
    if len(terms) < 2:
        return terms[0] if len(terms) else kind(0)
    left = 1 << (len(terms) - 1).bit_length() - 1
    return tree(terms[:left], kind) + tree(terms[left:], kind)


def nearest(value, kind):
    """Searches the bit patterns, which are in the order of their values. Infinity stands for the next power of two."""
    unsigned = f"u{np.dtype(kind).itemsize}"
    infinity = int(kind(np.inf).view(unsigned))

    def worth(pattern):
        if pattern == infinity:
            return 2 ** np.finfo(kind).maxexp
        return Fraction(float(np.array(pattern, unsigned).view(kind)))

    low, high = 0, infinity
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if worth(middle) <= abs(value) else (low, middle)
    best = min(low, high, key=lambda pattern: (abs(worth(pattern) - abs(value)), pattern % 2))
    return np.array(best, unsigned).view(kind)[()] * kind(-1 if value < 0 else 1)


@np.errstate(all="ignore")
def by_definition(x, y, params):
    kind, terms = x.dtype.type, x * y
    if params.order == "sequential":
        return loop(terms, kind)
    if params.order == "strided":
        return tree([loop(terms[j :: 16 * params.lanes], kind) for j in range(16 * params.lanes)], kind)
    if params.order == "pairwise":
        return tree(terms, kind)
    if (special := ~(np.isfinite(x) & np.isfinite(y))).any():
        return loop(terms[special], kind)
    return nearest(sum(Fraction(a) * Fraction(b) for a, b in zip(x.tolist(), y.tolist(), strict=True)), kind)


def assert_follows_definitions(x, y, dtype, lanes):
    for order in ORDERS:
        params = DotParams(dtype, 1 << lanes.bit_length() - 1 if order == "pairwise" else lanes, order)
        due = by_definition(x, y, params)
        due = np.array(params.format.nan, params.format.bits_dtype) if np.isnan(due) else due
        assert dot(x, y, params).tobytes() == due.tobytes(), (order, x, y)
        assert total(x, params).tobytes() == dot(x, np.ones_like(x), params).tobytes()


@pytest.mark.parametrize("dtype", FORMATS)
def test_corners_follow_the_definitions(dtype):
    for x, y in corner_pairs(FORMATS[dtype]):
        assert_follows_definitions(x, y, dtype, 1)


@pytest.mark.parametrize("dtype", FORMATS)
@seeded
@given(st.data(), st.integers(1, 16))
def test_every_order_follows_its_definition(dtype, data, lanes):
    assert_follows_definitions(*data.draw(pairs(FORMATS[dtype], st.integers(0, 300))), dtype, lanes)


def test_a_vector_of_several_blocks_follows_the_definitions():
    x, y = np.random.default_rng(0).standard_normal((2, 70_001)).astype(np.float32)
    for order in ORDERS[:3]:
        params = DotParams("f32", 4 if order == "pairwise" else 3, order)
        assert dot(x, y, params) == by_definition(x, y, params)
    wide_x, wide_y = x.astype(np.float64), y.astype(np.float64)  # their products are exact
    assert dot(wide_x, wide_y, DotParams(order="exact")) == math.fsum(wide_x * wide_y)


@seeded
@given(pairs(F64, st.integers(0, 200)), st.integers(0, 2**32 - 1), st.integers(1, 9), st.integers(0, 7))
def test_sharing_the_work_changes_no_bit(pair, seed, ways, level):
    x, y = pair
    shares = np.array_split(np.random.default_rng(seed).permutation(len(x)), ways)
    travelled = (Partial.from_bytes(bytes(partial(x[share], y[share], F64)), F64) for share in shares)
    assert sum(travelled, Partial(F64)).rounded().tobytes() == dot(x, y, DotParams(order="exact")).tobytes()
    size, params = 1 << level, DotParams()
    pieces = [dot(x[at : at + size], y[at : at + size], params) for at in range(0, len(x), size)]
    assert total(pieces, params).tobytes() == dot(x, y, params).tobytes()


def test_lanes_fill_a_beat_by_default():
    assert (DotParams().order, DotParams().lanes, DotParams("f32").lanes) == ("pairwise", 8, 16)


def test_bad_input_is_refused():
    with pytest.raises(ParameterError, match="lanes=6 does not suit order=pairwise"):
        DotParams(lanes=6)
    with pytest.raises(InputError, match=r"same length.*\(3,\) and \(1,\)"):
        dot([1, 2, 3], [1], DotParams())
    with pytest.raises(InputError, match="different formats"):
        Partial(F32) + Partial(F64)
    with pytest.raises(InputError, match="has 536 bytes, not 80"):
        Partial.from_bytes(bytes(Partial(F32)), F64)


def test_the_model_starts_without_numba():
    script = "import sys, bitflume.models.linalg.dot; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
