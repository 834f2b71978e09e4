"""Loads and stores. Those of buffers go into the trace; private variables and small tables become choices of values."""

import math
from collections.abc import Callable
from dataclasses import replace

from bitflume.compiler.folding import table_bytes
from bitflume.compiler.opencl import shapes
from bitflume.compiler.opencl.conditions import NEVER, Condition, Test
from bitflume.compiler.opencl.integers import Int
from bitflume.compiler.opencl.lanes import (
    Lane,
    Lanes,
    Pointer,
    Region,
    Target,
    choose,
    lane_of,
    merge,
    regrouped,
    value_of,
)
from bitflume.compiler.opencl.shapes import Address, Scalar, Shape
from bitflume.compiler.opencl.trace import Trace
from bitflume.spec.graph import convert, equal
from bitflume.spec.index import ZERO, Index
from bitflume.spec.nest import I32, Derived, Dimension, Variable
from bitflume.spec.operators import Integer

MOST_CHOICES = 256  # of a private array or table that is indexed at run time and held in logic

type Cell = tuple[Region, int]
type History = tuple[tuple[Condition, Lane], ...]  # the writes to a cell, the latest first


class Memory:
    """With `headers`, an integer at a fixed place in a buffer is taken as an argument, and so may be a size."""

    def __init__(self, trace: Trace, headers: bool) -> None:
        self.trace, self.integers, self.conditions = trace, trace.integers, trace.conditions
        self.cells: dict[Cell, History] = {}
        self.headers: dict[str, Variable] | None = {} if headers else None

    def moved(self, pointer: Lane, distance: Index) -> Pointer:
        return Pointer(tuple(replace(each, offset=each.offset + distance) for each in self._targets(pointer)))

    def subscript(self, number: Int) -> Index:
        if number.width < 64:
            number = self.integers.resized(number, 64)
        if number.index is None:
            return self.integers.named(convert(number.value, I32))
        self.integers.require(number.assumes)
        return number.index

    def load(self, pointer: Lane, shape: Shape, path: Condition) -> Lanes:
        targets = [each for each in self._targets(pointer) if self.conditions.both(path, each.condition) is not NEVER]
        found = [self._load(each, shape, self.conditions.both(path, each.condition)) for each in targets]
        return tuple(
            merge(self.integers, [(each.condition, lanes[place]) for each, lanes in zip(targets, found, strict=True)])
            for place in range(len(shapes.lanes(shape)))
        )

    def store(self, pointer: Lane, shape: Shape, values: Lanes, path: Condition) -> None:
        for target in self._targets(pointer):
            region, taken = target.region, self.conditions.both(path, target.condition)
            first = self._first_unit(target, taken)
            for (offset, kind), lane in zip(shapes.lanes(shape), values, strict=True):
                if lane is None:
                    continue
                if kind.width < region.unit.width or region.contents is not None:
                    raise self.integers.place.refuse(f"a part of an element of {region} cannot be written")
                as_it_is = region.units is not None and (kind.width == region.unit.width or isinstance(kind, Address))
                parts = [lane] if as_it_is else regrouped(self.integers, [lane], kind.width, region.unit)
                for place, part in enumerate(parts, offset // shapes.size(region.unit)):
                    self._write(region, first + place, part, taken)

    def update(self, pointer: Lane, shape: Shape, path: Condition, change: Callable[[Lane], Lane]) -> Lanes:
        """Reads and writes a scalar in one stage, so that no other work-item comes between. Gives the old value."""
        olds = []
        for target in self._targets(pointer):
            taken = self.conditions.both(path, target.condition)
            offset = self._first_unit(target, taken) * shapes.size(target.region.unit)
            fixed = Pointer((Target(target.region, offset),))
            [old] = self.load(fixed, shape, taken)
            self.store(fixed, shape, (change(old),), taken)
            olds.append((taken, old))
        return (merge(self.integers, olds),)

    def unit(self, pointer: Lane) -> Scalar:
        return min((each.region.unit for each in self._targets(pointer)), key=shapes.size, default=I32)

    def recall(self, cell: Cell, path: Condition) -> Lane:
        choices = []
        for condition, lane in self.cells.get(cell, ()):
            if (both := self.conditions.both(path, condition)) is not NEVER:
                choices.append((both, lane))
                path = self.conditions.without(path, condition)
        return merge(self.integers, choices)

    def assign(self, cell: Cell, lane: Lane, path: Condition) -> None:
        alive = (each for each in self.cells.get(cell, ()) if self.conditions.without(each[0], path) is not NEVER)
        self.cells[cell] = ((path, lane), *alive)

    def _targets(self, pointer: Lane) -> tuple[Target, ...]:
        return pointer.targets if isinstance(pointer, Pointer) else ()

    def _load(self, target: Target, shape: Shape, path: Condition) -> list[Lane]:
        region, size = target.region, shapes.size(target.region.unit)
        skew = target.offset.offset % size
        first = self._first_unit(replace(target, offset=target.offset - skew), path)
        found = []
        for offset, kind in shapes.lanes(shape):
            place, within = divmod(offset + skew, size)
            if within % shapes.size(kind):
                raise self.integers.place.refuse(f"this access straddles the elements of {region}")
            parts = [self._read(region, first + place + k, path) for k in range(-(-shapes.size(kind) // size))]
            found.append(regrouped(self.integers, parts, region.unit.width, kind)[within // shapes.size(kind)])
        return found

    def _first_unit(self, target: Target, path: Condition) -> Index:
        """Data that an address of memory depends on are stored first, in states that the index then names."""
        region, size, integers = target.region, shapes.size(target.region.unit), self.integers
        if any(coefficient % size for _, coefficient in target.offset.terms):
            raise integers.place.refuse(f"this access is not aligned to the elements of {region}")
        index = target.offset // size
        if region.units is not None and (region.contents is None or region.units <= MOST_CHOICES):
            return index
        states = {name: self.trace.state(I32, steers=True) for name in sorted(index.names) if name in integers.data}
        for name, state in states.items():
            self.trace.write(state, None, integers.data[name], path)
        if states:
            self.trace.begin(self.trace.loops)
        return index.substitute(states)

    def _read(self, region: Region, index: Index, path: Condition) -> Lane:
        if region.units is None:
            if self.headers is not None and isinstance(region.unit, Integer) and index.constant is not None:
                return self._header(region.name, region.unit, index.constant)
            return lane_of(self.integers, self.trace.read(region.name, index, path))

        def at(place: int) -> Lane:
            return region.contents[place] if region.contents is not None else self.recall((region, place), path)

        if index.constant is not None:
            return at(index.constant) if 0 <= index.constant < region.units else None
        if region.contents is not None and region.units > MOST_CHOICES:
            return lane_of(self.integers, self.trace.read(self._table(region), index, path))
        places, step = self._places(region, index)
        choices = [at(place) for place in places]
        number, bit = self.integers.value_of((index - places.start) // step), 1
        while len(choices) > 1:
            odd = Test(self.integers.fold(~equal(number & bit, 0)))
            pairs = zip(choices[::2], [*choices[1::2], None], strict=False)
            choices, bit = [choose(self.integers, self.conditions.of(odd), b, a) for a, b in pairs], 2 * bit
        return choices[0] if choices else None

    def _write(self, region: Region, index: Index, lane: Lane, path: Condition) -> None:
        if region.units is None:
            self.trace.write(region.name, index, value_of(self.integers, lane, self.trace.types[region.name]), path)
        elif index.constant is not None:
            self.assign((region, index.constant), lane, path)
        else:
            number = self.integers.value_of(index)
            for place in self._places(region, index)[0]:
                hit = self.conditions.of(Test(self.integers.fold(equal(number, place))))
                self.assign((region, place), choose(self.integers, hit, lane, self.recall((region, place), path)), path)

    def _places(self, region: Region, index: Index) -> tuple[range, int]:
        """The units that an index can reach."""
        step = math.gcd(*(coefficient for product, coefficient in index.terms if product))
        places = range(index.offset % step, region.units or 0, step)
        if len(places) > MOST_CHOICES:
            raise self.integers.place.refuse(
                f"a private array that is indexed at run time may have {MOST_CHOICES} elements, not {len(places)}"
            )
        return places, step

    def _header(self, buffer: str, kind: Integer, offset: int) -> Int:
        assert self.headers is not None
        name = f"{buffer}__{offset}".replace("-", "_")
        self.headers[name] = Variable(name, kind, derived=Derived("element", buffer, offset), place=self.integers.place)
        return self.integers.argument(name, kind)

    def _table(self, region: Region) -> str:
        kind = region.unit
        assert region.contents is not None and not isinstance(kind, Address)
        if region.name not in self.trace.tables:
            words = table_bytes(self.integers.fold(value_of(self.integers, each, kind)) for each in region.contents)
            shape = (Dimension(ZERO, Index.of(len(region.contents))),)
            self.trace.tables[region.name] = Variable(region.name, kind, shape, words)
            self.trace.types[region.name] = kind
        return region.name
