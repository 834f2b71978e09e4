"""Finds, on the model, the accesses out of bounds that no back end reports.

A load under a condition is made whether or not that holds, so it may lie outside its array. A block also takes
`a(3, 1)` and `a(1, 2)` to be two elements, which they are not if the first dimension has only two. So a copy of the
routine carries a blame beside each value: 0, or the number of such an access that the value depends on. A blame
that reaches an argument, a subscript or a loop is an error.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.compiler.folding import Folder
from bitflume.compiler.schedule.statements import names, step_values
from bitflume.models.nest import interpret
from bitflume.spec.graph import Operation, Value, apply, constant, equal, select
from bitflume.spec.index import ONE, ZERO, Index
from bitflume.spec.nest import I32, Block, BlockBuilder, Dimension, If, Load, Loop, Routine, Statement, Store, Variable
from bitflume.spec.nest import blocks as blocks_of
from bitflume.spec.operators import FLAG, INTEGERS

type Arrays = Mapping[str, NDArray[Any]]
type Limit = tuple[Index, Index]  # an index, which must be from 0 to below the other

_U64 = INTEGERS["u64"]
_CLEAN = constant(0, I32)
_VERDICT = Variable("watch__verdict", I32, (Dimension(ZERO, ONE),))


class Watch:
    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self._suspects: list[Load | Store] = []
        self._open = [each for each in routine.arguments if each.dimensions]

    def is_needed(self, arrays: Arrays) -> bool:
        """False if the corners of every nest show that nothing can stray."""
        numbers = {name: each.item() for name, each in arrays.items() if not self.routine.variables[name].dimensions}
        numbers = {name: each for name, each in numbers.items() if name not in self.routine.written}
        numbers |= {_size(each.name): arrays[each.name].size for each in self._open}
        return any(not _keeps_within(limits, loops, numbers) for limits, loops in self._nests)

    def interpret(self, arrays: Arrays) -> None:
        """As `models.nest.interpret`."""
        own = {_size(each.name): np.array([arrays[each.name].size], np.int64) for each in self._open}
        verdict = np.zeros(1, I32.dtype)
        interpret(self._watched, {**arrays, **own, _VERDICT.name: verdict})
        if verdict[0]:
            access = self._suspects[verdict[0] - 1]
            raise access.place.refuse(f"a subscript of {access.variable} is out of bounds")

    @functools.cached_property
    def _nests(self) -> list[tuple[set[Limit], tuple[Loop, ...]]]:
        found = (({*sum(self._limits(block).values(), ())}, loops) for block, loops in blocks_of(self.routine.body))
        return [(limits, loops) for limits, loops in found if limits]

    def _limits(self, block: Block) -> dict[Load | Store, tuple[Limit, ...]]:
        accesses: list[Load | Store] = [*block.loads, *block.stores]
        on_axis = defaultdict(set)
        for access in accesses:
            for axis, subscript in enumerate(access.subscripts):
                on_axis[access.variable, axis].add(subscript)
        found, stored = {}, {each.variable for each in block.stores}
        for access in accesses:
            variable, limits = self.routine.variables[access.variable], []
            if isinstance(access, Load) and access.guarded and access.subscripts:
                size = Index.of(_size(variable.name)) if variable in self._open else variable.size
                limits.append((variable.offset(access.subscripts), size or ZERO))
            moving = sum(len(on_axis[variable.name, axis]) > 1 for axis in range(len(access.subscripts)))
            if variable.name in stored and moving > 1:
                axes = zip(access.subscripts[:-1], variable.dimensions, strict=False)
                limits += [(subscript - axis.lower, axis.extent or ZERO) for subscript, axis in axes]
            found[access] = tuple(limits)
        return found

    @functools.cached_property
    def _shadows(self) -> dict[str, Variable]:
        """Hold the blames of locals, whose values may never be used."""
        carrying = self.routine.written - names(self.routine.body)
        own = (each for each in self.routine.locals if each.name in carrying)
        return {each.name: Variable(f"watch__blame_{each.name}", I32, each.dimensions) for each in own}

    @functools.cached_property
    def _watched(self) -> Routine:
        sizes = (Variable(_size(each.name), INTEGERS["i64"]) for each in self._open)
        return replace(
            self.routine,
            arguments=(*self.routine.arguments, *sizes, _VERDICT),
            locals=(*self.routine.locals, *self._shadows.values()),
            body=tuple(self._body(self.routine.body)),
        )

    def _body(self, body: Sequence[Statement]) -> Iterator[Statement]:
        for each in body:
            if isinstance(each, Block):
                yield self._block(each)
            elif isinstance(each, If):
                yield replace(each, body=tuple(self._body(each.body)), otherwise=tuple(self._body(each.otherwise)))
            else:
                yield replace(each, body=tuple(self._body(each.body)))

    def _block(self, block: Block) -> Block:
        builder, limits, fold = BlockBuilder(), self._limits(block), Folder()

        def blame_of(access: Load | Store) -> Value:
            if not limits[access]:
                return _CLEAN
            self._suspects.append(access)
            inside = (builder.position(at, _U64) < builder.position(end, _U64) for at, end in limits[access])
            return select(functools.reduce(Value.__and__, inside), _CLEAN, len(self._suspects))

        inputs, blames = [], []
        for source, node in zip(block.sources, block.graph.inputs, strict=True):
            inputs.append(builder.source(source, node.type))
            blames.append(blame_of(source) if isinstance(source, Load) else _CLEAN)
            if isinstance(source, Load) and (shadow := self._shadows.get(source.variable)):
                blames[-1] = _worst(blames[-1], builder.load(shadow, source.subscripts, guarded=True))
        values = step_values(block.graph, dict(enumerate(inputs)))
        for step in block.graph.steps[len(inputs) :]:
            operands = [(values[each], blames[each]) for each in step.operands]
            blames.append(_passed_on(step.node, operands) if isinstance(step.node, Operation) else _CLEAN)

        outputs, verdict = dict(block.graph.outputs), _CLEAN
        for store in block.stores:
            value, blame = values[outputs[store.value]], blames[outputs[store.value]]
            guard = values[outputs[store.guard]] if store.guard else None
            builder.store(store.variable, store.subscripts, value, guard, store.place)
            if shadow := self._shadows.get(store.variable):
                builder.store(shadow.name, store.subscripts, fold(blame), guard, store.place)
            fault = _worst(blame_of(store), _CLEAN if shadow else blame)
            if guard is not None and store.guard:
                fault = _worst(_choice(guard, fault, _CLEAN), blames[outputs[store.guard]])
            verdict = _worst(verdict, fault)
        if verdict is not _CLEAN:
            builder.store(_VERDICT.name, [0], fold(verdict), fold(verdict > 0))
        return builder.build(block.place)


def _size(name: str) -> str:
    return f"watch__size_{name}"


def _keeps_within(limits: set[Limit], loops: Sequence[Loop], numbers: Mapping[str, Any]) -> bool:
    """For certain. What is affine in the loops' variables has its extremes where each is at one of its ends."""
    corners, variables = dict(numbers), [each.variable for each in loops]

    def is_known(*indices: Index) -> bool:
        return all(each.names <= corners.keys() and each.affine(variables) for each in indices)

    for loop in loops:
        if is_known(loop.first, loop.last):
            ends = np.broadcast_arrays(loop.first.evaluate(corners), loop.last.evaluate(corners))
            if np.all((ends[1] - ends[0]) * loop.step < 0):
                return True
            depth = len(corners) - len(numbers)
            corners[loop.variable] = np.stack([np.broadcast_to(each, (2,) * depth) for each in ends])
    return all(
        is_known(at, end) and np.all((at.evaluate(corners) >= 0) & (at.evaluate(corners) < end.evaluate(corners)))
        for at, end in limits
    )


def _worst(*blames: Value) -> Value:
    distinct = dict.fromkeys(each for each in blames if each is not _CLEAN)
    return functools.reduce(functools.partial(apply, "max"), distinct or [_CLEAN])


def _choice(flag: Value, yes: Value, no: Value) -> Value:
    return yes if yes is no else select(flag, yes, no)


def _passed_on(node: Operation, operands: list[tuple[Value, Value]]) -> Value:
    """An operation takes on the blame of the operands that its result depends on."""
    match node.operator, operands:
        case "select", [(flag, on_flag), (a, on_a), (b, on_b)]:
            chosen = _choice(flag, on_a, on_b)
            if on_flag is _CLEAN or node.type != FLAG:
                return _worst(on_flag, chosen)
            return select(on_flag > 0, select(equal(a, b), _worst(on_a, on_b), on_flag), chosen)
        case "and" | "or", [(a, on_a), (b, on_b)] if node.type == FLAG and _worst(on_a, on_b) is not _CLEAN:
            decisive = int(node.operator == "or")
            is_settled = (equal(a, decisive) & equal(on_a, 0)) | (equal(b, decisive) & equal(on_b, 0))
            return select(is_settled, _CLEAN, _worst(on_a, on_b))
    return _worst(*(blame for _, blame in operands))
