"""Fixtures for the tests of host software and whole jobs."""

import csv
import signal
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


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell starts a background job with Ctrl-C ignored, and the tests that send one would wait for ever."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
