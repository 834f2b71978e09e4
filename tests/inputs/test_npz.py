import numpy as np
import pytest
from scipy import sparse

from bitflume.inputs import limits, load_matrix
from bitflume.spec.errors import InputError

UNSORTED = {"format": "csr", "shape": [2, 3], "data": [1, 0, 2, 4], "indices": [2, 0, 2, 1], "indptr": [0, 3, 4]}


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_reads_what_scipy_saves(tmp_path, layout):
    A = sparse.random_array((6, 8), density=0.3, dtype=np.float32, rng=0, format=layout)
    sparse.save_npz(tmp_path / "a.npz", A)
    np.testing.assert_array_equal(load_matrix(tmp_path / "a.npz").toarray(), A.toarray().astype(float), strict=True)


def test_result_is_canonical(tmp_path):
    np.savez(tmp_path / "a.npz", **UNSORTED)
    A = load_matrix(tmp_path / "a.npz")
    assert (A.indices.tolist(), A.data.tolist()) == ([0, 2, 1], [0, 3, 4])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"indices": [2, 0, 10**9, 1]}, r"indices\[2\] is 1000000000"),
        ({"indices": [2, 0, 1.5, 1]}, "'indices' does not hold integers"),
        ({"indptr": [0, 10**9, 4]}, r"indptr\[2\] is less"),
        ({"indptr": [0, 3, 5]}, "damaged"),
        ({"data": [1j, 0, 0, 0]}, "complex"),
        ({"data": [None] * 4}, "damaged"),
        ({"format": "coo"}, "damaged"),
        ({"format": "bsr", "data": np.ones((4, 1, 0))}, "do not tile"),
        ({"shape": [2, 2**40]}, "columns are past the limit"),
        ({"shape": [2, 2**27]}, "with 4 entries is past the limit"),
        ({"padding": np.zeros(2**18)}, "100 times its size"),
    ],
)
def test_bad_contents(tmp_path, monkeypatch, change, message):
    monkeypatch.setitem(limits.FREE_UNPACKED_BYTES, "arrays", 2**16)
    np.savez_compressed(tmp_path / "a.npz", **UNSORTED | change)
    with pytest.raises(InputError, match=rf"a\.npz.*{message}"):
        load_matrix(tmp_path / "a.npz")


def test_a_changed_byte_never_gives_another_matrix(tmp_path):
    path = tmp_path / "a.npz"
    np.savez_compressed(path, **UNSORTED)
    whole = path.read_bytes()
    refusals = 0
    for at in range(0, len(whole), 7):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert load_matrix(path).toarray().tolist() == [[0, 0, 3], [0, 4, 0]]
        except InputError:
            refusals += 1
    assert refusals > 50
