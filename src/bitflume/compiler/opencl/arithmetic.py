"""The operators on integers. Each result keeps an index, and bounds on it, wherever its operands allow."""

import operator

from bitflume.compiler.opencl.integers import Int, Integers
from bitflume.compiler.opencl.ranges import is_id, varies
from bitflume.spec.graph import Value, apply, convert
from bitflume.spec.index import Index, call
from bitflume.spec.nest import I32
from bitflume.spec.operators import Integer

_RING = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


def advanced(integers: Integers, start: Int, step: Index, count: Index, stepped: Int) -> Int:
    """start + count × step. `stepped` is any value after one step, whose bounds show whether steps can wrap."""
    assert start.index is not None
    kind, far = Integer(start.width, signed=True), 1 << 61
    signs = {coefficient > 0 for _, coefficient in step.terms}
    known = all(name.startswith(("global_size", "local_size")) for name in step.names)
    ends = [start.low if known and signs <= {True} else -far, start.high if known and signs <= {False} else far]
    if all(kind.low <= each.low and each.high <= kind.high for each in (start, stepped)):
        ends = [min(max(each, kind.low), kind.high) for each in ends]

    def make() -> Value:
        return start.value + integers.value_of(step * count, kind)

    return integers.derived(start.width, make, start.index + step * count, ends, start)


def wrapping(integers: Integers, name: str, a: Int, b: Int, no_wrap: bool = False) -> Int:
    """`add`, `subtract` or `multiply`. With `no_wrap`, the source promises that the signed result fits."""

    def make() -> Value:
        return apply(name, a.value, b.value)

    if a.index is None or b.index is None:
        return integers.of(make())
    if a.constant is not None and b.constant is not None:
        return integers.constant(_RING[name](a.constant, b.constant), a.width)
    kind = Integer(a.width, signed=True)
    ends = [_RING[name](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    if no_wrap and all(kind.low <= each.low and each.high <= kind.high for each in (a, b)):
        ends = [min(max(each, kind.low), kind.high) for each in ends]
    return integers.derived(a.width, make, _RING[name](a.index, b.index), ends, a, b)


def ordered(integers: Integers, name: str, a: Int, b: Int, signed: bool) -> Int:
    """`divide`, `remainder`, `min` or `max`."""
    x, y = integers.exact(a, signed), integers.exact(b, signed)
    may_overflow = name == "divide" and x and y and x.low <= I32.low and y.low < 0
    operands = integers.narrowed([a, b], [None if may_overflow else x, y], signed)
    value = convert(apply(name, *operands), Integer(a.width, signed))
    if not x or not y or x.index is None or y.index is None:
        return integers.of(value)
    if name in ("min", "max"):
        pick = min if name == "min" else max
        index, ends = call(name, x.index, y.index), [pick(x.low, y.low), pick(x.high, y.high)]
    else:
        index, reach = _divided(integers, "quotient", x.index, y.index), max(-x.low, x.high)
        if integers.range.quotient(x.index, y.index):
            integers.require(y.assumes)
            return integers.indexed(x.index - index * y.index if name == "remainder" else index, a.width, 0, x.high)
        if name == "remainder":
            index, reach = x.index - index * y.index, min(reach, max(-y.low, y.high) - 1) if y.constant else reach
        ends = [0 if x.low >= 0 and (name == "remainder" or y.low >= 0) else -reach, reach]
    return integers.derived(a.width, lambda: value, index, ends, x, y)


def _divided(integers: Integers, function: str, dividend: Index, divisor: Index) -> Index:
    index = integers.range.quotient(dividend, divisor) or call(function, dividend, divisor)
    is_size = not varies(divisor) and integers.is_given(divisor)
    if is_id(str(dividend)) and is_size and any(coefficient > 0 for _, coefficient in divisor.terms):
        integers.divisions[index] = str(dividend), divisor
    return index


def shift(integers: Integers, a: Int, count: Int, left: bool, signed: bool) -> Int:
    def make() -> Value:
        [value] = integers.narrowed([a], [x], signed) if x and (count.constant or 0) % 64 < 32 else [a.typed(signed)]
        moved = apply("shift_left" if left else "shift_right", value, convert(count.value, value.type))
        return convert(moved, Integer(a.width, signed))

    x = None if left or count.constant is None else integers.exact(a, signed)
    if count.constant is None or a.index is None:
        return integers.of(make())
    factor = 1 << count.constant % a.width
    if left:
        return integers.derived(a.width, make, a.index * factor, [a.low * factor, a.high * factor], a)
    if not x or x.index is None:
        return integers.of(make())
    index = _divided(integers, "floor_divide", x.index, Index.of(factor))
    return integers.derived(a.width, make, index, [x.low // factor, x.high // factor], x)


def bitwise(integers: Integers, name: str, a: Int, b: Int) -> Int:
    def make() -> Value:
        return apply(name, a.value, b.value)

    if name == "and" and a.index is not None and b.constant and b.constant > 0 and not b.constant & b.constant + 1:
        rest = a.index - _divided(integers, "floor_divide", a.index, Index.of(b.constant + 1)) * (b.constant + 1)
        return integers.derived(a.width, make, rest, [0, b.constant], a)
    return integers.of(make())
