"""Finds Verilator and its C++ compiler, and runs tools on all cores."""

import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bitflume.programs import find_program
from bitflume.spec.errors import ToolError

CORES = len(os.sched_getaffinity(0))
_free_cores = threading.Semaphore(CORES)
_interrupted = threading.Event()


@dataclass(frozen=True)
class Toolchain:
    verilator: str
    compiler: str
    include: Path
    identity: str


def find_toolchain() -> Toolchain:
    """Starts no process, so that opening a cached build stays quick."""
    verilator = find_program("verilator")
    root = os.environ.get("VERILATOR_ROOT") or Path(verilator).resolve().parents[1] / "share" / "verilator"
    include = Path(root) / "include"
    try:
        version = (include / "verilated_config.h").read_text()
        [compiler_name] = re.findall(r"^CXX = (\S+)", (include / "verilated.mk").read_text(), re.MULTILINE)
    except (OSError, ValueError) as error:
        raise ToolError(f"{include} does not hold Verilator's files; set VERILATOR_ROOT") from error
    compiler = find_program(compiler_name, part_of="verilator")
    stamp = Path(compiler).stat()
    return Toolchain(verilator, compiler, include, f"{version} {compiler_name} {stamp.st_size} {stamp.st_mtime_ns}")


def run_tool(command: list[str], folder: Path) -> None:
    """Each tool gets a process group, so that an interrupt can end a compiler's children too."""
    with _free_cores, tempfile.TemporaryFile("w+", errors="replace", dir=folder) as log, ExitStack() as cleanup:
        with _signals_held():  # or one could come between the tool's start and our knowing of it
            tool = cleanup.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, process_group=0))
            cleanup.callback(_end, tool)
        while tool.poll() is None:
            if _interrupted.wait(0.01):
                raise KeyboardInterrupt
        if tool.returncode:
            log.seek(0)
            raise ToolError(
                f"{Path(command[0]).name} failed with status {tool.returncode}:\n{''.join(islice(log, 30))}"
            )


def _end(tool: subprocess.Popen[bytes]) -> None:
    if tool.poll() is None:
        os.killpg(tool.pid, signal.SIGTERM)


@contextmanager
def _signals_held() -> Iterator[None]:
    """Their handlers run after the body. A mask would not do, since the tool would inherit it."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) * (threading.current_thread() is threading.main_thread())
    handled, held = [each for each in numbers if callable(signal.getsignal(each))], list[int]()
    handlers = {each: signal.signal(each, lambda number, _: held.append(number)) for each in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for came in held:
            signal.raise_signal(came)


def in_parallel[T](jobs: Iterable[Callable[[], T]]) -> list[T]:
    """`run_tool` shares the cores out among the jobs, however deeply they nest."""
    with ExitStack() as cleanup:
        pool = ThreadPoolExecutor(2 * CORES)
        try:
            return [future.result() for future in [pool.submit(job) for job in jobs]]
        except KeyboardInterrupt:
            if threading.current_thread() is threading.main_thread():  # only this thread receives signals
                _interrupted.set()
                cleanup.callback(_interrupted.clear)
            raise
        finally:
            pool.shutdown(cancel_futures=True)
