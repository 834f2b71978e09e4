"""All the operators side by side in one block, because each simulation takes seconds to start."""

from dataclasses import dataclass

from bitflume.spec.fp import FloatParams
from bitflume.spec.graph import Graph, apply, vector
from bitflume.spec.operators import INTEGERS, OPERATORS


@dataclass(frozen=True)
class EveryOperator(FloatParams):
    """The inputs are `a`, `b`, `c` and one for each type of integer; each output is named for its operator."""

    elements = 1

    @property
    def graph(self) -> Graph:
        floats = [vector(name, self.format) for name in "abc"]
        integers = {f"from_{name}": [vector(name, kind)] for name, kind in INTEGERS.items()}
        results = {
            name: apply(name, *integers.get(name, floats[: len(entry.takes)]), fmt=self.format)
            for name, entry in OPERATORS.items()
        }
        return Graph.of([*floats, *(value for [value] in integers.values())], **results)
