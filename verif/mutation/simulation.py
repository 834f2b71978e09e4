"""Builds one simulator for all the mutants of a configuration, and runs `trial` in it."""

import pickle
import shutil
import tempfile
from pathlib import Path

import cocotb
import jinja2
import pytest
from cocotb_tools.runner import get_runner

from bitflume.cache import cached
from bitflume.export import Design
from bitflume.files import cache_folder
from bitflume.sim.toolchain import find_toolchain
from bitflume.spec.errors import ToolError
from bitflume.verif.mutation.netlist import SELECT, SELECT_BITS
from bitflume.verif.mutation.observed import observed
from bitflume.verif.mutation.trial import KILLS_FILE, TRIAL_FILE, Trial

_TOP = "tape"
_OPTIONS = ["--no-public-flat-rw", "--x-initial", "unique", "-Wno-fatal", "-Wno-lint", "--timescale", "1ns/1ps"]


def kills(design: Design, mutated: str, trial: Trial) -> dict[int, str]:
    """The test that fails on each mutant that one does. `mutated` is the Verilog with all of them."""
    runner = get_runner("verilator")
    runner.log.disabled = True
    simulator = _build(mutated + _tape(design))
    with tempfile.TemporaryDirectory(prefix="bitflume-") as scratch:
        folder = Path(scratch)
        (folder / TRIAL_FILE).write_bytes(pickle.dumps(trial))
        try:
            runner.test(
                "bitflume.verif.mutation.trial",
                _TOP,
                hdl_toplevel_lang="verilog",
                build_dir=simulator.parent,
                test_dir=folder,
                results_xml=str(folder / "results.xml"),
                extra_env={"COCOTB_REWRITE_ASSERTION_FILES": "", "OPENBLAS_NUM_THREADS": "1"},
                plusargs=["+verilator+rand+reset+2", "+verilator+seed+1"],
                log_file=folder / "log",
            )
            return pickle.loads((folder / KILLS_FILE).read_bytes())
        except (SystemExit, RuntimeError, FileNotFoundError):
            raise ToolError((folder / "log").read_text()[-5000:]) from None


def _tape(design: Design) -> str:
    inputs = [port for port in design.ports if not port.is_output and port.name != "clk"]
    expression, output_bits = observed(design.ports)
    return jinja2.Template(Path(__file__).with_name("tape.sv.j2").read_text(), undefined=jinja2.StrictUndefined).render(
        top=design.top,
        ports=design.ports,
        inputs=inputs,
        input_bits=sum(port.width for port in inputs),
        observed=expression,
        output_bits=output_bits,
        select=SELECT,
        select_bits=SELECT_BITS,
    )


def _build(verilog: str) -> Path:
    def make(folder: Path) -> None:
        (folder / "mutants.v").write_text(verilog)
        runner = get_runner("verilator")
        runner.log.disabled = True
        with pytest.MonkeyPatch.context() as environment:
            environment.setenv("MAKEFLAGS", "OPT_FAST=-Og OPT_GLOBAL=-O1 VM_PARALLEL_BUILDS=0")
            environment.setenv("OBJCACHE", "ccache" if shutil.which("ccache") else "")
            environment.setenv("CCACHE_DIR", str(cache_folder("ccache")))
            try:
                runner.build(
                    sources=[folder / "mutants.v"],
                    hdl_toplevel=_TOP,
                    build_args=_OPTIONS,
                    build_dir=folder,
                    log_file=folder / "log",
                )
            except RuntimeError:
                raise ToolError((folder / "log").read_text()[-5000:]) from None

    return cached("mutants", [find_toolchain().identity, cocotb.__file__, _OPTIONS, verilog], _TOP, make)
