"""Residual smoothing on RTL: cells a cycle in each sweep, and the projected speed-up over gfortran -O3 on one core."""

import argparse
import ctypes
import time
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

from bitflume import compile_kernel
from bitflume.platforms.engine_kernel import export_any
from bitflume.synthesis import area
from bitflume.verif.fortran.oracle import Native
from bitflume.verif.same_bits import assert_same_bits

SOURCE = Path(__file__).parents[1] / "examples" / "fortran" / "smooth.f"
COEFFICIENTS = ("ci", "cj", "ck")


def problem(sizes: list[int]) -> dict[str, Any]:
    random, shape = np.random.default_rng(0), tuple(size + 1 for size in sizes)
    arrays = {name: random.uniform(0, 2, shape).astype("f4", order="F") for name in COEFFICIENTS}
    residuals = random.normal(size=(*shape, 5)).astype("f4", order="F")
    return dict(zip(("il", "jl", "kl"), sizes, strict=True)) | {"dw": residuals} | arrays


def native_seconds(native: Native, arguments: dict[str, Any]) -> float:
    """The least CPU time of five calls."""
    times = []
    for _ in range(5):
        arrays = [np.array(each, "i4" if np.ndim(each) == 0 else "f4", order="F") for each in arguments.values()]
        start = time.thread_time()
        native.function(*(ctypes.c_void_p(each.ctypes.data) for each in arrays))
        times.append(time.thread_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", nargs="+", default=["ideal", "u55c"])
    parser.add_argument("--cus", default="1", metavar="N|max")
    parser.add_argument("--grid", nargs="+", default=["64,64,64"], metavar="I,J,K")
    parser.add_argument("--area", action="store_true", help="also synthesise the engine")
    options, rows = parser.parse_args(), []
    for platform in options.platform:
        with compile_kernel(SOURCE, platform=platform, cus=options.cus) as kernel:
            assert kernel.translation
            native, card = Native(kernel.translation, "-O3"), kernel.card
            for grid in options.grid:
                sizes = [int(each) for each in grid.split(",")]
                arguments, cells = problem(sizes), np.prod(sizes)
                outcome = kernel.run(arguments)
                assert_same_bits(outcome.outputs, native(arguments))
                cost, cpu = outcome.cost, native_seconds(native, arguments)
                assert cost
                device, link = cost.cycles / card.kernel_mhz / 1e6, cost.host_bytes / card.host.link_gb_per_s / 1e9
                megabytes = sum(arguments[name].nbytes for name in ("dw", *COEFFICIENTS)) / 1e6
                rates = [cells / cycles for cycles in (*cost.cycles_at.values(), cost.cycles)]
                traffic = (cost.bytes_read + cost.bytes_written) / cells
                speeds = cells / cpu / 1e6, cpu / device, cpu / (device + link)
                rows.append([platform, kernel.program.cus, grid, megabytes, *rates, traffic, *speeds])
            if options.area:
                print(f"{platform}: {area(export_any(kernel.program.kernels[0]))} of {card.resources}")
    headers = ["card", "CUs", "grid", "MB", "i", "j", "k", "whole", "bytes a cell", "gfortran, Mcell/s", "speed-up"]
    print(tabulate(rows, [*headers, "with transfers"], "github", floatfmt=".3g"))


if __name__ == "__main__":
    main()
