"""Whether the front ends and the design of a fabric take time in proportion to the source.

Each shape of source is compiled at a usual size and at ten times that, in a warm process.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from suite.watch import processor_seconds
from tabulate import tabulate

from bitflume.compiler.fabric import design, map_kernel
from bitflume.compiler.fortran import read_fortran
from bitflume.compiler.opencl import read_opencl

CALLEE = "contains; subroutine t(a); real a(n); y(:,1) = y(:,1) + a; end subroutine"


def fortran(*parts: str) -> str:
    return "\n".join(["subroutine s(n, x, y)", "real x(n, *), y(n, *)", *parts, "end"])


def opencl(*parts: str) -> str:
    head = "kernel void s(global const float *x, global float *y, int n) { int i = get_global_id(0); float t = x[i];"
    return "\n".join([head, *parts, "y[i] = t; }"])


def loop(lines: Iterable[str]) -> str:
    return "\n".join(["do i = 1, n", *lines, "end do"])


def web(count: int) -> str:
    """Each value comes from two of the eight before it."""
    taps = (f"float t{k} = x[i + {k}];" for k in range(8))
    steps = (f"float t{k} = t{k - 1 - k * 7 % 3} {'+*-'[k % 3]} t{k - 8 + k * 5 % 4};" for k in range(8, 8 + count))
    return opencl(*taps, *steps, *(f"t += t{k};" for k in range(count, count + 8)))


type Shapes = dict[str, tuple[int, Callable[[int], str]]]  # the usual count, and the source for any count

FORTRAN: Shapes = {
    "statements": (100, lambda n: fortran(loop(f"y(i,{k + 1}) = x(i,{k + 2}) * 3" for k in range(n)))),
    "temporaries": (100, lambda n: fortran(loop(f"t{k + 1} = t{k} * x(i,1); y(i,1) = t{k + 1}" for k in range(n)))),
    "IFs": (50, lambda n: fortran(loop(f"if (x(i,1) > {k}) y(i,{k + 1}) = {k}" for k in range(n)))),
    "nests": (30, lambda n: fortran(*(loop([f"t{k} = x(i,1)", f"y(i,{k + 1}) = t{k}"]) for k in range(n)))),
    "calls": (30, lambda n: fortran(*(f"call t(x(1,{k + 1}))" for k in range(n)), CALLEE)),
    "terms of a sum": (100, lambda n: fortran(loop(["y(i,1) = 0" + "".join(f" + x(i,{k + 1})" for k in range(n))]))),
}
OPENCL: Shapes = {
    "operations": (100, web),
    "stores": (50, lambda n: opencl(*(f"y[n + {n} * i + {k}] = x[i + {k}] * 3;" for k in range(n)))),
    "ifs": (50, lambda n: opencl(*(f"if (x[i + {k}] > t) t = t * {k}.5f;" for k in range(n)))),
    "loops": (10, lambda n: opencl(*(f"for (int k = 0; k < n; k++) t += x[i + k + {k}];" for k in range(n)))),
}


def on_a_fabric(path: Path) -> None:
    routine = read_opencl(path)
    map_kernel(routine, design([routine]))


STEPS: dict[str, tuple[str, Callable[[Path], object], Shapes]] = {
    "fortran": (".f90", read_fortran, FORTRAN),
    "opencl": (".cl", read_opencl, OPENCL),
    "fabric": (".cl", on_a_fabric, {"operations": (80, web)}),
}


def seconds(step: str, text: str) -> float:
    suffix, work, _ = STEPS[step]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"source{suffix}")).write_text(text)
        before = processor_seconds()
        work(path)
        return processor_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", choices=STEPS, help="default: all")
    rows = []
    for step in parser.parse_args().steps or STEPS:
        for name, (count, source) in STEPS[step][2].items():
            _, usual, large = (seconds(step, source(each)) for each in (1, count, 10 * count))
            rows.append((step, name, count, usual, large, large / usual))
    print(tabulate(rows, ["Step", "Of", "Usual", "CPU s", "Ten times, CPU s", "Ratio"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
