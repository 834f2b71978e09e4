import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bitflume.inputs import load_vector, save_vector, sources
from bitflume.spec.errors import InputError


@pytest.mark.parametrize(
    "content",
    [
        "1.5\n0\n-2\n",
        "\ufeff+1.5\r\n\r\n0.\r\n-.2D+01",
        "Load vector\n\nforce (N)\n1.5\n0\n-2\n",
        '# from savetxt\n"x"\n"1.5",\n0,\n,\n-2 # last\n',
        "%%MatrixMarket matrix array real general\n3 1\n1.5\n0\n-2\n",
        "title\n%%MatrixMarket matrix array real general\n1 3\n1,5\n0\n-2\n",
        "%%MatrixMarket matrix coordinate real general\n3 1 2\n3 1 -2\n1 1 1.5\n",
        "%%MatrixMarket matrix coordinate real general\n1 3 3\n1 3 -2\n1 1 1\n1 1 .5\n",
        "%%MatrixMarket vector array real general\n3\n1.5\n0\n-2\n",
        "%%MatrixMarket vector coordinate real general\n3 2\n1 1.5\n3 -2\n",
    ],
)
def test_text_forms(tmp_path, content):
    (tmp_path / "x").write_text(content, encoding="utf-8")
    assert load_vector(tmp_path / "x", 3).tolist() == [1.5, 0, -2]
    with pytest.raises(InputError, match="/x has 3 values, but 4 are needed"):
        load_vector(tmp_path / "x", 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("title only\n", "holds no numbers"),
        ("1\n2 3\n", "line 2: expected 1 column"),
        ("0,5\n1,25\n", "line 1: the comma in '0,5'"),
        ("1\nx\n", "line 2: 'x' is not a real number"),
        ("NA\n1\n", "line 1: 'NA' is not"),
        ("x\nabout 1.5\n1\n", "line 2: expected 1 column"),
        ('1\n""\n2\n', "line 2: '' is not"),
        ("O.5\n1\n", "line 1: 'O.5' is not"),
        ("1\n#N/A\n#DIV/0!\n", "line 2: '#N/A' is not"),
        ("1+2j\n", "line 1: '1\\+2j' is not a real number"),
        ("%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n4\n", "line 2: .*found a 2 x 2 matrix"),
    ],
)
def test_bad_text(tmp_path, content, message):
    (tmp_path / "x.txt").write_text(content)
    with pytest.raises(InputError, match=rf"x\.txt.*{message}"):
        load_vector(tmp_path / "x.txt")


@pytest.mark.parametrize("shape", [(3,), (3, 1), (1, 3)])
@pytest.mark.parametrize("dtype", ["i2", ">f8", "f4"])
def test_npy_forms(tmp_path, shape, dtype):
    np.save(tmp_path / "x.npy", np.arange(3).astype(dtype).reshape(shape))
    assert load_vector(tmp_path / "x.npy").tolist() == [0, 1, 2]
    with pytest.raises(InputError, match=r"x\.npy has 3 values, but 2 are needed"):
        load_vector(tmp_path / "x.npy", 2)


@pytest.mark.parametrize(
    ("values", "message"), [([1j], "complex"), (np.eye(2), "shape"), ([None], "objects"), (["a"], "real numbers")]
)
def test_bad_npy(tmp_path, values, message):
    np.save(tmp_path / "x.npy", values)
    with pytest.raises(InputError, match=message):
        load_vector(tmp_path / "x.npy")


def test_npy_that_claims_more_than_it_holds(tmp_path):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    with pytest.raises(InputError, match="damaged"):
        load_vector(tmp_path / "x.npy")


@pytest.mark.parametrize("name", ["x.npy", "x.NPY", "x.mtx", "x.mtx.gz", "x.txt"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_round_trip_is_bit_exact(tmp_path_factory, name, dtype, data):
    info = np.finfo(dtype)
    corners = np.array([np.nan, -np.nan, -0.0, np.inf, -np.inf, info.max, info.smallest_subnormal, 7.038531e-26], dtype)
    drawn = data.draw(arrays(dtype, st.integers(0, 9), elements={"allow_nan": False}))
    path = tmp_path_factory.getbasetemp() / name
    for values in (drawn, np.concatenate([corners, drawn])):
        save_vector(path, values)
        assert load_vector(path, len(values)).astype(dtype).tobytes() == values.tobytes()


def test_other_programs_read_what_is_saved(tmp_path):
    values = np.random.default_rng(0).normal(size=70_000)
    for name, read in (("x.npy", np.load), ("x.mtx", scipy.io.mmread), ("x.txt", np.loadtxt)):
        save_vector(tmp_path / name, values)
        np.testing.assert_array_equal(read(tmp_path / name).ravel(), values)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(values):
        raise OSError(28, "No space left on device")

    (tmp_path / "x.mtx").write_text("old")
    monkeypatch.setattr(sources, "_as_lines", fail)
    with pytest.raises(InputError, match=r"cannot write .*No space"):
        save_vector(tmp_path / "x.mtx", [1.0])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
