"""Runs trials until time is up. A trial is a function of its target and its number, so those two replay it."""

import contextlib
import itertools
import math
import multiprocessing
import os
import random
import shutil
import signal
import tempfile
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path

from bitflume.catalogue import BLOCKS
from bitflume.files import cache_folder
from bitflume.spec.errors import InputError
from bitflume.spec.params import unknown
from bitflume.verif.fuzz import trial

OUTCOMES = ("passed", "failed", "unfinished")
TRIALS = 1 << 20
_MOST_SECONDS = 900  # of one trial. Simulations find hangs by counting cycles, so a longer one is only slow.
_GRACE = 1.1  # trials that have begun may make the run this much longer


@dataclass(frozen=True)
class Trial:
    target: str
    number: int
    outcome: str
    report: str
    cpu_seconds: float

    @property
    def replay(self) -> str:
        return f"bitflume fuzz {self.target} --replay {self.number}"


class _Running:
    """A trial in a forked process, which imports nothing again and may crash."""

    def __init__(self, target: str, number: int, deadline: float) -> None:
        self.target, self.number, self.deadline = target, number, deadline
        self.scratch = Path(tempfile.mkdtemp(prefix="bitflume-"))
        (self.scratch / trial.LOG).touch()
        self.process = multiprocessing.get_context("fork").Process(
            target=trial.run, args=(target, number, self.scratch)
        )
        self.process.start()

    def finish(self, has_ended: bool) -> Trial:
        """A failure stays in the cache until it passes."""
        before, kept = _children_seconds(), trial.database(self.target, self.number)
        self.process.join(None if has_ended else 0)
        status, report = self.process.exitcode, (self.scratch / trial.LOG).read_text("utf-8", "replace").strip()
        self.stop()
        if status == 0:
            outcome = "passed"
            shutil.rmtree(kept, ignore_errors=True)
        elif status or any(path.is_file() for path in kept.rglob("*")):  # time may run out while it shrinks
            outcome = "failed"
            report += f"\nIt died of signal {-status}" if status and status < 0 else ""
            kept.mkdir(parents=True, exist_ok=True)
        else:
            outcome = "unfinished"
            shutil.rmtree(kept, ignore_errors=True)
        return Trial(self.target, self.number, outcome, report, _children_seconds() - before)

    def stop(self) -> None:
        """With its simulator. An interrupt comes first, so that it can end the compilers that it started."""
        assert self.process.pid
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.join(5)
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        shutil.rmtree(self.scratch, ignore_errors=True)


def choose(name: str | None) -> list[str]:
    targets = [*trial.WHOLE, *BLOCKS]
    if name is not None and name not in targets:
        raise InputError(unknown("block", name, targets))
    return [name] if name else targets


def plan(targets: Sequence[str], seed: int | None = None) -> Iterator[tuple[str, int]]:
    """Earlier failures first, and then rounds of one trial for each target."""
    for name in targets:
        yield from ((name, int(path.name)) for path in sorted(cache_folder("fuzz").glob(f"{name}/[0-9]*/")))
    draws = random.Random(seed)
    while True:
        yield from ((name, draws.randrange(TRIALS)) for name in draws.sample(targets, len(targets)))


def run(planned: Iterable[tuple[str, int]], seconds: float = math.inf, jobs: int = 1) -> Generator[Trial]:
    """Starts trials for `seconds`, `jobs` at a time."""
    start, running = time.monotonic(), list[_Running]()
    due = itertools.takewhile(lambda _: time.monotonic() < start + seconds, planned)
    limit = _MOST_SECONDS if seconds < math.inf else math.inf
    try:
        while True:
            for target, number in itertools.islice(due, jobs - len(running)):
                trial.prepare(target)
                running.append(_Running(target, number, min(time.monotonic() + limit, start + _GRACE * seconds)))
            if not running:
                return
            ended = wait([each.process.sentinel for each in running], timeout=0.5)
            for each in [*running]:
                has_ended = each.process.sentinel in ended
                if has_ended or time.monotonic() > each.deadline:
                    finished = each.finish(has_ended)
                    running.remove(each)
                    yield finished
    finally:
        for each in running:
            each.stop()


def _children_seconds() -> float:
    return sum(os.times()[2:4])
