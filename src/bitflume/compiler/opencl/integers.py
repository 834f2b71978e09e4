"""Integers as a kernel computes them: each a dataflow value and, if it needs no data, an index expression too.

An index is a whole number that never wraps round, so it equals the integer only modulo 2^width. Comparing, dividing or
widening needs more: that the index lies in the type's range. What interval arithmetic cannot prove of that is assumed,
and an assumption that an address or a loop bound comes to rest on is checked before the kernel runs.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from bitflume.compiler.folding import Folder, number_of, wrapped
from bitflume.compiler.opencl.conditions import ALWAYS, NEVER, Condition, Conditions, Relation, Test
from bitflume.compiler.opencl.ranges import Range, is_id, varies
from bitflume.compiler.opencl.symbols import Symbols
from bitflume.spec.graph import Value, convert, equal, reinterpret, select
from bitflume.spec.index import ZERO, Index, call
from bitflume.spec.nest import I32
from bitflume.spec.operators import Integer

_MOST_TERMS, _MOST_DEGREE, _MOST_TEXT = 24, 5, 400
_TYPICAL_ARGUMENT = 1000


@dataclass(frozen=True, eq=False)
class Int:
    width: int
    make: Callable[[], Value]
    index: Index | None = None
    low: int = 0  # bounds on the index
    high: int = 0
    assumes: frozenset[Index] = frozenset()  # the index is right only while none of these is negative
    widened: frozenset[Index] = frozenset()  # as `assumes`, but an address that breaks them is out of bounds anyway

    @functools.cached_property
    def value(self) -> Value:
        return self.make()

    @property
    def is_certain(self) -> bool:
        return self.index is not None and not self.assumes and not self.widened

    @property
    def constant(self) -> int | None:
        return self.index.constant if self.index is not None and self.is_certain else None

    def typed(self, signed: bool) -> Value:
        return reinterpret(self.value, Integer(self.width, signed))


class Integers(Symbols):
    def __init__(self, fold: Folder, conditions: Conditions, items: Range) -> None:
        super().__init__()
        self.fold, self.conditions, self.range = fold, conditions, items
        self.divisions: dict[Index, tuple[str, Index]] = {}  # of a bare id by a size: the quotient, and those two
        self.known: dict[Relation, bool] = {}
        self.work = 0.0  # the hardware needed so far, roughly, in operations
        self.constant = functools.cache(self._constant)

    def _constant(self, number: int, width: int) -> Int:
        kind = Integer(width, signed=True)
        number = (number - kind.low) % (1 << width) + kind.low
        return Int(width, lambda: self.fold(wrapped(number, kind)), Index.of(number), number, number)

    def of(self, value: Value) -> Int:
        width = value.type.width
        folded = self.fold(reinterpret(value, Integer(width, signed=True)))
        number = number_of(folded)
        return Int(width, lambda: folded) if number is None else self.constant(number, width)

    def indexed(self, index: Index, width: int, low: int, high: int) -> Int:
        if index.constant is not None:
            return self.constant(index.constant, width)
        return Int(width, lambda: self.fold(self.value_of(index, Integer(width, signed=True))), index, low, high)

    def argument(self, name: str, kind: Integer) -> Int:
        if kind.high < 1 << 63:
            return self.indexed(Index.of(name), kind.width, kind.low, kind.high)
        value = self.of(self.position(Index.of(name), kind)).value
        return Int(64, lambda: value, Index.of(name), 0, 1 << 62, frozenset([(1 << 62) - Index.of(name)]))

    def derived(self, width: int, make: Callable[[], Value], index: Index, ends: list[int], *sources: Int) -> Int:
        """A result that has an index, unless that grows unwieldy, as in a hash."""
        assumes = frozenset().union(*(each.assumes for each in sources))
        widened = frozenset().union(*(each.widened for each in sources))
        plain = all(len(product) <= _MOST_DEGREE and (abs(n) < 1 << 31 or not product) for product, n in index.terms)
        calls = [atom for product, _ in index.terms for atom in product if not isinstance(atom, str)]
        if not plain or len(index.terms) > _MOST_TERMS or any(len(each.text) > _MOST_TEXT for each in calls):
            return self.of(make())
        low, high = min(ends), max(ends)
        affine = not any(varies(Index.of(each)) for each in calls)
        if not assumes and not widened and affine and -low < 1 << 63 > high:
            return self.indexed(index, width, low, high)
        value = self.of(make()).value
        return Int(width, lambda: value, index, low, high, assumes, widened)

    def exact(self, a: Int, signed: bool) -> Int | None:
        """With an index that equals the integer, if it surely or plausibly does."""
        if a.index is None:
            return None
        kind, index = Integer(a.width, signed), a.index
        if a.constant is not None:
            number = (a.constant - kind.low) % (1 << a.width) + kind.low
            return a if number == a.constant else replace(a, index=Index.of(number), low=number, high=number)
        needs = {*a.widened, *[index - kind.low] * (a.low < kind.low), *[kind.high - index] * (a.high > kind.high)}
        if not needs:
            return a
        if a.width == 8 or not all(map(self._is_plausible, needs)):
            return None
        low, high = max(a.low, kind.low), min(a.high, kind.high)
        return Int(a.width, lambda: a.value, index, low, high, a.assumes | needs)

    def _is_plausible(self, assumption: Index) -> bool:
        starts = {*filter(is_id, assumption.names), *self.counters}
        samples = ({name: at if name in starts else _TYPICAL_ARGUMENT for name in assumption.names} for at in (0, 99))
        return all(assumption.evaluate(sample) >= 0 for sample in samples)

    def narrowed(self, operands: list[Int], exact: list[Int | None], signed: bool) -> list[Value]:
        """The values, in 32 bits if they fit: work-item ids have 64, which would double the hardware."""
        if operands[0].width == 64 and all(exact):
            known = [each for each in exact if each]
            assumptions = frozenset().union(*(each.assumes for each in known))
            # Beside an id, an argument is a size, and so may be held to what it assumes.
            by_id = any(varies(each.index or ZERO) for each in known)
            if not assumptions or (by_id and not any(map(varies, assumptions))):
                for kind in (I32, Integer(32, signed=False)):
                    if all(kind.low <= each.low and each.high <= kind.high for each in known):
                        self.require(assumptions)
                        return [reinterpret(self.resized(each, 32).value, kind) for each in operands]
        return [each.typed(signed) for each in operands]

    def resized(self, a: Int, width: int, signed: bool = True) -> Int:
        def make() -> Value:
            return convert(a.typed(signed), Integer(width, signed=True))

        if a.index is None:
            return self.of(make())
        if width < a.width and a.widened:  # the low bits were right all along, though the bounds were not
            return self.derived(width, make, a.index, [-1 << 62, 1 << 62], replace(a, widened=frozenset()))
        if width <= a.width:
            return self.derived(width, make, a.index, [a.low, a.high], a)
        kind = Integer(a.width, signed)
        if a.width >= 32 and a.constant is None:
            needs = {*[a.index - kind.low] * (a.low < kind.low), *[kind.high - a.index] * (a.high > kind.high)}
            source = replace(a, widened=a.widened | needs)
            return self.derived(width, make, a.index, [max(a.low, kind.low), min(a.high, kind.high)], source)
        x = self.exact(a, signed)
        return self.derived(width, make, x.index, [x.low, x.high], x) if x and x.index is not None else self.of(make())

    def as_number(self, a: Int, signed: bool) -> Value:
        """To be converted to floating point."""
        x = self.exact(a, signed)
        return self.narrowed([a], [x if x and x.is_certain else None], signed)[0]

    def choose(self, condition: Condition, a: Int, b: Int) -> Int:
        def make() -> Value:
            return select(self.conditions.flag(condition), a.value, b.value)

        if a.index is None or b.index is None:
            return self.of(make())
        ends = [a.low, a.high, b.low, b.high]
        if a.index == b.index and a.is_certain and b.is_certain:
            return replace(a, low=min(ends), high=max(ends))
        if not (truth := self.conditions.truth(condition)):
            return self.of(make())
        index = b.index + truth[0] * (a.index - b.index)
        if (margin := self.conditions.margin(condition)) is not None:  # a clamp, written as a test
            for name, pick, lead in (("max", max, a.index - b.index), ("min", min, b.index - a.index)):
                if (lead - margin).constant in (0, 1):
                    index, ends = call(name, a.index, b.index), [pick(a.low, b.low), pick(a.high, b.high)]
        return self.derived(a.width, make, index, ends, replace(a, assumes=a.assumes | truth[1]), b)

    def of_condition(self, condition: Condition, true: int, width: int) -> Int:
        if condition.level < 0:
            return self.constant(true * (condition is ALWAYS), width)
        return self.choose(condition, self.constant(true, width), self.constant(0, width))

    def compare(self, a: Int, b: Int, signed: bool, is_equality: bool = False) -> Condition:
        """a = b, or a < b."""
        x, y = self.exact(a, signed), self.exact(b, signed)
        if is_equality and a.is_certain and b.is_certain and max(a.high - b.low, b.high - a.low) < 1 << a.width:
            meant = a, b
        else:
            meant = (x, y) if x and y else (a, replace(b, index=None))

        def flag() -> Value:
            left, right = self.narrowed([a, b], [x, y], signed)
            return equal(left, right) if is_equality else left < right

        first, second = meant
        if first.index is None or second.index is None:
            return self.conditions.of(Test(self.fold(flag())))
        assumes, gap = first.assumes | second.assumes, second.index - first.index - (not is_equality)
        if not assumes and first.low > second.high - (not is_equality):
            return NEVER
        if not assumes and first.high < second.low:
            return NEVER if is_equality else ALWAYS
        return self.relate(gap, is_equality, assumes, flag)

    def relate(self, gap: Index, is_equality: bool, assumes: frozenset[Index], flag: Callable[[], Value]) -> Condition:
        """gap = 0, or gap ≥ 0."""
        if gap.constant is not None:
            if any(each.offset < 1 << 29 for each in assumes):  # more is assumed than that nothing overflows
                return self.conditions.of(Test(self.fold(flag())))
            self.require(assumes)
            return ALWAYS if (gap.constant == 0 if is_equality else gap.constant >= 0) else NEVER
        relation, holds = normal_form(gap, is_equality)
        if relation in self.known:
            self.require(assumes)
            return ALWAYS if self.known[relation] == holds else NEVER
        condition = self.conditions.of(Test(self.fold(flag() if holds else ~flag()), relation, assumes))
        return condition if holds else self.conditions.opposite(condition)


def normal_form(gap: Index, is_equality: bool) -> tuple[Relation, bool]:
    """The relation that gap = 0 or gap ≥ 0 is, or is the opposite of."""
    holds = gap.terms[0][1] > 0
    if not holds:
        gap = -gap - (not is_equality)
    divisor = math.gcd(*(n for product, n in gap.terms if product or is_equality))
    return Relation((gap - gap.offset % divisor) // divisor, is_equality), holds or is_equality
