"""Joins single assignments into the largest blocks that mean the same, turning branches into selections."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bitflume.compiler.fortran import values
from bitflume.compiler.fortran.emitter import Assign, Branch, Emitter, Repeat, Steps
from bitflume.compiler.fortran.values import FALSE, TRUE, Leaf, choose
from bitflume.spec.graph import Value
from bitflume.spec.index import Index
from bitflume.spec.nest import I32, Load, Place, Position, Variable


@dataclass(frozen=True, eq=False)
class Group:
    """Assignments whose loads all come before their stores."""

    assignments: list[Assign]


@dataclass(frozen=True, eq=False)
class Fork:
    condition: Index
    body: "Fused"
    otherwise: "Fused"
    place: Place


@dataclass(frozen=True, eq=False)
class Cycle:
    loop: Repeat
    body: "Fused"


type Fused = list[Group | Fork | Cycle]
type Element = tuple[str, tuple[Index, ...]]


class _Conflict(Exception):
    """An access may or may not be to an element that the block has assigned, or the block assigns its subscript."""


class _Pending:
    """The assignments of a block so far; or those that a branch adds to the ones `under` it."""

    def __init__(self, emitter: Emitter, under: "_Pending | None" = None) -> None:
        self.emitter, self.own = emitter, dict[Element, Assign]()
        self._layers: tuple[_Pending, ...] = (self, *(under._layers if under else ()))
        # For each array, by the varying parts of the subscripts and then by their constant ones.
        self._families: dict[str, dict[tuple[object, ...], dict[tuple[int, ...], Load]]] = defaultdict(dict)

    def get(self, element: Element) -> Assign | None:
        return next((layer.own[element] for layer in self._layers if element in layer.own), None)

    def put(self, assignment: Assign) -> None:
        target = assignment.target
        family, offsets = self._parts(target)
        self.own[target.variable, target.subscripts] = assignment
        self._families[target.variable].setdefault(family, {})[offsets] = target

    def find(self, access: Load) -> Assign | None:
        """The assignment to its element, provided that every other lies a constant apart from it along some axis."""
        self.check_names(access.subscripts)
        family, offsets = self._parts(access)
        for other, members in (each for layer in self._layers for each in layer._families[access.variable].items()):
            if other == family:
                may_meet = members.get(offsets, access).subscripts != access.subscripts
            else:
                alike = [axis for axis, part in enumerate(family) if part == other[axis]]
                may_meet = any(all(each[axis] == offsets[axis] for axis in alike) for each in members)
            if may_meet:
                raise _Conflict
        return self.get((access.variable, access.subscripts))

    def check_names(self, indices: Sequence[Index]) -> None:
        if any(self.get((name, ())) for each in indices for name in each.names):
            raise _Conflict

    def _parts(self, access: Load) -> tuple[tuple[object, ...], tuple[int, ...]]:
        subscripts = access.subscripts
        if access.variable in self.emitter.flattened:
            subscripts = (self.emitter.variables[access.variable].offset(subscripts),)
        return tuple(each.varying for each in subscripts), tuple(each.offset for each in subscripts)


def fuse(steps: Steps, emitter: Emitter, in_loop: bool = False) -> Fused:
    fused: Fused = []
    pending = _Pending(emitter)

    def flush(following: _Pending | None = None) -> None:
        nonlocal pending
        if pending.own:
            fused.append(Group(list(pending.own.values())))
        pending = following or _Pending(emitter)

    def joined(step: Assign | Branch) -> bool:
        """To the block so far, or else to a new one."""
        if _join(step, pending):
            return True
        if fits := _join(step, fresh := _Pending(emitter)):
            flush(fresh)
        return fits

    for step in steps:
        if isinstance(step, Repeat):
            flush()
            fused.append(Cycle(step, fuse(step.body, emitter, in_loop=True)))
            continue
        if (isinstance(step, Assign) or in_loop or values.index_of(step.condition) is None) and joined(step):
            continue
        assert isinstance(step, Branch)
        if (condition := values.index_of(step.condition)) is None:
            flag = emitter.declare(Variable("taken", I32))
            joined(Assign(Load(flag.name, place=step.place), values.convert(step.condition, I32)))
            condition = Index.of(flag.name)
        flush()
        body, otherwise = (fuse(each, emitter, in_loop) for each in (step.body, step.otherwise))
        fused.append(Fork(condition, body, otherwise, step.place))
    flush()
    return fused


def _join(step: Assign | Branch, pending: _Pending) -> bool:
    """Whole, or not at all."""
    trial = _Pending(pending.emitter, pending)
    try:
        _add([step], trial, guarded=False)
    except _Conflict:
        return False
    for each in trial.own.values():
        pending.put(each)
    return True


def _add(steps: Sequence[Assign | Branch | Repeat], pending: _Pending, guarded: bool) -> None:
    def current(leaf: Leaf) -> Value:
        if isinstance(leaf.source, Position):
            pending.check_names([leaf.source.index])
            return leaf
        load = values.speculated(leaf) if guarded and leaf.source.subscripts else leaf
        if (earlier := pending.find(leaf.source)) is None:
            return load
        return earlier.value if earlier.guard is None else choose(earlier.guard, earlier.value, load)

    for step in steps:
        if isinstance(step, Repeat):
            raise _Conflict
        if isinstance(step, Assign):
            value = values.rebuilt(step.value, current)
            pending.find(step.target)
            pending.put(replace(step, value=value))
            continue
        condition = values.rebuilt(step.condition, current)
        first, second = (_Pending(pending.emitter, pending) for _ in range(2))
        _add(step.body, first, guarded=True)
        _add(step.otherwise, second, guarded=True)
        for element in sorted(first.own | second.own, key=lambda each: pending.get(each) is None):
            a, b = first.get(element), second.get(element)
            either = b or a
            assert either
            guard = choose(condition, *(FALSE if e is None else TRUE if e.guard is None else e.guard for e in (a, b)))
            value = choose(condition, a.value, b.value) if a and b else either.value
            pending.find(either.target)
            pending.put(Assign(either.target, value, None if values.same(guard, TRUE) else guard))
