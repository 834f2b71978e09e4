"""One seeded search by hypothesis."""

from collections.abc import Callable

import hypothesis
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.database import ExampleDatabase

SEEDS = st.integers(0, (1 << 20) - 1)
"""Hypothesis begins every search with the same, simplest example. A costly claim skips it, by its seed of zero."""


def search(claim: Callable[..., None], examples: int, seed: int, database: ExampleDatabase | None = None) -> None:
    """`claim` has its strategies from `given`, and gets `examples` after the simplest.

    A failure is shrunk, kept in `database` to be tried first, and raised with its input in a note.
    """
    settings = hypothesis.settings(
        max_examples=1 + examples,
        deadline=None,
        database=database,
        derandomize=False,
        phases=[Phase.reuse, Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    settings(hypothesis.seed(seed)(claim))()  # in this order, since a seed turns the database off
