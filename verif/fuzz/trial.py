"""What a trial does, in a process of its own."""

import gc
import importlib
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import hypothesis
from hypothesis.database import DirectoryBasedExampleDatabase
from hypothesis.internal.conjecture import engine

from bitflume.catalogue import BLOCKS
from bitflume.files import cache_folder
from bitflume.programs import find_program
from bitflume.spec.errors import ToolError
from bitflume.verif.fuzz import blocks
from bitflume.verif.fuzz.search import search

WHOLE = {
    "packer": ["verilator"],
    "fortran": ["gfortran", "verilator"],
    "opencl": ["clang", "verilator"],
    "readers": [],
}
"""Each is a module here, with the programs that it needs."""
LOG = "log.txt"


def prepare(target: str) -> None:
    """Imports what its trials need, once for all of them."""
    hypothesis.configuration.set_hypothesis_home_dir(cache_folder("hypothesis"))
    try:
        for program in WHOLE.get(target, ["iverilog", "verilator"]):
            find_program(program)
        if target in WHOLE:
            importlib.import_module(f"bitflume.verif.fuzz.{target}")
    except (ToolError, ModuleNotFoundError) as error:
        raise ToolError(f"cannot fuzz {target}: {error}") from error


def database(target: str, number: int) -> Path:
    """Where hypothesis keeps the trial's smallest failing example."""
    return cache_folder("fuzz") / target / str(number)


def run(target: str, number: int, scratch: Path) -> None:
    """Prints to `LOG` in `scratch`, and exits with 1 if a claim fails."""
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    gc.freeze()  # or each collection would copy the parent's pages
    os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    sys.stdout = sys.stderr = (scratch / LOG).open("a", buffering=1, encoding="utf-8")
    for stream in (1, 2):
        os.dup2(sys.stdout.fileno(), stream)
    engine.MAX_SHRINKING_SECONDS = 60
    claims = blocks.claims(BLOCKS[target]) if target in BLOCKS else sys.modules[f"{__package__}.{target}"].CLAIMS
    try:
        for claim, examples in claims:
            search(claim, examples, number, DirectoryBasedExampleDatabase(database(target, number)))
    except Exception as error:
        traceback.print_exception(error, limit=-1 if isinstance(error, AssertionError) else None)
        sys.exit(1)
