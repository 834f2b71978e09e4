"""Fixtures for the tests of host software and whole jobs."""

import csv
from pathlib import Path

import pytest

from bitflume.inputs import load_matrix


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of outside matrices and samples that sits beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip(f"needs the outside samples in {folder}")
    return folder


@pytest.fixture(scope="session")
def collection(shared):
    """The real matrices by name, each with its row of the index."""
    with (shared / "matrices" / "index.tsv").open() as index:
        rows = list(csv.DictReader(index, delimiter="\t"))
    return {row["name"]: (load_matrix(str(shared / "matrices" / f"{row['name']}.mtx.gz")), row) for row in rows}
