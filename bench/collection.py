"""The real matrices beside the checkout, for the benchmarks that use them."""

import csv
from collections.abc import Iterator
from pathlib import Path

from scipy.sparse import csr_array

from bitflume import load_matrix

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "matrices"


def real_matrices() -> Iterator[tuple[dict[str, str], csr_array]]:
    """Each row of the index with its matrix; none, saying why, where the folder is absent."""
    if not FOLDER.is_dir():
        print(f"Skipping the real matrices: they are not in {FOLDER}")
        return
    with (FOLDER / "index.tsv").open() as index:
        for row in csv.DictReader(index, delimiter="\t"):
            yield row, load_matrix(str(FOLDER / f"{row['name']}.mtx.gz"))
