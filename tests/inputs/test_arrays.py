import numpy as np
import pytest
from scipy import sparse

from bitflume.inputs import as_matrix, as_vector
from bitflume.spec.errors import InputError

DENSE = np.array([[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 4]])
FORMATS = ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"]


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("layout", FORMATS)
def test_every_sparse_format(kind, layout):
    A = as_matrix(kind(DENSE).asformat(layout), np.float32)
    assert isinstance(A, sparse.csr_array)
    np.testing.assert_array_equal(A.toarray(), DENSE.astype(np.float32), strict=True)


@pytest.mark.parametrize(
    "dense", [DENSE.tolist(), DENSE > 0, DENSE.astype("f2"), DENSE.astype(">f8"), [[2**70]], np.zeros((2, 0))]
)
def test_dense_forms(dense):
    np.testing.assert_array_equal(as_matrix(dense, np.float64).toarray(), np.array(dense, float), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_csr_keeps_order_and_duplicates_out_of_reach_of_later_sorting(dtype):
    A = sparse.csr_array(([1e30, 1.0, -1e30, 1.0], [2, 0, 2, 1], [0, 4]), shape=(1, 3))
    result = as_matrix(A, dtype)
    assert result.indices.tolist() == [2, 0, 2, 1]
    assert result @ np.ones(3, dtype) == A @ np.ones(3) == 1
    result.sum_duplicates()
    assert (A.indices.tolist(), A.data.tolist()) == ([2, 0, 2, 1], [1e30, 1, -1e30, 1])


def test_small_integer_duplicates_do_not_wrap():
    A = sparse.coo_array((np.array([100, 100], np.int8), ([0, 0], [0, 0])))
    assert as_matrix(A, np.float32).data.tolist() == [200]


def test_diagonals_outside_the_matrix_are_empty():
    A = sparse.dia_array((np.ones((3, 2)), [2**31 - 1, 0, -(2**31)]), shape=(2, 2))
    assert as_matrix(A, np.float64).toarray().tolist() == [[1, 0], [0, 1]]


def test_nothing_is_copied_when_nothing_changes():
    A = sparse.csr_array(DENSE.astype(float))
    result = as_matrix(A, np.float64)
    assert np.shares_memory(result.data, A.data) and np.shares_memory(result.indices, A.indices)
    assert np.shares_memory(as_vector(A.data, np.float64, "x"), A.data)


@pytest.mark.parametrize(
    ("A", "message"),
    [
        (DENSE * 1j, "complex"),
        (sparse.csr_array(DENSE * 1j), "complex"),
        ([1, 2], r"two dimensions.*\(2,\)"),
        ([[1, 2], [3]], "rectangular"),
        ([[1, None]], "real numbers"),
        ("a.mtx", "real numbers"),
        (None, "not NoneType"),
        (sparse.coo_array((2**40, 2)), "rows are past the limit"),
        (np.where(DENSE == 3, -1e39, DENSE), r"-1e\+39 at row 2, column 1 .*overflows float32"),
    ],
)
def test_bad_matrices(A, message):
    with pytest.raises(InputError, match=message):
        as_matrix(A, np.float32)


@pytest.mark.parametrize(
    ("layout", "attribute", "value", "message"),
    [
        ("csr", "indices", [0, 2, 4, 3], r"indices\[2\] is 4, outside 0 to 3"),
        ("csr", "indices", [0, -1, 1, 3], r"indices\[1\] is -1"),
        ("csr", "indices", [0.5, 2, 1, 3], "must be integers"),
        ("csr", "indptr", [0, 9, 0, 0], r"indptr\[2\] is less than indptr\[1\]"),
        ("csr", "indptr", [0, 2, 2, 5], "from 0 to 5"),
        ("csr", "indptr", [1, 2, 2, 4], "from 1 to 4"),
        ("csr", "indptr", [0, 4], "indptr has shape"),
        ("csr", "data", [1], "data has shape"),
        ("csc", "indices", [0, 3, 0, 2], "outside 0 to 2"),
        ("bsr", "indices", [0, 9, 1, 3], "outside 0 to 3"),
        ("coo", "row", [0, 0, 2, 3], r"row\[3\] is 3"),
    ],
)
def test_malformed_structure(layout, attribute, value, message):
    A = sparse.csr_array(DENSE).asformat(layout)
    setattr(A, attribute, np.array(value))
    with pytest.raises(InputError, match=f"malformed {layout.upper()}: .*{message}"):
        as_matrix(A, np.float64)


@pytest.mark.parametrize(
    "x", [[1, 0], [[True], [False]], np.array([1, 9, 0, 9], np.float32)[::2], sparse.csr_array([[1], [0]])]
)
def test_vector_forms(x):
    result = as_vector(x, np.float32, "x", 2)
    assert result.flags.c_contiguous
    np.testing.assert_array_equal(result, np.array([1, 0], np.float32), strict=True)


def test_non_finite_values_and_values_that_round_to_the_largest_pass():
    values = [np.nan, -np.inf, 3.4028235e38, 1e-60]
    expected = [np.nan, -np.inf, np.finfo(np.float32).max, 0]
    np.testing.assert_array_equal(as_vector(values, np.float32, "x"), expected)
    np.testing.assert_array_equal(as_matrix([values], np.float32).data, expected)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1, 2, 3], "b has 3 values, but 2 are needed"),
        ([[1, 2]], r"b must be a vector.*\(1, 2\)"),
        (1.0, "b must be a vector"),
        ([1j, 0], "b is complex"),
        (np.ma.array([1, 2], mask=[0, 1]), "b has masked"),
        ([np.inf, 1e39], r"b holds 1e\+39 at index 1, which overflows float32"),
    ],
)
def test_bad_vectors(x, message):
    with pytest.raises(InputError, match=message):
        as_vector(x, np.float32, "b", 2)
