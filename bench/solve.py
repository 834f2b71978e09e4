"""The solver: iterations beside SciPy's, cycles on a full card, the cost of each mode, and a very large matrix."""

import argparse
import resource
import time

import numpy as np
from collection import real_matrices
from pcg import iteration
from suite.matrices import irregular
from tabulate import tabulate

from bitflume import Device, Packings, load_matrix, solve


def convergence() -> None:
    rows = []
    for row, matrix in real_matrices():
        if row["set"] == "spd":
            b, device = matrix @ np.ones(matrix.shape[0]), Device(backend="model", cus="max")
            found = solve(matrix, b, device=device)
            rows.append([row["name"], found.status, found.residual, found.iterations, row["scipy_pcg_iterations"]])
    print(tabulate(rows, ["", "status", "true residual", "iterations", "SciPy's"], "github", floatfmt=".1e"))


def full_card() -> None:
    matrices = {name: load_matrix(name) for name in ("mesh:32", "cube:32", "mesh:16", "mesh:48")}
    matrices |= {f"Irregular, {points:,} rows": irregular(points) for points in (30_000, 100_000, 250_000)}
    matrices |= {row["name"]: matrix for row, matrix in real_matrices() if row["name"] == "bcsstk15"}
    rows = []
    with Device(cus="max") as device:
        for name, matrix in matrices.items():
            cycles = iteration(device, Packings(matrix)).cycles
            rows.append([name, matrix.nnz, cycles, matrix.nnz / cycles])
    print(tabulate(rows, ["u55c", "non-zeros", "cycles an iteration", "non-zeros a cycle"], "github", ".1f", ","))


def modes() -> None:
    packings, rows = Packings(load_matrix("mesh:32")), []
    for name, dtype, options in (
        ("reproducible", "f64", "reproducible"),
        ("mixed", "f64", "mixed"),
        ("f32", "f32", ""),
    ):
        with Device(dtype=dtype, cus="max") as device:
            cycles = iteration(device, packings, **dict.fromkeys(options.split(), True)).cycles
            rows.append([name, device.system(name == "mixed").cus, cycles, packings.source.nnz / cycles])
    print(tabulate(rows, ["mesh:32", "CUs", "cycles an iteration", "non-zeros a cycle"], "github", ".1f", ","))


def large() -> None:
    packings = Packings(load_matrix("cube:65"))
    started = time.process_time()
    solve(packings, np.ones(packings.source.shape[0]), rtol=0, maxiter=100, device=Device(backend="model", cus="max"))
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"cube:65, {packings.source.nnz:,} non-zeros: packed, and 100 iterations on the model, in {seconds:.0f} s")
    print(f"and at most {peak:.1f} GB, the matrix's assembly included")


def main() -> None:
    tables = {each.__name__: each for each in (large, convergence, full_card, modes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="|".join(tables), default=list(tables))
    for name in parser.parse_args().tables:
        tables[name]()
        print()


if __name__ == "__main__":
    main()
