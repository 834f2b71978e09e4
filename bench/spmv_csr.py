"""Runs the plain-CSR SpMV kernel on RTL, checks y, and prints non-zeros a cycle from start to done."""

import argparse
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
from scipy.sparse import csr_array, diags_array
from tabulate import tabulate

from bitflume.catalogue import find
from bitflume.inputs import load_matrix
from bitflume.models.linalg.spmv_csr import spmv_csr
from bitflume.platforms.spmv_csr_kernel import spmv_csr_kernel
from bitflume.runtime import Kernel
from bitflume.runtime.spmv_csr import CsrMatrix
from bitflume.sim import Simulator
from bitflume.spec.spmv_csr import CsrParams
from bitflume.synthesis import area
from bitflume.verif.linalg.matrices import scattered

RUNS = {
    "f64": (CsrParams(), "ideal"),
    "f64, u55c": (CsrParams(), "u55c"),
    "f64, sequential": (CsrParams(order="sequential"), "ideal"),
    "f32": (CsrParams("f32"), "ideal"),
    "f32, 8 lanes": (CsrParams("f32", lanes=8), "ideal"),
}


def matrices() -> Iterator[tuple[str, csr_array]]:
    for name in ("cube:16", "mesh:16", "cube:24", "mesh:24"):
        yield f"`{name}`", load_matrix(name)
    yield "Diagonal", diags_array(np.ones(100_000), format="csr")
    yield "Tridiagonal", diags_array([1.0, -2.0, 1.0], offsets=[-1, 0, 1], shape=(100_000, 100_000), format="csr")
    yield "Rows of 500", scattered(1000, 500, 1000)
    yield "One row", scattered(1, 200_000, 1000)
    yield "Random columns", scattered(5000, 20, 1 << 20)


def rate(matrix: csr_array, params: CsrParams, platform: str) -> float:
    dtype = params.format.dtype
    x = np.random.default_rng(0).standard_normal(matrix.shape[1]).astype(dtype)
    wanted = spmv_csr(matrix.indptr, matrix.indices, matrix.data.astype(dtype), x, params)
    with Simulator(platform) as device:
        source, target = (device.allocate(each.nbytes, device.card.channel_near(2)) for each in (x, wanted))
        source.write(x)
        cycles = CsrMatrix(device, Kernel(device, spmv_csr_kernel(params)), matrix).multiply(source, target).cycles
        assert target.read(dtype).tobytes() == wanted.tobytes()
    return matrix.nnz / cycles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--area", action="store_true", help="synthesise the unit instead")
    if parser.parse_args().area:
        rows = [{"Unit": dtype} | asdict(area(find("spmv_csr").export(CsrParams(dtype)))) for dtype in ("f64", "f32")]
    else:
        rows = [
            {"Matrix": name, "Columns": matrix.shape[1], "Non-zeros": matrix.nnz}
            | {title: rate(matrix, *run) for title, run in RUNS.items()}
            for name, matrix in matrices()
        ]
    print(tabulate(rows, "keys", "github", floatfmt=".2f", intfmt=","))


if __name__ == "__main__":
    main()
