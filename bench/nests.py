"""Cycles for each innermost iteration of nests that no stencil engine takes."""

from pathlib import Path

import numpy as np
from tabulate import tabulate

from bitflume import compile_kernel

SOURCE = Path(__file__).parents[1] / "tests" / "schedule" / "nests.f90"
SIDE = 48
ITERATIONS = {
    "pentadiagonal": SIDE**3 // 2,
    "product": SIDE**3,
    "flipped": SIDE * (SIDE - 1),
    "transposition": SIDE * (SIDE - 1) // 2,
    "reductions": SIDE**3,
    "relaxation": SIDE**3,
    "gauss_seidel": SIDE**2,
    "halving": SIDE**2,
}


def main() -> None:
    x, y = np.random.default_rng(0).uniform(-2, 2, (2, *[SIDE + 2] * 3, 2)).astype("f4")
    rows = []
    for name, iterations in ITERATIONS.items():
        rows.append([name, iterations])
        for platform in ("ideal", "u55c"):
            with compile_kernel(SOURCE, name, platform=platform) as kernel:
                cost = kernel.run({"n": SIDE, "m": SIDE, "x": x, "y": y, "s": 0.1}).cost
                assert cost
                rows[-1].append(cost.cycles / iterations)
                launches = cost.launches
        rows[-1].append(launches)
    print(tabulate(rows, ["routine", "iterations", "ideal", "u55c", "launches"], "github", floatfmt=".3g", intfmt=","))


if __name__ == "__main__":
    main()
