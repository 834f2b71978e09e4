"""Loops: unrolled if they are short and known; otherwise kept, with what they carry held in states."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bitflume.compiler.opencl import arithmetic, bounds
from bitflume.compiler.opencl.conditions import ALWAYS, NEVER, Condition, Test
from bitflume.compiler.opencl.integers import Int, Integers, normal_form
from bitflume.compiler.opencl.lanes import Lane, Lanes, Pointer, merge
from bitflume.compiler.opencl.llvm import Instruction
from bitflume.compiler.opencl.memory import Cell, Memory
from bitflume.compiler.opencl.ranges import varies
from bitflume.compiler.opencl.states import States
from bitflume.compiler.opencl.trace import Repeat
from bitflume.spec.graph import constant, select
from bitflume.spec.index import ZERO, Call, Index, maximum, quotient
from bitflume.spec.nest import I32

MOST_UNROLLED_TRIPS = 256


@dataclass(frozen=True)
class Edge:
    target: str
    condition: Condition
    lanes: Lanes  # for the target's phis


type Iteration = Callable[[Edge], list[Edge]]


def joined(integers: Integers, edges: Sequence[Edge]) -> Edge:
    if len(edges) == 1:
        return edges[0]
    conditions = [each.condition for each in edges]
    columns = zip(*(each.lanes for each in edges), strict=True)
    lanes = tuple(merge(integers, list(zip(conditions, column, strict=True))) for column in columns)
    return Edge(edges[0].target, integers.conditions.any(conditions), lanes)


@dataclass(frozen=True)
class _Plan:
    """What trial runs of the body found."""

    counter: str
    kinds: Lanes  # for each lane of the header's phis, an example
    steps: dict[int, tuple[Index, Lane]]  # of the lanes that grow by a fixed step: that, and the next value
    cells: dict[Cell, Lane]  # the private cells that the body writes, with an example
    leaving: Condition = NEVER
    margin: Index | None = None  # the loop goes round only while this is not negative
    test: Test | None = None
    passes: Condition = ALWAYS  # the outcome of the test with which it goes round
    trips: Index = ZERO


class Loops:
    def __init__(self, memory: Memory, unroll: int) -> None:
        self.memory, self.trace, self.states = memory, memory.trace, States(memory.trace)
        self.integers, self.conditions = memory.integers, memory.conditions
        self.unroll = unroll  # operations
        self.decided: set[str] = set()  # the blocks that a constant test has just steered away from
        self._too_long: set[int] = set()  # the headers of loops that are not worth trying again

    def run(self, header: Instruction, entry: Edge, iteration: Iteration, inside: Sequence[str]) -> list[Edge]:
        if id(header) not in self._too_long:
            undo = self._mark()
            if (exits := self._unrolled(header, entry, iteration, inside)) is not None:
                return exits
            undo()
        plan = self._plan(entry, iteration)
        self.integers.place = header.place
        return self._kept(entry, iteration, plan)

    def _mark(self) -> Callable[[], None]:
        stages, last = list(self.trace.stages), self.trace.stages[-1].copy()
        cells, required = dict(self.memory.cells), dict(self.integers.required)

        def undo() -> None:
            self.trace.stages, self.memory.cells, self.integers.required = [*stages[:-1], last], cells, required

        return undo

    def _split(self, entry: Edge, iteration: Iteration) -> tuple[Edge | None, list[Edge]]:
        """Runs an iteration. Gives the edge that goes round again, and those that leave."""
        edges = iteration(entry)
        back = [each for each in edges if each.target == entry.target]
        return joined(self.integers, back) if back else None, [each for each in edges if each.target != entry.target]

    def _unrolled(
        self, header: Instruction, entry: Edge, iteration: Iteration, inside: Sequence[str]
    ) -> list[Edge] | None:
        exits, seen = [], len(self.trace.stages)
        operations = self.integers.work
        for _ in range(MOST_UNROLLED_TRIPS + 1):
            outer, self.decided = self.decided, set()
            back, leaving = self._split(entry, iteration)
            decided, self.decided = self.decided, outer
            exits += leaving
            if back is None:
                return exits
            fresh = self.conditions.implied(back.condition) - self.conditions.implied(entry.condition)
            tests = [test.relation.index for level, _ in fresh if (test := self.conditions.tests[level]).relation]
            if not decided or (tests and not decided.difference(inside)):
                if tests and all(map(self.integers.is_given, tests)):
                    break  # and not only in this trip of an outer loop
                return None
            holds_a_loop = any(each.loops != self.trace.loops for each in self.trace.stages[seen:])
            if holds_a_loop or self.integers.work - operations > self.unroll:
                break
            entry = back
        self._too_long.add(id(header))
        return None

    @contextlib.contextmanager
    def _trial(self) -> Iterator[None]:
        undo = self._mark()
        self.trace.begin(self.trace.loops)
        yield
        undo()

    def _plan(self, entry: Edge, iteration: Iteration) -> _Plan:
        plan = _Plan(self.integers.fresh("k"), entry.lanes, {}, {})
        self.integers.counters.add(plan.counter)
        while True:  # until the body, run on unknowns, shows nothing new that it carries
            with self._trial():
                unknowns, before = self._unknowns(plan, entry), dict(self.memory.cells)
                back, _ = self._split(replace(entry, lanes=unknowns), iteration)
                written = {
                    cell: history[0][1]
                    for cell, history in self.memory.cells.items()
                    if history is not before.get(cell)
                    and self.integers.is_older(cell[0].name, plan.counter)
                    and history[0][1] is not None
                }
            nexts = back.lanes if back else unknowns
            kinds = tuple(new if old is None else old for old, new in zip(plan.kinds, nexts, strict=True))
            settled = written.keys() <= plan.cells.keys() and kinds.count(None) == plan.kinds.count(None)
            plan = replace(plan, kinds=kinds, cells=written | plan.cells)
            if settled:
                break
        steps = {}
        for place, (start, now, then) in enumerate(zip(entry.lanes, unknowns, nexts, strict=True)):
            first, old, new = map(_index, (start, now, then))
            if first is None or old is None or new is None or _region(now) is not _region(then):
                continue
            if all(self.integers.is_older(name, plan.counter) for name in (new - old).names):
                if not isinstance(then, Int) or then.is_certain:
                    steps[place] = new - old, then
        plan = replace(plan, steps=steps)
        with self._trial():
            lanes = self._stepped(plan, entry, self._unknowns(plan, entry), Index.of(plan.counter))
            back, exits = self._split(replace(entry, lanes=lanes), iteration)
        plan = replace(plan, leaving=self.conditions.any(each.condition for each in exits))
        counted = (
            self._counted(plan, *each) for each in sorted(self.conditions.implied(back.condition if back else NEVER))
        )
        return next(filter(None, counted), replace(plan, steps={}))

    def _unknowns(self, plan: _Plan, entry: Edge) -> Lanes:
        for cell, example in plan.cells.items():
            self.memory.assign(cell, self.states.unknown(example), entry.condition)
        return tuple(map(self.states.unknown, plan.kinds))

    def _counted(self, plan: _Plan, level: int, holds: bool) -> _Plan | None:
        """The plan, if this outcome of a test, which going round implies, bounds the number of trips."""
        test = self.conditions.tests[level]
        parts = test.relation.index.affine([plan.counter]) if test.relation else None
        if (
            not test.relation
            or not parts
            or not parts[0]
            or not self.integers.data.keys().isdisjoint(test.relation.index.names)
        ):
            return None
        plan = replace(plan, test=test, passes=self.conditions.literal(level, holds))
        slope, start = parts[0][plan.counter], parts[1]
        if test.relation.is_equality:
            if holds or slope.constant not in (1, -1) or varies(start):
                return None
            trips = -start * slope
            self.integers.require([trips])
            return replace(plan, margin=trips - 1 - plan.counter, trips=trips)
        fall, start = (-slope, start) if holds else (slope, -start - 1)
        if varies(fall) or all(coefficient < 0 for _, coefficient in fall.terms):
            return None
        self.integers.require([fall - 1])
        trips = maximum(quotient(start + fall, fall), 0)
        return replace(plan, margin=start - fall * plan.counter, trips=trips)

    def _stepped(self, plan: _Plan, entry: Edge, others: Lanes, count: Index) -> Lanes:
        """The phis after `count` trips."""
        lanes = list(others)
        for place, (step, then) in plan.steps.items():
            start = entry.lanes[place]
            if isinstance(start, Pointer):
                lanes[place] = self.memory.moved(start, step * count)
            elif isinstance(start, Int) and isinstance(then, Int):
                lanes[place] = arithmetic.advanced(self.integers, start, step, count, then)
        return tuple(lanes)

    def _kept(self, entry: Edge, iteration: Iteration, plan: _Plan) -> list[Edge]:
        """A counted loop makes the trips that pass its test; one more pass of the body, which fails it, then leaves."""
        integers, conditions, trace, outer = self.integers, self.conditions, self.trace, self.trace.loops
        place, cells = integers.place, dict(self.memory.cells)
        phis = {
            n: self.states.new(e, entry.lanes[n], entry.condition)
            for n, e in enumerate(plan.kinds)
            if n not in plan.steps
        }
        held = {
            c: self.states.new(e, self.memory.recall(c, entry.condition), entry.condition)
            for c, e in plan.cells.items()
        }
        way_out = trace.state(I32, steers=plan.test is None)  # 0 until the work-item leaves early, by that exit
        entered = select(conditions.flag(entry.condition), 0, -1, fmt=I32)
        trace.write(way_out, None, *((constant(0, I32), entry.condition) if plan.test else (entered, ALWAYS)))

        def recalled(path: Condition, count: Index) -> Edge:
            for cell, state in held.items():
                self.memory.assign(cell, self.states.read(state, plan.cells[cell], path), path)
            lanes = tuple(self.states.read(phis[n], e, path) if n in phis else None for n, e in enumerate(plan.kinds))
            return Edge(entry.target, path, self._stepped(plan, entry, lanes, count))

        active, trips = entry.condition, None
        with contextlib.ExitStack() as knowing:
            if plan.test:
                integers.require(plan.test.assumes)
                if trace.own_paths or not varies(plan.trips):
                    trips = plan.trips
                    knowing.enter_context(self._knowing(plan, Index.of(plan.counter), True))
                else:
                    trips, active = maximum(self._most(plan.trips), 0), conditions.both(active, plan.passes)
            trace.begin((*outer, Repeat(plan.counter if plan.test else way_out, trips, place)))
            if plan.test and conditions.both(plan.leaving, plan.passes) is not NEVER:
                active = conditions.both(active, self.states.holds(way_out, 0, entry.condition))
            back, exits = self._split(recalled(active, Index.of(plan.counter)), iteration)
        for cell, state in held.items():
            self.states.write(state, plan.cells[cell], self.memory.recall(cell, active), active)
        for number, state in phis.items() if back else ():
            assert back
            self.states.write(state, plan.kinds[number], back.lanes[number], back.condition)
        if not plan.test and not exits:
            raise place.refuse("this loop never ends")
        onward, rest = self._left(exits, way_out, entry.condition, outer, all_leave_early=not plan.test)
        self.memory.cells = cells
        recalled(entry.condition, ZERO)
        if plan.test:
            with self._knowing(plan, plan.trips, False):
                onward += self._split(recalled(rest, plan.trips), iteration)[1]
        return onward

    def _left(
        self, exits: list[Edge], way_out: str, path: Condition, outer: tuple[Repeat, ...], all_leave_early: bool
    ) -> tuple[list[Edge], Condition]:
        """Ends the loop. Gives its early exits as the code after it sees them, and when none was taken."""
        by_target: dict[str, list[Edge]] = defaultdict(list)
        for each in exits:
            by_target[each.target].append(each)
        exits = [joined(self.integers, each) for each in by_target.values()]
        results = [[self.states.new(lane, lane, each.condition) for lane in each.lanes] for each in exits]
        for number, each in enumerate(exits, 1):
            self.trace.write(way_out, None, constant(number, I32), each.condition)
        self.trace.begin(outer)
        onward, rest = [], path
        for number, (each, states) in enumerate(zip(exits, results, strict=True), 1):
            is_last = all_leave_early and number == len(exits)
            taken = rest if is_last else self.conditions.both(rest, self.states.holds(way_out, number, path))
            lanes = tuple(self.states.read(state, lane, taken) for state, lane in zip(states, each.lanes, strict=True))
            onward.append(Edge(each.target, taken, lanes))
            rest = self.conditions.without(rest, taken)
        return onward, rest

    def _most(self, trips: Index) -> Index:
        """For any work-item."""
        match trips.terms:
            case [([Call("max", (count, floor))], 1)] if floor == ZERO:
                return bounds.greatest(count, self.integers.range.box())
        return bounds.greatest(trips, self.integers.range.box())

    @contextlib.contextmanager
    def _knowing(self, plan: _Plan, count: Index, goes_round: bool) -> Iterator[None]:
        """The outcome of the loop's test after `count` trips."""
        assert plan.test and plan.test.relation and plan.margin is not None
        is_equality, known = plan.test.relation.is_equality, self.integers.known
        gap = (plan.margin + is_equality).substitute({plan.counter: count})
        if gap.constant is None:
            relation, holds = normal_form(gap, is_equality)
            self.integers.known = known | {relation: (holds == goes_round) != is_equality}
        yield
        self.integers.known = known


def _region(lane: Lane) -> object:
    return lane.targets[0].region if isinstance(lane, Pointer) else None


def _index(lane: Lane) -> Index | None:
    if isinstance(lane, Pointer):
        return lane.targets[0].offset if len(lane.targets) == 1 else None
    return lane.index if isinstance(lane, Int) else None
