"""Symbolic values, and the operators that make one from others."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.spec.errors import ParameterError
from bitflume.spec.fp import Format
from bitflume.spec.operators import FLAG, INTEGERS, TYPES, Integer, Type, operators_of
from bitflume.spec.params import unknown

_TYPE_NAMES: dict[Type, str] = {kind: name for name, kind in TYPES.items()}


@dataclass(frozen=True)
class Input:
    type: Type
    name: str
    is_scalar: bool  # one value for a whole vector


@dataclass(frozen=True)
class Constant:
    type: Type
    pattern: int

    @property
    def array(self) -> NDArray[Any]:
        """Of one element."""
        return np.frombuffer(self.pattern.to_bytes(element_bytes(self.type), "little"), self.type.dtype)


@dataclass(frozen=True)
class Operation:
    type: Type
    operator: str
    format: Type  # the type that the operator is built for

    @property
    def latency(self) -> int:
        return operators_of(self.format)[self.operator].latency(self.format)


type Node = Input | Constant | Operation


@dataclass(frozen=True, eq=False)
class Value:
    """A symbolic value, from which Python's operators make others. A plain number takes the type of its partner."""

    node: Node
    operands: tuple["Value", ...] = field(default=(), repr=False)

    @property
    def type(self) -> Type:
        return self.node.type

    def __add__(self, other: "Value | float") -> "Value":
        return apply("add", self, other)

    def __radd__(self, other: float) -> "Value":
        return apply("add", other, self)

    def __sub__(self, other: "Value | float") -> "Value":
        return apply("subtract", self, other)

    def __rsub__(self, other: float) -> "Value":
        return apply("subtract", other, self)

    def __mul__(self, other: "Value | float") -> "Value":
        return apply("multiply", self, other)

    def __rmul__(self, other: float) -> "Value":
        return apply("multiply", other, self)

    def __truediv__(self, other: "Value | float") -> "Value":
        return apply("divide", self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return apply("divide", other, self)

    def __mod__(self, other: "Value | int") -> "Value":
        return apply("remainder", self, other)

    def __rmod__(self, other: int) -> "Value":
        return apply("remainder", other, self)

    def __and__(self, other: "Value | int") -> "Value":
        return apply("and", self, other)

    def __rand__(self, other: int) -> "Value":
        return apply("and", other, self)

    def __or__(self, other: "Value | int") -> "Value":
        return apply("or", self, other)

    def __ror__(self, other: int) -> "Value":
        return apply("or", other, self)

    def __xor__(self, other: "Value | int") -> "Value":
        return apply("xor", self, other)

    def __rxor__(self, other: int) -> "Value":
        return apply("xor", other, self)

    def __lshift__(self, other: "Value | int") -> "Value":
        return apply("shift_left", self, other)

    def __rlshift__(self, other: int) -> "Value":
        return apply("shift_left", other, self)

    def __rshift__(self, other: "Value | int") -> "Value":
        return apply("shift_right", self, other)

    def __rrshift__(self, other: int) -> "Value":
        return apply("shift_right", other, self)

    def __invert__(self) -> "Value":
        return apply("xor", self, Value(Constant(self.type, (1 << self.type.width) - 1)))

    def __neg__(self) -> "Value":
        return apply("negate", self)

    def __abs__(self) -> "Value":
        return apply("abs", self)

    def __lt__(self, other: "Value | float") -> "Value":
        return apply("less", self, other)

    def __gt__(self, other: "Value | float") -> "Value":
        return apply("less", other, self)

    def __le__(self, other: "Value | float") -> "Value":
        return apply("less_equal", self, other)

    def __ge__(self, other: "Value | float") -> "Value":
        return apply("less_equal", other, self)

    def __bool__(self) -> bool:
        raise ParameterError("a symbolic value cannot decide an `if`: it is known only when the hardware runs")


def vector(name: str, kind: Type) -> Value:
    return Value(Input(kind, name, is_scalar=False))


def scalar(name: str, kind: Type) -> Value:
    return Value(Input(kind, name, is_scalar=True))


def constant(number: float, kind: Type) -> Value:
    """`number`, rounded to a format or held exactly by an integer type."""
    if kind not in _TYPE_NAMES:
        raise ParameterError(f"a constant cannot be of type {kind}")
    if not isinstance(kind, Format) and not (kind.low <= number <= kind.high and number == int(number)):
        raise ParameterError(f"the constant {number} is not a value of {type_name(kind)}")
    try:
        with np.errstate(over="raise"):
            return Value(Constant(kind, int.from_bytes(np.array(number, kind.dtype).tobytes(), "little")))
    except (FloatingPointError, OverflowError):
        raise ParameterError(f"the constant {number} overflows {type_name(kind)}") from None


def apply(operator: str, *operands: Value | float, fmt: Type | None = None) -> Value:
    """Any of `operators_of` a type. That type, `fmt`, is needed only where no operand shows it."""
    showing = operands[1:] if operator == "select" else () if operator.startswith("from_") else operands
    own = fmt or next((each.type for each in showing if isinstance(each, Value)), None)
    if own is None:
        raise ParameterError(f"{operator} needs an operand that shows its type, or `fmt`")
    table = operators_of(own)
    if operator not in table:
        raise ParameterError(unknown(f"{type_name(own)} operator", operator, table))
    entry = table[operator]
    if len(operands) != len(entry.takes):
        raise ParameterError(f"{operator} takes {len(entry.takes)} operands, not {len(operands)}")
    values = []
    for operand, kind in zip(operands, entry.operand_types(own), strict=True):
        values.append(operand if isinstance(operand, Value) else constant(operand, kind))
        if values[-1].node.type != kind:
            raise ParameterError(f"{operator} takes {type_name(kind)}, not {type_name(values[-1].node.type)}")
    return Value(Operation(entry.result_type(own), operator, own), tuple(values))


def select(condition: Value, if_true: Value | float, if_false: Value | float, fmt: Type | None = None) -> Value:
    return apply("select", condition, if_true, if_false, fmt=fmt)


def equal(a: Value, b: Value | float) -> Value:
    return apply("equal", a, b)


def convert(value: Value, kind: Type) -> Value:
    """As C's cast. A float that is out of an integer type's range saturates at 32 or 64 bits, and then wraps."""
    source = value.type
    if source == kind:
        return value
    if kind == FLAG:
        return ~equal(value, 0)
    if isinstance(source, Integer) and isinstance(kind, Format):
        wide = value if source.width >= 32 else convert(value, INTEGERS["i32"])
        return apply(f"from_{type_name(wide.type)}", wide, fmt=kind)
    if isinstance(source, Format) and kind.width < 32:
        value = convert(value, INTEGERS["i32"])
    return apply(f"to_{type_name(kind)}", value)


def reinterpret(value: Value, kind: Type) -> Value:
    """The same bits as another type of the same width. It costs no hardware."""
    if value.type.width != kind.width:
        raise ParameterError(f"{type_name(value.type)} and {type_name(kind)} differ in width")
    if value.type == kind:
        return value
    if isinstance(value.node, Constant):
        return Value(Constant(kind, value.node.pattern))
    if isinstance(value.node, Operation) and not value.node.latency and value.operands[0].type.width == kind.width:
        return reinterpret(value.operands[0], kind)
    if isinstance(kind, Format):
        return apply("as_float", value)
    return convert(apply("as_bits", value) if isinstance(value.type, Format) else value, kind)


def type_name(kind: Type) -> str:
    return _TYPE_NAMES.get(kind, str(kind))


def element_bytes(kind: Type) -> int:
    """What a value takes up on a stream and in memory. A flag takes a byte."""
    return -(-kind.width // 8)


def operands_first(roots: Iterable[Value], known: Collection[Value] = (), step: int = 1) -> Iterator[Value]:
    """Once each, the values that `roots` are made of, as far as those `known`. A `step` of -1 goes from the right."""
    seen: set[Value] = set()
    pending = [(each, False) for each in roots][::-1]  # not recursive, since an unrolled loop makes a deep graph
    while pending:
        value, is_ready = pending.pop()
        if is_ready:
            yield value
        elif value not in seen and value not in known:
            seen.add(value)
            pending += [(value, True), *((each, False) for each in value.operands[::-step])]
