"""What a block's test plan declares."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bitflume import catalogue
from bitflume.runtime.designs import kernel_sources
from bitflume.spec.params import Params
from bitflume.verif import plans

type Sources = Mapping[str, str]
"""Verilog by file name, with the top module last."""

TOP = "top"


@dataclass(frozen=True)
class Cover:
    """A state that some test must reach: a Verilog expression, which may use `$past`, on one module's signals.

    A module is named as its function in `ip/` is, or "top". Where it lacks one of the signals, the point is left out.
    """

    name: str
    module: str
    expression: str


@dataclass(frozen=True)
class Still:
    """Bits that cannot toggle. `module` and `signal` are regular expressions for whole names."""

    module: str
    signal: str
    reason: str
    bits: Sequence[int] | None = None


@dataclass(frozen=True)
class Unreachable:
    """Lines, or cover points of the ports, that cannot be reached. `text` is part of the name that the report gives."""

    module: str
    text: str
    reason: str


@dataclass(frozen=True)
class Plan:
    """`configurations` are those measured: parameters, or the declarations of kernels that the harness runs.

    `tests` gives for each property the pytest name, from the project's root, of the test that checks it. Only these
    tests count towards coverage.
    """

    block: str
    configurations: Sequence[Any]
    tests: Mapping[str, str]
    covers: Sequence[Cover] = ()
    exclusions: Sequence[Still | Unreachable] = ()

    def kernel(self, configuration: Any) -> Any:
        return catalogue.find(self.block).kernel(configuration) if isinstance(configuration, Params) else configuration

    def top(self, configuration: Any) -> str:
        return kernel.top if (kernel := self.kernel(configuration)) else f"bf_{self.block}"

    def sources(self, configuration: Any) -> Sources:
        kernel = self.kernel(configuration)
        return kernel_sources(kernel) if kernel else catalogue.find(self.block).export(configuration).sources


@functools.cache
def all_plans() -> dict[str, Plan]:
    """In the catalogue's order."""
    files = [importlib.import_module(f"{plans.__name__}.{each.name}") for each in pkgutil.iter_modules(plans.__path__)]
    found = {plan.block: plan for file in files for plan in file.PLANS}
    return {name: found[name] for name in catalogue.BLOCKS if name in found}


def is_run_of(run: str, test: str) -> bool:
    """Whether pytest's name `run` is that of `test`, or of one of its cases."""
    return run == test or run.startswith((f"{test}[", f"{test}::"))


def tests_in(file: str, **properties: str) -> dict[str, str]:
    """A plan's `tests`, from the property that each test of one file checks."""
    return {claim: f"{file}::{test}" for test, claim in properties.items()}
