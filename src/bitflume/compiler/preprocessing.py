"""Runs a C or Fortran compiler for its preprocessor, whose macros can make a short source endless."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bitflume.programs import find_program
from bitflume.spec.errors import InputError

MOST_SOURCE_BYTES = 4 << 20
SECONDS = 15
_MOST_OUTPUT = 32 << 20


def options(folders: Sequence[Path | str], defines: Sequence[str]) -> list[str]:
    for each in defines:
        if not re.match(r"[A-Za-z_]", each):
            raise InputError(f"a definition is NAME or NAME=VALUE, not {each!r}")
    return [*(f"-I{Path(each).absolute()}" for each in folders), *(f"-D{each}" for each in defines)]


def expand(path: Path, program: str, arguments: Sequence[str], text: str = "") -> subprocess.CompletedProcess[str]:
    """`path` is the source that a refusal names, and `text` the program's standard input."""
    command = [find_program(program), *arguments]
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"{path}: {program} did not finish in {SECONDS} s") from None
    if len(done.stdout) > _MOST_OUTPUT:
        raise InputError(f"{path} is too long once its macros are expanded")
    return done
