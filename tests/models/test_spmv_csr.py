import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.models.fp.values import canonical
from bitflume.models.linalg.spmv_csr import spmv_csr
from bitflume.spec.spmv_csr import CsrParams
from bitflume.verif.linalg.matrices import products, scattered


def model(matrix, x, params):
    return spmv_csr(matrix.indptr, matrix.indices, matrix.data, x, params)


@pytest.mark.parametrize("params", [CsrParams("f32", "sequential", segment=8), CsrParams("f64", "free")])
@settings(max_examples=40, derandomize=True, deadline=None)
@given(data=st.data())
def test_sequential_order_and_short_rows_equal_scipy(params, data):
    matrix, x = data.draw(products(params.format, 90))
    assert model(matrix, x, params).tobytes() == canonical(matrix @ x).tobytes()


@pytest.mark.parametrize("length", [0, 7, 8, 9, 16, 50])
def test_free_order_adds_up_scipys_sums_of_segments(length):
    matrix, x = scattered(5, length, 9), np.random.default_rng(1).standard_normal(9)
    wanted = np.zeros(5)
    for start in range(0, length, 8):
        segment = matrix.copy()
        segment.data[np.arange(5 * length) % length // 8 != start // 8] = 0
        wanted += segment @ x
    assert model(matrix, x, CsrParams(segment=8)).tobytes() == wanted.tobytes()
