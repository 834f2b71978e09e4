"""Lowers tasks to the phases of the general engine. Threads that a loop or `If` has left behind are masked off."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from bitflume.compiler.folding import wrapped
from bitflume.compiler.schedule.drafts import FALSE, TRUE, Draft
from bitflume.compiler.schedule.indices import Indices
from bitflume.compiler.schedule.regions import Region
from bitflume.compiler.schedule.statements import (
    Body,
    accesses,
    are_apart,
    both,
    nested,
    replay,
    step_values,
    varying,
    waiting_on,
    written,
)
from bitflume.compiler.schedule.tasks import Task
from bitflume.spec.graph import Input, Value, convert, select, type_name
from bitflume.spec.host import Argument, Bits, Storage, length
from bitflume.spec.index import ONE, Index, maximum, minimum
from bitflume.spec.nest import I32, Block, If, Load, Loop, Place, Statement, Store, While
from bitflume.spec.operators import ALL_INTEGERS, FLAG
from bitflume.spec.threads import THREADS, Phase

U16, U32 = ALL_INTEGERS["u16"], ALL_INTEGERS["u32"]
_PRIVATE_ELEMENTS = 1 << 24  # of all the threads' copies of one array


@dataclass
class Job:
    """What the host needs to launch a task."""

    count: Index
    registers: dict[str, Argument]
    faults: list[tuple[Place, str]] = field(default_factory=list)
    temporaries: list[Storage] = field(default_factory=list)


def lower(region: Region, task: Task, phases: list[Phase], ports: int, checked: set[str]) -> Job:
    """Appends the task's phases. Each subscript of the arrays in `checked` is held to its own dimension."""
    return _Lowering(region, task, phases, ports, checked).job


class _Lowering:
    def __init__(self, region: Region, task: Task, phases: list[Phase], ports: int, checked: set[str]) -> None:
        self.variables, self.task, self.phases = region.routine.variables, task, phases
        self.ports, self.checked = ports, checked
        self.draft, self.depth = Draft(phases), 0
        self.scalars = sorted(name for name in written(task.body) if not region.is_array(name))
        self.results = [name for name in self.scalars if region.is_live(name)]
        self.shared = {name: f"shared_{number}" for number, name in enumerate(sorted(task.carried))}
        changing = varying(task.body) | {axis.variable for axis in task.axes}
        readers = {name: functools.partial(self._scalar, name) for name in changing}
        self.indices = Indices(region.routine, readers, self.draft.argument)
        loops = [each for each in nested(task.axes + task.body) if isinstance(each, Loop)]
        for each in loops:  # loops may share a name, which then has the widest type of any
            self.indices.counter_type(each)
        self.counters = {each.variable: self.indices.counter_type(each) for each in loops}

        self.copies = {name: self.variables[name].size or ONE for name in sorted(task.private) if region.is_array(name)}
        limits = (maximum(Index.of(_PRIVATE_ELEMENTS) // maximum(size, 1), 1) for size in self.copies.values())
        self.batch = functools.reduce(minimum, limits, Index.of(THREADS))
        entry, count = len(phases), math.prod((axis.trips for axis in task.axes), start=ONE)
        self.job = Job(count, {"entry": Index.of(entry), "count": count, "batch": 1 + task.apart * (self.batch - 1)})
        for name, size in self.copies.items():
            self.job.temporaries.append(Storage(f"{name}__copies", self.variables[name].type, size * self.batch))

        self._begin(region)
        self._body(task.body)
        for name in self.results:
            is_set = None if name in self.shared else self.draft.read(f"own_set_{name}", FLAG)
            self._stores([(Store(name, (), ""), self._scalar(name), is_set)])
        if self.draft.outputs or len(phases) == entry:
            self.draft.cut()
        for index in range(entry, len(phases)):
            if phases[index].following == len(phases):
                phases[index] = replace(phases[index], following=None)
        self.job.registers |= self.draft.registers

    def _begin(self, region: Region) -> None:
        axes = self.task.axes[::-1]
        if not (self.shared or self.results) and self.task.apart == ONE:
            axes = tuple(sorted(axes, key=lambda axis: -self._contiguity(axis)))
        for number, axis in enumerate(axes):
            trip = convert(self.draft.read(f"axis_{number}", I32), self.counters[axis.variable])
            scaled = trip if axis.step == 1 else trip * axis.step
            self.draft.outputs[f"own_v_{axis.variable}"] = self.indices.value(axis.first, trip.type) + scaled
            self.job.registers[f"extent_{number}"] = axis.trips
        for name in self.scalars:
            if name in self.shared:
                self.job.registers[self.shared[name].replace("shared", "initial")] = Bits(name)
                continue
            if not axes and region.uses_old_value(name):
                self.draft.outputs[f"own_v_{name}"] = self.draft.argument(Bits(name), self.variables[name].type)
            if name in self.results:
                self.draft.outputs[f"own_set_{name}"] = FALSE

    def _contiguity(self, axis: Loop) -> int:
        """How many accesses move by a small constant along the axis."""
        offsets = (self.variables[each.variable].offset(each.subscripts) for each in accesses(self.task.body))
        return sum((axis.variable,) in dict(offset.terms) for offset in offsets)

    def _base(self, name: str) -> str:
        return self.draft.base(f"{name}__copies" if name in self.copies else name)

    def _scalar(self, name: str) -> Value:
        """Of the routine, or a loop's variable."""
        kind = self.variables[name].type if name in self.variables else self.counters[name]
        if name in self.variables and name not in self.scalars:
            return self.draft.argument(Bits(name), kind)
        return self.draft.read(self.shared.get(name, f"own_v_{name}"), kind)

    def _mask(self) -> Value | None:
        return self.draft.read(f"own_mask_{self.depth}", FLAG) if self.depth else None

    def _body(self, body: Sequence[Statement]) -> None:
        for each in body:
            match each:
                case Block():
                    self._block(each)
                case Loop():
                    self._loop(each)
                case While():
                    self._masked(each.body, functools.partial(self.indices.value, each.condition, FLAG), lambda: None)
                case If():
                    self._if(each)

    def _if(self, choice: If) -> None:
        holds, other = self.indices.value(choice.condition, FLAG), f"own_else_{self.depth}"
        self.draft.outputs[other] = ~holds
        self._masked(choice.body, lambda: holds)
        self._masked(choice.otherwise, lambda: self.draft.read(other, FLAG))

    def _loop(self, loop: Loop) -> None:
        kind = self.counters[loop.variable]
        counter, limit = f"own_v_{loop.variable}", f"own_last_{self.depth}_{type_name(kind)}"
        self.draft.outputs |= {
            counter: self.indices.value(loop.first, kind),
            limit: self.indices.value(loop.last, kind),
        }

        def goes_on() -> Value:
            value, last = self.draft.read(counter, kind), self.draft.read(limit, kind)
            return value <= last if loop.step > 0 else value >= last

        def advance() -> None:
            self.draft.outputs[counter] = self.draft.read(counter, kind) + loop.step

        self._masked(loop.body, goes_on, advance)

    def _masked(self, body: Body, condition: Callable[[], Value], advance: Callable[[], None] | None = None) -> None:
        """Runs `body` in the threads where `condition` holds; with `advance`, again until it holds in none."""

        def test(mask: Value | None, depth: int) -> int:
            active = condition() if mask is None else mask & condition()
            self.draft.outputs |= {f"own_mask_{depth}": active, "branch": active}
            return self.draft.cut()

        if not body:
            return
        head = test(self._mask(), self.depth + 1)
        self.depth += 1
        self._body(body)
        if advance:
            advance()
            tail = test(self._mask(), self.depth)
            self.phases[tail] = replace(self.phases[tail], taken=head + 1)
        else:
            self.draft.cut()
        self.depth -= 1
        self.phases[head] = replace(self.phases[head], following=len(self.phases), taken=head + 1)

    def _block(self, block: Block) -> None:
        sources = list(zip(block.sources, block.graph.inputs, strict=True))
        registers: dict[Input, str] = {}
        for source, node in sources:
            if isinstance(source, Load) and source.subscripts:
                if len(self.draft.loads) == self.ports or any(s.variable == source.variable for s in self.draft.stores):
                    self.draft.cut()
                offset, wanted = self._locate(source, self._mask())
                unit, registers[node] = len(self.draft.loads), f"own_load_{len(registers)}_{type_name(node.type)}"
                self.draft.outputs |= {f"load_{unit}_offset": offset, f"load_{unit}_wanted": wanted}
                self.draft.loads.append((self._base(source.variable), registers[node]))
        if registers:
            self.draft.cut()

        def given(source: object, node: Input) -> Value:
            if node in registers:
                return self.draft.read(registers[node], node.type)
            if isinstance(source, Load):
                return self._scalar(source.variable)
            return self.indices.value(source.index, node.type)  # type: ignore[attr-defined]

        inputs = [given(*each) for each in sources]
        is_serial = any(store.variable in self.shared for store in block.stores)
        outputs = self._in_turn(block, inputs) if is_serial else replay(block.graph, inputs)
        stores = [(each, outputs[each.value], outputs[each.guard] if each.guard else None) for each in block.stores]
        self._stores([each for each in stores if each[0].variable not in self.shared], assigns=True)

    def _in_turn(self, block: Block, inputs: list[Value]) -> dict[str, Value]:
        """Works out what depends on carried scalars in a serial phase, and all else before it."""
        waiting, values = waiting_on(block, self.shared), step_values(block.graph, dict(enumerate(inputs)))
        needed = {each for at in waiting for each in block.graph.steps[at].operands} | {
            at for _, at in block.graph.outputs
        }
        ready = sorted(needed - waiting)
        values = dict(zip(ready, self.draft.across_cut([values[at] for at in ready]), strict=True))
        loads = ((at, each) for at, each in enumerate(block.sources) if at in waiting and isinstance(each, Load))
        values = step_values(block.graph, values | {at: self._scalar(each.variable) for at, each in loads})
        outputs = {name: values[at] for name, at in block.graph.outputs}
        for store in (each for each in block.stores if each.variable in self.shared):
            value, old = outputs[store.value], self._scalar(store.variable)
            self.draft.outputs[self.shared[store.variable]] = (
                select(outputs[store.guard], value, old) if store.guard else value
            )
        rest = [
            name
            for each in block.stores
            if each.variable not in self.shared
            for name in (each.value, each.guard)
            if name
        ]
        return outputs | dict(zip(rest, self.draft.across_cut([outputs[name] for name in rest]), strict=True))

    def _stores(self, stores: list[tuple[Store, Value, Value | None]], assigns: bool = False) -> None:
        """With `assigns`, scalars change in their registers, once all the subscripts have been worked out."""
        pending, changes = [], dict[str, Value]()
        for store, value, guard in stores:
            guard = both(self._mask(), guard)
            if store.subscripts or not assigns:
                pending.append((store, [*self._locate(store, guard), value]))
                continue
            name, marker = f"own_v_{store.variable}", f"own_set_{store.variable}"
            for register, new in [(name, value)] + [(marker, TRUE)] * (store.variable in self.results):
                old = changes[register] if register in changes else self.draft.read(register, new.type)
                changes[register] = new if guard is None else select(guard, new, old)
        self.draft.outputs |= changes
        while pending:
            store, (offset, wanted, data) = pending[0]
            rivals = (each.subscripts for each in self.draft.stores if each.variable == store.variable)
            if len(self.draft.stores) == self.ports or not all(are_apart(store.subscripts, each) for each in rivals):
                later = iter(self.draft.across_cut([value for _, values in pending for value in values]))
                pending = [(each, [next(later) for _ in values]) for each, values in pending]
                continue
            unit = f"store_{len(self.draft.stores)}"
            self.draft.outputs |= {f"{unit}_offset": offset, f"{unit}_wanted": wanted, f"{unit}_data": data}
            self.draft.stores.append(pending.pop(0)[0])
            self.draft.store_bases.append(self._base(store.variable))

    def _locate(self, access: Load | Store, active: Value | None) -> tuple[Value, Value]:
        """The element's offset, and whether to go there. A thread that needs one outside the array ends the job."""
        name, variable = access.variable, self.variables[access.variable]
        offset = self.indices.value(variable.offset(access.subscripts), U32)
        inside = offset < self.draft.argument(self.copies.get(name) or length(name), U32) if access.subscripts else TRUE
        if name in self.checked:
            for index, axis in list(zip(access.subscripts, variable.dimensions, strict=True))[:-1]:
                inside &= self.indices.value(index - axis.lower, U32) < self.indices.value(axis.extent or ONE, U32)
        if access.subscripts and not (isinstance(access, Load) and access.guarded):
            self.job.faults.append((access.place, f"a subscript of {name} is out of bounds"))
            failing, code = ~inside if active is None else active & ~inside, wrapped(len(self.job.faults), U16)
            earlier = self.draft.outputs.get("fault")
            own = select(failing, code, wrapped(0, U16))
            self.draft.outputs["fault"] = own if earlier is None else select(earlier > 0, earlier, own)
        if name in self.copies:  # the threads' copies of an element lie together, to share a burst
            offset = offset * self.indices.value(self.batch, U32) + convert(self.draft.read("thread", I32), U32)
        return offset, inside if active is None else active & inside
