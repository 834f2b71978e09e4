"""Wall time, processor time and peak memory of a job, in this process or in another."""

import ctypes
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from suite import USERS_ENVIRONMENT

_LAUNCH = Path(__file__).with_name("launch.py")


def processor_seconds() -> float:
    """Of this process, and of the children that have ended."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Watch:
    """Holds the figures of the latest job that it timed. `folder` is scratch space, and where commands run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.wall = self.processor = self.megabytes = 0.0

    def __call__[T](self, job: Callable[[], T]) -> T:
        """Its memory is the most that it adds to the process."""
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, wall, processor = _peak_kib(), time.perf_counter(), processor_seconds()
        result = job()
        self.wall, self.processor = time.perf_counter() - wall, processor_seconds() - processor
        self.megabytes = (_peak_kib() - before) * 1024 / 1e6
        return result

    def command(self, *words: object, statuses: Collection[int] = (0,)) -> str:
        """Its standard output. Its memory is the peak of its largest process."""
        with tempfile.NamedTemporaryFile() as peak:
            line = [sys.executable, "-S", str(_LAUNCH), peak.name, *map(str, words)]
            done = self(
                lambda: subprocess.run(line, cwd=self.folder, env=USERS_ENVIRONMENT, capture_output=True, text=True)
            )
            if done.returncode not in statuses:
                raise RuntimeError(f"{words[0]} ended with status {done.returncode}: {done.stderr[-500:]}")
            self.megabytes = int(peak.read()) * 1024 / 1e6
        return done.stdout

    def bitflume(self, *words: object, statuses: Collection[int] = (0,)) -> dict[str, Any]:
        return json.loads(self.command("bitflume", *words, "--json", statuses=statuses))


def _peak_kib() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
