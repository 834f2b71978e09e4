"""Arrays while a routine is compiled: values given element by element, views of storage, and loops over both."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from bitflume.compiler.folding import table_bytes
from bitflume.compiler.fortran import values
from bitflume.compiler.fortran.emitter import Assign, Branch, Emitter, Steps
from bitflume.compiler.fortran.values import Unsupported
from bitflume.spec.graph import Value
from bitflume.spec.index import ONE, ZERO, Index
from bitflume.spec.nest import Dimension, Load, Variable
from bitflume.spec.operators import Type

SHORT = 8  # a loop over so few components is written out when it is inside another
LISTED = 32  # the most that is written out so that subscripts can be known

type Point = Sequence[Index]  # counted from 0 on each axis


@dataclass(frozen=True)
class Array:
    extents: tuple[Index, ...]
    element: Callable[[Point], Value]  # may emit statements


type Operand = Value | Array


@dataclass(frozen=True)
class View:
    """Storage as a name or a section sees it: a scalar if it has no dimensions."""

    variable: Variable
    type: Type  # a logical is a flag here, though most are stored as integers
    dimensions: tuple[Dimension, ...]
    locate: Callable[[Point], Sequence[Index]]  # the variable's own subscripts

    @staticmethod
    def whole(variable: Variable, kind: Type | None = None) -> "View":
        def locate(point: Point) -> list[Index]:
            return [at + axis.lower for at, axis in zip(point, variable.dimensions, strict=True)]

        return View(variable, kind or variable.type, variable.dimensions, locate)

    @property
    def extents(self) -> tuple[Index, ...]:
        known = tuple(axis.extent for axis in self.dimensions if axis.extent is not None)
        if len(known) < len(self.dimensions):
            raise Unsupported(f"{self.variable.name} is of assumed size, so its last bound must be given")
        return known

    def load(self, emitter: Emitter, point: Point = ()) -> Value:
        return values.convert(emitter.load(self.variable, self.locate(point)), self.type)

    def store(self, emitter: Emitter, point: Point, value: Value) -> None:
        emitter.store(self.variable, self.locate(point), values.assignable(value, self.type))

    def operand(self, emitter: Emitter) -> Operand:
        return Array(self.extents, lambda point: self.load(emitter, point)) if self.dimensions else self.load(emitter)

    def section(self, parts: Sequence[Index | tuple[Index, Index, Index]]) -> "View":
        """Each part is a subscript, or a first, a last and a step."""

        def locate(point: Point) -> Sequence[Index]:
            remaining = iter(point)
            subscripts = [part[0] + next(remaining) * part[2] if isinstance(part, tuple) else part for part in parts]
            return self.locate([at - axis.lower for at, axis in zip(subscripts, self.dimensions, strict=True)])

        ranges = (part for part in parts if isinstance(part, tuple))
        dimensions = tuple(Dimension(ONE, (last - first + step) // step) for first, last, step in ranges)
        return replace(self, dimensions=dimensions, locate=locate)


def at(operand: Operand, point: Point) -> Value:
    return operand.element(point) if isinstance(operand, Array) else operand


def common_extents(shapes: Sequence[Sequence[Index]]) -> tuple[Index, ...]:
    """Those of the first that is not a scalar's. The others must agree, as far as can be told now."""
    first = next((each for each in shapes if each), ())
    for each in filter(None, shapes):
        if len(each) != len(first) or any((a - b).constant for a, b in zip(each, first, strict=True)):
            raise Unsupported(f"the shapes {list(first)} and {list(each)} do not conform")
    return tuple(first)


def extents_of(operand: Operand) -> tuple[Index, ...]:
    return operand.extents if isinstance(operand, Array) else ()


def elemental(function: Callable[..., Value], *operands: Operand) -> Operand:
    extents = common_extents([extents_of(each) for each in operands])
    if not extents:
        return function(*operands)
    return Array(extents, lambda point: function(*(at(each, point) for each in operands)))


def points(extents: Sequence[Index]) -> list[list[Index]]:
    """All those of a constant shape, in Fortran's order."""
    found: list[list[Index]] = [[]]
    for extent in extents:
        if extent.constant is None or len(found) * extent.constant > 2**16:
            raise Unsupported(f"a constant shape of at most {2**16:,} elements is needed here")
        found = [[*point, Index.of(last)] for last in range(extent.constant) for point in found]
    return found


def is_short(emitter: Emitter, trips: Index) -> bool:
    count, outer = trips.constant, (each.constant if each else None for each in emitter.loops)
    return count is not None and (count <= 1 or (count <= SHORT and any(e is None or e > count for e in outer)))


def for_each(emitter: Emitter, extents: Sequence[Index], body: Callable[[Point], object], outer: Point = ()) -> None:
    """In Fortran's order."""
    if not extents:
        body(outer)
    elif len(extents) == 1 and is_short(emitter, extents[0]):
        for point in points(extents):
            body([*point, *outer])
    else:
        emitter.loop("e", ZERO, extents[-1] - 1, 1, lambda last: for_each(emitter, extents[:-1], body, [last, *outer]))


def walk(steps: Steps) -> Iterator[Assign | Load]:
    """Every assignment, and every load that comes with it."""
    for step in steps:
        value = step.value if isinstance(step, Assign) else step.condition if isinstance(step, Branch) else values.TRUE
        yield from (each for each in values.sources([value]) if isinstance(each, Load))
        yield from [step] if isinstance(step, Assign) else walk(step.body + getattr(step, "otherwise", []))


def is_order_free(emitter: Emitter, rank: int, body: Callable[[Point], object]) -> bool:
    """Whether no element that `body` writes at one point can be used at another. It emits nothing."""
    earlier = set(emitter.variables)
    accesses = list(walk(emitter.trial(lambda: body(probe(rank)))[1]))
    varying = {*map(str, probe(rank)), *(emitter.variables.keys() - earlier - set(emitter.arguments))}
    for store in (each.target for each in accesses if isinstance(each, Assign) and each.target.subscripts):
        for other in (each.target if isinstance(each, Assign) else each for each in accesses):
            if other.variable == store.variable:
                pairs = list(zip(store.subscripts, other.subscripts, strict=True))
                if store.variable in emitter.flattened and store != replace(other, guarded=False):
                    return False
                apart = any((a - b).constant and a.names.isdisjoint(varying) for a, b in pairs)
                if not apart and any(a != b and (a.names | b.names) & varying for a, b in pairs):
                    return False
    return True


def assign(
    emitter: Emitter,
    extents: Sequence[Index],
    parts: Callable[[Point], tuple[View, Callable[[], Value]]],
    mask: Operand = values.TRUE,
) -> None:
    """At each point, `parts` gives a scalar and its new value. All values are worked out before any is stored."""

    def directly(point: Point) -> None:
        def store() -> None:
            target, value = parts(point)
            target.store(emitter, (), value())

        emitter.branch(at(mask, point), store, lambda: None)

    if is_order_free(emitter, len(extents), directly):
        for_each(emitter, extents, directly)
        return
    sample = emitter.trial(lambda: parts(probe(len(extents)))[0])[0]
    kind, variable = sample.type, sample.variable
    # A shape that changes from one iteration to the next cannot be a local's, but the whole variable's can.
    own_shape = all(each.names <= set(emitter.arguments) for each in extents)
    if not own_shape and variable.size is None:
        raise Unsupported(f"this assignment needs a copy of {variable.name}, whose size is unknown")
    copy = emitter.temporary(kind, [Dimension(ZERO, each) for each in extents] if own_shape else variable.dimensions)

    def where(point: Point) -> Sequence[Index]:
        return point if own_shape else parts(point)[0].locate(())

    def compute(point: Point) -> None:
        target, value = parts(point)
        emitter.branch(
            at(mask, point),
            lambda: emitter.store(copy, where(point), values.assignable(value(), kind)),
            lambda: emitter.store(copy, where(point), target.load(emitter)),
        )

    for_each(emitter, extents, compute)
    for_each(
        emitter, extents, lambda p: parts(p)[0].store(emitter, (), values.convert(emitter.load(copy, where(p)), kind))
    )


def assign_array(emitter: Emitter, target: View, value: Operand, mask: Operand = values.TRUE) -> None:
    extents = common_extents([target.extents, extents_of(value), extents_of(mask)])
    if len(extents) != len(target.dimensions):
        raise Unsupported("an array cannot be assigned to a scalar")
    if not extents:
        target.store(emitter, (), at(value, ()))
        return
    is_small = all(each.constant is not None for each in extents) and math.prod(e.offset for e in extents) <= LISTED
    if is_small and target.variable.name not in emitter.arguments and mask is values.TRUE:
        for point, each in [(point, emitter.held(at(value, point))) for point in points(extents)]:
            target.store(emitter, point, each)
        return
    # gfortran too works a scalar out once, before any element changes.
    source = value if isinstance(value, Array) else emitter.held(value)
    assign(emitter, extents, lambda point: (element(target, point), lambda: at(source, point)), mask)


def element(view: View, point: Point) -> View:
    return replace(view, dimensions=(), locate=lambda _: view.locate(point))


def type_of(emitter: Emitter, operand: Operand) -> Type:
    return emitter.trial(lambda: at(operand, probe(len(extents_of(operand)))))[0].type


def probe(rank: int) -> list[Index]:
    """Any point."""
    return [Index.of(f"_axis{axis}") for axis in range(rank)]


def stored(emitter: Emitter, operand: Operand) -> View:
    """A new variable that holds the operand."""
    extents, kind = extents_of(operand), type_of(emitter, operand)
    view = View.whole(emitter.temporary(kind, [Dimension(ONE, each) for each in extents]), kind)
    for_each(emitter, extents, lambda point: view.store(emitter, point, at(operand, point)))
    return view


def table(emitter: Emitter, items: Sequence[Value]) -> View:
    """An array of one dimension."""
    if not items or any(each.type != items[0].type for each in items):
        raise Unsupported("an array constructor needs values, all of one type and kind")
    variable = emitter.temporary(items[0].type, [Dimension(ONE, Index.of(len(items)))])
    if (contents := packed(items, variable.type)) is not None:
        return View.whole(emitter.reshape(replace(variable, initial=contents)), items[0].type)
    for number, item in enumerate(items, 1):
        emitter.store(variable, [Index.of(number)], item)
    return View.whole(variable, items[0].type)


def packed(items: Sequence[Value], kind: Type) -> bytes | None:
    """The bytes of constants."""
    return table_bytes(values.convert(each, kind) for each in items)


def reshaped(emitter: Emitter, actual: View, dimensions: tuple[Dimension, ...]) -> View:
    """The storage from the start of `actual` on, as a dummy argument of explicit shape or assumed size sees it."""
    variable, rank = actual.variable, len(dimensions)
    extents = [each.extent for each in dimensions]
    if len(actual.dimensions) == rank and [each.extent for each in actual.dimensions][:-1] == extents[:-1]:
        return replace(actual, dimensions=dimensions)
    anywhere = probe(len(actual.dimensions))
    start = actual.locate([ZERO] * len(anywhere))
    dense = Variable("", actual.type, tuple(replace(each, lower=ZERO) for each in actual.dimensions))
    if variable.offset(actual.locate(anywhere)) != variable.offset(start) + dense.offset(anywhere) or not start:
        raise Unsupported(f"this part of {variable.name} is not contiguous, so the dummy argument must have its shape")
    own = variable.dimensions
    matched = rank if rank < len(own) else rank - 1  # the last axis may end early only if it is the variable's too
    if rank <= len(own) and all(own[k].extent == extents[k] and start[k] == own[k].lower for k in range(matched)):
        return View(variable, actual.type, dimensions, lambda p: [*map(Index.__add__, start, p), *start[rank:]])
    emitter.flattened.add(variable.name)
    dummy = Variable("", actual.type, tuple(replace(each, lower=ZERO) for each in dimensions))
    return View(variable, actual.type, dimensions, lambda point: [start[0] + dummy.offset(point), *start[1:]])
