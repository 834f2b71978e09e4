"""Turns a load whose index is clamped, mirrored or wrapped at a border into a choice between affine loads.

Next to the border the work-item's id is known exactly, so there the element is again at a fixed distance from it: all
the loads are taps of one window.
"""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from bitflume.compiler.opencl.bounds import Span, calls, extremes, replaced
from bitflume.compiler.opencl.integers import Integers
from bitflume.compiler.opencl.ranges import varies
from bitflume.spec.graph import Value, equal, select
from bitflume.spec.index import ONE, ZERO, Call, Index, less

WIDEST_BORDER = 16
_MOST_CASES = 2000


@dataclass(frozen=True)
class Facts:
    """Indices that are not negative wherever the load matters."""

    margins: tuple[Index, ...]

    def also(self, *margins: Index) -> "Facts":
        return Facts(self.margins + margins)

    def slack(self, index: Index) -> int | None:
        """The greatest constant that the index is known not to fall below."""
        offset = self._least_offsets.get(index.varying)
        return None if offset is None else index.offset - offset

    @functools.cached_property
    def _least_offsets(self) -> dict[object, int]:
        return {each.varying: each.offset for each in sorted((ZERO, *self.margins), key=lambda each: -each.offset)}

    def decide(self, margin: Index) -> bool | None:
        for outcome, index in ((True, margin), (False, -margin - 1)):
            if (slack := self.slack(index)) is not None and slack >= 0:
                return outcome
        return None


class Borders:
    def __init__(self, integers: Integers, box: dict[str, Span]) -> None:
        self.integers, self.box = integers, box
        self.limits: list[Index] = []  # that the ids have been assumed to keep within
        self._cases = 0

    def load(self, index: Index, facts: Facts, affine: Callable[[Index, bool], Value]) -> Value:
        """`affine(index, may_stray)` loads an element."""
        if index.affine(self.box):
            return affine(index, False)
        self._cases = 0
        cases = self._split(index, facts.also(*self.limits))
        return affine(index, False) if cases is None else self._chosen(cases, affine)

    def _chosen(self, cases: "_Cases", affine: Callable[[Index, bool], Value]) -> Value:
        if isinstance(cases, Index):
            return affine(cases, True)
        return select(cases.flag, self._chosen(cases.yes, affine), self._chosen(cases.no, affine))

    def _split(self, index: Index, facts: Facts) -> "_Cases | None":
        self._cases += 1
        while known := next(((e, value) for e in calls(index) if (value := _settled(e, facts)) is not None), None):
            index = replaced(index, *known)
        atom = next((each for each in calls(index) if not Index.of(each).names.isdisjoint(self.box)), None)
        if atom is None:
            return index
        if atom.function == "quotient" and (turns := self._turns(atom, facts)) is not None:
            return self._split(replaced(index, atom, turns), facts)
        margin = next(iter(_margins(atom, facts)), None)
        if self._cases > _MOST_CASES or margin is None:
            return None
        if not (parts := margin.affine(self.box)):
            return None
        if len(parts[0]) == 1 and next(iter(parts[0].values())).constant in (1, -1):
            [name] = parts[0]
            for inside in (margin, -margin - 1):
                slack = facts.slack(inside)
                if slack is None and len(self.box) > 1 and (usual := self._usual_limit(inside, name)):
                    return self._split(index, facts.also(usual))
                if slack is not None and -slack <= WIDEST_BORDER:
                    return self._border(index, facts, name, inside, -slack)
        yes, no = self._split(index, facts.also(margin)), self._split(index, facts.also(-margin - 1))
        return None if yes is None or no is None else _Choice(self.integers.value_of(margin) >= 0, yes, no)

    def _turns(self, atom: Call, facts: Facts) -> Index | None:
        """The quotient in (x + k) % n or (x + n + k) % n, for a small k and an x below n."""
        dividend, period = atom.operands
        for name, whole in itertools.product(self.box, (0, 1)):
            step, x = (dividend - period * whole - name).constant, Index.of(name)
            if step is None or abs(step) > WIDEST_BORDER or (step < 0 and not whole):
                continue
            if not facts.decide(period - 1 - x):
                if len(self.box) == 1 or not (step or whole):
                    return None
                self._assume(period - 1 - x)
            self._assume(period - abs(step))
            return whole + (1 - less(x + step, period) if step > 0 else -less(x + step, 0) if step else ZERO)
        return None

    def _assume(self, margin: Index) -> None:
        self.integers.require([extremes(margin, self.box)[0]])
        self.limits += [margin] if varies(margin) else []

    def _usual_limit(self, inside: Index, name: str) -> Index | None:
        """A stencil that keeps x + 2 below a width, but does not test x itself, counts on a range of that width."""
        ending = inside + name
        is_size = ending.names and not varies(ending) and ending.names.isdisjoint(self.integers.counters)
        if not is_size or len(ending.terms) != 2 or ending.terms[0][1] != 1:
            return None
        if not -1 - WIDEST_BORDER <= ending.offset < -1:
            return None
        limit = ending - ending.offset - 1 - name
        self._assume(limit)
        return limit

    def _border(self, index: Index, facts: Facts, name: str, inside: Index, width: int) -> "_Cases | None":
        """`inside` is negative only for the `width` outermost values of the id `name`."""
        cases = self._split(index, facts.also(inside))
        if cases is None:
            return None
        interior = cases
        while isinstance(interior, _Choice):
            interior = interior.no
        stride = (interior.affine([name]) or ({}, ZERO))[0].get(name, ZERO)
        sign = (inside.affine([name]) or ({}, ZERO))[0][name]
        for depth in range(1, width + 1):
            point = Index.of(name) - (inside + depth) * sign
            there = Facts(tuple(each.substitute({name: point}) for each in facts.margins))
            pinned = self._split(index.substitute({name: point}) + stride * (Index.of(name) - point), there)
            if pinned is None:
                return None
            at_point = equal(self.integers.value_of(Index.of(name)), self.integers.value_of(point))
            cases = _Choice(at_point, pinned, cases)
        return cases


@dataclass(frozen=True)
class _Choice:
    flag: Value
    yes: "_Cases"
    no: "_Cases"


type _Cases = Index | _Choice


@functools.lru_cache(maxsize=1024)
def _pieces(atom: Call) -> list[tuple[list[Index], Index]]:
    """The call's value wherever all of some margins are not negative; nothing if it has no such pieces."""
    a, b = atom.operands
    match atom.function:
        case "min":
            return [([b - a], a), ([a - b], b)]
        case "max":
            return [([a - b], a), ([b - a], b)]
        case "less":
            return [([b - a - 1], ONE), ([a - b], ZERO)]
        case "equal":
            return [([a - b, b - a], ONE), ([a - b - 1], ZERO), ([b - a - 1], ZERO)]
    return []


def _settled(atom: Call, facts: Facts) -> Index | None:
    return next((value for margins, value in _pieces(atom) if all(map(facts.decide, margins))), None)


def _margins(atom: Call, facts: Facts) -> list[Index]:
    """The tests that would help to settle it."""
    pieces = _pieces(atom)
    if atom.function in ("min", "max"):  # the piece in which it follows the id comes first, so that ties go to it
        pieces = sorted(pieces, key=lambda piece: not varies(piece[1]))
    return [each for margins, _ in pieces for each in margins if facts.decide(each) is None]
