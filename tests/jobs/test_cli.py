import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bitflume.catalogue import BLOCKS
from bitflume.cli import main

ROOT = Path(__file__).parents[2]
HEADER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        assert main([*command.split(), "--json"]) == status
        out, err = capsys.readouterr()
        return err if status == 2 else json.loads(out)

    return run


def test_solve_reports_and_writes_x(run):
    facts = run("solve cube:2 --out x.npy")
    assert facts["converged"]
    assert facts["residual"] <= 1e-8
    assert facts["cycles_per_iteration"] == facts["cycles"] / facts["iterations"]
    np.testing.assert_allclose(np.load("x.npy"), 1, atol=1e-6)


def test_an_unconverged_solve_still_reports_and_writes_x(run):
    facts = run("solve cube:2 --maxiter 3 --backend model --out x.txt", status=1)
    assert (facts["converged"], facts["iterations"], facts["cycles"]) == (False, 3, None)
    assert np.loadtxt("x.txt").any()


@pytest.mark.parametrize("layout", ["packed", "csr"])
def test_spmv(run, layout):
    Path("a.mtx").write_text(HEADER + "2 3 3\n1 1 2\n1 3 4\n2 2 -1\n")
    Path("x.txt").write_text("1\n2\n3\n")
    facts = run(f"spmv a.mtx --x x.txt --layout {layout} --out y.txt")
    assert np.loadtxt("y.txt").tolist() == [14, -2]
    assert (facts["rows"], facts["nnz"]) == (2, 3)
    assert facts["matrix_bytes"] / 64 / 2 <= facts["stream_cycles"] < facts["cycles"]


def test_dot(run):
    Path("x.txt").write_text("1e17\n1\n-1e17\n")
    Path("y.txt").write_text("1\n1\n1\n")
    Path("inf.txt").write_text("inf\n1\n1\n")
    assert run("dot x.txt y.txt --order exact --backend model")["value"] == 1
    assert run("dot inf.txt y.txt --backend model")["value"] == "inf"
    facts = run("dot x.txt y.txt")
    assert facts["value"] == 0
    assert facts["cycles"] > 0


def test_platforms_and_area(run):
    assert {card["name"] for card in run("platforms")["platforms"]} == {"ideal", "zu9eg", "u280", "u50", "u55c"}
    facts = run("area register_slice --set width=8")
    assert (facts["ff"], facts["dsp"], facts["bram"], facts["uram"]) == (2 * (8 + 1 + 1 + 1), 0, 0, 0)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve missing.mtx", "missing.mtx"),
        ("solve cube:2 --rhs short.txt", "short.txt"),
        ("solve nan.mtx", "nan at row 0"),
        ("solve cube:2 --rtol -1", "rtol"),
        ("solve cube:2 --out nowhere/x.npy", "no folder nowhere"),
        ("spmv huge.mtx --dtype f32", "overflows float32"),
        ("spmv cube:2 --platform u55", "did you mean"),
        ("dot short.txt short.txt --lanes 3", "lanes=3"),
        ("export spvm -o out", "did you mean 'spmv'"),
        ("export spmv --set window=100 -o out", "window=100"),
        ("export spmv --set window=big -o out", "whole number"),
        ("export spmv --set windw=64 -o out", "did you mean 'window'"),
        ("export spmv --set window -o out", "KEY=VALUE"),
        ("export fifo -o short.txt", "cannot write"),
    ],
)
def test_bad_input_is_one_line_naming_the_cause(run, command, message):
    Path("short.txt").write_text("1\n")
    Path("nan.mtx").write_text(HEADER + "1 1 1\n1 1 nan\n")
    Path("huge.mtx").write_text(HEADER + "1 1 1\n1 1 1e300\n")
    [line] = run(command, status=2).splitlines()
    assert message in line
    assert not Path("out").exists()


def test_gen_ip_lists_and_exports_from_any_folder(tmp_path):
    def gen_ip(*arguments):
        command = [sys.executable, ROOT / "scripts" / "gen_ip.py", *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert [line.split()[0] for line in gen_ip("--list").splitlines()] == list(BLOCKS)
    gen_ip("fifo", "--set", "width=24", "-o", "my ip")
    assert "input wire [23:0] s_axis_tdata" in (tmp_path / "my ip" / "bf_fifo.v").read_text()
