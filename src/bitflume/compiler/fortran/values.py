"""Fortran's scalar arithmetic, on values of `spec.graph`.

Constants are folded, and integers and logicals stay index expressions for as long as they can.
"""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction

from bitflume.compiler.folding import Folder, number_of, wrapped
from bitflume.spec import graph, index
from bitflume.spec.errors import InputError
from bitflume.spec.fp import Format
from bitflume.spec.graph import Constant, Input, Operation, Value, constant, operands_first
from bitflume.spec.index import Index
from bitflume.spec.nest import I32, Load, Position
from bitflume.spec.operators import FLAG, Integer, Type

MAX_INDEX_TEXT = 600  # past this an expression is computed as data, which shares its parts
TRUE, FALSE = constant(1, FLAG), constant(0, FLAG)


class Unsupported(InputError):
    """A refusal that has yet to be given the place of its statement."""


@dataclass(frozen=True, eq=False)
class Leaf(Value):
    """A load, which happens when the statement that holds it runs; or an index expression."""

    source: Load | Position = field(kw_only=True)
    on_entry: bool = False  # a real argument that has not been written, and so one that a condition may name


def loaded(source: Load, kind: Type, on_entry: bool = False) -> Value:
    return Leaf(Input(kind, "leaf", is_scalar=False), source=source, on_entry=on_entry)


def position(value: Index, kind: Type = I32) -> Value:
    assert isinstance(kind, Integer)
    if value.constant is not None:
        return wrapped(value.constant, kind)
    return Leaf(Input(kind, "leaf", is_scalar=False), source=Position(value))


def index_of(value: Value) -> Index | None:
    if isinstance(value, Leaf) and isinstance(value.source, Position):
        return value.source.index
    return Index.of(number_of(value)) if isinstance(value.node, Constant) and not is_real(value) else None


def is_real(value: Value) -> bool:
    return isinstance(value.type, Format)


def same(a: Value | None, b: Value | None) -> bool:
    """For leaves and constants."""
    return a is b or (a is not None and b is not None and (a.node, _source(a)) == (b.node, _source(b)))


def rebuilt(value: Value, change: Callable[[Leaf], Value], done: dict[Value, Value] | None = None) -> Value:
    """With its leaves changed. Calls that make the same change may share `done`."""
    done = {} if done is None else done
    for each in operands_first([value], done, step=-1):
        if isinstance(each, Leaf):
            done[each] = change(each)
        else:
            operands = tuple(done[operand] for operand in each.operands)
            done[each] = each if operands == each.operands else Value(each.node, operands)
    return done[value]


def sources(roots: Iterable[Value]) -> list[Load | Position]:
    return [each.source for each in operands_first(roots) if isinstance(each, Leaf)]


def speculated(value: Value) -> Value:
    """For where it may not be needed, and so may read out of bounds."""
    return rebuilt(
        value, lambda e: replace(e, source=replace(e.source, guarded=True)) if isinstance(e.source, Load) else e
    )


def rounded(exact: Fraction, fmt: Format) -> Value:
    """Rounds once, where going through a Python float would round twice."""
    if exact:
        exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
        exponent -= abs(exact) < Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, 1 - fmt.bias) - fmt.fraction)
        exact = round(exact / unit) * unit
    if abs(exact) >= 2 ** (fmt.bias + 1):
        raise Unsupported(f"a constant overflows {graph.type_name(fmt)}")
    return constant(float(exact), fmt)


def convert(value: Value, kind: Type) -> Value:
    if value.type == kind:
        return value
    if isinstance(kind, Integer) and (known := index_of(value)) is not None:
        return position(1 - index.equal(known, 0) if kind == FLAG else known, kind)
    return folded(graph.convert(value, kind), value)


def assignable(value: Value, kind: Type) -> Value:
    if (value.type == FLAG) != (kind == FLAG):
        raise Unsupported("a logical and a number cannot be assigned to each other")
    return convert(value, kind)


def promoted(*values: Value) -> list[Value]:
    """Numbers, in the type that mixed arithmetic gives them."""
    if any(each.type == FLAG for each in values):
        raise Unsupported("a number is needed here, not a logical")
    kind = max((each.type for each in values), key=lambda kind: (isinstance(kind, Format), kind.width))
    return [convert(each, kind) for each in values]


def logical(value: Value) -> Value:
    if value.type != FLAG:
        raise Unsupported("a logical is needed here, not a number")
    return value


def folded(value: Value, *operands: Value) -> Value:
    """A constant, if the operands that it was made of are."""
    return Folder()(value) if all(isinstance(each.node, Constant) for each in operands) else value


_ON_INDICES: dict[str, Callable[..., Index]] = {
    "add": Index.__add__,
    "subtract": Index.__sub__,
    "multiply": Index.__mul__,
    "divide": index.quotient,
    "remainder": lambda a, b: a - index.quotient(a, b) * b,
    "negate": Index.__neg__,
    "abs": lambda a: index.maximum(a, -a),
    "min": index.minimum,
    "max": index.maximum,
    "less": index.less,
    "less_equal": lambda a, b: 1 - index.less(b, a),
    "equal": index.equal,
}


def operate(operator: str, *operands: Value) -> Value:
    """One of `spec.operators`, on numbers of any types."""
    values = promoted(*operands)
    result = folded(graph.apply(operator, *values), *values)
    indices = [index_of(each) for each in values]
    if operator in _ON_INDICES and None not in indices and result.operands:
        exact = _ON_INDICES[operator](*indices)
        return position(exact, result.type) if _is_short(exact) else result
    named = [each for each in map(_comparable, operands) if each is not None]
    if result.type == FLAG and result.operands and len(named) == 2:
        strict, equal = index.less(*named), index.equal(*named)
        if len((strict + equal).names) == 1:
            return position({"less": strict, "equal": equal, "less_equal": strict + equal}[operator], FLAG)
    return result


def negation(a: Value) -> Value:
    if (known := index_of(logical(a))) is not None:
        return position(1 - known, FLAG)
    is_negation = isinstance(a.node, Operation) and a.node.operator == "xor" and same(a.operands[1], TRUE)
    return a.operands[0] if is_negation else ~a


def both(a: Value, b: Value) -> Value:
    return choose(a, speculated(logical(b)), FALSE)


def either(a: Value, b: Value) -> Value:
    return choose(a, TRUE, speculated(logical(b)))


def choose(condition: Value, a: Value, b: Value) -> Value:
    if (known := number_of(logical(condition))) is not None:
        return a if known else b
    if a is b or (not a.operands and same(a, b)):
        return a
    test, first, second = map(index_of, (condition, a, b))
    if a.type == FLAG and {number_of(a), number_of(b)} == {True, False}:
        return condition if number_of(a) else negation(condition)
    if test is not None and first is not None and second is not None:
        chosen = second + test * (first - second)
        if a.type == FLAG:  # functions keep a chain of conditions short, where products would multiply out
            parts = [(test, first), (1 - test, second)]
            kept = [on if to == index.ONE else index.minimum(on, to) for on, to in parts if to != index.ZERO]
            chosen = index.maximum(test, second) if first == index.ONE else functools.reduce(index.maximum, kept)
        if _is_short(chosen):
            return position(chosen, a.type)
    if a.type == FLAG and (same(b, FALSE) or same(a, TRUE)):
        return condition & a if same(b, FALSE) else condition | b
    return graph.select(condition, a, b)


def _is_short(value: Index) -> bool:
    return len(str(value)) <= MAX_INDEX_TEXT


def _comparable(value: Value) -> Index | None:
    """A real argument, or a whole number that every format holds."""
    if isinstance(value, Leaf) and isinstance(value.source, Load) and value.on_entry:
        return Index.of(value.source.variable)
    number = number_of(value)
    return Index.of(int(number)) if number is not None and abs(number) < 2**24 and number == int(number) else None


def _source(value: Value) -> object:
    return value.source if isinstance(value, Leaf) else value.operands
