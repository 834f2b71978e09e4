"""`bitflume run`, its Python form, and the examples."""

import functools
import json
import operator
from pathlib import Path

import numpy as np
import pytest

from bitflume import InputError, compile_kernel
from bitflume.cli import main
from bitflume.verif.fortran.oracle import Native, assert_equals_gfortran, awkward

EXAMPLES = Path(__file__).parents[2] / "examples" / "fortran"
ROUTINES = Path(__file__).parent / "routines"
GRID = np.arange(20, dtype="f4").reshape(5, 4) ** 2


def example_arguments(kernel, sizes, seed):
    random, arguments, sizes = np.random.default_rng(seed), {}, iter(sizes)
    for each in kernel.routine.arguments:
        shape = tuple(axis.extent.evaluate(arguments) for axis in each.dimensions)
        if each.type.dtype == "<i4":
            arguments[each.name] = next(sizes)
        else:
            arguments[each.name] = awkward(random, shape, each.type.dtype) if shape else random.uniform(0.1, 1)
    return arguments


@pytest.mark.parametrize("backend", ["model", pytest.param("rtl", marks=pytest.mark.long)])
@pytest.mark.parametrize("file", ["smooth.f", "jacobi.f90", "relax.f90", "heat.f90", "shallow_water.f90"])
def test_an_example_equals_gfortran(file, backend):
    with compile_kernel(EXAMPLES / file, platform="ideal") as kernel:
        native = Native(kernel.translation, "-O2")
        for seed, sizes in enumerate(
            [(0, 3, 2), (1, 1, 1), (3, 1, 0), (2, 2, 2), (7, 5, 3), (19, 3, 9), (5, 33, 2)] * 2
        ):
            assert_equals_gfortran(kernel, native, example_arguments(kernel, sizes, seed), backend)


def run(tmp_path, *options, **arrays):
    np.savez(tmp_path / "in.npz", **arrays)
    files = ["--args", str(tmp_path / "in.npz"), "--out", str(tmp_path / "out.npz")]
    return main(["run", str(EXAMPLES / "jacobi.f90"), "--backend", "model", *files, *options])


@pytest.mark.parametrize("u", [GRID, np.asfortranarray(GRID), GRID.astype(">f8"), GRID.ravel("F")])
def test_run_writes_what_the_routine_writes(tmp_path, capsys, u):
    assert run(tmp_path, "--json", NX=5, ny=4.0, u=u) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["cycles"], facts["bytes_read"], facts["bytes_written"]) == (None, None, None)
    expected = np.pad((GRID[:-2, 1:-1] + GRID[2:, 1:-1] + GRID[1:-1, :-2] + GRID[1:-1, 2:]) / 4, 1)
    with np.load(tmp_path / "out.npz") as written:
        assert list(written) == ["v"]
        np.testing.assert_array_equal(written["v"], expected, strict=True)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"nx": 5, "u": GRID}, "no value is given for ny"),
        ({"nx": 5, "ny": 5, "u": GRID}, "u is too small"),
        ({"nx": 4, "ny": 5, "u": GRID}, "u has the shape (5, 4), but it is declared (4, 5)"),
        ({"nx": 2**30, "ny": 2**30, "u": GRID}, "u is too small"),
        ({"nx": 4.5, "ny": 4, "u": GRID}, "cannot hold 4.5"),
        ({"nx": [5, 5], "ny": 4, "u": GRID}, "nx is a scalar"),
        ({"nx": 5, "ny": 4, "u": GRID * 1j}, "u must hold real numbers"),
        ({"nx": 5, "ny": 4, "u": np.array([None])}, "is not a .npz file of arrays"),
    ],
)
def test_run_refuses_bad_arguments(tmp_path, capsys, arrays, message):
    assert run(tmp_path, **arrays) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out.npz").exists()


def test_overlap_is_refused():
    with pytest.raises(InputError, match="u and v overlap"):
        compile_kernel(EXAMPLES / "jacobi.f90").run({"nx": 5, "ny": 4, "u": GRID, "v": GRID}, backend="model")


def test_an_array_of_assumed_size_may_prove_too_small():
    with pytest.raises(InputError, match=r"legacy\.f:\d+: y has 3 elements, but number 4 is needed"):
        compile_kernel(ROUTINES / "legacy.f", "packed").run({"n": 3, "x": np.ones(6), "y": np.ones(3)}, backend="model")


def test_module_common_and_saved_variables_are_arguments(tmp_path):
    arguments = {"cell%first": 0, "cell_bias": 0.25, "source": [2, 4], "flip": False, "span": [1, 9], "offset": 0}
    arguments |= {"field": [10, 20, 30], "field_lower1": 0, "table": [9, 0, 9]}
    outputs = compile_kernel(ROUTINES / "state.f90").run(arguments, backend="model").outputs
    assert {name: each.tolist() for name, each in outputs.items()} == {
        "calls": 1,
        "field": [10, 21.25, 32.25],
        "advance": 54.5,
    }

    (tmp_path / "a.f90").write_text("function next(); integer :: last = 7; last = last + 1; next = last; end")
    kernel = compile_kernel(tmp_path / "a.f90")
    assert kernel.run({}, backend="model").outputs == {"last": 8, "next": 8}
    assert kernel.run({"last": 8}, backend="model").outputs == {"last": 9, "next": 9}


@pytest.mark.parametrize("file", ["smooth.f", "shallow_water.f90"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.swapcase().rstrip(),
        lambda text: text.replace("\n      ", "\n\t").replace("\n", "  \n\n"),
    ],
)
def test_a_file_saved_another_way_is_the_same_routine(tmp_path, file, resave):
    (tmp_path / file).write_bytes(resave((EXAMPLES / file).read_text()).encode())
    assert compile_kernel(tmp_path / file).routine == compile_kernel(EXAMPLES / file).routine


def test_a_long_sum_is_rounded_from_left_to_right(tmp_path):
    terms = {"-x1e": -3, "-1.e-3": -1e-3, "+x1e*-1.5d+0": -4.5, "- -2.5e+4/x1e": np.float32(2.5e4) / 3, "+.1": 0.1}
    terms = {text: np.float64(each) if "d" in text else np.float32(each) for text, each in terms.items()}
    (tmp_path / "a.f90").write_text(f"function f(x1e); real(8) f; f = {''.join(terms) * 20}; end")
    found = compile_kernel(tmp_path / "a.f90").run({"x1e": 3}, backend="model").outputs["f"]
    assert found == functools.reduce(operator.add, [*terms.values()] * 20)


@pytest.mark.parametrize("count", [0, 1, 2, 13, 64])
def test_pairwise_sums_have_their_stated_order(tmp_path, count):
    (tmp_path / "a.f90").write_text(
        "subroutine a(n, x, s); real x(n); do i = 1, n; if (x(i) < 1) s = s - x(i); end do; end"
    )
    x = np.random.default_rng(count).uniform(-2, 2, count).astype("f4")
    terms = np.where(x < 1, -x, np.float32(0))
    while len(terms) > 1:
        half = (len(terms) + 1) // 2
        terms = terms[:half] + np.pad(terms[half:], (0, len(terms) % 2))
    kernel = compile_kernel(tmp_path / "a.f90", reductions="pairwise")
    assert kernel.run({"n": count, "x": x, "s": 0.1}, backend="model").outputs["s"] == np.float32(0.1) + terms.sum()
