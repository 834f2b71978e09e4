"""Accesses out of bounds that a back end would let pass are refused, and only if their values are used."""

import numpy as np
import pytest

from bitflume import InputError, compile_kernel
from bitflume.models.nest import interpret

X = np.float32([1, -2, 3, 4])


def run(tmp_path, body, backend="model", **arguments):
    path = tmp_path / "s.f90"
    path.write_text(f"subroutine s(n, x, y)\nreal x(n), y(n), w(n)\ndo i = 1, n\n{body}\nend do\nend\n")
    with compile_kernel(path, platform="ideal") as kernel:
        unwatched = lambda arrays: interpret(kernel.routine, arrays)  # noqa: E731
        given = {"n": 4, "x": X, "y": np.zeros(4)} | arguments
        return kernel.run(given, backend=unwatched if backend == "other" else backend).outputs["y"].tolist()


@pytest.mark.parametrize("backend", ["model", "other"])
@pytest.mark.parametrize(
    "body",
    [
        "if (i > 1) y(i) = x(i + 1)",
        "if (x(i) > 0) y(i) = x(i + 1)",
        "y(i) = merge(x(i - 1), 0.0, i < n)",
        "if (i > 1 .and. x(i + 1) > 0) y(i) = 1",
        "if (i < n .or. x(i + 1) > 0) y(i) = 1",
        "w(i) = 0; if (i > 1) w(i) = x(i + 1); end do; do i = 1, n; y(i) = w(i)",
        "k = 1; if (i > 1) k = 1 + int(x(i + 1)) / 9; y(k) = 1",
    ],
)
def test_a_read_under_a_condition_that_holds_is_refused(tmp_path, body, backend):
    with pytest.raises(InputError, match=r"s\.f90:4: a subscript of x is out of bounds"):
        run(tmp_path, body, backend)


@pytest.mark.long
def test_it_is_refused_on_rtl(tmp_path):
    with pytest.raises(InputError, match=r"s\.f90:4: a subscript of x is out of bounds"):
        run(tmp_path, "if (x(i) > 0) y(i) = x(i + 1)", "rtl")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("if (i < n) y(i) = x(i + 1)", [-2, 3, 4, 0]),
        ("if (x(i) < 0) y(i) = x(i + 2)", [0, 4, 0, 0]),
        ("y(i) = merge(x(i - 1), 7.0, i > 1)", [7, 1, -2, 3]),
        ("if (i < n .and. x(i + 1) > 0) y(i) = 1", [0, 1, 1, 0]),
        ("if (i == n .or. x(i + 1) < 0) y(i) = 1", [1, 0, 0, 1]),
        ("w(i) = 0; if (i > 1) w(i) = x(i + 1); end do; do i = 1, n - 1; y(i) = w(i)", [0, 3, 4, 0]),
    ],
)
def test_a_read_whose_value_is_not_used_may_stray(tmp_path, body, expected):
    assert run(tmp_path, body) == expected


def test_a_subscript_that_runs_into_the_next_column_is_refused(tmp_path):
    """With m = 2, a(3, 1) is a(1, 2), which the compiled code would read before it is written."""
    (path := tmp_path / "s.f90").write_text("subroutine s(m, a, b)\nreal a(m, 2)\na(3, 1) = 5\nb = a(1, 2)\nend")
    kernel = compile_kernel(path)
    assert kernel.run({"m": 3, "a": np.ones((3, 2))}, backend="model").outputs["b"] == 1
    with pytest.raises(InputError, match=r"s\.f90:3: a subscript of a is out of bounds"):
        kernel.run({"m": 2, "a": np.ones((2, 2))}, backend="model")
