"""The operators as stream blocks of their own: operands on `a`, `b` and `c`, answers on `result`."""

from dataclasses import dataclass
from typing import ClassVar

from bitflume.spec.errors import ParameterError
from bitflume.spec.fp import FORMATS, FloatParams, Format
from bitflume.spec.graph import Graph, apply, vector
from bitflume.spec.operators import INTEGERS, OPERATORS
from bitflume.spec.params import Params, param, powers_of_two


def operator_graph(name: str, fmt: Format) -> Graph:
    operands = [vector(port, kind) for port, kind in zip("abc", OPERATORS[name].operand_types(fmt), strict=False)]
    return Graph.of(operands, result=apply(name, *operands, fmt=fmt))


@dataclass(frozen=True)
class _Lanes(Params):
    lanes: int = param(1, "operations a cycle", powers_of_two(1, 16))

    @property
    def elements(self) -> int:
        return self.lanes


@dataclass(frozen=True)
class OperatorParams(_Lanes, FloatParams):
    operator: ClassVar[str]

    @property
    def graph(self) -> Graph:
        return operator_graph(self.operator, self.format)


class AddParams(OperatorParams):
    operator = "add"


class SubtractParams(OperatorParams):
    operator = "subtract"


class MultiplyParams(OperatorParams):
    operator = "multiply"


class DivideParams(OperatorParams):
    operator = "divide"


class SqrtParams(OperatorParams):
    operator = "sqrt"


class FmaParams(OperatorParams):
    operator = "fma"


class MinParams(OperatorParams):
    operator = "min"


class MaxParams(OperatorParams):
    operator = "max"


@dataclass(frozen=True)
class CompareParams(_Lanes, FloatParams):
    relation: str = param("less", "what the result byte is 1 for", ("less", "less_equal", "equal"))

    @property
    def graph(self) -> Graph:
        return operator_graph(self.relation, self.format)


@dataclass(frozen=True)
class ConvertParams(_Lanes):
    source: str = param("f64", "the type of the operand", (*FORMATS, *INTEGERS))
    target: str = param("f32", "the type of the result", (*FORMATS, *INTEGERS))

    def check(self) -> None:
        if self.source == self.target or (self.source in INTEGERS and self.target in INTEGERS):
            raise ParameterError("source and target must differ, and one of them must be f32 or f64")

    @property
    def graph(self) -> Graph:
        if self.source in INTEGERS:
            return operator_graph(f"from_{self.source}", FORMATS[self.target])
        return operator_graph(f"to_{self.target}", FORMATS[self.source])
