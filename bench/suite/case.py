"""What a case of the benchmark is, and what it finds."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bitflume.platforms import load_card
from bitflume.spec.stream import BEAT_BYTES
from suite.watch import Watch

CARD = load_card("u55c")
SIZES = {"tiny": 300, "usual": 100_000, "large": 1_000_000}  # non-zeros, elements or cells
ANY_SIZE = "usual"  # of a case that has only one
_TRIP_CYCLES = 50  # of one read or one write of the card's memory


@dataclass(frozen=True)
class Figures:
    work: int = 1  # in the feature's unit
    cycles: int | None = None
    roofline: float | None = None  # cycles
    peer: str | None = None
    peer_seconds: float | None = None  # for the same work, on one core of this host
    seconds: float | None = None  # what the target is for, if not the whole case
    target_seconds: float | None = None


class Case(NamedTuple):
    """`run` times its job with the watch, and raises if the result is wrong."""

    feature: str
    interface: str
    input: str
    size: str
    run: Callable[[Watch], Figures]

    @property
    def name(self) -> str:
        return " / ".join(self[:4])


def roofline(beats: float, cus: int = 1, writes: bool = True) -> float:
    """Each compute unit takes a beat of its longest stream in every cycle."""
    return (1 + writes) * _TRIP_CYCLES + beats / cus


def beats_of(nbytes: float) -> float:
    return nbytes / BEAT_BYTES


def least_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """Of processor time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)
