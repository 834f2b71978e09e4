"""The pytest side of a property: builds the exported Verilog, runs the simulator and reports a failure."""

import hashlib
import os
import pickle
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import cocotb
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import Runner, get_runner

from bitflume.cache import cached
from bitflume.export import Design, Port, write_design
from bitflume.files import cache_folder
from bitflume.programs import find_program
from bitflume.spec.errors import ToolError
from bitflume.spec.params import Params

JOB_VARIABLE = "BITFLUME_JOB"
EXAMPLE_FILE = "example.pickle"
REPORT_FILE = "report.txt"
PROGRAMS = {"icarus": "iverilog", "verilator": "verilator"}


@dataclass(frozen=True)
class Job:
    file: str
    test: str
    params: Params
    ports: tuple[Port, ...]
    examples: int
    seed: int = 0
    replay: str | None = None
    verilator_options: tuple[str, ...] = ()


def simulate(design: Design, job: Job, request: pytest.FixtureRequest) -> None:
    __tracebackhide__ = True
    simulator, replay = request.config.getoption("sim"), request.config.getoption("replay")
    folder: Path = request.getfixturevalue("tmp_path")
    job = replace(job, seed=request.config.getoption("seed"), replay=replay and str(Path(replay).absolute()))
    if recorder := request.config.pluginmanager.get_plugin("rtl-coverage"):
        design = replace(design, sources=recorder.instrument(design.sources) or pytest.skip("no plan measures it"))
        job = replace(job, verilator_options=recorder.options)
    try:
        report = run_job(design, job, simulator, folder)
    except ToolError as error:
        pytest.fail(str(error), pytrace=False)
    if recorder and not report:
        shutil.move(folder / "coverage.dat", recorder.folder)
    if replay:
        print(f"Waveform: {waveform(design, simulator)}")
    elif report and (example := folder / EXAMPLE_FILE).exists():
        kept = cache_folder("failures") / f"{job.test}-{hashlib.sha256(example.read_bytes()).hexdigest()[:8]}.pickle"
        shutil.copy(example, kept)
        test = f"{os.path.relpath(job.file, request.config.invocation_params.dir)}::{request.node.name}"
        command = ["./run", "pytest", test, "-m", "", "--sim", simulator, f"--replay={kept}"]
        report += f"\nReplay it with a waveform:\n  {shlex.join(command)}"
    if report:
        pytest.fail(report + f"\nWaveform: {waveform(design, simulator)}" * bool(replay), pytrace=False)


def waveform(design: Design, simulator: str) -> Path:
    """Where a replay writes it."""
    return cache_folder("failures") / f"{design.top}.{'fst' if simulator == 'icarus' else 'vcd'}"


def run_job(design: Design, job: Job, simulator: str, folder: Path) -> str:
    """Runs in the empty `folder`, and returns the report of a failure, or nothing."""
    (folder / "job.pickle").write_bytes(pickle.dumps(job))
    program = find_program(PROGRAMS[simulator])
    runner = get_runner(simulator)
    runner.log.disabled = True  # its command lines would bury the report
    waves = waveform(design, simulator) if job.replay else None
    build = _build(runner, simulator, program, design, bool(waves), job.verilator_options)
    try:
        results = runner.test(
            "bitflume.verif.kit.entry",
            design.top,
            hdl_toplevel_lang="verilog",
            build_dir=build,
            test_dir=folder,
            results_xml=str(folder / "results.xml"),  # a test's own name can be too long for a file
            # Rewriting assertions in every module that the simulator imports would take seconds.
            extra_env={
                JOB_VARIABLE: str(folder / "job.pickle"),
                "COCOTB_REWRITE_ASSERTION_FILES": "test_*.py",
                # The libraries' chatter would bury the cause of a failure.
                "PYTHONWARNINGS": "ignore",
                "COCOTB_LOG_LEVEL": "WARNING",
                "GPI_LOG_LEVEL": "WARNING",
            },
            test_args=["--trace-file", str(waves)] if waves and simulator == "verilator" else [],
            plusargs=[f"+dumpfile_path={waves}", "+verilator+rand+reset+2", f"+verilator+seed+{job.seed + 1}"],
            waves=bool(waves),
            log_file=folder / "simulator.log",
        )
        if get_results(results) == (1, 0):  # one test, and no failure
            return ""
    except (SystemExit, RuntimeError):
        pass
    log = next(path for name in (REPORT_FILE, "simulator.log") if (path := folder / name).exists())
    return log.read_text() or "the simulator stopped without a result"


def _build(runner: Runner, simulator: str, program: str, design: Design, waves: bool, options: tuple[str, ...]) -> Path:
    def make(folder: Path) -> None:
        sources = [path for path in write_design(design, folder) if path.suffix == ".v"]
        with pytest.MonkeyPatch.context() as environment:
            arguments = _prepare_verilator(design, folder, environment) if simulator == "verilator" else []
            try:
                runner.build(
                    sources=sources,
                    hdl_toplevel=design.top,
                    build_args=[*arguments, *options],
                    build_dir=folder,
                    always=True,
                    waves=waves,
                    log_file=folder / "build.log",
                )
            except RuntimeError:
                raise ToolError((folder / "build.log").read_text()) from None

    # The program's path stands for its version, and for cocotb's libraries, which a build links by path.
    inputs = [program, Path(program).stat().st_size, cocotb.__version__, waves, options, dict(design.sources)]
    product = "sim.vvp" if simulator == "icarus" else design.top
    return cached(f"{design.top}-{simulator}", inputs, product, make).parent


def _prepare_verilator(design: Design, folder: Path, environment: pytest.MonkeyPatch) -> list[str]:
    """A test simulates few cycles, so a quick build matters most; and it needs to see only the ports."""
    (folder / "ports.vlt").write_text(
        "`verilator_config\n"
        + "".join(f'public_flat_rw -module "{design.top}" -var "{p.name}"\n' for p in design.ports)
    )
    environment.setenv("MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O1 VM_PARALLEL_BUILDS=0")
    environment.setenv("OBJCACHE", "ccache" if shutil.which("ccache") else "")
    environment.setenv("CCACHE_DIR", str(cache_folder("ccache")))
    return ["--no-public-flat-rw", "--x-initial", "unique", str(folder / "ports.vlt")]
