"""A graph of values, put in an order that can be evaluated."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self

from bitflume.spec.errors import ParameterError
from bitflume.spec.graph.values import Constant, Input, Node, Operation, Value, operands_first, type_name
from bitflume.spec.operators import Type
from bitflume.spec.params import powers_of_two


@dataclass(frozen=True)
class Step:
    node: Node
    operands: tuple[int, ...] = ()  # earlier steps


@dataclass(frozen=True)
class Graph:
    """Steps in an order that can be evaluated, the inputs first. Graphs written alike are equal and hash alike."""

    steps: tuple[Step, ...]
    outputs: tuple[tuple[str, int], ...]  # each one's name and step

    @classmethod
    def of(cls, inputs: Sequence[Value], /, **outputs: Value) -> Self:
        """What `outputs` need, with equal subexpressions made once. Ports follow the order given here."""
        declared = [each.node for each in inputs if isinstance(each.node, Input)]
        if len(declared) < len(inputs):
            raise ParameterError("a graph's inputs must come from `vector` or `scalar`")
        _check_names([each.name for each in declared])
        _check_names(list(outputs))
        if all(each.is_scalar for each in declared) or not outputs:
            raise ParameterError("a graph needs a vector among its inputs, and an output")
        steps = {Step(node): place for place, node in enumerate(declared)}
        places: dict[Value, int] = {}
        for value in operands_first(outputs.values()):
            step = Step(value.node, tuple(places[each] for each in value.operands))
            if isinstance(value.node, Input) and step not in steps:
                raise ParameterError(f"{value.node.name!r} is used, but is not among the graph's inputs")
            places[value] = steps.setdefault(step, len(steps))
        return cls(tuple(steps), tuple((name, places[value]) for name, value in outputs.items()))

    @property
    def inputs(self) -> list[Input]:
        return [step.node for step in self.steps if isinstance(step.node, Input)]

    @property
    def vectors(self) -> list[Input]:
        return [each for each in self.inputs if not each.is_scalar]

    @property
    def scalars(self) -> list[Input]:
        return [each for each in self.inputs if each.is_scalar]

    @property
    def output_types(self) -> dict[str, Type]:
        return {name: self.steps[place].node.type for name, place in self.outputs}

    @functools.cached_property
    def ready(self) -> tuple[int, ...]:
        """The cycle in which each step's value appears, when every operation starts as soon as it can."""
        cycles: list[int] = []
        for step in self.steps:
            start = max((cycles[operand] for operand in step.operands), default=0)
            cycles.append(start + step.node.latency if isinstance(step.node, Operation) else 0)
        return tuple(cycles)

    @property
    def latency(self) -> int:
        return max(self.ready[place] for _, place in self.outputs)

    def __repr__(self) -> str:
        names, lines = [], []
        for place, step in enumerate(self.steps):
            match step.node:
                case Input(name=name):
                    names.append(name)
                case Constant(pattern=pattern):
                    names.append(f"{type_name(step.node.type)}({pattern:#x})")
                case Operation(operator=operator):
                    names.append(f"%{place}")
                    operands = ", ".join(names[each] for each in step.operands)
                    lines.append(f"%{place}: {type_name(step.node.type)} = {operator}({operands})")
        lines += [f"{name} = {names[place]}" for name, place in self.outputs]
        ports = (f"{each.name}: {type_name(each.type)}{'' if each.is_scalar else '[]'}" for each in self.inputs)
        return f"({', '.join(ports)}) -> {'; '.join(lines)}"


class GraphParams(Protocol):
    """Parameters that make a catalogue block of `ip.datapath`."""

    @property
    def graph(self) -> Graph: ...

    @property
    def elements(self) -> int:
        """In a beat."""


@dataclass(frozen=True)
class Replicated:
    """The parameters of a kernel's datapath. Its beats must divide, or be made of, those of the memory."""

    graph: Graph
    elements: int

    def __post_init__(self) -> None:
        if self.elements not in powers_of_two(1, 64):
            raise ParameterError(f"a kernel's lanes must be a power of two up to 64, not {self.elements}")


def _check_names(names: list[str]) -> None:
    for name in names:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise ParameterError(f"{name!r} cannot name a port: use a lower-case letter, then those, digits or _")
    if len(set(names)) < len(names):
        raise ParameterError(f"two of a graph's inputs have one name: {', '.join(names)}")
