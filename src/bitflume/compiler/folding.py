"""Simplifies dataflow values without changing a bit of any number: constants, identities and cheaper operators."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bitflume.models.operators import compute
from bitflume.spec.fp import F32, F64, Format
from bitflume.spec.graph import Constant, Node, Operation, Value, apply, constant, convert, reinterpret, select
from bitflume.spec.operators import FLAG, Integer

_COMMUTING = {"add", "multiply", "and", "or", "xor", "equal", "min", "max"}
_LOW_BITS_FROM_LOW_BITS = {"add", "subtract", "multiply", "and", "or", "xor"}
_ROUNDING_TWICE_IS_HARMLESS = {"add", "subtract", "multiply", "divide", "sqrt", "negate", "abs", "min", "max"}


def number_of(value: Value) -> Any:
    """A constant's Python number, or None."""
    return value.node.array.item() if isinstance(value.node, Constant) else None


def wrapped(number: int, kind: Integer) -> Value:
    return Value(Constant(kind, number % (1 << kind.width)))


def table_bytes(items: Iterable[Value]) -> bytes | None:
    """As they lie in memory, if all are constants."""
    nodes = [each.node for each in items]
    words = [each.array.tobytes() for each in nodes if isinstance(each, Constant)]
    return b"".join(words) if len(words) == len(nodes) else None


def _operator(value: Value) -> str:
    return value.node.operator if isinstance(value.node, Operation) else ""


class Folder:
    """Values that it has folded are the same object if they are written alike. `replace` may swap any for another."""

    def __init__(self, replace: Callable[[Value], Value | None] = lambda value: None) -> None:
        self._replace = replace
        self._folded: dict[Value, Value] = {}
        self._unique: dict[tuple[Node, tuple[Value, ...]], Value] = {}
        self._spans: dict[Value, tuple[int, int]] = {}

    def __call__(self, root: Value) -> Value:
        pending = [root]
        while pending:  # not recursive, since an unrolled loop makes a deep graph
            value = pending.pop()
            if value in self._folded:
                continue
            if (other := self._replace(value)) is not None:
                self._folded[value] = self(other)
            elif waiting := [each for each in value.operands if each not in self._folded]:
                pending += [value, *waiting]
            else:
                self._folded[value] = self._made(value)
        return self._folded[root]

    def _made(self, value: Value) -> Value:
        node, operands = value.node, tuple(self._folded[each] for each in value.operands)
        if (node, operands) not in self._unique:
            simpler = self._simpler(node, *operands) if isinstance(node, Operation) else None
            if simpler is None:
                made = value if operands == value.operands else Value(node, operands)
                self._folded[made] = made
                if isinstance(node.type, Integer):
                    self._spans[made] = self._span(made, node.type)
            self._unique[node, operands] = made if simpler is None else self(simpler)
        return self._unique[node, operands]

    def _span(self, value: Value, kind: Integer) -> tuple[int, int]:
        """Bounds on an integer."""
        ends: list[int] = []
        match _operator(value), [self._spans.get(each) for each in value.operands]:
            case "", _ if isinstance(value.node, Constant):
                ends = [int(number_of(value))]
            case name, [(a, b)] if name.startswith("to_"):
                ends = [a, b]
            case "add", [(a, b), (c, d)]:
                ends = [a + c, b + d]
            case "subtract", [(a, b), (c, d)]:
                ends = [a - d, b - c]
            case "multiply", [(a, b), (c, d)]:
                ends = [a * c, a * d, b * c, b * d]
            case "shift_left" | "shift_right" as name, [(a, b), (c, d)] if 0 <= c == d < kind.width:
                ends = [a << c, b << c] if name == "shift_left" else [a >> c, b >> c]
            case "and", [_, (c, d)] if c >= 0:
                ends = [0, d]
            case "abs", [(a, b)]:
                ends = [0, max(-a, b)]
            case "min" | "max" as name, [(a, b), (c, d)]:
                ends = [min(a, c), min(b, d)] if name == "min" else [max(a, c), max(b, d)]
            case "select", [_, (a, b), (c, d)]:
                ends = [a, b, c, d]
        inside = ends and kind.low <= min(ends) and max(ends) <= kind.high
        return (min(ends), max(ends)) if inside else (kind.low, kind.high)

    def _simpler(self, node: Operation, *operands: Value) -> Value | None:
        fixed = [each.node for each in operands if isinstance(each.node, Constant)]
        if len(fixed) == len(operands) and node.operator != "fma":  # whose model is slow to load
            result = compute(node, *(each.array for each in fixed))
            return Value(Constant(node.type, int.from_bytes(result.tobytes(), "little")))
        if node.operator == "select":
            return _choice(*operands)
        if node.operator in _COMMUTING and isinstance(operands[0].node, Constant):
            return Value(node, operands[::-1])
        if node.latency == 0:
            return self._recast(node, operands[0])
        if isinstance(node.format, Format):
            return self._float(node, *operands)
        return self._integer(node.operator, node.format, *operands) if len(operands) == 2 else None

    def _recast(self, node: Operation, a: Value) -> Value | None:
        kind, name = node.type, _operator(a)
        if a.type == kind:
            return a
        if isinstance(a.node, Operation) and a.node.latency == 0:
            [source] = a.operands
            if source.type == kind and a.type.width == kind.width:
                return source
            if node.operator == "as_float" and name.startswith("to_") and source.type.width == kind.width:
                return reinterpret(source, kind)
            if source in self._spans and a in self._spans and isinstance(kind, Integer):
                if kind.width <= a.type.width or self._spans[source] == self._spans[a]:
                    return convert(source, kind)
        if a.type.width == 64 and kind.width <= 32:
            if name in _LOW_BITS_FROM_LOW_BITS:
                return apply(name, *(convert(each, kind) for each in a.operands))
            if name == "select":
                return apply(name, a.operands[0], *(convert(each, kind) for each in a.operands[1:]))
        return None

    def _float(self, node: Operation, *operands: Value) -> Value | None:
        name, a, last = node.operator, operands[0], number_of(operands[-1])
        if name == "divide" and last and abs(math.frexp(last)[0]) == 0.5 and 2.0**-126 <= abs(last) <= 2.0**126:
            return a * (1 / last)
        if name == "to_f32" and a.type == F64:  # as when a double literal strays into float code
            inner = [_narrow(each) for each in a.operands]
            if _operator(a) in _ROUNDING_TWICE_IS_HARMLESS and None not in inner:
                return apply(_operator(a), *(each for each in inner if each is not None))
            return _narrow(a)
        if node.format == F64 and node.type == FLAG:
            # A constant between two floats gives way to the neighbour that keeps the answer.
            upward = {"less": (False, True), "less_equal": (True, False), "equal": (None, None)}[name]
            left, right = map(_narrow, operands, upward)
            return None if left is None or right is None else apply(name, left, right)
        return None

    def _integer(self, name: str, kind: Integer, a: Value, b: Value) -> Value | None:
        number, ones = number_of(b), -1 if kind.signed else kind.high
        if a is b and name in ("and", "or", "min", "max"):
            return a
        if name in ("less", "less_equal"):
            (low, high), (other_low, other_high) = self._spans[a], self._spans[b]
            if high + (name == "less") <= other_low or low + (name == "less") > other_high:
                return constant(high + (name == "less") <= other_low, FLAG)
        if number is None:
            return None
        match name:
            case "add" | "subtract" | "or" | "xor" | "shift_left" | "shift_right" if number == 0:
                return a
            case "and" | "multiply" if number == 0:
                return b
            case "and" | "or" if number == ones:
                return a if name == "and" else b
            case "xor" if _operator(a) == "xor" and a.operands[1] is b:
                return a.operands[0]
            case "equal" if number == 0 and _operator(a).startswith("to_") and a.operands[0].type == FLAG:
                return ~a.operands[0]
            case "multiply" if number > 0 and number.bit_count() == 1:
                return a << number.bit_length() - 1
            case "divide" if number > 0:
                return self._quotient(a, number, kind)
            case "remainder" if number > 0:
                whole = number.bit_count() == 1 and self._spans[a][0] >= 0
                return a & number - 1 if whole else a - a / b * b
        return None

    def _quotient(self, a: Value, divisor: int, kind: Integer) -> Value:
        """By a multiplication with the reciprocal, rounded up so finely that the error never reaches a whole one."""
        (low, high), width, digits = self._spans[a], kind.width, (divisor - 1).bit_length()
        if divisor.bit_count() == 1:
            return (a if low >= 0 else a + (a >> width - 1 & divisor - 1)) >> digits
        if (reach := max(high, -low)) < divisor:
            return constant(0, kind)
        shift = next(s for s in range(2 * width + 1) if (-(1 << s) % divisor) * reach < 1 << s and s >= digits)
        if (factor := -(-(1 << shift) // divisor)) * reach <= kind.high:
            floor = a * factor >> shift
        else:
            shift = max(shift, width)
            factor = -(-(1 << shift) // divisor)
            product = apply("multiply_high", a, wrapped(factor, kind))
            if factor <= kind.high:
                floor = product >> shift - width
            elif kind.signed:
                floor = product + a >> shift - width
            else:
                floor = (a - product >> 1) + product >> shift - width - 1
        return floor if low >= 0 else floor - (a >> width - 1)


def _choice(condition: Value, a: Value, b: Value) -> Value | None:
    if (known := number_of(condition)) is not None or a is b:
        return a if known else b
    if _operator(condition) == "xor" and number_of(condition.operands[1]):
        return select(condition.operands[0], b, a)
    if a.type == FLAG and (known := number_of(a)) is not None:
        return condition | b if known else ~condition & b
    if a.type == FLAG and (known := number_of(b)) is not None:
        return ~condition | a if known else condition & a
    if isinstance(a.type, Integer) and _operator(condition) in ("less", "less_equal"):
        if condition.operands in ((a, b), (b, a)):
            return apply("min" if condition.operands[0] is a else "max", a, b)
    return None


def _narrow(value: Value, upward: bool | None = None) -> Value | None:
    """An f64 as the f32 that it equals; or, given a direction, a constant as the next f32 that way."""
    if _operator(value) == "to_f64" and value.operands[0].type == F32:
        return value.operands[0]
    number = number_of(value)
    if number is None or not abs(number) < 1e38:
        return None
    near = np.float32(number)
    if float(near) != number:
        if upward is None:
            return None
        if (float(near) > number) != upward:
            near = np.nextafter(near, np.float32(np.inf if upward else -np.inf))
    return constant(float(near), F32)
