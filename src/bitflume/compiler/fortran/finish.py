"""Makes a routine of fused statements, without the stores and variables that nothing needs."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bitflume.compiler.folding import Folder, wrapped
from bitflume.compiler.fortran import values
from bitflume.compiler.fortran.emitter import Assign, Emitter
from bitflume.compiler.fortran.fusion import Cycle, Fork, Fused, Group
from bitflume.compiler.fortran.values import Leaf
from bitflume.spec import graph
from bitflume.spec.graph import Value, constant
from bitflume.spec.index import ZERO, Atom, Index
from bitflume.spec.nest import I32, Block, BlockBuilder, If, Load, Loop, Position, Statement, Variable, While
from bitflume.spec.operators import FLAG, INTEGERS, Type

type Cell = tuple[str, tuple[Index, ...] | None]  # a variable, or one element of an array that is split into scalars


class Finisher:
    def __init__(self, emitter: Emitter, fused: Fused) -> None:
        self.emitter = emitter
        assignments = list(_assignments(fused))
        accesses = [*(each.target for each in assignments), *_loads(_sources(assignments))]
        whole = {each.variable for each in accesses if any(at.constant is None for at in each.subscripts)}
        whole |= {*emitter.arguments, *emitter.flattened}
        self._split = {name for name, each in emitter.variables.items() if name not in whole and each.initial is None}
        self._scalars: dict[Cell, Variable] = {}
        self.used: dict[str, Variable] = {}
        live = {(name, None) for name in emitter.arguments}
        kept, self.live_on_entry = self._pruned(fused, set[Cell](live))
        self.body = tuple(self._statements(kept, ()))

    def _cell(self, access: Load) -> Cell:
        return access.variable, access.subscripts if access.subscripts and access.variable in self._split else None

    def _pruned(self, fused: Fused, live: set[Cell]) -> tuple[Fused, set[Cell]]:
        """What is needed, given what is read afterwards; and what is then read from before."""
        kept: Fused = []
        for each in reversed(fused):
            match each:
                case Group():
                    needed = [e for e in each.assignments if self._cell(e.target) in live]
                    whole = (e.target for e in needed if e.guard is None)
                    live = live - {self._cell(e) for e in whole if not e.subscripts or e.variable in self._split}
                    sources = _sources(needed)
                    live |= {*map(self._cell, _loads(sources))} | _named(_indices(needed, sources))
                    kept += [Group(needed)] if needed else []
                case Fork():
                    (body, first), (otherwise, second) = (
                        self._pruned(each.body, live),
                        self._pruned(each.otherwise, live),
                    )
                    if body or otherwise:
                        kept.append(replace(each, body=body, otherwise=otherwise))
                        live = first | second | _named([each.condition])
                case Cycle(loop):
                    limits = _named([loop.first, loop.last])
                    around = live if loop.variable else live | limits
                    body, before = self._pruned(each.body, around)
                    while not before <= around:
                        around = around | before
                        body, before = self._pruned(each.body, around)
                    if body:
                        kept.append(Cycle(loop, body))
                        live = around | limits
        return kept[::-1], live

    def _statements(self, fused: Fused, loops: tuple[str, ...]) -> Iterator[Statement]:
        for each in fused:
            match each:
                case Group():
                    yield self._block(each.assignments, loops)
                case Fork():
                    body, otherwise = (tuple(self._statements(part, loops)) for part in (each.body, each.otherwise))
                    yield If(self._noted(each.condition), body, otherwise, each.place)
                case Cycle(loop) if loop.variable:
                    body = tuple(self._statements(each.body, (*loops, loop.variable)))
                    first, last = self._noted(loop.first), self._noted(loop.last)
                    yield Loop(loop.variable, first, last, loop.step, body, place=loop.place)
                case Cycle(loop):
                    yield While(self._noted(loop.last), tuple(self._statements(each.body, loops)), loop.place)

    def _block(self, assignments: list[Assign], loops: tuple[str, ...]) -> Block:
        builder, fold, done = BlockBuilder(), Folder(), dict[Value, Value]()

        def source(leaf: Leaf) -> Value:
            if isinstance(leaf.source, Position):
                return _computed(self._noted(leaf.source.index), leaf.type, loops, builder)
            return builder.load(
                *self._located(leaf.source), leaf.source.guarded and bool(leaf.source.subscripts), leaf.source.place
            )

        for each in assignments:
            variable, subscripts = self._located(each.target)
            guard = None if each.guard is None else fold(values.rebuilt(each.guard, source, done))
            value = fold(values.rebuilt(each.value, source, done))
            builder.store(variable.name, subscripts, value, guard, each.target.place)
        return builder.build(assignments[0].target.place)

    def _located(self, access: Load) -> tuple[Variable, tuple[Index, ...]]:
        variable, cell = self.emitter.variables[access.variable], self._cell(access)
        subscripts = access.subscripts
        if cell[1]:
            if cell not in self._scalars:
                self._scalars[cell] = self.emitter.temporary(variable.type, (), variable.name)
            variable, subscripts = self._scalars[cell], ()
        elif variable.name in self.emitter.flattened:
            subscripts = (variable.offset(subscripts),)
        return self._use(variable.name), tuple(map(self._noted, subscripts))

    def _noted(self, value: Index) -> Index:
        for name in sorted(value.names & self.emitter.variables.keys()):
            self._use(name)
        return value

    def _use(self, name: str) -> Variable:
        if name not in self.used:
            variable = self.used[name] = self.emitter.variables[name]
            for axis in variable.dimensions:
                self._noted(axis.lower)
                self._noted(axis.extent or ZERO)
            if variable.derived:
                self._use(variable.derived.source)
        return self.used[name]


def _assignments(fused: Fused) -> Iterator[Assign]:
    for each in fused:
        yield from (
            each.assignments if isinstance(each, Group) else _assignments(each.body + getattr(each, "otherwise", []))
        )


def _sources(assignments: list[Assign]) -> list[Load | Position]:
    return values.sources(value for each in assignments for value in (each.value, each.guard) if value is not None)


def _loads(sources: list[Load | Position]) -> list[Load]:
    return [each for each in sources if isinstance(each, Load)]


def _indices(assignments: list[Assign], sources: list[Load | Position]) -> Iterator[Index]:
    for each in (*(each.target for each in assignments), *sources):
        yield from each.subscripts if isinstance(each, Load) else [each.index]


def _named(indices: Iterable[Index]) -> set[Cell]:
    return {(name, None) for each in indices for name in each.names}


def _computed(value: Index, kind: Type, loops: tuple[str, ...], builder: BlockBuilder) -> Value:
    """An index as data. Counters can give only affine ones, so the datapath works out the rest from those."""
    if value.constant is not None:
        return values.position(value, kind)
    if value.names.isdisjoint(loops) or (kind != FLAG and value.affine(loops)):
        return builder.position(value, kind)
    wide = I32 if kind.width <= 32 else INTEGERS["i64"]

    def factor(atom: Atom) -> Value:
        if isinstance(atom, str) or Index.of(atom).names.isdisjoint(loops):
            return builder.position(Index.of(atom), wide)
        a, b = (_computed(each, wide, loops, builder) for each in atom.operands)
        if atom.function == "floor_divide":
            return a / b - graph.convert(~graph.equal(a % b, 0) & ((a ^ b) < 0), wide)
        return graph.convert(graph.apply(atom.operator, a, b), wide)

    simple = Index(tuple(term for term in value.terms if Index((term,)).affine(loops)))
    total = None if simple == ZERO else _computed(simple, wide, loops, builder)
    for product, coefficient in (value - simple).terms:
        term = functools.reduce(Value.__mul__, map(factor, product))
        if coefficient == -1:
            total = (constant(0, wide) if total is None else total) - term
        else:
            term = term if coefficient == 1 else term * wrapped(coefficient, wide)
            total = term if total is None else total + term
    assert total is not None
    return graph.convert(total, kind)
