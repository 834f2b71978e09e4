"""Compiles the stencil examples, runs them on RTL, checks their results, and prints updates a cycle."""

import argparse
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from bitflume import compile_kernel

EXAMPLES = Path(__file__).parents[1] / "examples" / "fortran"


class Case(NamedTuple):
    example: str
    grid: tuple[int, ...]  # borders included
    steps: int = 1

    @property
    def cells(self) -> int:
        return math.prod(each - 2 for each in self.grid)

    def job(self) -> tuple[dict[str, Any], int]:
        """The arguments, and the fewest bytes that any engine could move: each input and each result once."""
        dtype = np.float64 if self.example == "heat" else np.float32
        a, b, c, d = np.random.default_rng(0).random((4, *self.grid), dtype)
        whole = dict(zip(("nx", "ny", "nz"), self.grid, strict=False))
        inner, both_ways = {name: size - 2 for name, size in whole.items()}, a.nbytes + self.cells * a.itemsize
        match self.example:
            case "jacobi":
                return whole | {"u": a, "v": b}, both_ways
            case "relax":
                return whole | {"steps": self.steps, "u": a}, both_ways
            case "heat":
                return inner | {"diffusivity": 1.0, "dt": 0.1, "h": 1.0, "t": a, "t_new": b}, both_ways
        return inner | {
            "dt": 0.01,
            "dx": 1.0,
            "dy": 1.0,
            "depth": a,
            "eta": b,
            "u": c,
            "v": d,
        }, 3 * both_ways + a.nbytes


CASES = [
    *(
        Case("jacobi", grid)
        for grid in [(1024, 1024), (1021, 1023), (1027, 1025), (100, 100), (10_001, 101), (10, 10_001)]
    ),
    *(Case("relax", grid, steps) for grid, steps in [((1024, 1024), 8), ((1027, 1025), 10), ((1024, 1024), 20)]),
    Case("heat", (130, 130, 130)),
    Case("shallow_water", (1024, 1024)),
]


def measure(case: Case, platforms: list[str], cus: str) -> list[float]:
    """The units, updates a cycle on each platform, and the bytes moved over the fewest."""
    (arguments, fewest), path, rates = case.job(), EXAMPLES / f"{case.example}.f90", []
    expected = compile_kernel(path).run(arguments, backend="model").outputs
    for platform in platforms:
        with compile_kernel(path, platform=platform, cus=cus) as kernel:
            outcome = kernel.run(arguments)
        assert outcome.cost and all(
            outcome.outputs[name].tobytes() == each.tobytes() for name, each in expected.items()
        )
        rates.append(case.steps * case.cells / outcome.cost.cycles)
        moved = outcome.cost.bytes_read + outcome.cost.bytes_written
    return [kernel.program.cus, *rates, moved / fewest]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", help="only these")
    parser.add_argument("--platform", nargs="+", default=["ideal", "u55c"])
    parser.add_argument("--cus", default="1", metavar="N|max")
    options = parser.parse_args()
    rows = [
        [case.example, " × ".join(map(str, case.grid)), case.steps, *measure(case, options.platform, options.cus)]
        for case in CASES
        if case.example in options.examples or not options.examples
    ]
    headers = ["Example", "Grid", "Steps", "CUs", *options.platform, "Bytes ÷ fewest"]
    print(tabulate(rows, headers, "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
