"""Shares a routine out among the engines and the host."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from bitflume.compiler.schedule.phases import lower
from bitflume.compiler.schedule.regions import Region
from bitflume.compiler.schedule.restructure import distributed, sums_apart, wavefronts
from bitflume.compiler.schedule.sizing import extent_steps
from bitflume.compiler.schedule.statements import Body, accesses, names, nested, own_names, tidied, varying, written
from bitflume.compiler.schedule.tasks import Task, general_task
from bitflume.spec.host import (
    Check,
    EngineSpec,
    For,
    HostProgram,
    Launch,
    Offer,
    Read,
    Repeat,
    Step,
    Storage,
    When,
    length,
    with_launches,
)
from bitflume.spec.index import Index, less, maximum
from bitflume.spec.nest import If, Loop, Routine, Statement, While
from bitflume.spec.threads import Phase, ThreadProgram

type Steps = tuple[Step, ...]
type Engine = Callable[[Region], tuple[int, Offer] | None]
"""Offers to take so many of the region's statements, from the first."""

type _Plan = tuple[int, Callable[[], Iterator[Step]] | None]
"""How many statements to take next, and their steps; none if one thread can do no worse."""

LOCAL_CHANNELS = 4  # those that the first four ports reach without lateral links
_MOST_ELEMENTS = (1 << 31) - 1
_PENDING = EngineSpec("pending", "", None, (), 0)


class Planner:
    """`engines` are asked in turn about each statement. What they leave goes to one general engine for the routine."""

    def __init__(self, routine: Routine, engines: Sequence[Engine], ports: int) -> None:
        self.routine, self.engines, self.ports = routine, engines, min(ports, LOCAL_CHANNELS)
        self.phases: list[Phase] = []
        self.temporaries: list[Storage] = []
        self.checked: set[str] = set()
        self._plans: dict[object, tuple[Region, _Plan]] = {}
        self.on_device = {each.name for each in routine.locals} | routine.written

    def program(self, channels: Mapping[str, int]) -> HostProgram:
        whole = Region(self.routine, tidied(self.routine, self.routine.body))
        self.checked = _held_to_dimensions(whole.body)
        steps = tuple(self._region(whole, self.engines))
        if self.phases:
            steps = with_launches(steps, functools.partial(_with_kernel, ThreadProgram(tuple(self.phases)).kernel))
        sizing: list[Step] = []
        storage: dict[str, Storage] = {}
        for each in self.routine.variables.values():
            if each.dimensions or each.name in self.on_device:
                own, count = ((), each.size) if each.size is not None else extent_steps(self.routine, each)
                sizing += own
                storage[each.name] = Storage(each.name, each.type, count, channels[each.name])
        for temporary in self.temporaries:
            counts = [each.count or Index() for each in (temporary, storage.get(temporary.name, temporary))]
            storage[temporary.name] = replace(temporary, count=functools.reduce(maximum, counts))
        assumed = (Check(less(-1, each.margin), each.reason, each.place) for each in self.routine.requires)
        checks = (
            Check(less(length(each.name), _MOST_ELEMENTS), f"{each.name} has too many elements", each.place)
            for each in self.routine.variables.values()
            if each.dimensions
        )
        return HostProgram(self.routine, tuple(sizing), tuple(storage.values()), (*assumed, *checks, *steps))

    def _region(self, region: Region, engines: Sequence[Engine]) -> Iterator[Step]:
        body, start, at = region.body, 0, 0  # the statements from `start` to `at` wait to share one thread
        while at < len(body):
            taken, plan = self._statement(region.part(body[at:]), engines)
            if plan is not None:
                yield from self._serial(region.part(body[start:at], body[at:]))
                yield from plan()
                start = at + taken
            at += taken
        yield from self._serial(region.part(body[start:]))

    def _serial(self, region: Region) -> Iterator[Step]:
        if region.body:
            yield from self._launch(region, Task((), region.body, region.body[0].place))

    def _statement(self, rest: Region, engines: Sequence[Engine]) -> _Plan:
        """Outer statements look ahead to the plans of inner ones, so each is made once and kept, with its region."""
        key = len(engines), *(tuple(map(id, body)) for body in (rest.body, *rest.later))
        if key not in self._plans:
            self._plans[key] = rest, self._plan(rest, engines)
        return self._plans[key][1]

    def _plan(self, rest: Region, engines: Sequence[Engine]) -> _Plan:
        first = rest.body[0]
        if not any(isinstance(each, Loop) for each in nested([first])):
            return 1, None
        for engine in engines:
            if offered := engine(rest):
                taken, offer = offered
                return taken, functools.partial(self._offered, rest.part(rest.body[:taken], rest.body[taken:]), offer)
        region = rest.part((first,), rest.body[1:])
        if isinstance(first, Loop):
            if len(pieces := distributed(region)) > 1:
                return 1, functools.partial(self._region, region.part(pieces), engines)
            if (task := general_task(region)).axes:
                return 1, functools.partial(self._launch, region, task)
            if skewed := wavefronts(region):
                return 1, functools.partial(self._wavefronts, region, *skewed)
            if (two := sums_apart(region)) and self._is_wide(two.part(two.body[:1], two.body[1:])):
                return 1, functools.partial(self._with_terms, two)
        assert isinstance(first, Loop | If | While)
        ways = [region.part(first.body, *([] if isinstance(first, If) else [region.body, first.body]))]
        ways += [region.part(first.otherwise)] if isinstance(first, If) else []
        parts = (way.part(way.body[at:]) for way in ways for at in range(len(way.body)))
        if any(self._statement(part, engines)[1] for part in parts):
            return 1, functools.partial(self._on_host, first, ways, engines)
        return 1, None

    def _is_wide(self, region: Region) -> bool:
        return bool(general_task(region).axes or wavefronts(region))

    def _with_terms(self, region: Region) -> Iterator[Step]:
        self.temporaries += [Storage(x.name, x.type, x.size) for x in region.routine.locals[len(self.routine.locals) :]]
        return self._region(region, ())

    def _on_host(self, statement: Statement, ways: list[Region], engines: Sequence[Engine]) -> Iterator[Step]:
        reads = self._reads(own_names(statement))
        yield from reads
        bodies = [tuple(self._region(way, engines)) for way in ways]
        match statement:
            case Loop():
                yield For(statement.variable, statement.first, statement.last, statement.step, bodies[0])
            case If():
                yield When(statement.condition, *bodies)
            case While():
                yield Repeat(statement.condition, bodies[0] + reads)

    def _wavefronts(self, region: Region, fronts: Loop, task: Task) -> Iterator[Step]:
        yield from self._reads(own_names(fronts))
        yield For(fronts.variable, fronts.first, fronts.last, 1, tuple(self._launch(region, task)))

    def _offered(self, region: Region, offer: Offer) -> Iterator[Step]:
        self.temporaries += offer.temporaries
        yield from self._reads(names(region.body))
        if offer.condition.constant:
            yield from offer.steps
        else:
            yield When(offer.condition, offer.steps, tuple(self._region(region, ())))

    def _launch(self, region: Region, task: Task) -> Iterator[Step]:
        job = lower(region, task, self.phases, self.ports, self.checked)
        self.temporaries += job.temporaries
        yield from self._reads(names(task.body + task.axes) - written(task.body))
        launch = Launch(_PENDING, tuple(job.registers.items()), tuple(job.faults), task.place)
        yield launch if job.count.constant else When(job.count, (launch,))

    def _reads(self, wanted: set[str]) -> Steps:
        return tuple(Read(name) for name in sorted(wanted & self.on_device))


def _held_to_dimensions(body: Body) -> set[str]:
    """The arrays whose analysis needs each subscript to stay within its dimension.

    Old code often runs through a whole array on its first subscript. That is safe if the others stand still.
    """
    checked = set()
    for nest in body:
        changing, stored = varying([nest]), written([nest])
        seen: dict[str, tuple[Index, ...]] = {}
        for each in accesses([nest]):
            outer = each.subscripts[1:]
            moves = seen.setdefault(each.variable, outer) != outer or any(index.names & changing for index in outer)
            if moves and each.variable in stored and any(isinstance(inner, Loop) for inner in nested([nest])):
                checked.add(each.variable)
    return checked


def _with_kernel(kernel: EngineSpec, launch: Launch) -> list[Launch]:
    """The general engine is known only once every task has been lowered. It lacks the registers that nothing reads."""
    if launch.kernel is not _PENDING:
        return [launch]
    registers = tuple(each for each in launch.registers if each[0] in kernel.layout.offsets)
    return [replace(launch, kernel=kernel, registers=registers)]
