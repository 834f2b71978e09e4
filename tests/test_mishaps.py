"""Ctrl-C, a full disk and two runs at once leave no half-written output, stray process or traceback."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from bitflume.cli import main
from bitflume.sim.toolchain import run_tool

SOURCES = {
    "twice.cl": "kernel void twice(global int *a) { int i = get_global_id(0); a[i] += a[i]; }",
    "add.f90": "subroutine add(k)\nk = k + 1\nend\n",  # it needs no kernel, and so no build
}
COMMANDS = {
    "solve": "solve cube:2 --backend model --out out/x.npy",
    "spmv": "spmv cube:2 --backend model --save out/a.npz",
    "export": "export fifo -o out",
    "pack": "pack cube:2 -o out",
    "compile": "compile twice.cl -o out",
    "link": "link out",
    "run": "run twice.cl --args in.npz --global 64 --backend model --out out/a.npz",
    "contexts": "contexts twice.cl -o out",
    "map": "map twice.cl --contexts fabrics --out out/twice.bit",
}
BEFORE = {"link": "compile add.f90 -o out", "map": "contexts twice.cl -o fabrics"}


@pytest.fixture(params=COMMANDS)
def words(request, tmp_path, monkeypatch):
    """A command, in a folder that has its inputs."""
    monkeypatch.chdir(tmp_path)
    for name, text in SOURCES.items():
        Path(name).write_text(text)
    np.savez("in.npz", a=np.arange(64, dtype=np.int32))
    Path("out").mkdir()
    if request.param in BEFORE:
        assert main(BEFORE[request.param].split()) == 0
    return COMMANDS[request.param].split()


def outputs():
    """Scratch folders count too."""
    return {path: path.is_file() and path.read_bytes() for path in Path("out").rglob("*") if not is_own_folder(path)}


def is_own_folder(path):
    return path.is_dir() and not path.name.startswith(".")


@contextlib.contextmanager
def restored():
    """Puts the outputs back as they were."""
    shutil.copytree("out", "before")
    yield
    shutil.rmtree("out")
    Path("before").rename("out")


def start(*words, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True, "process_group": 0} | options
    return subprocess.Popen([sys.executable, "-m", "bitflume", *words], **options)


def printed_by(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return done.stdout, done.stderr


def test_a_full_disk_or_an_interrupt_while_it_writes_changes_nothing(words, capsys, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before, limits = outputs(), resource.getrlimit(resource.RLIMIT_FSIZE)
    with restored():
        assert main(words) == 0
        whole = outputs()
    capsys.readouterr()
    largest = max(len(data) for path, data in whole.items() if path not in before)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest - 1, limits[1]))
    try:
        status = main(words)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    [line] = capsys.readouterr().err.splitlines()
    assert (status, outputs()) == (2, before) and line.endswith("File too large")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupt)
        assert (main(words), outputs()) == (130, before)
    assert (main(words), outputs()) == (0, whole)


@pytest.mark.long
def test_ctrl_c_at_any_time_or_a_second_run_leaves_all_or_nothing(words):
    before = outputs()
    with restored():
        assert [(run.communicate()[1], run.returncode) for run in (start(*words), start(*words))] == [("", 0)] * 2
        shared = outputs()
    with restored():
        began = time.monotonic()
        assert start(*words).communicate()[1] == ""
        seconds, whole = time.monotonic() - began, outputs()
    assert shared == whole
    for share in (0.3, 0.5, 0.7, 0.85):
        with restored():
            run = start(*words)
            time.sleep(share * seconds)
            os.killpg(run.pid, signal.SIGINT)
            assert run.communicate()[1] in ("bitflume: interrupted\n", "")
            assert outputs() in (before, whole)
            with pytest.raises(ProcessLookupError):
                os.killpg(run.pid, 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(("command", "tool"), [("area fork", "yosys"), ("verify fork", "iverilog")])
def test_a_signal_ends_the_tool_and_its_children(tmp_path, command, tool, number):
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("the tests were started with this signal ignored")
    os.mkfifo(pipe := tmp_path / "pipe")
    (tmp_path / tool).write_text(f"#!/bin/sh\nsleep 600 >'{pipe}' &\nwait\n")
    (tmp_path / tool).chmod(0o755)
    (scratch := tmp_path / "scratch").mkdir()
    places = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "BITFLUME_CACHE": str(scratch), "TMPDIR": str(scratch)}
    run = start(*command.split(), env=os.environ | places)
    with pipe.open() as held_by_the_child:
        run.send_signal(number)
        assert held_by_the_child.read() == ""
    assert (run.communicate()[1], run.returncode) == ("bitflume: interrupted\n", 128 + number)
    assert not list(scratch.rglob("*.v"))


def test_an_interrupt_just_as_a_tool_starts_ends_it(tmp_path, monkeypatch):
    def start_then_interrupt(*arguments, **options):
        tools.append(popen(*arguments, **options))
        signal.raise_signal(signal.SIGINT)
        return tools[0]

    tools, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", start_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run_tool(["sleep", "20"], tmp_path)
    assert tools[0].wait() == -signal.SIGTERM


def test_an_interrupt_that_python_drops_is_raised_again():
    script = """
import signal, time
from bitflume.cli import interrupts
class Careless:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
try:
    with interrupts.watched():
        Careless()
        time.sleep(60)
except KeyboardInterrupt:
    print("raised")
"""
    assert printed_by(script) == ("raised\n", "")


def test_a_report_to_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        run = start("export", "--list", stdout=full)
        assert (run.communicate()[1], run.returncode) == ("bitflume: error: [Errno 28] No space left on device\n", 3)


def test_an_interrupt_waits_until_a_library_in_c_has_started():
    script = """
import enum, signal, time
from bitflume.cli import interrupts

def interrupted(*given, make=enum.EnumType.__call__, **named):
    if given[1:2] == ("error",):  # an enum that islpy's C++ makes as it starts
        signal.raise_signal(signal.SIGINT)
    return make(*given, **named)

enum.EnumType.__call__ = interrupted
try:
    with interrupts.watched():
        import islpy
        time.sleep(60)
except KeyboardInterrupt:
    print("interrupted")
"""
    assert printed_by(script) == ("interrupted\n", "")
