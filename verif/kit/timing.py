"""What hypothesis draws besides data: stalls on every port, and resets."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from hypothesis import strategies as st


@dataclass(frozen=True)
class Stalls:
    """One port's repeating pattern of (cycles paused, cycles running); empty for none."""

    runs: tuple[tuple[int, int], ...] = ()
    waits_for_valid: bool = False  # as a receiver, it raises ready only once it sees valid

    def pauses(self) -> Iterator[bool]:
        pattern = [paused for pause, run in self.runs for paused in [True] * pause + [False] * run]
        return itertools.cycle(pattern or [False])


@dataclass(frozen=True)
class Timing:
    stalls: tuple[Stalls, ...] = ()  # dealt to the ports in turn
    starts_in_reset: bool = False  # beats are already offered while reset is high
    reset_after: int | None = None  # cycles after which a first run is cut short by reset


_runs = st.lists(st.tuples(st.integers(1, 3) | st.integers(1, 12), st.integers(1, 8)), max_size=4)
_long_runs = st.lists(st.tuples(st.integers(40, 150), st.integers(10, 60)), min_size=1, max_size=1)
_stalls = st.builds(Stalls, (_runs | _runs | _long_runs).map(tuple), st.booleans())
timings = st.builds(
    Timing,
    st.lists(_stalls, max_size=6).map(tuple),
    st.booleans(),
    st.none() | st.none() | st.integers(1, 30) | st.integers(1, 200),
)
