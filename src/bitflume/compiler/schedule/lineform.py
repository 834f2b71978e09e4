"""Recasts a task's thread as passes along one line, each of which reads and writes a plane at most once a step.

Every array row that a thread touches becomes a plane: a variable with one subscript, the position on the line.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from bitflume.compiler.folding import wrapped
from bitflume.compiler.schedule.indices import I64, Indices
from bitflume.compiler.schedule.statements import (
    Body,
    accesses,
    as_block,
    names,
    own_names,
    replay,
    scalar_use,
    substituted,
    tidied,
    written,
)
from bitflume.compiler.schedule.tasks import Task
from bitflume.spec.graph import Graph, Value, convert, select, type_name, vector
from bitflume.spec.host import Argument, Bits
from bitflume.spec.index import ONE, ZERO, Index, equal
from bitflume.spec.nest import I32, Block, Dimension, If, Load, Loop, Routine, Store, Variable
from bitflume.spec.operators import FLAG, Type

LINE = "line__"
_WIDEST_WINDOW = 8
_MOST_STAGES = 3
_MOST_PLANES = 32


class Unsuited(Exception):
    """The line engine cannot run this task."""


@dataclass(frozen=True)
class Row:
    """The elements of `array` that one plane holds: `subscripts`, with any position on `axis`."""

    array: str
    axis: int | None
    subscripts: tuple[Index, ...]


@dataclass(frozen=True)
class Item:
    """A block that runs `trips` times, with `LINE` going from `first` by `step`; or, with no step, at most once."""

    block: Block
    trips: Index
    first: Index = ZERO
    step: int = 0


@dataclass
class Pass:
    graph: Graph
    trips: Index
    step: int
    reads: dict[int, Index]  # each plane's position in the first trip
    writes: dict[int, Index]


@dataclass(eq=False)
class _Draft:
    trips: Index = ONE
    step: int = 0
    inputs: dict[str, Value] = field(default_factory=lambda: {"trip": vector("trip", I32)})
    outputs: dict[str, Value] = field(default_factory=dict)
    reads: dict[int, Index] = field(default_factory=dict)
    writes: dict[int, Index] = field(default_factory=dict)

    def read(self, name: str, kind: Type) -> Value:
        return self.inputs.setdefault(name, vector(name, kind))

    def write(self, plane: int, position: Index, value: Value, guard: Value | None) -> None:
        self.writes[plane] = position
        self.outputs |= {f"plane_{plane}": value, f"plane_{plane}_wanted": wrapped(1, FLAG) if guard is None else guard}

    def finish(self) -> Pass:
        return Pass(
            Graph.of(list(self.inputs.values()), **self.outputs), self.trips, self.step, self.reads, self.writes
        )


def require(condition: object) -> None:
    if not condition:
        raise Unsuited


class LineForm:
    """Raises `Unsuited` unless the thread is a row of plain loops, each subscript their counter plus a constant."""

    def __init__(self, routine: Routine, task: Task) -> None:
        self.routine, self._threads = routine, {axis.variable for axis in task.axes}
        self.scalars = {name for name in written(task.body) if not routine.variables[name].dimensions}
        require(not self.scalars & names(task.body) and not any(scalar_use(task.body, x)[0] for x in self.scalars))
        self.arguments: dict[tuple[Argument, Type], str] = {}
        items = list(self._items(tidied(routine, task.body, unroll_nests=True), ONE))
        self.rows: list[Row] = []
        self._axes = self._line_axes(items)
        items = [replace(each, block=self._on_planes(each.block)) for each in items]
        require(len(self.rows) <= _MOST_PLANES)
        types = (routine.variables[row.array].type for row in self.rows)
        planes = (Variable(str(number), kind, (Dimension(),)) for number, kind in enumerate(types))
        self._planar = replace(routine, locals=(*routine.locals, *planes))
        self.items = self._fused(items)
        self.stages = [self._stage(items) for items in self._staged()]

    def _items(self, body: Body, runs: Index) -> Iterator[Item]:
        for each in body:
            if isinstance(each, Block):
                yield Item(each, runs)
                continue
            require(not own_names(each) & self._threads)
            if isinstance(each, If):
                yield from self._items(each.body, runs * (1 - equal(each.condition, 0)))
                yield from self._items(each.otherwise, runs * equal(each.condition, 0))
            elif isinstance(each, Loop) and abs(each.step) == 1:
                if (block := as_block(self.routine, substituted(each.body, {each.variable: LINE}))) is None:
                    raise Unsuited
                yield Item(block, runs * each.trips, each.first, each.step)
            else:
                raise Unsuited

    def _line_axes(self, items: list[Item]) -> dict[str, int]:
        axes: dict[str, int] = {}
        for access in accesses([each.block for each in items]):
            for axis, index in enumerate(access.subscripts):
                if LINE in index.names:
                    require(axes.setdefault(access.variable, axis) == axis and LINE not in (index - LINE).names)
        return axes

    def _on_planes(self, block: Block) -> Block:
        def moved[T: (Load, Store)](access: T) -> T:
            if not access.subscripts:
                return access
            axis = self._axes.get(access.variable)
            position = ZERO if axis is None else access.subscripts[axis]
            row = Row(access.variable, axis, tuple(ZERO if at == axis else x for at, x in enumerate(access.subscripts)))
            require(not position.names & self._threads)
            self.rows += [row] * (row not in self.rows)
            return replace(access, variable=str(self.rows.index(row)), subscripts=(position,))

        require(not any(each.index.names & self._threads for each in block.sources if not isinstance(each, Load)))
        sources = tuple(moved(each) if isinstance(each, Load) else each for each in block.sources)
        return replace(block, sources=sources, stores=tuple(map(moved, block.stores)))

    def _fused(self, items: list[Item]) -> list[Item]:
        """Each moves up past those that it has nothing to do with, to join one that runs as it does."""
        fused: list[Item] = []
        for item in items:
            for at, other in reversed(list(enumerate(fused))):
                clashes = list(_clashes(other.block, item.block))
                if replace(other, block=item.block) == item and all(_stays_in_order(*x, item.step) for x in clashes):
                    if joined := as_block(self._planar, [other.block, item.block]):
                        fused[at] = replace(item, block=joined)
                        break
                if clashes:
                    fused.append(item)
                    break
            else:
                fused.append(item)
        return fused

    def _staged(self) -> list[list[Item]]:
        """A stage for each loop, unless a scalar passes between them."""
        stages: list[list[Item]] = [[]]
        for at, item in enumerate(self.items):
            stages[-1].append(item)
            rest = self.items[at + 1 :]
            later = [If(each.trips, (each.block,)) if each.trips != ONE else each.block for each in rest]
            passes_scalar = any(scalar_use(later, name)[0] for name in self.scalars)
            if item.step and any(each.step for each in rest) and len(stages) < _MOST_STAGES and not passes_scalar:
                stages.append([])
        return stages

    def _stage(self, items: list[Item]) -> list[Pass]:
        """A step that only fills registers joins a single step before it, if the two use different planes."""
        passes: list[_Draft] = []
        for item in items:
            fillers, rest = self._passes(item)
            last = passes[-1] if passes else None
            if fillers and last and last.trips == ONE and fillers[0].reads.keys().isdisjoint(last.reads | last.writes):
                filler = fillers.pop(0)
                last.inputs, last.reads = filler.inputs | last.inputs, last.reads | filler.reads
                last.outputs |= filler.outputs
            passes += fillers + rest
        return [each.finish() for each in passes]

    def _passes(self, item: Item) -> tuple[list[_Draft], list[_Draft]]:
        """Those that fill the item's registers; and its own, with those for its surplus stores."""
        block, draft, start = item.block, _Draft(item.trips, item.step), {LINE: item.first}
        before: list[_Draft] = []
        after: list[_Draft] = []

        def uniform(argument: Argument, kind: Type) -> Value:
            return draft.read(self.arguments.setdefault((argument, kind), f"argument_{len(self.arguments)}"), kind)

        def held(plane: int, position: Index) -> tuple[str, Value]:
            kind, filler = self._planar.variables[str(plane)].type, _free(before, plane, "reads")
            name = f"own_held_{plane}_{before.index(filler)}"
            filler.reads[plane], filler.outputs[name] = position.substitute(start), filler.read(f"plane_{plane}", kind)
            return name, draft.read(name, kind)

        values: dict[tuple[str, Index], Value] = {}
        windows: dict[str, list[tuple[Index, str]]] = {}  # each register, and the position whose value it takes next
        totals: set[str] = set()
        for name in dict.fromkeys(each.variable for each in block.loads if each.subscripts):
            plane, places = int(name), [each.subscripts[0] for each in block.loads if each.variable == name]
            stored = [each.subscripts[0] for each in block.stores if each.variable == name]
            moving = [each for each in places if LINE in each.names] if item.step else places[:1]
            for place in (each for each in places if each not in moving):
                register, values[name, place] = held(plane, place)
                if item.step and stored:  # a running total, which stays in its register until the line ends
                    require({*places, *stored} == {place} and name not in totals)
                    totals.add(name)
                    windows[name], writer = [(place, register)], _free(after, plane, "writes")
                    writer.write(plane, place, writer.read(register, values[name, place].type), None)
            if moving:
                require(len(moving) == 1 or all((each - moving[0]).constant is not None for each in moving + stored))
                *_, lead = ordered = sorted(moving, key=lambda each: each.offset * item.step)
                require((span := abs((lead - ordered[0]).offset)) <= _WIDEST_WINDOW)
                draft.reads[plane] = lead.substitute(start)
                values[name, lead] = draft.read(f"plane_{plane}", self._planar.variables[name].type)
                for place in (lead - back * item.step for back in range(1, span + 1)):
                    register, values[name, place] = held(plane, place)
                    windows.setdefault(name, []).append((place + item.step, register))

        def counter() -> Value:
            kind = I64 if indices.is_wide(item.first) else I32
            first, trip = uniform(item.first, kind), convert(draft.read("trip", I32), kind)
            return first + trip if item.step > 0 else first - trip

        indices, inputs = Indices(self.routine, {LINE: counter}, uniform), []
        indices.counter_type(Loop(LINE, item.first, item.first, 1, ()))
        for source, node in zip(block.sources, block.graph.inputs, strict=True):
            if not isinstance(source, Load):
                inputs.append(indices.value(source.index, node.type))
            elif source.subscripts:
                inputs.append(values[source.variable, source.subscripts[0]])
            elif source.variable in self.scalars:
                inputs.append(draft.read(self._register(source.variable), node.type))
            else:
                inputs.append(uniform(Bits(source.variable), node.type))
        outputs = replay(block.graph, inputs)

        for store in block.stores:
            value, guard = outputs[store.value], outputs[store.guard] if store.guard else None
            if not store.subscripts:
                register = self._register(store.variable)
                old = draft.outputs[register] if register in draft.outputs else draft.read(register, value.type)
                draft.outputs[register] = value if guard is None else select(guard, value, old)
                continue
            plane, [place] = int(store.variable), store.subscripts
            if (key := (store.variable, place)) in values:
                values[key] = value if guard is None else select(guard, value, values[key])
            if store.variable in totals:
                continue
            require(not item.step or (LINE in place.names and plane not in draft.writes))
            writer = draft if plane not in draft.writes else _free(after, plane, "writes")
            if writer is not draft:
                name = f"own_late_{plane}_{after.index(writer)}"
                draft.outputs |= {name: value, f"{name}_wanted": wrapped(1, FLAG) if guard is None else guard}
                value, guard = writer.read(name, value.type), writer.read(f"{name}_wanted", FLAG)
            writer.write(plane, place.substitute(start), value, guard)
        draft.outputs |= {
            register: values[name, place] for name, window in windows.items() for place, register in window
        }
        for each in before + after:
            each.trips = 1 - equal(item.trips, 0)
        return before, [draft, *after]

    def _register(self, scalar: str) -> str:
        """Numbered, so that sweeps that differ only in their names share a datapath."""
        order = dict.fromkeys(each.variable for each in accesses([item.block for item in self.items]))
        return f"own_{list(order).index(scalar)}_{type_name(self.routine.variables[scalar].type)}"


def _free(drafts: list[_Draft], plane: int, ports: str) -> _Draft:
    """The first that has not used this port of the plane, or a new one."""
    if not (free := [each for each in drafts if plane not in getattr(each, ports)]):
        drafts.append(_Draft())
    return free[0] if free else drafts[-1]


def _clashes(early: Block, late: Block) -> Iterator[tuple[Load | Store, Load | Store]]:
    for a in accesses([early]):
        yield from ((a, b) for b in accesses([late]) if a.variable == b.variable and Store in (type(a), type(b)))


def _stays_in_order(early: Load | Store, late: Load | Store, step: int) -> bool:
    """Whether `early` still reaches each element first once their loops are one."""
    if not step or not early.subscripts or LINE not in early.subscripts[0].names:
        return not step
    gap = (early.subscripts[0] - late.subscripts[0]).constant
    return gap is not None and gap * step >= 0
