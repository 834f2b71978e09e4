"""From a trace to the loop-nest IR.

Work-items are independent, so a stage may be done for all of them before the next begins. Every stage then becomes a
sweep of the range, the kernel's own loops go round the sweeps, and states become arrays. Only if data steer an address
or a loop does each work-item run from start to end, with scalars for its states.
"""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bitflume.compiler.folding import Folder
from bitflume.compiler.opencl.borders import Borders, Facts
from bitflume.compiler.opencl.bounds import Span, extremes
from bitflume.compiler.opencl.conditions import ALWAYS, NEVER, Condition, Test
from bitflume.compiler.opencl.ranges import MOST_ITEMS, varies
from bitflume.compiler.opencl.trace import Access, Stage, Trace
from bitflume.spec.graph import Input, Value, constant, operands_first
from bitflume.spec.index import ONE, ZERO, Index, equal, maximum, minimum
from bitflume.spec.nest import I32, Block, BlockBuilder, Dimension, If, Loop, Place, Statement, Variable, While
from bitflume.spec.operators import FLAG, INTEGERS

_U32 = INTEGERS["u32"]


@dataclass(frozen=True)
class _Domain:
    """The work-items that a sweep visits."""

    box: dict[str, Span]
    uniform: Index  # 0 if there are none
    condition: Condition  # what holds for them all
    facts: Facts


class Sweeps:
    def __init__(self, trace: Trace, arguments: Sequence[Variable]) -> None:
        self.trace, self.integers, self.conditions = trace, trace.integers, trace.conditions
        self.box = self.integers.range.box(trace.rank)
        self.variables = {each.name: each for each in arguments} | trace.tables
        self._reads = {r.value: (n, r) for n, stage in enumerate(trace.stages) for r in stage.reads.values()}
        self._kept: dict[Value, str] = {}  # the states that hold what can no longer be read where it was
        self._writes: list[list[Access]] = [[] for _ in trace.stages]
        self._gather({each.name for each in arguments} | trace.steering)
        self._whole = self._domain([each for writes in self._writes for each in writes if each.offset is not None])

    def body(self) -> tuple[Statement, ...]:
        statements = tuple(self._statements(list(enumerate(self.trace.stages)), 0))
        writes = [each for writes in self._writes for each in writes]
        return self._nest(self._whole, statements, writes) if self.trace.own_paths else statements

    def requirements(self) -> Iterator[tuple[Index, Place]]:
        """What was assumed of any work-item and any trip, as indices of the arguments that must not be negative."""
        repeats = dict.fromkeys(each for stage in self.trace.stages for each in stage.loops)
        boxes = [{each.name: (ZERO, each.trips)} for each in reversed(repeats) if each.trips is not None]
        self.integers.require(MOST_ITEMS - Index.of(f"global_size_{axis}") for axis in range(self.trace.rank))
        for index, place in self.integers.required.items():
            for box in (*boxes, self.box):
                index = extremes(index, box)[0]
            if index.constant is None or index.constant < 0:
                yield index, place

    def _gather(self, needed: set[str]) -> None:
        """Keeps the writes that matter, and adds those that save a value from being overwritten before its use."""
        waiting = [(number, each) for number, stage in enumerate(self.trace.stages) for each in stage.writes]
        seen: list[set[Value]] = [set() for _ in self.trace.stages]
        chosen: set[int] = set()
        while due := [(n, each) for n, each in waiting if each.variable in needed and id(each) not in chosen]:
            for number, write in due:
                chosen.add(id(write))
                for value in operands_first([self.conditions.flag(write.condition), write.value], seen[number], -1):
                    seen[number].add(value)
                    if value in self._reads:
                        origin, read = self._reads[value]
                        if self._is_overwritten(read.variable, origin, number) and value not in self._kept:
                            self._kept[value] = state = self.trace.state(value.type)
                            waiting.append((origin, replace(read, variable=state, offset=None)))
                        needed |= {read.variable, self._kept.get(value, read.variable)}
        for number, write in waiting:
            if id(write) in chosen:
                self._writes[number].append(write)

    def _is_overwritten(self, variable: str, origin: int, use: int) -> bool:
        stages = self.trace.stages
        entered = [each for each in stages[use].loops if each not in stages[origin].loops]
        between = [each for n, each in enumerate(stages) if origin <= n < use or (entered and entered[0] in each.loops)]
        return any(write.variable == variable for each in between for write in each.writes)

    def _domain(self, writes: Sequence[Access]) -> _Domain:
        """Tests on the ids that every write depends on become the bounds of the sweep."""
        box, uniform, known = dict(self.box), ONE, ALWAYS
        margins = [margin for name, (low, high) in box.items() for margin in (Index.of(name) - low, high - name)]
        periods = self.integers.range.periods.items()
        margins += [period - 1 - f"{name}r" for name, period in periods if f"{name}r" in box]
        tests = sorted(self.conditions.implied(self.conditions.any(each.condition for each in writes)))
        for level, holds in sorted(
            tests, key=lambda each: bool((r := self.conditions.tests[each[0]].relation) and r.is_equality)
        ):
            test = self.conditions.tests[level]
            if not test.relation or not (parts := test.relation.index.affine(box)):
                continue
            index, slopes = test.relation.index, parts[0]
            if self.trace.own_paths and not index.names.isdisjoint(self.integers.counters):
                continue
            if not index.names.isdisjoint(self.integers.data):
                continue
            if not slopes and not test.assumes:
                uniform *= test.relation.truth if holds else 1 - test.relation.truth
                margins += [] if test.relation.is_equality else [index if holds else -index - 1]
            elif len(slopes) == 1 and (slope := next(iter(slopes.values())).constant) and abs(slope) <= 64:
                [name] = slopes
                sides = [index, -index] if holds else [-index - 1]
                if not test.relation.is_equality:
                    sides = sides[:1]
                elif not holds:  # which helps only at an end of the range
                    ends = [index.substitute({name: end}) == ZERO for end in box[name]]
                    if not any(ends):
                        continue
                    sides = [Index.of(name) - box[name][0] - 1 if ends[0] else box[name][1] - 1 - name]
                for margin in sides:
                    box[name] = _tightened(box[name], name, margin)
                margins += sides
                self.integers.required |= dict.fromkeys(sorted(test.assumes, key=str), writes[0].place)
            else:
                self._limit_rows(box, index if holds else -index - 1, test)
                continue
            known = self.conditions.both(known, self.conditions.literal(level, holds))
        return _Domain(box, uniform, known, Facts(tuple(margins)))

    def _limit_rows(self, box: dict[str, Span], margin: Index, test: Test) -> None:
        """A test that a split id is below some size stays a test, but it also bounds the quotient."""
        for name, period in self.integers.range.periods.items():
            size = margin + Index.of(name + "q") * period + Index.of(name + "r")
            if name + "q" in box and test.relation and not (test.relation.is_equality or test.assumes or varies(size)):
                box[name + "q"] = box[name + "q"][0], minimum(box[name + "q"][1], size // period)

    def _nest(self, domain: _Domain, body: tuple[Statement, ...], writes: Sequence[Access]) -> tuple[Statement, ...]:
        if not body:
            return ()
        offsets = [each.offset for each in writes if each.offset is not None]
        for name, (low, high) in domain.box.items():
            apart = not self.trace.has_atomics and all(name in each.names for each in offsets)
            body = (Loop(name, low, high, 1, body, apart, writes[0].place),)
        return body if domain.uniform == ONE else (If(domain.uniform, body, place=writes[0].place),)

    def _statements(self, stages: list[tuple[int, Stage]], depth: int) -> Iterator[Statement]:
        for loops, group in itertools.groupby(stages, key=lambda each: each[1].loops[depth : depth + 1]):
            if not loops:
                for number in (number for number, _ in group if self._writes[number]):
                    writes = self._writes[number]
                    domain = self._whole if self.trace.own_paths else self._domain(writes)
                    blocks = self._blocks(number, domain)
                    yield from blocks if self.trace.own_paths else self._nest(domain, blocks, writes)
            elif body := tuple(self._statements(list(group), depth + 1)):
                [loop] = loops
                if loop.trips is None:
                    yield While(equal(loop.name, 0), body, loop.place)
                else:
                    yield Loop(loop.name, ZERO, loop.trips - 1, 1, body, place=loop.place)

    def _variable(self, name: str) -> Variable:
        if name not in self.variables:
            shape = () if self.trace.own_paths else tuple(Dimension(ZERO, last + 1) for _, last in self.box.values())
            self.variables[name] = Variable(name, self.trace.types[name], shape)
        return self.variables[name]

    def _subscripts(self, access: Access) -> Sequence[Index | str]:
        dimensions = self._variable(access.variable).dimensions
        return list(self.box)[: len(dimensions)] if access.offset is None else [access.offset]

    def _blocks(self, number: int, domain: _Domain) -> tuple[Block, ...]:
        """What one load assumes of the range may simplify those before it, which are then made again."""
        borders = Borders(self.integers, domain.box)
        made = tuple(self._block(number, domain, borders))
        return tuple(self._block(number, domain, borders)) if borders.limits else made

    def _block(self, number: int, domain: _Domain, borders: Borders) -> Iterator[Block]:
        builder, conditions, integers = BlockBuilder(), self.conditions, self.integers
        settled = {conditions.tests[level].flag: holds for level, holds in conditions.implied(domain.condition)}

        def load(read: Access, offset: Index | None, may_stray: bool) -> Value:
            strays = may_stray or conditions.without(domain.condition, read.condition) is not NEVER
            subscripts = self._subscripts(replace(read, offset=offset))
            if strays and offset is not None:  # a step back that is passed as a huge unsigned would go unnoticed
                unsigned = (name for name in sorted(offset.names) if self.trace.types.get(name) == _U32)
                integers.required |= {I32.high - Index.of(name): read.place for name in unsigned}
            return builder.load(self._variable(read.variable), subscripts, strays and offset is not None, read.place)

        def source(value: Value) -> Value | None:
            if value in settled:
                return constant(settled[value], FLAG)
            if isinstance(value.node, Input) and value.node.name in integers.positions:
                return builder.position(integers.positions[value.node.name], value.type)
            if value not in self._reads:
                return None
            origin, read = self._reads[value]
            if self._is_overwritten(read.variable, origin, number):
                read = replace(read, variable=self._kept[value], offset=None)
            if read.offset is None or self.trace.own_paths:
                return load(read, read.offset, False)
            integers.place = read.place
            return borders.load(read.offset, self._facts(domain, read), functools.partial(load, read))

        fold, stored = Folder(source), False
        for write in self._writes[number]:
            guard = conditions.given(write.condition, domain.condition)
            if conditions.both(write.condition, domain.condition) is not NEVER:
                flag = None if guard is ALWAYS else fold(conditions.flag(guard))
                builder.store(write.variable, self._subscripts(write), fold(write.value), flag, write.place)
                stored = True
        if stored:
            yield builder.build(self._writes[number][0].place)

    def _facts(self, domain: _Domain, read: Access) -> Facts:
        tests = (
            (self.conditions.tests[level], holds) for level, holds in sorted(self.conditions.implied(read.condition))
        )
        sure = ((test.relation, holds) for test, holds in tests if test.relation and not test.assumes)
        return domain.facts.also(*(r.index if holds else -r.index - 1 for r, holds in sure if not r.is_equality))


def _tightened(span: Span, name: str, margin: Index) -> Span:
    """The part of it in which an affine margin is not negative."""
    slopes, rest = margin.affine([name]) or ({}, ZERO)
    slope = slopes[name].offset
    if slope > 0:
        return maximum(span[0], -(rest // slope)), span[1]
    return span[0], minimum(span[1], rest // -slope)
