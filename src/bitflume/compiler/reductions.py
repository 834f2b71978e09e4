"""Takes reductions out of their nests, so that the nests can run in parallel.

The nest stores each iteration's term. The list is then halved until one is left: with m terms and h = ⌈m ÷ 2⌉, term k
takes in term k + h. Minima, maxima and integer sums come out the same in any order, so those are always taken out.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bitflume.compiler.schedule.statements import names, replay
from bitflume.spec.errors import InputError
from bitflume.spec.fp import Format
from bitflume.spec.graph import Graph, Operation, Value, apply, constant, select
from bitflume.spec.index import ONE, ZERO, Index, less
from bitflume.spec.nest import (
    I32,
    Block,
    BlockBuilder,
    Dimension,
    If,
    Load,
    Loop,
    Place,
    Routine,
    Statement,
    Variable,
    While,
)
from bitflume.spec.operators import Type

ORDERS = ("source", "pairwise")
_ASSOCIATIVE = {"add": "add", "subtract": "add", "multiply": "multiply", "min": "min", "max": "max"}


def with_reductions(routine: Routine, order: str) -> Routine:
    if order not in ORDERS:
        raise InputError(f"the order of reductions is {' or '.join(ORDERS)}, not {order}")
    rewriter = _Rewriter(routine, may_round=order == "pairwise")
    body = tuple(rewriter.body(routine.body, in_loop=False))
    return replace(routine, locals=routine.locals + tuple(rewriter.added), body=body)


class _Rewriter:
    def __init__(self, routine: Routine, may_round: bool) -> None:
        self.routine, self.may_round = routine, may_round
        self.added: list[Variable] = []

    def body(self, body: Sequence[Statement], in_loop: bool) -> Iterator[Statement]:
        for each in body:
            if isinstance(each, Block):
                yield each
            elif isinstance(each, Loop) and (rewritten := self._nest(each, in_loop)):
                yield from rewritten
            else:
                inner = replace(each, body=tuple(self.body(each.body, in_loop or isinstance(each, Loop))))
                if isinstance(inner, If):
                    inner = replace(inner, otherwise=tuple(self.body(inner.otherwise, in_loop)))
                yield inner

    def _nest(self, outermost: Loop, in_loop: bool) -> list[Statement]:
        loops = [outermost]
        while len(loops[-1].body) == 1 and isinstance(loops[-1].body[0], Loop):
            loops.append(loops[-1].body[0])
        fixed = {each.name for each in self.routine.arguments} - self.routine.written
        block, *others = loops[-1].body or [outermost]
        # One line of a larger nest is better left whole, since the lines can run side by side.
        if others or not isinstance(block, Block) or (in_loop and len(loops) == 1):
            return []
        if not all(abs(each.step) == 1 and each.trips.names <= fixed for each in loops):
            return []
        scalars = [each.variable for each in block.stores if not each.subscripts]
        operators = {name: operator for name in scalars if (operator := self._operator(block, name))}
        if not scalars or len(operators) < len(scalars):
            return []
        count, number = ONE, ZERO
        for loop in reversed(loops):
            count, number = count * loop.trips, number + count * (Index.of(loop.variable) - loop.first) * loop.step
        terms = {
            name: self._local("terms", self.routine.variables[name].type, Dimension(ZERO, count)) for name in scalars
        }
        nest: Statement = self._terms(block, operators, terms, number)
        for loop in reversed(loops):
            nest = replace(loop, body=(nest,))
        return [If(less(0, count), (nest, *self._halving(operators, terms, count, block.place)), (), outermost.place)]

    def _operator(self, block: Block, name: str) -> str | None:
        """The one by which the block adds to a scalar that it uses for nothing else."""
        store = next(each for each in block.stores if each.variable == name)
        if Load(name) not in block.sources or name in names([block]):
            return None
        operator = _accumulation(block.graph, block.sources.index(Load(name)), store.value)
        is_exact = operator in ("min", "max") or not isinstance(self.routine.variables[name].type, Format)
        return operator if is_exact or self.may_round else None

    def _local(self, stem: str, kind: Type, *dimensions: Dimension) -> Variable:
        self.added.append(Variable(f"reduction__{stem}{len(self.added)}", kind, dimensions))
        return self.added[-1]

    def _terms(self, block: Block, operators: dict[str, str], terms: dict[str, Variable], number: Index) -> Block:
        builder = BlockBuilder()
        nothing = {name: _identity(operator, terms[name].type) for name, operator in operators.items()}
        inputs = [
            nothing[each.variable]
            if isinstance(each, Load) and each.variable in terms
            else builder.source(each, node.type)
            for each, node in zip(block.sources, block.graph.inputs, strict=True)
        ]
        outputs = replay(block.graph, inputs)
        for each in block.stores:
            value, guard = outputs[each.value], outputs[each.guard] if each.guard else None
            if each.variable in terms:
                term = value if guard is None else select(guard, value, nothing[each.variable])
                builder.store(terms[each.variable].name, [number], term, place=each.place)
            else:
                builder.store(each.variable, each.subscripts, value, guard, each.place)
        return builder.build(block.place)

    def _halving(
        self, operators: dict[str, str], terms: dict[str, Variable], count: Index, place: Place
    ) -> list[Statement]:
        left = self._local("left", I32)
        m, k = Index.of(left.name), Index.of("reduction__k")
        half = (m + 1) // 2
        start, pairs, step, end = (BlockBuilder() for _ in range(4))
        start.store(left.name, (), start.position(count))
        step.store(left.name, (), (step.load(left) + 1) >> 1)
        for name, operator in operators.items():
            array = terms[name]
            pairs.store(array.name, [k], apply(operator, pairs.load(array, [k]), pairs.load(array, [k + half])))
            end.store(name, (), apply(operator, end.load(self.routine.variables[name]), end.load(array, [0])))
        level = Loop(str(k), ZERO, m - half - 1, 1, (pairs.build(place),), parallel=True, place=place)
        return [start.build(place), While(less(1, m), (level, step.build(place)), place), end.build(place)]


def _accumulation(graph: Graph, source: int, output: str) -> str | None:
    """The one operator through which the input at `source` reaches `output`, once, and nothing else."""
    carries, found = {source}, set()
    for place, step in enumerate(graph.steps):
        if carries.isdisjoint(step.operands):
            continue
        assert isinstance(step.node, Operation)
        operator, pattern = step.node.operator, tuple(each in carries for each in step.operands)
        if operator in _ASSOCIATIVE and (
            pattern == (True, False) or (pattern == (False, True) and operator != "subtract")
        ):
            found.add(_ASSOCIATIVE[operator])
        elif operator != "select" or pattern != (False, True, True):
            return None
        carries.add(place)
    reached = [name for name, place in graph.outputs if place in carries]
    return found.pop() if reached == [output] and len(found) == 1 else None


def _identity(operator: str, kind: Type) -> Value:
    if isinstance(kind, Format):
        return constant({"add": -0.0, "multiply": 1.0}.get(operator, math.nan), kind)
    return constant({"add": 0, "multiply": 1, "min": kind.high, "max": kind.low}[operator], kind)
