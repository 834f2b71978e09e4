"""Solves and products on many CUs and ranks, on the model; `test_pcg.py` ties the model to the Verilog."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bitflume import Device, InputError, Packings, load_matrix, solve
from bitflume.catalogue import find
from bitflume.cli import main
from bitflume.platforms import list_cards, load_card
from bitflume.platforms.pcg_kernel import FILL, fit_system, footprint
from bitflume.spec.fp import FORMATS
from bitflume.synthesis import area
from bitflume.verif.linalg.matrices import products, scattered


def model(platform="u55c", cus=1, dtype="f64"):
    return Device(platform, dtype, "model", cus)


@pytest.mark.parametrize("dtype", FORMATS)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(data=st.data(), cus=st.integers(2, 16), renumber=st.booleans())
def test_a_spread_product_uses_every_entry_exactly_once(dtype, data, cus, renumber):
    """Small whole numbers add exactly in any order, so nothing hides in a tolerance."""
    matrix, x = data.draw(products(FORMATS[dtype], 400))
    matrix.data = (matrix.data.view(FORMATS[dtype].bits_dtype) % 15).astype(x.dtype) + 1
    x = np.where(np.isfinite(x), np.arange(len(x)) % 97 + 1, x).astype(x.dtype)
    np.testing.assert_array_equal(model("ideal", cus, dtype).matrix(matrix, renumber=renumber) @ x, matrix @ x)


def test_real_matrices_on_sixteen_cus(collection):
    device = model("ideal", 16)
    for name, (matrix, row) in collection.items():
        x = np.random.default_rng(0).standard_normal(matrix.shape[1])
        assert np.all(abs(device.matrix(matrix) @ x - matrix @ x) <= 1e-13 * (abs(matrix) @ abs(x))), name
        if row["set"] == "spd" and int(row["scipy_pcg_iterations"]) < 600 and name != "nos7":
            solution = solve(matrix, matrix @ np.ones(len(x)), device=device)
            assert solution.converged, name
            assert solution.iterations <= 1.1 * int(row["scipy_pcg_iterations"]), name


@pytest.mark.parametrize(("dtype", "mixed"), [("f64", False), ("f32", False), ("f64", True)])
def test_reproducible_bits_are_the_same_on_every_platform_and_for_any_cus(dtype, mixed):
    matrix = load_matrix("mesh:9")
    b = matrix @ np.ones(matrix.shape[0])
    devices = [model(card, "max", dtype) for card in list_cards()] + [model("u55c", cus, dtype) for cus in (1, 2, 5)]
    solutions = [solve(matrix, b, device=device, reproducible=True, mixed=mixed) for device in devices]
    assert solutions[0].converged
    assert len({each.cus for each in solutions}) >= 4
    assert len({(each.x.tobytes(), each.iterations) for each in solutions}) == 1


def test_reproducible_bits_do_not_depend_on_what_spills():
    links = abs(scattered(40_000, 1, 40_000))
    matrix = sparse.csr_array(sparse.diags_array((links + links.T).sum(axis=1) + 1) - links - links.T)
    devices = model("zu9eg"), model("u55c"), model("u55c", 2), model("u55c", 16)
    found = [solve(matrix, np.arange(40_000.0), maxiter=4, device=each, reproducible=True).x for each in devices]
    assert len({x.tobytes() for x in found}) == 1


@pytest.mark.parametrize(("cus", "mixed"), [(1, False), (3, False), (3, True)])
def test_a_second_solve_from_a_guess_packs_nothing(cus, mixed, monkeypatch):
    packings = Packings(load_matrix("cube:5") if mixed else (matrix := load_matrix("mesh:5")) + matrix.T)
    b = np.arange(packings.source.shape[0])
    first = solve(packings, b, b, device=model(cus=cus), mixed=mixed)
    monkeypatch.delattr("bitflume.packer.panels.Panels.add_rows")
    second = solve(packings, b, b, device=model(cus=cus), mixed=mixed)
    assert first.converged
    assert (second.x.tobytes(), second.pack_seconds) == (first.x.tobytes(), 0)


def test_mixed_mode_meets_the_goal_of_the_original_matrix():
    matrix = load_matrix("mesh:8")
    b = matrix @ np.random.default_rng(0).standard_normal(matrix.shape[0])
    packings = Packings(matrix)
    plain, mixed = (solve(packings, b, rtol=1e-12, device=model(cus=2), mixed=each) for each in (False, True))
    assert np.linalg.norm(b - matrix @ mixed.x) <= 1e-12 * np.linalg.norm(b)
    assert mixed.iterations < 1.5 * plain.iterations
    whole, halved = (each.nbytes for each in packings.splits.values())
    assert halved < 0.85 * whole
    with pytest.raises(InputError, match="needs dtype=f64"):
        solve(matrix, b, device=model(dtype="f32"), mixed=True)
    with pytest.raises(InputError, match="overflows"):
        solve(matrix * 1e60, b, device=model(), mixed=True)


@pytest.mark.parametrize("cus", [0, -1, "many", 1.5, True, 17])
def test_a_bad_number_of_cus_is_named(cus):
    with pytest.raises(InputError, match=r"cus must be|too many for u55c: .* hold 16"):
        model(cus=cus)


@pytest.mark.long
@pytest.mark.timeout(1800)
@pytest.mark.parametrize(("dtype", "mixed"), [("f64", False), ("f32", False), ("f64", True)])
def test_the_largest_system_fits_by_synthesis(dtype, mixed):
    card = load_card("u55c")
    params = fit_system(card, dtype, "max", mixed)
    mapped = area(find("pcg").export(params))
    for name, expected in footprint(params)._asdict().items():
        assert getattr(mapped, name) <= FILL * getattr(card.resources, name)
        assert getattr(mapped, name) == pytest.approx(expected, rel=0.02)


def report(capsys, *arguments):
    assert main([*map(str, arguments), "--backend", "model", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("command", ["solve", "spmv"])
@pytest.mark.parametrize("cus", [1, 3])
def test_a_saved_matrix_is_not_packed_again(capsys, tmp_path, command, cus):
    saved, first, second = (tmp_path / name for name in ("a.npz", "first.npy", "second.npy"))
    assert report(capsys, command, "mesh:6", "--cus", cus, "--save", saved, "--out", first)["pack_seconds"] > 0
    assert report(capsys, command, saved, "--cus", cus, "--out", second)["pack_seconds"] == 0
    assert first.read_bytes() == second.read_bytes()
    assert report(capsys, command, saved, "--dtype", "f32")["pack_seconds"] > 0
    assert (sparse.load_npz(saved) != load_matrix("mesh:6")).nnz == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arrays: arrays.update(bitflume_packings='{"format": 3}'), "format 3, which needs a later bitflume"),
        (lambda arrays: arrays.pop("0_0"), "damaged"),
        (lambda arrays: arrays.update({"0_0": arrays["0_0"][:-1]}), "damaged"),
        (lambda arrays: arrays.update(data=arrays["data"] * 2), "changed since it was packed"),
    ],
)
def test_a_saved_matrix_that_cannot_be_trusted_is_refused(tmp_path, change, message):
    model().matrix(load_matrix("mesh:3")).save(tmp_path / "a.npz")
    arrays = dict(np.load(tmp_path / "a.npz"))
    change(arrays)
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        Packings.load(tmp_path / "a.npz")


def test_the_history_is_drawn_and_an_initial_guess_is_taken(capsys, tmp_path):
    rough = report(capsys, "solve", "mesh:4", "--rtol", 1e-4, "--out", tmp_path / "x.txt", "--plot", tmp_path / "r.svg")
    assert "iteration" in (tmp_path / "r.svg").read_text()
    again = report(capsys, "solve", "mesh:4", "--rtol", 1e-4, "--x0", tmp_path / "x.txt", "--plot", tmp_path / "r.PNG")
    assert (again["iterations"], again["residual"]) == (0, rough["residual"])
    assert main(["solve", "mesh:4", "--plot", str(tmp_path / "r.doc")]) == 2


def launch(ranks, *arguments):
    pytest.importorskip("mpi4py")
    if not shutil.which("mpiexec"):
        pytest.skip("needs mpiexec")
    command = ["mpiexec", "-n", ranks, sys.executable, "-m", "bitflume", "solve", *arguments, "--json"]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=500, check=False)


@pytest.mark.parametrize(
    ("ranks", "cus", "backend"), [(2, 1, "rtl"), (3, 2, "model"), pytest.param(2, 2, "rtl", marks=pytest.mark.long)]
)
def test_ranks_give_the_reproducible_bits_of_one_card(tmp_path, ranks, cus, backend):
    matrix, options = load_matrix("mesh:6"), {"rtol": 1e-2 if backend == "rtl" else 1e-8, "reproducible": True}
    np.save(tmp_path / "x0.npy", x0 := np.linspace(0, 1, matrix.shape[0]))
    alone = solve(matrix, matrix @ np.ones(len(x0)), x0, device=model(), **options)
    arguments = "--cus", cus, "--backend", backend, "--rtol", options["rtol"], "--x0", tmp_path / "x0.npy"
    done = launch(ranks, "mesh:6", *arguments, "--reproducible", "--out", tmp_path / "x.npy")
    assert done.returncode == 0, done.stderr
    facts = json.loads(done.stdout)
    assert (facts["ranks"], facts["iterations"], facts["halo_bytes"] > 0) == (ranks, alone.iterations, True)
    assert np.load(tmp_path / "x.npy").tobytes() == alone.x.tobytes()


def test_ranks_solve_in_free_order_and_fail_together(tmp_path):
    matrix = load_matrix("mesh:8")
    one_way = sparse.triu(scattered(matrix.shape[0], 1, matrix.shape[0]), 1) * 1e-8 * matrix.diagonal().min()
    sparse.save_npz(tmp_path / "nearly.npz", sparse.csr_array(matrix + one_way))  # only restarts meet these entries
    done = launch(2, tmp_path / "nearly.npz", "--cus", "4", "--backend", "model", "--rtol", "1e-13")
    assert json.loads(done.stdout)["converged"]
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array([[1.0, 2], [2, 1]]))
    (tmp_path / "b.txt").write_text("1\n0\n")
    failed = launch(2, tmp_path / "a.npz", "--rhs", tmp_path / "b.txt", "--backend", "model")
    assert (failed.returncode, "not positive definite" in failed.stderr, "Traceback" in failed.stderr) == (
        2,
        True,
        False,
    )
