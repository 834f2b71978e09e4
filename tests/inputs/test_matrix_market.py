import csv
import gzip
import re

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from bitflume.inputs import limits, load_matrix
from bitflume.spec.errors import InputError

GENERAL = "%%MatrixMarket matrix coordinate real general\n"
SYMMETRIC = GENERAL.replace("general", "symmetric")
SKEW = GENERAL.replace("general", "skew-symmetric")
CLEAN = SYMMETRIC + "3 3 4\n1 1 7.5\n2 1 -0.125\n3 2 1e-100\n3 3 20\n"
MEANT = [[7.5, -0.125, 0], [-0.125, 0, 1e-100], [0, 1e-100, 20]]


@pytest.fixture
def load(tmp_path):
    def load(content, name="a.mtx"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_matrix(str(tmp_path / name))

    return load


SPELLINGS = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "tabs and no last newline": CLEAN.replace(" ", "\t").strip(),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "commas": CLEAN.replace(" ", ","),
    "commas and spaces": CLEAN.replace(" ", ", "),
    "spreadsheet": CLEAN.replace(" ", ";").replace(".", ",").replace("\n", ";;\n;;;;\n"),
    "quoted": re.sub(r"\S+", r'"\g<0>"', CLEAN).replace(" ", ","),
    "decimal comma": CLEAN.replace(".", ","),
    "titles": "2024 bridge model\n\nload case 3\n" + CLEAN,
    "comments": CLEAN.replace("\n", "\n% note\n\n  # more\n").replace("20", "20 % last"),
    "latin-1 comment": CLEAN.replace("\n", "\n% Müller\n").encode("latin-1"),
    "fortran": CLEAN.replace("7.5", "+.75D+01").replace("1e-100", "0.1-099"),
    "typeset minus": CLEAN.replace("-0", "\N{MINUS SIGN}0"),
    "indices from savetxt": CLEAN.replace("2 1 ", "2.0e+00 1.0e+00 "),
    "mixed triangles": CLEAN.replace("2 1 ", "1 2 "),
    "duplicates": CLEAN.replace("3 3 4", "3 3 5").replace("-0.125", "-1\n2 1 0.875"),
    "remark after the banner": CLEAN.replace("symmetric", "symmetric positive definite"),
    "integer banner": CLEAN.replace("real", "integer"),
    "real hermitian": CLEAN.replace("symmetric", "hermitian"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_matrix(load, spelling):
    assert load(SPELLINGS[spelling]).toarray().tolist() == MEANT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("2 2 1\n" + CLEAN, "line 1: expected a banner"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0), "not named .gz"),
        (CLEAN.replace("real", "complex"), "line 1: the values are complex"),
        (CLEAN.replace(" symmetric", ""), "line 1: the banner must give"),
        (CLEAN.replace("symmetric", "general symmetric"), "line 1: the banner must give"),
        (CLEAN.replace("symmetric", "symetric"), "line 1: unknown symmetry 'symetric'"),
        ("%%MatrixMarket matrix array pattern general\n1 1\n", "line 1: .*pattern"),
        (GENERAL + "% only a comment\n", "line 2: the file ends before its size line"),
        (GENERAL + "2 2\n", "line 2: expected 3 column"),
        (GENERAL + "2 -2 0\n", "line 2: .*whole numbers"),
        (GENERAL + "2 inf 0\n", "line 2: .*whole numbers"),
        (SYMMETRIC + "2 3 0\n", "line 2: .*must be square"),
        (GENERAL + "268435457 1 0\n", "line 2: 268,435,457 rows are past the limit"),
        (GENERAL + "5 5 2000000001\n", "line 2: 2,000,000,001 entries are past the limit"),
        (GENERAL + "5 200000000 1\n1 1 1\n", "line 2: .* with 1 entries is past the limit"),
        (GENERAL + "200000000 200000000 2000000000\n1 1 1\n", "line 3: the file ends after 1 entries"),
        ("%%MatrixMarket matrix array real general\n40000 40000\n1\n", "line 3: the file ends after 1 entries"),
        (CLEAN + "\n1 1 1\n", "line 8: too many entries: line 2 announces 4"),
        (CLEAN.replace("2 1 ", "2 0 "), "line 4: column 0 .* counts from 1"),
        (CLEAN.replace("2 1 ", "4 1 "), "line 4: row 4 is not an index from 1 to 3"),
        (CLEAN.replace("2 1 ", "1.5 1 "), "line 4: row 1.5 is not an index"),
        (CLEAN.replace("2 1 ", "nan 1 "), "line 4: row nan is not an index"),
        (CLEAN.replace("20", "20 1"), "line 6: expected 3 column.*found 4"),
        (CLEAN.replace(" 20", ",20"), "line 6: .*found 2"),
        (CLEAN.replace("20", "2_0"), "line 6: '2_0' is not a real number"),
        (CLEAN.replace("20", "20%"), "line 6: '20%' is not a real number"),
        (CLEAN.replace("20", "1,234"), "line 6: the comma in '1,234'"),
        (CLEAN.replace("20", "1,234.5"), "line 6: .*thousands separator"),
        (CLEAN.replace("20", "1e999").replace("7.5", "inf"), "line 6: '1e999' overflows float64"),
        (CLEAN.replace("3 3 20", "1 2 -0.125"), r"line 6: entry \(1, 2\) mirrors line 4"),
        (SKEW + "2 2 1\n2 2 1\n", "line 3: .*zero diagonal"),
        (GENERAL + "1 1 2\n1 1 1e308\n1 1 1e308\n", "duplicates at row 0, column 0 .*overflows"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_bad_files_are_refused_with_line_and_cause(load, content, message):
    with pytest.raises(InputError, match=rf"a\.mtx.*{message}"):
        load(content)


def test_result_is_canonical_and_keeps_explicit_zeros_and_non_finite_values(load):
    A = load(SKEW + "3 3 4\n3 2 Infinity\n1 3 5\n2 1 0\n3 2 1\n")
    assert isinstance(A, sparse.csr_array)
    assert (A.indptr.tolist(), A.indices.tolist()) == ([0, 2, 4, 6], [1, 2, 0, 2, 0, 1])
    assert A.data.tolist() == [0, 5, 0, -np.inf, -5, np.inf]


def test_a_graph_scattered_over_both_triangles_sums_the_edges_that_coincide(load):
    A = load(SYMMETRIC + "3 3 4\n1 2 1\n2 1 1\n1 3 1\n3 2 1\n")
    assert A.toarray().tolist() == [[0, 2, 1], [2, 0, 1], [1, 1, 0]]


def test_line_numbers_hold_across_chunks(load):
    entries = "1 1 0.500000000000000000000000000000000000000000000000000000000000000000000000\n\n" * 30_000
    assert load(GENERAL + "1 1 30000\n" + entries).data.tolist() == [15_000]
    with pytest.raises(InputError, match="line 60003: row 2 "):
        load(GENERAL + "1 1 30001\n" + entries + "2 1 1\n")


def test_gzip_is_read_and_its_damage_named(load):
    packed = gzip.compress(CLEAN.encode())
    assert load(packed, "a.MTX.GZ").toarray().tolist() == MEANT
    for damaged in (packed[:-9], packed[:-8] + bytes(8), packed[:10] + b"\xff" * 20, CLEAN):
        with pytest.raises(InputError, match="damaged"):
            load(damaged, "a.mtx.gz")


@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (GENERAL, "\n", "must start within"),
        (GENERAL, "7", "line 2: longer than the limit"),
        (GENERAL + "1 1 1\n", "\n", "100 times its size"),
        (GENERAL + "1 1 2000000000\n", "1 1 1.000000000000000000000\n", "100 times its size"),
    ],
)
def test_gzip_bombs_stop_early(load, monkeypatch, start, filler, message):
    monkeypatch.setitem(limits.FREE_UNPACKED_BYTES, "text", 2**20)
    with pytest.raises(InputError, match=message):
        load(gzip.compress((start + filler * (2**22 // len(filler))).encode()), "a.mtx.gz")


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path, tmp_path / "a.mtx", tmp_path / "a.npz"):
        with pytest.raises(InputError, match="cannot read"):
            load_matrix(str(path))


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    dense=arrays(np.float64, array_shapes(min_dims=2, max_dims=2), elements=st.just(0.0) | st.floats()),
    symmetry=st.sampled_from(["general", "symmetric", "skew-symmetric"]),
    layout=st.sampled_from([np.array, sparse.coo_array]),
)
def test_reads_what_scipy_writes(tmp_path_factory, dense, symmetry, layout):
    if symmetry != "general":
        square = dense[: min(dense.shape), : min(dense.shape)]
        lower = np.tril(square, -1)
        dense = np.tril(square) + lower.T if symmetry == "symmetric" else lower - lower.T
    path = tmp_path_factory.getbasetemp() / "round_trip.mtx"
    scipy.io.mmwrite(path, layout(dense), symmetry=symmetry)
    np.testing.assert_array_equal(load_matrix(str(path)).toarray(), dense, strict=True)


def test_real_matrices_equal_scipys_reading(shared):
    index = list(csv.DictReader((shared / "matrices/index.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(index) == 26
    for row in index:
        path = shared / "matrices" / f"{row['name']}.mtx.gz"
        A = load_matrix(str(path))
        assert (*A.shape, A.nnz) == (int(row["rows"]), int(row["columns"]), int(row["nnz"])), path
        assert (scipy.io.mmread(path, spmatrix=False) != A).nnz == 0, path


def test_public_samples(shared, tmp_path):
    paths = sorted((shared / "matrix-market/public").glob("*.mtx"))
    assert paths
    for path in paths:
        if path.name.startswith("invalid_") or "complex" in path.name:
            with pytest.raises(InputError, match=r"line \d+: "):
                load_matrix(str(path))
        elif path.name.startswith("vector_"):
            assert load_matrix(str(path)).toarray().tolist() == [[101], [202], [0], [404]]
        else:
            tidied = tmp_path / path.name
            tidied.write_text("%%" + path.read_text().lstrip(" %"))
            assert (load_matrix(str(path)) != sparse.csr_array(scipy.io.mmread(tidied, spmatrix=False))).nnz == 0, path


def test_typed_samples(shared):
    paths = sorted((shared / "matrix-market/typed").glob("*.mtx"))
    assert paths
    for path in paths:
        if path.name.startswith("invalid_") or path.stem == "either_both_triangles":
            with pytest.raises(InputError, match=r"line \d+"):
                load_matrix(str(path))
        else:
            assert load_matrix(str(path)).toarray().tolist() == [[4, -1.5, 0], [-1.5, 3, 0.25], [0, 0.25, 2]], path
