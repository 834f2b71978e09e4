"""The packer and the model of the unit together, against SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bitflume.inputs import load_matrix
from bitflume.models.fp.values import canonical
from bitflume.models.linalg.spmv import Spmv
from bitflume.packer import pack
from bitflume.spec.fp import FORMATS
from bitflume.spec.spmv import ORDERS, SpmvParams
from bitflume.tolerance import assert_product
from bitflume.verif.linalg.matrices import FAULT_CASES, products


def multiply(matrix, x, params, order, apart=True):
    packed = pack(matrix, params, order, apart=apart)
    assert apart or packed.column_numbering is None
    y = np.empty(matrix.shape[0], params.format.dtype)
    y[packed.y_order] = Spmv(packed.beats, packed.first_lines, params)(x.astype(y.dtype)[packed.x_order])
    return y


def check(matrix, x, params, order):
    matrix, x = matrix.astype(params.format.dtype, copy=False), x.astype(params.format.dtype)
    y = multiply(matrix, x, params, order)
    if order == "sequential":
        assert y.tobytes() == canonical(matrix @ x).tobytes()
    else:
        assert_product(y, matrix, x, params.dtype)


@pytest.mark.parametrize("dtype", FORMATS)
@settings(max_examples=150, deadline=None, derandomize=True)
@given(data=st.data(), window=st.sampled_from([64, 256, 32768]))
def test_sequential_equals_scipy_bit_for_bit(dtype, data, window):
    check(*data.draw(products(FORMATS[dtype], 300)), SpmvParams(dtype, window), "sequential")


@pytest.mark.parametrize("dtype", FORMATS)
@settings(max_examples=150, deadline=None, derandomize=True)
@given(data=st.data(), window=st.sampled_from([64, 256, 32768]), apart=st.booleans())
def test_free_uses_every_entry_exactly_once(dtype, data, window, apart):
    """Small whole numbers add exactly in any order, so nothing hides in a tolerance."""
    matrix, x = data.draw(products(FORMATS[dtype], 300))
    matrix.data = (matrix.data.view(FORMATS[dtype].bits_dtype) % 15).astype(x.dtype) + 1
    x = np.where(np.isfinite(x), np.arange(len(x)) % 97 + 1, x).astype(x.dtype)
    np.testing.assert_array_equal(multiply(matrix, x, SpmvParams(dtype, window), "free", apart), matrix @ x)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("name", FAULT_CASES)
def test_awkward_shapes(name, order):
    check(*FAULT_CASES[name], SpmvParams("f64", 64), order)


@pytest.mark.parametrize("dtype", FORMATS)
def test_a_nan_in_the_matrix_is_not_taken_for_padding(dtype):
    params = SpmvParams(dtype)
    nan = np.array(params.padding, params.format.bits_dtype).view(params.format.dtype)
    matrix = sparse.csr_array(np.array([[nan, 0, 0], [0, 1, nan], [0, 0, 1]], nan.dtype))
    assert np.isnan(multiply(matrix, np.ones(3), params, "free")).tolist() == [True, True, False]


@pytest.mark.parametrize("order", ORDERS)
def test_a_matrix_many_windows_wide_with_long_rows(order):
    generator = np.random.default_rng(0)
    rows, columns = (generator.zipf(1.3, 60_000) % 20_000 for _ in range(2))
    shuffle = generator.permutation(20_000)
    matrix = sparse.csr_array((generator.standard_normal(60_000), (shuffle[rows], shuffle[columns])), (20_000, 20_000))
    for each in (matrix, matrix + matrix.T, matrix[:3000]):
        check(each, generator.standard_normal(20_000), SpmvParams("f64", 2048), order)


@pytest.mark.parametrize("shape", ["square", "symmetric", "wide", "tall"])
def test_a_scattered_matrix_is_renumbered_so_that_panels_load_less(shape):
    matrix = sparse.random_array((30_000, 30_000), density=4e-5, rng=0, format="csr").sign()
    matrix = {"square": matrix, "symmetric": matrix + matrix.T, "wide": matrix[:15_000], "tall": matrix[:, :15_000]}[
        shape
    ]
    params, x = SpmvParams("f64", 2048), np.arange(matrix.shape[1])
    np.testing.assert_array_equal(multiply(matrix, x, params, "free"), matrix @ x)
    plain, renumbered = (pack(matrix, params, renumber=each, apart=True) for each in (False, True))
    before, after = (len(Spmv(each.beats, each.first_lines, params).lines) for each in (plain, renumbered))
    assert after < 0.4 * before


def test_a_symmetric_pattern_keeps_one_numbering_which_the_solver_needs():
    half = sparse.random_array((9000, 9000), density=1e-4, rng=0)
    packed = pack(half + 2 * half.T, SpmvParams("f64", 1024), apart=True)
    assert packed.numbering is not None
    assert packed.column_numbering is None


def test_a_symmetric_matrix_is_stored_once_and_a_long_row_is_spread():
    params = SpmvParams()
    cube = load_matrix("cube:6")
    assert cube.nnz / len(pack(cube, params).beats) > 11
    assert len(pack(np.ones((1, 5000)), params).beats) < 5000 * params.hazard / 20


def test_the_callers_matrix_is_left_as_it_was():
    matrix = sparse.csr_array(([1.0, 2.0, 3.0], [1, 0, 1], [0, 3, 3]), (2, 2))
    pack(matrix, SpmvParams())
    assert (matrix.indices.tolist(), matrix.data.tolist()) == ([1, 0, 1], [1, 2, 3])
