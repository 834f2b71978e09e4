"""Building, caching, and the device as a C program sees it."""

import os
import signal
import subprocess
import threading
from functools import partial
from pathlib import Path

import pytest

from bitflume.cache import cached
from bitflume.platforms import load_card
from bitflume.sim import Simulator, build_kernel, build_kernels, core_library, settings
from bitflume.sim.build import SOURCES
from bitflume.sim.toolchain import find_toolchain, in_parallel, run_tool
from bitflume.spec.errors import InputError, ToolError


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BITFLUME_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def test_a_c_program_runs_a_job(sources, tmp_path):
    [kernel] = build_kernels([(sources(), "copier", 3)])
    source, program = Path(__file__).with_name("host.c"), tmp_path / "host"
    as_c = ["-x", "c", "-std=c99", "-Wall", "-Werror", f"-I{SOURCES}", source, "-x", "none"]
    subprocess.run([find_toolchain().compiler, *as_c, core_library(), "-o", program], check=True)
    result = subprocess.run([program, settings(load_card("u55c")), kernel], capture_output=True, text=True)
    assert (result.stdout, result.returncode) == ("6400 bytes\n", 0)


def test_a_cached_kernel_opens_without_any_process(sources, monkeypatch):
    build_kernels([(sources(), "copier", 3)])
    monkeypatch.setattr(subprocess, "Popen", None)
    assert Simulator().open_kernel(sources(), "copier", [0, 1, 2]).read(0) == 4


def test_a_changed_source_is_built_anew_and_an_odd_width_is_refused(sources):
    with pytest.raises(InputError, match="m_axi_2 must have 256 or 512 data bits, not 128"):
        Simulator().open_kernel(sources((512, 512, 128)), "copier", [0, 1, 2])


@pytest.mark.long
def test_32_ports_build_from_nothing_in_a_folder_with_a_space(sources, empty_cache):
    path = build_kernel(sources((512,) * 32), "copier", 32)
    assert path.is_relative_to(empty_cache)
    assert Simulator().open_kernel(sources((512,) * 32), "copier", range(32)).run([]).cycles < 5


@pytest.mark.parametrize(("masters", "message"), [(2, "missing pin: 'm_axi_2_"), (4, "Pin not found: 'm_axi_3_")])
def test_the_wrong_number_of_ports_is_reported(sources, masters, message):
    with pytest.raises(ToolError, match=message):
        build_kernel(sources(), "copier", masters)


def test_bad_verilog_is_reported_with_its_file_and_line():
    with pytest.raises(ToolError, match=r"broken\.v:2"):
        build_kernel({"broken.v": "module broken;\nwire = ;\nendmodule\n"}, "broken", 1)


@pytest.mark.parametrize(
    "arguments",
    [({"../up.v": ""}, "top", 1), ({"-f.v": ""}, "top", 1), ({}, "a b", 1), ({}, "top", 0), ({}, "top", 33)],
)
def test_bad_names_and_counts_are_refused(arguments):
    with pytest.raises(InputError):
        build_kernel(*arguments)


def test_a_missing_tool_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match=r"verilator is not on the PATH.*conda-forge"):
        build_kernel({}, "top", 1)


def test_builds_at_the_same_time_do_the_work_once(empty_cache):
    made = []

    def make(folder):
        made.append(folder)
        run_tool(["sh", "-c", "sleep 0.1; echo whole > product"], folder)

    paths = in_parallel([partial(cached, "thing", ["inputs"], "product", make)] * 4)
    assert len(made) == 1
    assert {path.read_text() for path in paths} == {"whole\n"}
    assert cached("thing", ["other inputs"], "product", make) != paths[0]


@pytest.mark.timeout(60)
def test_an_interrupt_ends_the_tools_and_caches_nothing(empty_cache):
    def make(folder):
        in_parallel([partial(run_tool, ["sh", "-c", "echo half > product; sleep 600"], folder)] * 8)

    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        in_parallel([partial(cached, "thing", [], "product", make)])
    assert not list(empty_cache.rglob("product"))
    assert (
        cached("thing", [], "product", partial(run_tool, ["sh", "-c", "echo whole > product"])).read_text() == "whole\n"
    )
