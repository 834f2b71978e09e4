"""The solver's iterations beside SciPy's, its cycles on each platform, and how fast each back end runs on this host."""

import argparse
import time

import numpy as np
from collection import real_matrices
from scipy.sparse import csr_array, diags_array, linalg
from tabulate import tabulate

from bitflume import Device, load_matrix, solve
from bitflume.platforms import list_cards

ITERATIONS = 20


def convergence(backend: str) -> None:
    rows = []
    for row, matrix in real_matrices():
        if row["set"] == "spd":
            with Device(backend=backend) as device:
                found = solve(matrix, matrix @ np.ones(matrix.shape[0]), device=device)
            each = found.cycles and found.cycles // found.iterations
            rows.append(
                [row["name"], found.status, found.residual, found.iterations, row["scipy_pcg_iterations"], each]
            )
    headers = ["", "status", "true residual", "iterations", "SciPy's", "u55c cycles an iteration"]
    print(tabulate(rows, headers, floatfmt=".1e", intfmt=","), end="\n\n")


def iterate(matrix: csr_array, platform: str, backend: str) -> tuple[float, float]:
    """Non-zeros a cycle over whole iterations, and the host's milliseconds for one."""
    times: list[float] = []
    with Device(platform, backend=backend) as device:
        b = np.ones(matrix.shape[0])
        found = solve(
            matrix, b, maxiter=ITERATIONS, progress=lambda *_: times.append(time.perf_counter()), device=device
        )
    return matrix.nnz * found.iterations / (found.cycles or np.inf), 1e3 * float(np.median(np.diff(times)))


def scipy_milliseconds(matrix: csr_array) -> float:
    times: list[float] = []
    jacobi, b = diags_array(1 / matrix.diagonal()), np.ones(matrix.shape[0])
    linalg.cg(matrix, b, maxiter=ITERATIONS, M=jacobi, callback=lambda _: times.append(time.perf_counter()))
    return 1e3 * float(np.median(np.diff(times)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="rtl", help="for the real matrices; the model takes seconds, not minutes")
    convergence(parser.parse_args().backend)
    cards, rates, times = list_cards(), [], []
    for name in ("cube:4", "cube:8", "mesh:16", "mesh:24"):
        matrix = load_matrix(name)
        runs = {card: iterate(matrix, card, "rtl") for card in cards}
        rates.append([name, *(rate for rate, _ in runs.values())])
        times.append([name, runs["u55c"][1], iterate(matrix, "u55c", "model")[1], scipy_milliseconds(matrix)])
    print(tabulate(rates, ["f64 non-zeros a cycle", *cards], floatfmt=".2f"), end="\n\n")
    print(tabulate(times, ["Host's ms an iteration", "rtl", "model", "SciPy"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
