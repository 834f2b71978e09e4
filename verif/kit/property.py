"""`holds`: turns a property of a block into pytest tests that run its exported Verilog."""

import inspect
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

import pytest
from hypothesis.strategies import SearchStrategy

from bitflume import catalogue
from bitflume.spec.params import Params
from bitflume.verif.kit.simulator import Job, simulate

type Body = Callable[..., Coroutine[Any, Any, None]]


@dataclass(frozen=True)
class Property:
    body: Body
    given: Callable[[Any], dict[str, SearchStrategy[Any]]]
    stalls: bool
    max_cycles: int
    block: str | catalogue.Block
    configs: Sequence[Params]
    examples: int


def holds(
    block: str | catalogue.Block,
    configs: Sequence[Params],
    given: Callable[[Any], dict[str, SearchStrategy[Any]]] = lambda params: {},
    examples: int = 30,
    stalls: bool = True,
    max_cycles: int = 20_000,
) -> Callable[[Body], Callable[..., None]]:
    """Decorates `async def test_...(bench, **drawn)`, which must hold for each of `configs`.

    `given(params)` names a strategy for each argument after `bench`. Unless `stalls` is off, as for a test of rate,
    hypothesis also draws stalls and resets; the body runs again from its start after a reset. An example that takes
    over `max_cycles` fails as a hang; under stalls it may take 30 times as long, while beats still move.
    """

    def decorate(body: Body) -> Callable[..., None]:
        def test(params: Params, request: pytest.FixtureRequest) -> None:
            __tracebackhide__ = True
            design = (catalogue.find(block) if isinstance(block, str) else block).export(params)
            count = examples * request.config.getoption("effort")
            simulate(design, Job(inspect.getfile(body), body.__name__, params, design.ports, count), request)

        test.__doc__ = body.__doc__
        vars(test)["property"] = Property(body, given, stalls, max_cycles, block, configs, examples)
        names = [",".join(f"{key}={value}" for key, value in each.settings().items()) or "default" for each in configs]
        return pytest.mark.parametrize("params", configs, ids=names)(test)

    return decorate
