"""With several compute units, a stencil gives the same bits in fewer cycles."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from bitflume import compile_kernel
from bitflume.cli import main
from bitflume.runtime.host import Runner
from bitflume.sim import Simulator
from bitflume.verif.stencil.programs import ModelRunner

EXAMPLES = Path(__file__).parents[2] / "examples" / "fortran"
STEPS = {
    "coordinates and a boundary": """
        do j = 2, m - 1; do i = 2, n - 1
          if (a(i, j) > c(j)) b(i, j) = a(i - 1, j + 1) - a(i + 1, j - 1) + j
        end do; end do
        do j = 1, m; b(1, j) = b(n, m + 1 - j) + c(j); end do""",
    "a chain in place": """
        do it = 1, nt
          a(2:n-1, 2:m-1) = a(1:n-2, 2:m-1) + a(2:n-1, 1:m-2) - a(2:n-1, 3:m)
        end do""",
    "one step in place": "a(:, 2:m) = a(:, 1:m-1) + b(:, 2:m)",
    "joined rows": "do it = 1, nt; b = a + 3 * b; end do",
    "one long row in place": "do it = 1, nt; c(2:m-1) = c(1:m-2) + c(3:m); end do",
    "an element that the host reads": "b(:, 2:m) = a(:, 1:m-1) + a(1, m)",
    "backwards": "do j = 1, m; do i = 1, n; b(i, j) = a(i, m + 1 - j) + i; end do; end do",
    "beside a recurrence": """
        a(2:n, :) = a(1:n-1, :) + 1
        do j = 2, m; c(j) = c(j) + c(j - 1); end do""",
}
MAIN = """
integer a(61, 70), b(61, 70), c(70)
a = reshape([(mod(k * k, 97), k = 1, size(a))], shape(a)); b = -a; c = 40
call grids(61, 70, 1, a, b, c)
print *, b
end
"""
SIZES = (37, 90, 3), (5, 1300, 12), (1100, 3, 1), (3, 3, 2), (1, 1, 1), (4, 0, 1)


def compiled(folder, name, **options):
    declarations = "integer n, m, nt, a(n, m), b(n, m), c(m)"
    (path := folder / "grids.f90").write_text(
        f"subroutine grids(n, m, nt, a, b, c)\n{declarations}\n{STEPS[name]}\nend"
    )
    return compile_kernel(path, **options)


def assert_equals_the_interpreter(kernel, backend, n, m, nt):
    a, b = np.random.default_rng(n).integers(-99, 99, (2, n, m), np.int32)
    arguments = {"n": n, "m": m, "nt": nt, "a": a, "b": b, "c": np.arange(m, dtype=np.int32) % 7}
    outcome, expected = (kernel.run(arguments, backend=each) for each in (backend, "model"))
    np.testing.assert_equal(outcome.outputs, expected.outputs)


@pytest.mark.parametrize("name", STEPS)
def test_on_the_models(tmp_path, name):
    kernel = compiled(tmp_path, name, cus=3)
    assert kernel.program.cus == 3
    for sizes in SIZES:
        assert_equals_the_interpreter(kernel, ModelRunner(kernel.program), *sizes)


@pytest.mark.parametrize(
    "name", ["coordinates and a boundary", pytest.param("a chain in place", marks=pytest.mark.long)]
)
def test_on_rtl_with_stalls(tmp_path, name):
    kernel = compiled(tmp_path, name, cus=3)
    with Simulator("u55c") as device:
        device.inject_stalls(0.3)
        runner = Runner(device, kernel.program)
        for sizes in SIZES:
            assert_equals_the_interpreter(kernel, runner, *sizes)


@pytest.mark.long
def test_a_linked_program_prints_what_it_did_before(tmp_path):
    compiled(tmp_path, "coordinates and a boundary")
    (tmp_path / "main.f90").write_text(MAIN)
    assert main(["compile", str(tmp_path / "grids.f90"), "--cus", "3", "-o", str(tmp_path / "out")]) == 0
    subprocess.run(["make", "-C", tmp_path / "out", f"PROGRAM={tmp_path / 'main.f90'}"], check=True)
    subprocess.run(["gfortran", "grids.f90", "main.f90", "-o", "native"], cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "out" / "program") == subprocess.check_output(tmp_path / "native")


def test_the_card_limits_the_units():
    assert compile_kernel(EXAMPLES / "jacobi.f90", cus="max").program.cus == 16
    assert compile_kernel(EXAMPLES / "jacobi.f90", platform="zu9eg", cus="max").program.cus == 1
    assert compile_kernel(EXAMPLES / "shallow_water.f90", cus=8).program.cus == 3


@pytest.mark.long
def test_four_units_are_almost_four_times_as_fast_as_a_channel():
    u = np.random.default_rng(0).random((1027, 1025), np.float32)
    arguments = {"nx": 1027, "ny": 1025, "u": u, "v": -u}
    with compile_kernel(EXAMPLES / "jacobi.f90", cus=4) as kernel:
        outcome, expected = (kernel.run(arguments, backend=each) for each in ("rtl", "model"))
    assert outcome.outputs["v"].tobytes() == expected.outputs["v"].tobytes()
    assert u.size / outcome.cost.cycles > 38
