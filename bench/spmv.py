"""Density and speed of the packed SpMV unit beside its peers, counted on RTL."""

import argparse

import numpy as np
from collection import real_matrices
from scipy import sparse
from scipy.stats import gmean
from tabulate import tabulate

from bitflume import Device, load_matrix
from bitflume.spec.stream import BEAT_BYTES

GENERATED = ("cube:16", "mesh:16", "mesh:35")
DTYPES = ("f32", "f64")
HEADERS = ["", *(f"{dtype} {figure}" for dtype in DTYPES for figure in ("a beat", "a stream cycle", "a cycle"))]
# f32 non-zeros a beat on (the spd set, all 26), derived from each design's published scheduling rules.
PEERS = {
    "Serpens": (7.06, 4.83),
    "Cuper": (None, 4.97),
    "Callipepla": (7.47, 5.44),
    "HiSpMV": (None, 7.72),
    "SUSpMV": (11.97, 11.73),
}


def figures(matrix: sparse.csr_array, platform: str, order: str) -> list[float]:
    row = []
    for dtype in DTYPES:
        with Device(platform, dtype) as device:
            operator = device.matrix(matrix, order)
            operator @ np.ones(matrix.shape[1])
        cost = operator.cost
        assert cost and cost.cycles and cost.stream_cycles
        row += [matrix.nnz / count for count in (cost.matrix_bytes / BEAT_BYTES, cost.stream_cycles, cost.cycles)]
    return row


def collection(platform: str, order: str) -> None:
    rows, sets = {}, {}
    for row, matrix in real_matrices():
        rows[row["name"]], sets[row["name"]] = figures(matrix, platform, order), row["set"]
    if not rows:
        return
    spd, everything = gmean([rows[name] for name in sets if sets[name] == "spd"]), gmean(list(rows.values()))
    rows |= {"spd, geometric mean": spd, "all, geometric mean": everything}
    print(tabulate([[name, *row] for name, row in rows.items()], HEADERS, floatfmt=".2f"), end="\n\n")
    peers = [[name, *densities] for name, densities in (PEERS | {"bitflume": (spd[0], everything[0])}).items()]
    print(tabulate(peers, ["f32 non-zeros a beat", "spd", "all"], floatfmt=".2f"), end="\n\n")


def sixteen_channels() -> None:
    """f32 non-zeros a channel and a cycle of the slowest, on `ideal`. HiSpMV reaches 6.14 on all 26."""
    rows = {}
    with Device("ideal", "f32", cus=16) as device:
        for row, matrix in real_matrices():
            operator = device.matrix(matrix)
            operator @ np.ones(matrix.shape[1])
            cost, [packed] = operator.cost, operator.packings.splits.values()
            assert cost and cost.cycles and cost.stream_cycles
            counts = cost.stream_cycles, max(part.cycles for part in packed.parts), cost.cycles
            rows[row["name"]] = [matrix.nnz, *(matrix.nnz / 16 / count for count in counts)]
    if rows:
        large = [row for row in rows.values() if row[0] > 50_000]
        rows |= {"over 50,000, geometric mean": gmean(large), "all, geometric mean": gmean(list(rows.values()))}
        headers = ["16 channels", "a stream cycle", "a scheduled cycle", "a cycle, start to done"]
        print(tabulate([[name, *row[1:]] for name, row in rows.items()], headers, floatfmt=".2f"), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", default="ideal")
    parser.add_argument("--order", default="free")
    parser.add_argument("--sixteen", action="store_true", help=sixteen_channels.__doc__)
    arguments = parser.parse_args()
    if arguments.sixteen:
        return sixteen_channels()
    print(f"Non-zeros, on {arguments.platform}, in {arguments.order} order; a cycle is from start to done\n")
    collection(arguments.platform, arguments.order)
    rows = [[name, *figures(load_matrix(name), arguments.platform, arguments.order)] for name in GENERATED]
    print(tabulate(rows, HEADERS, floatfmt=".2f"))


if __name__ == "__main__":
    main()
