"""Lays a nest out on the line engine, and works out its registers."""

import functools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bitflume.compiler.schedule.budget import rows_that_fit
from bitflume.compiler.schedule.lanes import BATCH, Lanes, rounded_up
from bitflume.compiler.schedule.lineform import LINE, Item, LineForm, require
from bitflume.compiler.schedule.regions import Region
from bitflume.compiler.schedule.statements import accesses, nested
from bitflume.compiler.schedule.tasks import Task, find_threads
from bitflume.platforms import Card
from bitflume.spec.graph import element_bytes
from bitflume.spec.host import Argument, Check, For, Launch, Let, Offer, Step, When, length
from bitflume.spec.index import ONE, Index, less, maximum, minimum
from bitflume.spec.lines import LineProgram, Plane
from bitflume.spec.nest import Load, Loop, Store

_BURST_LINES = 32  # that make a burst of some length, when a position of each is moved


def _all(conditions: Iterable[Index]) -> Index:
    return math.prod(dict.fromkeys(conditions), start=ONE)


def _within(low: Index, high: Index, lowest: Index, end: Index | None) -> Index:
    return less(lowest - 1, low) * (ONE if end is None else less(high, end))


@dataclass(frozen=True)
class _Use:
    """The positions that one access of a plane covers, if its item `runs`."""

    low: Index
    high: Index
    runs: Index
    may_stray: bool


def _use(item: Item, access: Load | Store) -> _Use:
    last = item.first + (maximum(item.trips, 1) - 1) * item.step
    low, high = (access.subscripts[0].substitute({LINE: end}) for end in (item.first, last)[:: item.step or 1])
    return _Use(low, high, less(0, item.trips), isinstance(access, Load) and access.guarded)


def _lines_of(region: Region) -> Task:
    """The most threads that leave each a loop to run along its line."""

    def is_free(task: Task) -> bool:
        return not task.carried and task.apart == ONE

    widest = find_threads(region, is_free)
    if not widest.axes or any(isinstance(each, Loop) for each in nested(widest.body)):
        return widest
    if any(map(region.is_array, widest.private)):  # in one loop, a trip would overwrite what the next has yet to read
        return find_threads(region, lambda task: is_free(task) and len(task.axes) < len(widest.axes))
    return replace(widest, axes=widest.axes[:-1], body=(replace(widest.axes[-1], body=widest.body),))


class LineSweep:
    """Raises `Unsuited` unless the engine can run the region."""

    def __init__(self, region: Region, card: Card, lanes: int) -> None:
        self.card, self.region, self.variables = card, region, region.routine.variables
        self.task = task = _lines_of(region)
        self.form = form = LineForm(region.routine, task)
        self.stored = {int(x.variable) for item in form.items for x in item.block.stores if x.subscripts}
        self.threads = {axis.variable for axis in task.axes}
        require(not any(map(region.is_live, form.scalars)) and all(map(self._is_own, range(len(form.rows)))))
        self.planes = tuple(map(self._plane, range(len(form.rows))))
        self.in_memory = [row for row, plane in zip(form.rows, self.planes, strict=True) if plane.first == 0]
        kept = [row for row, plane in zip(form.rows, self.planes, strict=True) if plane.last > len(form.stages)]
        require(kept)
        self.lanes = Lanes(region.routine, task.axes, self.in_memory, lanes)
        require(not any(self.lanes.is_contested(row) and region.uses_old_value(row.array) for row in kept))
        graphs = tuple(tuple(each.graph for each in stage) for stage in form.stages)
        self.program = rows_that_fit(LineProgram(self.planes, graphs, lanes), card)

    def _is_own(self, number: int) -> bool:
        """Whether a plane can be written back whole without harm to another thread's, or another plane's, elements."""
        row = self.form.rows[number]
        if any(index.affine(self.threads) is None or len(index.names & self.threads) > 1 for index in row.subscripts):
            return False
        kin = [k for k, other in enumerate(self.form.rows) if other.array == row.array]
        if self.stored.isdisjoint(kin):
            return True
        for other in (self.form.rows[k] for k in kin if k != number):
            pairs = zip(row.subscripts, other.subscripts, strict=True)
            if not any((a - b).constant and not a.names & self.threads for a, b in pairs):
                return False
        factors = [(index.affine(self.threads) or ({},))[0] for index in row.subscripts]
        if not all(factor.constant for each in factors for factor in each.values()):
            return False
        is_shared = {name for each in factors for name in each} != self.threads
        is_guarded = any(x.guard for item in self.form.items for x in item.block.stores if x.variable == str(number))
        return not (is_shared and is_guarded) or self.region.is_scratch(row.array)

    def _plane(self, number: int) -> Plane:
        array, stages = self.form.rows[number].array, self.form.stages
        users = [at for at, stage in enumerate(stages, 1) for each in stage if number in each.reads | each.writes]
        require(users)
        is_kept = number in self.stored and self.region.is_live(array)
        is_loaded = is_kept or number not in self.stored or self.region.uses_old_value(array)
        size = element_bytes(self.variables[array].type)
        return Plane(size, 0 if is_loaded else min(users), len(stages) + 1 if is_kept else max(users))

    def _hull(self, number: int) -> tuple[Index, Index, Index]:
        """A plane's first and last position, and whether all that must be within its array is."""
        row, items = self.form.rows[number], self.form.items
        variable = self.variables[row.array]
        uses = [_use(item, x) for item in items for x in accesses([item.block]) if x.variable == str(number)]
        low = functools.reduce(minimum, dict.fromkeys(each.low for each in uses))
        high = functools.reduce(maximum, dict.fromkeys(each.high for each in uses))
        conditions = []
        if row.axis is not None:
            axis = variable.dimensions[row.axis]
            end = None if axis.extent is None else axis.lower + axis.extent
            needed = (each for each in uses if not each.may_stray)
            conditions += [less(each.runs - 1, _within(each.low, each.high, axis.lower, end)) for each in needed]
            low, high = (maximum(axis.lower, x if end is None else minimum(x, end - 1)) for x in (low, high))
        corners = [[low, high] if at == row.axis else self._extremes(index) for at, index in enumerate(row.subscripts)]
        for axis, (least, most) in zip(variable.dimensions, corners, strict=True):
            conditions.append(
                _within(least, most, axis.lower, None if axis.extent is None else axis.lower + axis.extent)
            )
        conditions.append(less(variable.offset([most for _, most in corners]), length(row.array)))
        return low, high, functools.reduce(minimum, dict.fromkeys(conditions))

    def _extremes(self, index: Index) -> list[Index]:
        for axis in (each for each in self.task.axes if each.variable in index.names):
            ends = [
                index.substitute({axis.variable: x}) for x in (axis.first, axis.first + (axis.trips - 1) * axis.step)
            ]
            return [minimum(*ends), maximum(*ends)]
        return [index, index]

    def offer(self, most_cycles: int | None = None) -> Offer:
        """Long lines leave room for few of them. It declines those that would take over `most_cycles` a cell."""
        program, lanes = self.program, self.lanes.count
        fewest_lines = -(-program.period // most_cycles) if most_cycles else 1
        hulls = [self._hull(number) for number in range(len(self.planes))]
        longest = functools.reduce(maximum, dict.fromkeys(high - low + 1 for low, high, _ in hulls))
        lets = [
            Let(f"line__{name}_{k}", x)
            for k, (low, high, _) in enumerate(hulls)
            for name, x in (("low", low), ("count", high - low + 1))
        ]
        lets += [Let("line__lines", self.lanes.lines), *self._batch(longest)]

        registers: dict[str, Argument] = {name: argument for (argument, _), name in self.form.arguments.items()}
        registers |= {"lines": Index.of("line__lines"), "batch": BATCH, "extent": self.lanes.fast.trips}
        registers["rotates"] = Index.of(int(self.lanes.rotates))
        for p, each in enumerate(each for stage in self.form.stages for each in stage):
            registers |= {f"pass_{p}_trips": each.trips, f"pass_{p}_pitch": BATCH * each.step}
            for port, places in (("reads", each.reads), ("writes", each.writes)):
                registers |= {f"pass_{p}_{port}_{k}": (place - f"line__low_{k}") * BATCH for k, place in places.items()}
        for k, (row, plane) in enumerate(zip(self.form.rows, self.planes, strict=True)):
            if plane.first == 0:
                hull = Index.of(f"line__low_{k}"), Index.of(f"line__count_{k}")
                movement = self.lanes.movement(row, *hull, plane.last == program.storer)
                registers |= {f"plane_{k}_{name}": value for name, value in movement}
        step: Step = Launch(program.kernel, tuple(registers.items()), place=self.task.place)
        for axis in self.lanes.outer:
            step = For(axis.variable, axis.first, axis.last, axis.step, (step,))

        has_lines = _all(less(0, axis.trips) for axis in self.task.axes)
        in_bounds, fits = (
            functools.reduce(minimum, dict.fromkeys(x for *_, x in hulls)),
            less(longest, program.rows // fewest_lines + 1),
        )
        if lanes == 1:
            return Offer((When(has_lines, (*lets, step)),), maximum(1 - has_lines, in_bounds * fits))
        checks = (
            Check(in_bounds, "a subscript is out of bounds", self.task.place),
            Check(fits, f"with {lanes} compute units a line can have {program.rows} cells: use fewer", self.task.place),
        )
        has_work = functools.reduce(maximum, (item.trips for item in self.form.items))
        return Offer((When(has_lines * has_work, (*checks, *lets, step)),))

    def _batch(self, longest: Index) -> Iterator[Let]:
        """Enough lines to hide the recurrence. More make longer bursts, but the engine takes longer to fill."""
        period, lines, lanes = Index.of(self.program.period), Index.of("line__lines"), self.lanes
        each_lane = rounded_up(lines, lanes.count) if lanes.rotates else lines
        most = minimum(self.program.threads, Index.of(self.program.rows) // longest)
        wants_bursts = self.card.dram and not lanes.rotates and any(map(lanes.is_sideways, self.in_memory))
        yield Let(
            str(BATCH), minimum(most, maximum(period, _BURST_LINES) + each_lane // 64 if wants_bursts else period)
        )
        even = rounded_up(each_lane, rounded_up(each_lane, BATCH))
        # The bursts of whole rows run on from row to row, which is worth a batch that is a little short.
        whole_rows = rounded_up(period - period // 16, lanes.fast.trips) * lanes.fast.trips
        suits = less(whole_rows, minimum(most, 2 * BATCH) + 1) * less(BATCH, 2 * whole_rows)
        yield Let(str(BATCH), even + suits * (whole_rows - even) if wants_bursts and lanes.is_seamless else even)
