"""Files in format 1, as the first release wrote them. They must keep working: never write them again.

bitflume contexts kernels.cl -k 1 --headroom 0 -o .
bitflume map kernels.cl --kernel NAME --contexts . -o NAME.bit
bitflume solve mesh:3 --backend model --save packed.npz
bitflume spmv packed.npz --cus 2 --dtype f64|f32 --backend model --save packed.npz
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from bitflume.cli import main

HERE = Path(__file__).parent
IMAGE = np.arange(35, dtype=np.float32).reshape(5, 7) ** 2
BACKENDS = ["model", pytest.param("rtl", marks=pytest.mark.long)]


def command(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("stored", [True, False], ids=["stored bitstream", "mapped anew"])
def test_stored_contexts_run(capsys, tmp_path, backend, stored):
    def run(kernel, size, out, **scalars):
        np.savez(tmp_path / "in.npz", a=IMAGE.ravel(), out=out, width=7, **scalars)
        files = "--args", tmp_path / "in.npz", "--out", tmp_path / "out.npz", "--contexts", HERE
        options = "--kernel", kernel, "--global", size, "--target", "fabric", "--backend", backend
        command(capsys, "run", HERE / "kernels.cl", *files, *options, *("--bitstream", HERE / f"{kernel}.bit") * stored)
        return np.load(tmp_path / "out.npz")["out"]

    slopes = np.pad((IMAGE[1:, 1:] - IMAGE[:-1, :-1]) / 2, ((1, 0), (1, 0)))
    assert run("slope", "7,5", np.zeros(35, np.float32), gain=0.5).tolist() == slopes.ravel().tolist()
    assert run("row_sums", "5", np.zeros(5, np.float32)).tolist() == IMAGE.sum(axis=1).tolist()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_stored_matrix_runs_without_being_packed_again(capsys, tmp_path, backend):
    path, out = HERE / "packed.npz", tmp_path / "out.npy"
    row_sums = (matrix := sparse.load_npz(path)) @ np.ones(matrix.shape[1])
    options = "--backend", backend, "--out", out
    for dtype, error in (("f64", 1e-13), ("f32", 1e-5)):
        assert command(capsys, "spmv", path, "--cus", 2, "--dtype", dtype, *options)["pack_seconds"] == 0
        assert np.allclose(np.load(out), row_sums, rtol=0, atol=error * abs(matrix).max())
    assert command(capsys, "solve", path, *options)["pack_seconds"] == 0
    assert np.allclose(np.load(out), 1, rtol=1e-5)
