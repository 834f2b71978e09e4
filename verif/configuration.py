"""Tests one block with parameters of a user's choice."""

import importlib
import inspect
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bitflume.catalogue import Block
from bitflume.export import Design, write_design
from bitflume.programs import find_program
from bitflume.sim.toolchain import run_tool
from bitflume.spec.errors import InputError, ToolError
from bitflume.spec.params import Params
from bitflume.vendor.profiles import profile_of
from bitflume.vendor.testbench import Testbench
from bitflume.verif.kit.simulator import EXAMPLE_FILE, PROGRAMS, Job, run_job, waveform


def verify_block(
    block: Block, params: Params, simulator: str = "icarus", examples: int = 10, seed: int = 0, waves: bool = False
) -> Iterator[tuple[str, str]]:
    """Runs the block's sample job with fresh data, then each of its properties that holds for any parameters.

    Yields each test's name with the report of its failure, which is empty if it passed.
    """
    profile = profile_of(block)
    if profile is None:
        raise InputError(f"{block.name} has no profile, so no test of it is known to suit any parameters")
    find_program(PROGRAMS[simulator])
    design = block.export(params)
    with tempfile.TemporaryDirectory(prefix="bitflume-") as scratch:
        failure = ""
        # Verilator would build each sample anew. Where there are no properties, the samples stand in for them.
        for draw in range(1 if profile.properties or simulator == "verilator" else examples):
            bench = Testbench(design, seed + draw)
            profile.sample(bench, params)
            failure = failure or run_testbench(design, bench.verilog(), Path(scratch), simulator)
        yield "sample jobs equal the model", failure

        for entry in profile.properties:
            module, _, name = entry.partition(":")
            claim = getattr(importlib.import_module(f"bitflume.verif.{module}"), name).property
            job = Job(inspect.getfile(claim.body), name, params, design.ports, examples, seed)
            folder = Path(tempfile.mkdtemp(dir=scratch))
            failure = run_job(design, job, simulator, folder)
            if failure and waves and (folder / EXAMPLE_FILE).exists():
                again = replace(job, replay=str(folder / EXAMPLE_FILE))
                run_job(design, again, simulator, Path(tempfile.mkdtemp(dir=scratch)))
                failure += f"Waveform: {waveform(design, simulator)}"
            yield name.removeprefix("test_").replace("_", " "), failure


def run_testbench(design: Design, testbench: str, folder: Path, simulator: str = "icarus") -> str:
    """The simulator's output if the testbench does not pass, or nothing."""
    write_design(design, folder)
    (folder / "tb.v").write_text(testbench)
    sources = ["-f", f"{design.top}.f", "tb.v"]
    if simulator == "icarus":
        build, run = ["iverilog", "-o", "tb.vvp", *sources], ["vvp", "-n", "tb.vvp"]
    else:
        options = ["--binary", "-Wno-fatal", "-Wno-lint", "-Wno-style", "-MAKEFLAGS", "OPT_FAST=-O0", "-o", "tb"]
        build, run = ["verilator", *options, "--top-module", f"{design.top}_tb", *sources], ["obj_dir/tb"]
    try:
        run_tool(build, folder)
    except ToolError as error:
        return str(error)
    done = subprocess.run(run, cwd=folder, capture_output=True, text=True, check=False)
    return "" if "PASS" in done.stdout and not done.returncode else done.stdout + done.stderr
