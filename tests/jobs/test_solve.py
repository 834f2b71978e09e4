import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg

from bitflume import Device, InputError, cg, load_matrix, solve
from bitflume.platforms import list_cards
from bitflume.platforms.card import CARDS


@pytest.fixture
def model():
    with Device(backend="model") as device:
        yield device


def system(source):
    matrix = load_matrix(source)
    return matrix, matrix @ np.random.default_rng(0).standard_normal(matrix.shape[0])


def true_residual(matrix, b, x):
    return np.linalg.norm(b - matrix @ x) / np.linalg.norm(b)


@pytest.mark.parametrize(
    ("platform", "dtype"),
    [*((card, "f64") for card in list_cards()), pytest.param("u55c", "f32", marks=pytest.mark.long)],
)
def test_rtl_gives_the_models_bits_on_every_platform(platform, dtype):
    matrix, b = system("mesh:2")
    with Device(platform, dtype) as rtl, Device(dtype=dtype, backend="model") as model:
        first, again, modelled = (solve(matrix, b, device=device) for device in (rtl, rtl, model))
    assert first.converged
    assert first.x.tobytes() == again.x.tobytes() == modelled.x.tobytes()
    assert first.iterations == again.iterations == modelled.iterations
    assert first.cycles > 0
    assert modelled.cycles is None


@pytest.mark.parametrize("backend", ["model", pytest.param("rtl", marks=[pytest.mark.long, pytest.mark.timeout(3600)])])
def test_real_matrices_take_about_scipys_iterations(collection, backend):
    for name, (matrix, row) in collection.items():
        if row["set"] == "spd":
            b = matrix @ np.ones(matrix.shape[0])
            with Device("ideal", backend=backend) as device:
                solution = solve(matrix, b, device=device)
            assert solution.residual == pytest.approx(true_residual(matrix, b, solution.x))
            if name == "nos7":  # f64 cannot represent a solution with a residual of 1e-8
                assert (solution.status, solution.residual < 6e-8) == ("stagnated", True)
            else:
                assert solution.residual <= 1e-8, name
                assert solution.iterations <= 1.1 * int(row["scipy_pcg_iterations"]), name


def test_the_iterates_are_scipys(model):
    matrix, b = system("cube:3")
    ours, theirs = [], []
    jacobi = sparse.diags_array(1 / matrix.diagonal())
    _, info = cg(matrix, b, b, maxiter=10, callback=ours.append, device=model)
    linalg.cg(matrix, b, b, maxiter=10, M=jacobi, callback=lambda x: theirs.append(x.copy()))
    assert info == 10
    np.testing.assert_allclose(ours, theirs, atol=1e-10)


def test_an_operator_a_preconditioner_and_atol_are_taken(model):
    matrix, b = system("mesh:6")
    x, info = cg(model.matrix(matrix), b, rtol=0, atol=1e-3, M=sparse.eye_array(len(b)))
    assert info == 0
    assert 1e-4 < np.linalg.norm(b - matrix @ x) <= 1e-3


def test_it_carries_on_from_the_true_residual(model):
    """The triangle that it iterates on is another matrix, so the recurrence alone would stop short."""
    matrix, b = system("mesh:6")
    matrix.data *= 1 + 1e-7 * np.random.default_rng(1).standard_normal(matrix.nnz)
    claims = []
    solution = solve(matrix, b, rtol=1e-11, progress=lambda _, residual: claims.append(residual), device=model)
    assert min(claims[:-1]) <= 1e-11
    assert solution.converged
    assert true_residual(matrix, b, solution.x) <= 1e-11


def test_a_matrix_symmetric_only_to_rounding_runs_at_full_speed():
    matrix, b = system("mesh:3")
    rounded = matrix.copy()
    rounded.data = np.where(np.arange(matrix.nnz) % 2, np.nextafter(matrix.data, 0), matrix.data)
    with Device("ideal") as device:
        exact, inexact = (solve(each, b, device=device) for each in (matrix, rounded))
    assert inexact.converged
    assert inexact.cycles / inexact.iterations < 1.02 * exact.cycles / exact.iterations


@pytest.mark.parametrize(("dtype", "rtol"), [("f32", 1e-10), ("f64", 0)])
def test_a_goal_beyond_the_precision_stagnates(dtype, rtol):
    matrix, b = system("cube:3")
    solution = solve(matrix, b, rtol=rtol, device=Device(dtype=dtype, backend="model"))
    assert solution.status == "stagnated"
    assert solution.residual == pytest.approx(true_residual(matrix, b, solution.x))
    assert solution.residual < 20 * np.finfo(solution.x.dtype).eps


@pytest.mark.parametrize(("matrix_scale", "b_scale"), [(1, 2.0**-110), (1, 2.0**100), (2.0**100, 2.0**90)])
def test_scaling_by_a_power_of_two_changes_only_exponents(matrix_scale, b_scale):
    matrix, b = system("cube:3")
    device = Device(dtype="f32", backend="model")
    plain, scaled = solve(matrix, b, device=device), solve(matrix * matrix_scale, b * b_scale, device=device)
    assert scaled.converged
    np.testing.assert_array_equal(scaled.x, plain.x * (b_scale / matrix_scale))


def test_nothing_to_do(model):
    matrix, ones = load_matrix("cube:2"), np.ones(54)
    for b, x0, x in ((0 * ones, None, 0 * ones), (0 * ones, ones, 0 * ones), (matrix @ ones, ones, ones)):
        solution = solve(matrix, b, x0, device=model)
        assert (solution.converged, solution.iterations, solution.residual) == (True, 0, 0)
        np.testing.assert_array_equal(solution.x, x)
    assert solve(np.zeros((0, 0)), [], device=model).converged
    assert cg(matrix, ones, maxiter=0, device=model)[1] > 0


@pytest.mark.parametrize("rtol", [1e-8, 0])
def test_exact_convergence_divides_by_no_zero(model, rtol):
    solution = solve(np.eye(5), np.arange(5), rtol=rtol, device=model)
    assert (solution.converged, solution.iterations, solution.x.tolist()) == (True, 1, [0, 1, 2, 3, 4])


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[1, 2], [2, 1]], {}, "not positive definite"),
        ([[1, 1], [1, 1]], {}, "not positive definite"),
        ([[2, 1], [0, 2]], {}, "not symmetric.* 1 at row 0, column 1"),
        ([[2, 1], [1, 0]], {}, "diagonal is zero in row 1"),
        ([[-2, 0], [0, 1]], {}, "diagonal is -2 in row 0"),
        ([[1, 0, 0], [0, 1, 0]], {}, "square.* 2 x 3"),
        ([[1, np.nan], [np.nan, 1]], {}, "nan at row 0, column 1"),
        (np.eye(2), {"b": [1, np.inf]}, "b holds inf at index 1"),
        (np.eye(2), {"b": [1, 2, 3]}, "3.* 2"),
        (np.eye(2), {"x0": [np.nan, 0]}, "x0 holds nan"),
        (np.eye(2), {"rtol": float("nan")}, "rtol"),
        (np.eye(2), {"maxiter": -1}, "maxiter"),
        (np.eye(2), {"M": np.ones((2, 2))}, "diagonal"),
    ],
)
def test_a_system_that_cannot_be_solved_is_named(model, matrix, options, message):
    with pytest.raises(InputError, match=message):
        cg(matrix, **{"b": [1, 0]} | options, device=model)


@pytest.mark.parametrize("backend", ["rtl", "model"])
def test_a_problem_too_large_for_the_card_is_refused_with_the_sizes(tmp_path, backend):
    card = Path(tmp_path / "tiny.toml")
    card.write_text(re.sub(r"(channels|channel_mib) = \d+", r"\1 = 1", (CARDS / "ideal.toml").read_text()))
    with Device(card, backend=backend) as device:
        with pytest.raises(InputError, match=r"too large for tiny: it needs 1\.\d+ MiB \(the packed matrix .*of 1 MiB"):
            solve(*system("cube:12"), device=device)
        assert not device.cycles
