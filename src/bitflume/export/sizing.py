"""Writes expressions with every width explicit.

Python computes on unbounded integers, Verilog at a width that it infers from context, so MyHDL's own output drops
carries in `(a + b) >> 1` or `a + b > c`. Here each operand is widened to what its range needs. That keeps Python's
meaning, and leaves a linter no width to warn of.
"""

import ast
import operator
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from myhdl import concat, intbv, modbv

from bitflume.export.specialise import UnsupportedError
from bitflume.ip.hdl import Memory, index_width

_WRAPPING = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_MONOTONIC: dict[type, Callable[[int, int], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LShift: lambda value, distance: value << min(max(distance, 0), 1 << 16),
    ast.RShift: lambda value, distance: value >> max(distance, 0),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Term(NamedTuple):
    """An expression's range, and how to write its value modulo 2^width for widths up to its own."""

    low: int
    high: int
    write: Callable[[int], str]
    size: int = 0  # its length where MyHDL gives it one
    part: Callable[[int, int], str] | None = None  # writes (width, lowest bit) of a named vector

    @property
    def width(self) -> int:
        if self.low < 0:
            return max(self.high, ~self.low).bit_length() + 1
        return max(1, self.high.bit_length())

    def at(self, width: int) -> str:
        if self.low == self.high:
            return literal(self.low, width)
        if self.low >= 0 and width > self.width:
            return f"{{{width - self.width}'d0, {self.write(self.width)}}}"
        return self.write(width)

    def condition(self) -> str:
        return self.at(1) if self.width == 1 else f"(|{self.at(self.width)})"


def literal(value: int, width: int) -> str:
    value %= 1 << width
    return f"{width}'d{value}" if value < 1024 else f"{width}'h{value:x}"


def _constant(value: int, size: int = 0) -> Term:
    return Term(value, value, lambda width: literal(value, width), size)


def _truth(write: Callable[[], str]) -> Term:
    return Term(0, 1, lambda _: write(), 1)


def _vector(size: int, part: Callable[[int, int], str]) -> Term:
    return Term(0, (1 << size) - 1, lambda width: part(width, 0), size, part)


class Sizer:
    """Writes one module's expressions, and notes which bits they read and which truncations they need."""

    def __init__(self) -> None:
        self.symbols: dict[str, Any] = {}
        self.read: dict[str, int] = defaultdict(int)
        self.truncations: set[tuple[int, int]] = set()

    def term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value=int(value)):
                return _constant(int(value), int(isinstance(value, bool)))
            case ast.Name(id=name) if name.startswith("_known"):
                return _constant(int(self.symbols[name]), len(self.symbols[name]))
            case ast.Name(id=name):
                return self.named(name, name, self.length(node))
            case ast.Attribute(attr="val"):
                return self.term(node.value)
            case ast.Subscript():
                return self.subscript(node)
            case ast.UnaryOp():
                return self.unary(node, self.term(node.operand))
            case ast.BinOp():
                return self.binary(node, self.term(node.left), self.term(node.right))
            case ast.Compare(ops=[relation], comparators=[right]) if type(relation) in _COMPARISONS:
                return self.comparison(type(relation), self.term(node.left), self.term(right))
            case ast.BoolOp():
                joint = " && " if isinstance(node.op, ast.And) else " || "
                operands = [self.term(operand) for operand in node.values]
                return _truth(lambda: f"({joint.join(operand.condition() for operand in operands)})")
            case ast.IfExp():
                test, yes, no = self.term(node.test), self.term(node.body), self.term(node.orelse)
                return Term(
                    min(yes.low, no.low),
                    max(yes.high, no.high),
                    lambda width: f"({test.condition()} ? {yes.at(width)} : {no.at(width)})",
                    yes.size if yes.size == no.size else 0,
                )
            case ast.Call():
                return self.call(node)
        raise UnsupportedError(node, f"cannot export `{ast.unparse(node)}`")

    def target(self, node: ast.expr) -> tuple[str, int]:
        """The text and width of what an assignment writes."""
        match node:
            case ast.Name(id=name):
                return name, self.length(node)
            case ast.Attribute(attr="next"):
                return self.target(node.value)
            case ast.Subscript(value=ast.Name(id=name)) if isinstance(memory := self.symbols[name], Memory):
                return f"{name}[{self.term(node.slice).at(index_width(len(memory)))}]", len(memory[0])
            case ast.Subscript(slice=ast.Slice() as bounds):
                whole, size = self.target(node.value)
                stop, start = self.bounds(bounds, size)
                return whole + ("" if stop - start == size else f"[{stop - 1}:{start}]"), stop - start
            case ast.Subscript(slice=index):
                whole, size = self.target(node.value)
                return f"{whole}[{self.term(index).at(index_width(size))}]", 1
        raise UnsupportedError(node, f"cannot assign to `{ast.unparse(node)}`")

    def length(self, node: ast.Name) -> int:
        value = self.symbols[node.id]
        if isinstance(value, bool):
            return 1
        if isinstance(value, int) or (getattr(value, "min", 0) or 0) < 0:
            raise UnsupportedError(node, f"`{node.id}` must be a flag or an unsigned vector, such as modbv(...)[8:]")
        return len(value)

    def named(self, name: str, text: str, size: int) -> Term:
        def part(width: int, start: int) -> str:
            self.read[name] |= ((1 << width) - 1) << start
            if width == size:
                return text
            return f"{text}[{start}]" if width == 1 else f"{text}[{start + width - 1}:{start}]"

        return _vector(size, part)

    def bounds(self, node: ast.Slice, size: int) -> tuple[int, int]:
        stop, start = (
            _constant(default) if bound is None else self.term(bound)
            for bound, default in ((node.lower, size), (node.upper, 0))
        )
        if stop.low != stop.high or start.low != start.high:
            raise UnsupportedError(node, "a slice's bounds must be known at elaboration; shift instead")
        if not stop.low > start.low >= 0:
            raise UnsupportedError(node, f"the slice [{stop.low}:{start.low}] is empty")
        return stop.low, start.low

    def subscript(self, node: ast.Subscript) -> Term:
        if isinstance(node.value, ast.Name) and isinstance(self.symbols[node.value.id], Memory):
            return self.named(node.value.id, *self.target(node))
        whole = self.term(node.value)
        if isinstance(node.slice, ast.Slice):
            stop, start = self.bounds(node.slice, whole.size)
            return self.low_bits(self.shift_right(whole, _constant(start)), stop - start)
        return self.low_bits(self.shift_right(whole, self.term(node.slice)), 1)

    def low_bits(self, whole: Term, size: int) -> Term:
        if whole.low == whole.high:
            return _constant(whole.low % (1 << size), size)
        if whole.low >= 0 and whole.width <= size:
            return whole._replace(size=size)
        return Term(0, (1 << size) - 1, whole.at, size, whole.part)

    def shift_right(self, whole: Term, distance: Term) -> Term:
        if distance.low == distance.high == 0:
            return whole._replace(size=0)
        if distance.low == distance.high and (part := whole.part):
            left = whole.width - distance.low
            if left <= 0:
                return _constant(0)
            return _vector(left, lambda width, start: part(width, start + distance.low))._replace(size=0)

        def write(width: int) -> str:
            full = max(width, whole.width)
            by = distance.at(distance.width)
            text = f"$unsigned($signed({whole.at(full)}) >>> {by})" if whole.low < 0 else f"({whole.at(full)} >> {by})"
            if width == full:
                return text
            self.truncations.add((width, full))
            return f"low_{width}_of_{full}({text})"

        return Term(*_corners(ast.RShift, whole, distance), write)

    def unary(self, node: ast.UnaryOp, operand: Term) -> Term:
        match node.op:
            case ast.Not():
                return _truth(lambda: f"(!{operand.condition()})")
            case ast.USub():
                return Term(-operand.high, -operand.low, lambda width: f"(-{operand.at(width)})")
            case ast.Invert() if operand.size:
                ones = (1 << operand.size) - 1
                return Term(ones - operand.high, ones - operand.low, lambda w: f"(~{operand.at(w)})", operand.size)
            case ast.Invert():
                return Term(~operand.high, ~operand.low, lambda width: f"(~{operand.at(width)})")
        return operand

    def binary(self, node: ast.BinOp, left: Term, right: Term) -> Term:
        kind = type(node.op)
        if kind is ast.RShift:
            return self.shift_right(left, right)._replace(size=0)
        if kind is ast.LShift:
            return Term(*_corners(kind, left, right), lambda w: f"({left.at(w)} << {right.at(right.width)})")
        if kind not in _WRAPPING:
            raise UnsupportedError(node, "division, remainder and power need operands known at elaboration")
        negative = min(left.low, right.low) < 0
        if kind in _MONOTONIC:
            low, high = _corners(kind, left, right)
        elif kind is ast.BitAnd and max(left.low, right.low) >= 0:
            low, high = 0, min(term.high for term in (left, right) if term.low >= 0)
        else:
            limit = 1 << max(left.width, right.width)
            low, high = -limit * negative, limit - 1

        def write(width: int) -> str:
            if kind is ast.Mult and negative:  # lets synthesis see a signed multiplier
                return f"$unsigned($signed({left.at(width)}) * $signed({right.at(width)}))"
            return f"({left.at(width)} {_WRAPPING[kind]} {right.at(width)})"

        return Term(low, high, write)

    def comparison(self, kind: type[ast.cmpop], left: Term, right: Term) -> Term:
        if kind in _MONOTONIC and len(outcomes := set(_corners(kind, left, right))) == 1:
            return _constant(int(outcomes.pop()), 1)
        both = left._replace(low=min(left.low, right.low), high=max(left.high, right.high))
        cast = "$signed({})" if both.low < 0 else "{}"
        relation = f" {_COMPARISONS[kind]} "
        return _truth(lambda: f"({relation.join(cast.format(side.at(both.width)) for side in (left, right))})")

    def call(self, node: ast.Call) -> Term:
        if isinstance(node.func, ast.Attribute) and node.func.attr == "signed":
            return self.signed(node, self.term(node.func.value))
        callee = self.symbols.get(node.func.id) if isinstance(node.func, ast.Name) else None
        operands = [self.term(argument) for argument in node.args]
        if callee is concat:
            return self.concatenation(node, operands)
        if callee is bool:
            return _truth(operands[0].condition)
        if callee in (int, intbv, modbv) and not node.keywords:
            return operands[0]._replace(size=0 if callee is int else operands[0].size)
        raise UnsupportedError(node, "only concat, bool, int, modbv and signed can be called on signals")

    def signed(self, node: ast.Call, vector: Term) -> Term:
        size = vector.size
        if not size:
            raise UnsupportedError(node, "signed() needs a vector of known length")
        sign = self.shift_right(vector, _constant(size - 1))

        def write(width: int) -> str:
            return vector.at(width) if width <= size else f"{{{{{width - size}{{{sign.at(1)}}}}}, {vector.at(size)}}}"

        return Term(-(1 << size - 1), (1 << size - 1) - 1, write)

    def concatenation(self, node: ast.Call, operands: list[Term]) -> Term:
        if not all(operand.size for operand in operands):
            raise UnsupportedError(node, "each part of a concat needs a known length")

        def part(width: int, start: int) -> str:
            pieces = []
            for operand in reversed(operands):
                taken = min(operand.size - start, width)
                if taken > 0:
                    pieces.append(self.shift_right(operand, _constant(start)).at(taken))
                    width -= taken
                start = max(0, start - operand.size)
            return pieces[0] if len(pieces) == 1 else f"{{{', '.join(reversed(pieces))}}}"

        return _vector(sum(operand.size for operand in operands), part)


def _corners(kind: type, left: Term, right: Term) -> tuple[int, int]:
    values = [_MONOTONIC[kind](a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
    return min(values), max(values)
