"""Draws a property's examples: the same ones for the same seed."""

from collections.abc import Callable
from typing import Any

import hypothesis
from hypothesis import Phase
from hypothesis import strategies as st

from bitflume.spec.params import Params
from bitflume.verif.kit.property import Property
from bitflume.verif.kit.timing import Timing, timings

type Example = tuple[dict[str, Any], Timing]


def explore(claim: Property, params: Params, count: int, seed: int, run: Callable[..., object]) -> None:
    """Calls `run(drawn, timing)` for each example, and shrinks the first for which it raises."""

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.fixed_dictionaries(claim.given(params)), timings if claim.stalls else st.just(Timing()))
    def search(drawn: dict[str, Any], timing: Timing) -> None:
        run(drawn, timing)

    search()
