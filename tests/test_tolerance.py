from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.models.linalg.dot import dot
from bitflume.spec.dot import ORDERS, DotParams
from bitflume.spec.errors import InputError
from bitflume.spec.fp import F32, FORMATS
from bitflume.tolerance import assert_dot, assert_product, assert_within, error_bound, magnitude, row_bounds
from bitflume.verif.linalg.dot_cases import ill_conditioned, pairs

every_format = pytest.mark.parametrize("dtype", FORMATS)
every_order = pytest.mark.parametrize("order", ORDERS)


def exact_terms(x, y):
    return [Fraction(a) * Fraction(b) for a, b in zip(x.tolist(), y.tolist(), strict=True)]


def share_of_bound(x, y, dtype, order, lanes=1):
    error = abs(Fraction(float(dot(x, y, DotParams(dtype, lanes, order)))) - sum(exact_terms(x, y)))
    return error / Fraction(float(error_bound(len(x), magnitude(x, y), dtype, order, lanes)))


@every_format
@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.data())
def test_wherever_there_is_a_bound_it_holds(dtype, data):
    x, y = data.draw(pairs(FORMATS[dtype], st.integers(1, 100)))
    size = magnitude(x, y)
    if np.isfinite(size):
        assert Fraction(float(size)) >= sum(map(abs, exact_terms(x, y)))
    for order in ORDERS:
        if np.isfinite(error_bound(len(x), size, dtype, order, 1)):
            assert share_of_bound(x, y, dtype, order) <= 1


@every_format
@pytest.mark.parametrize("bits", [5, 20, 60, 100])
def test_ill_conditioned_products_pass(dtype, bits):
    x, y = ill_conditioned(FORMATS[dtype], 200, bits, np.random.default_rng(bits))
    assert magnitude(x, y) / abs(sum(exact_terms(x, y))) > 2 ** (bits - 5)
    for order in ORDERS:
        value = dot(x, y, DotParams(dtype, 2, order))
        assert_dot(value, x, y, dtype, order, 2)
        assert_dot(value, x, y, dtype)
    assert_dot(x @ y, x, y, dtype)  # BLAS, in an order of its own


@every_format
@every_order
def test_any_one_dropped_or_doubled_term_is_caught_despite_cancellation(dtype, order):
    params, generator = DotParams(dtype, 1, order), np.random.default_rng(1)
    half = 100 if dtype == "f32" else 2000
    a, b = generator.uniform(1, 2, (2, half)).astype(params.format.dtype)
    x, y = np.concatenate([a, -np.nextafter(a, 3)]), np.concatenate([b, b])
    assert magnitude(x, y) / abs(sum(exact_terms(x, y))) > 1 / np.finfo(x.dtype).eps
    assert 2 * error_bound(len(x), magnitude(x, y), dtype, order, 1) < abs(x * y).min()
    for index in generator.choice(len(x), 5):
        for copies in (0, 2):
            counts = np.where(np.arange(len(x)) == index, copies, 1)
            with pytest.raises(AssertionError, match="should be"):
                assert_dot(dot(x.repeat(counts), y.repeat(counts), params), x, y, dtype, order, 1)


@every_format
@every_order
def test_the_worst_cases_come_near_their_bounds(dtype, order):
    kind, length = FORMATS[dtype].dtype, 1024
    limits, ones = np.finfo(kind), np.ones(length, kind)
    lost = {
        "sequential": range(1, length),
        "strided": [1, 2, 4, 8, *range(16, length, 16)],
        "pairwise": [1 << level for level in range(10)],
        "exact": [1],
    }
    x = np.zeros(length, kind)
    x[0], x[list(lost[order])] = 1, limits.eps / 2  # each is a tie that rounds back to 1
    assert 0.9 < share_of_bound(x, ones, dtype, order) <= 1
    if order != "exact":  # and each of these products is a tie that rounds to 0
        assert 0.9 < share_of_bound(ones * limits.smallest_subnormal, ones / 2, dtype, order) <= 1


def test_the_bounds_rank_the_orders_and_hold_at_any_length():
    for length in (1000, 2**39):
        bounds = [error_bound(length, 1.0, "f32", order) for order in ORDERS]
        assert bounds == sorted(set(bounds), reverse=True) and np.isfinite(bounds).all()
    assert error_bound(0, 0.0) == 0


@pytest.mark.parametrize("bound", [0, 1e300, np.inf, np.nan])
@pytest.mark.parametrize(
    ("actual", "expected"), [(np.nan, 1), (1, np.nan), (np.nan, np.inf), (np.inf, 1), (1, np.inf), (np.inf, -np.inf)]
)
def test_no_bound_excuses_a_nan_or_an_infinity(actual, expected, bound):
    with pytest.raises(AssertionError, match="2 are wrong; element 1"):
        assert_within([0, actual], [0, expected], bound)
    assert_within([0, expected], [0, expected], bound)


@pytest.mark.parametrize("order", [*ORDERS, "any"])
def test_a_dot_product_is_nan_only_where_it_must_be(order):
    assert_dot(np.nan, [np.inf, 1], [0, 1], order=order)
    for actual, x in [(np.nan, [1, 2]), (np.nan, [1e308, 1e308]), (3.0, [np.nan, 2]), (3.0, [np.inf, 2])]:
        with pytest.raises(AssertionError):
            assert_dot(actual, x, [1, 1], order=order)


def test_where_a_sum_can_overflow_nothing_inexact_passes():
    with pytest.raises(AssertionError, match="no bound holds"):
        assert_dot(0.0, [3e38, 1, -3e38], [1, 1, 1], "f32")


def test_a_sparse_product_is_judged_row_by_row():
    generator = np.random.default_rng(2)
    scales = np.ldexp(1.0, generator.integers(-140, 100, (60, 1)))
    dense = generator.uniform(1, 2, (60, 40)) * generator.choice([0, 0, 1, -1], (60, 40)) * scales
    dense[[0, 30]] = 0
    dense, x = dense.astype(F32.dtype), generator.uniform(1, 2, 40).astype(F32.dtype)
    matrix = scipy.sparse.coo_array(dense)
    for y in (matrix @ x, dense[:, ::-1] @ x[::-1]):
        assert_product(y, matrix, x, "f32")
    errors = [abs(Fraction(float(value)) - sum(exact_terms(row, x))) for value, row in zip(y, dense, strict=True)]
    assert all(error <= bound for error, bound in zip(errors, row_bounds(matrix, x, "f32").tolist(), strict=True))

    row = np.argmin(np.where(dense.any(axis=1), scales.ravel(), np.inf))
    dense[row, np.flatnonzero(dense[row])[0]] = 0
    with pytest.raises(AssertionError, match=f"1 of 60 are wrong; element {row} "):
        assert_product(dense @ x, matrix, x, "f32")
    with pytest.raises(AssertionError, match="shape"):
        assert_product(y[:, None], matrix, x, "f32")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: error_bound(3, 1.0, order="pairwse"), "did you mean 'pairwise'"),
        (lambda: error_bound(3, 1.0, "f16"), "dtype=f16"),
        (lambda: error_bound(-1, 1.0), "negative"),
        (lambda: error_bound(1.0, 3), "whole number"),
        (lambda: magnitude([1, 2], [1]), "no product"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
