"""A block with drawn parameters passes Verilator's lint and `bitflume verify`."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable
from typing import Any

from hypothesis import given, reject
from hypothesis import strategies as st

from bitflume.catalogue import Block
from bitflume.spec.errors import ParameterError
from bitflume.spec.params import Params
from bitflume.vendor.profiles import profile_of
from bitflume.verif.configuration import verify_block
from bitflume.verif.fuzz.search import SEEDS
from bitflume.verif.lint import lint

_EXAMPLES, _FEW = 6, 2
_SLOW = ("pcg",)  # on Icarus an example takes ten seconds
# These multiply a design's size. Small designs simulate quickly, and their corners are near.
_MOST = {"lanes": 8, "cus": 2, "masters": 5, "ports": 3, "steps": 3, "radius": 2, "window": 1024, "vector_lines": 256}
_MOST_STENCIL_OPERATORS = 60


def claims(block: Block) -> list[tuple[Callable[..., None], int]]:
    profile = profile_of(block)
    examples = _EXAMPLES if profile and profile.properties and block.name not in _SLOW else _FEW
    tries = itertools.count()

    @given(SEEDS, parameters(block))
    def verified(seed: int, params: Params) -> None:
        if not seed:
            return
        try:
            design = block.export(params)
        except ParameterError:
            reject()
        settings = "".join(f" --set {key}={value}" for key, value in params.settings().items())
        command = f"bitflume verify {block.name}{settings} --examples {examples} --seed {seed}"
        if not next(tries):  # the rest are made while it shrinks
            print(command)
        warnings = lint(design)
        assert not warnings, f"{warnings}\nOf: bitflume export {block.name}{settings}"
        for name, failure in verify_block(block, params, examples=examples, seed=seed):
            assert not failure, f"{name}:\n{failure}\nFor a waveform:\n  {command} --waves"

    return [(verified, 1)]


def parameters(block: Block) -> st.SearchStrategy[Params]:
    """They shrink towards the smallest design."""
    wishes = st.fixed_dictionaries({field.name: _values(field) for field in dataclasses.fields(block.params)})
    return wishes.map(lambda wished: _nearest(block.params(), wished)).filter(_is_small)


def _values(field: dataclasses.Field[Any]) -> st.SearchStrategy[Any]:
    default: Any = field.default
    allowed = field.metadata["allowed"]
    if allowed is None:
        addresses = st.just(default) | st.integers(20, 40).map(lambda power: 1 << power)
        return st.booleans() if isinstance(default, bool) else addresses
    if isinstance(default, str):
        return st.sampled_from(list(allowed))
    most = _MOST.get(field.name, 2 * max(4, *default, 0) if isinstance(default, tuple) else max(8, 2 * default))
    values = (allowed if isinstance(allowed, range) else sorted(allowed))[:1024]
    choices = [each for each in values if each <= most] or values[:1]
    each = st.sampled_from(choices[:4]) | st.sampled_from(choices)
    return st.lists(each, max_size=5).map(tuple) if isinstance(default, tuple) else each


def _nearest(params: Params, wished: dict[str, Any]) -> Params:
    """Grants the wishes that the block accepts. Some are legal only in pairs."""
    with contextlib.suppress(ParameterError):
        return dataclasses.replace(params, **wished)
    for names in itertools.product(wished, repeat=2):
        with contextlib.suppress(ParameterError):
            params = dataclasses.replace(params, **{name: wished[name] for name in names})
    return params


def _is_small(params: Any) -> bool:
    if not hasattr(params, "radius"):
        return True
    side = 2 * params.radius + 1
    taps = side**params.dimensions if params.shape == "box" else side * params.dimensions
    return taps * params.steps * (params.lanes or 8) <= _MOST_STENCIL_OPERATORS
