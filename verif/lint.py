"""Verilator's opinion of an export."""

import subprocess
import tempfile
from pathlib import Path

from bitflume.export import Design, write_design
from bitflume.programs import find_program


def lint(design: Design) -> str:
    """Every warning of `-Wall`, or nothing."""
    command = [find_program("verilator"), "--lint-only", "-Wall", "--top-module", design.top, "-f", f"{design.top}.f"]
    with tempfile.TemporaryDirectory(prefix="bitflume-") as folder:
        write_design(design, Path(folder))
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return f"{done.stderr}Its exit status is {done.returncode}" if done.returncode else ""
