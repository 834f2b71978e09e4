"""The loop-nest IR: what the front ends make of a routine, `models.nest` interprets and the back ends schedule.

    i, n = Index.of("i"), Index.of("n")
    x, y = (Variable(name, F32, (Dimension(ONE, n),)) for name in "xy")
    block = BlockBuilder()
    block.store("y", [i], block.load(x, [i - 1]) + block.load(x, [i + 1]))
    Routine("blur", (Variable("n", I32), x, y), (), (Loop("i", ONE + 1, n - 1, 1, (block.build(),)),))

Statements run in the order written. Distinct variables never overlap if either is written.

An index may name loop variables and scalar arguments. It may also name an integer scalar that the routine writes, and
then means its value on entry to the statement: so subscripts, bounds and conditions can depend on data.
"""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from bitflume.spec.errors import InputError
from bitflume.spec.graph import Graph, Input, Value, operands_first, type_name, vector
from bitflume.spec.index import ONE, ZERO, Index, IndexLike, maximum
from bitflume.spec.operators import INTEGERS, Type

I32 = INTEGERS["i32"]


@dataclass(frozen=True)
class Place:
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def refuse(self, reason: str) -> InputError:
        """The error to raise for what stands here."""
        return InputError(f"{self}: {reason}" if self.file else reason)


NOWHERE = Place()


@dataclass(frozen=True)
class Dimension:
    lower: Index = ZERO
    extent: Index | None = None  # only the last of an argument may be unknown; one below zero counts as zero


@dataclass(frozen=True)
class Derived:
    """Where a scalar argument comes from that the user does not pass. Back ends treat it like any other."""

    what: Literal["extent", "lower", "element"]  # of `source` on entry
    source: str  # another argument
    number: int  # the axis, or the element's offset


@dataclass(frozen=True)
class Variable:
    """An array, its first subscript varying fastest, or with no dimensions a scalar."""

    name: str  # a lower-case C identifier
    type: Type
    dimensions: tuple[Dimension, ...] = ()
    initial: bytes | None = field(default=None, repr=False)  # the contents of a local that is a constant table
    derived: Derived | None = None
    place: Place = field(default=NOWHERE, compare=False, repr=False)

    @property
    def strides(self) -> list[Index]:
        """In elements."""
        extents = [each.extent or ZERO for each in self.dimensions]
        return [math.prod(extents[:axis], start=ONE) for axis in range(len(extents))]

    @property
    def size(self) -> Index | None:
        """The elements declared, if that is known."""
        extents = [maximum(each.extent, 0) for each in self.dimensions if each.extent is not None]
        return math.prod(extents, start=ONE) if len(extents) == len(self.dimensions) else None

    def offset(self, subscripts: Sequence[Index]) -> Index:
        """Of an element from the first, in elements."""
        parts = zip(subscripts, self.dimensions, self.strides, strict=True)
        return sum(((subscript - each.lower) * stride for subscript, each, stride in parts), ZERO)


@dataclass(frozen=True)
class Load:
    variable: str
    subscripts: tuple[Index, ...] = ()
    guarded: bool = False  # under a condition: it may lie out of bounds, if its value is then not used
    place: Place = field(default=NOWHERE, compare=False, repr=False)


@dataclass(frozen=True)
class Position:
    """An index expression as a value: wrapped to the integer type of its input, or as a flag, whether it is not 0."""

    index: Index


@dataclass(frozen=True)
class Store:
    variable: str
    subscripts: tuple[Index, ...]
    value: str  # an output of the graph
    guard: str | None = None  # an output that is a flag; where it is false, the element may lie out of bounds
    place: Place = field(default=NOWHERE, compare=False, repr=False)


@dataclass(frozen=True)
class Block:
    """Straight-line code: every load, then the graph, then the stores in order."""

    sources: tuple[Load | Position, ...]  # of each of `graph.inputs`, which are all vectors
    graph: Graph
    stores: tuple[Store, ...]
    place: Place = field(default=NOWHERE, compare=False, repr=False)

    @property
    def loads(self) -> list[Load]:
        return [each for each in self.sources if isinstance(each, Load)]


@dataclass(frozen=True)
class Loop:
    """From `first` up or down to `last` inclusive, perhaps not at all. Bounds may name the variables of outer loops."""

    variable: str  # differs from those of outer loops, and from every `Variable`
    first: Index
    last: Index
    step: int
    body: tuple["Statement", ...]
    parallel: bool = False  # the source promises that no iteration touches an element that another writes, locals apart
    place: Place = field(default=NOWHERE, compare=False, repr=False)

    @property
    def trips(self) -> Index:
        return maximum((self.last - self.first + self.step) // self.step, 0)


@dataclass(frozen=True)
class If:
    """A choice between statements. Most conditions on data become selections and guards inside blocks instead."""

    condition: Index  # true unless 0
    body: tuple["Statement", ...]
    otherwise: tuple["Statement", ...] = ()
    place: Place = field(default=NOWHERE, compare=False, repr=False)


@dataclass(frozen=True)
class While:
    condition: Index  # names a scalar that the body writes, and is worked out before each iteration
    body: tuple["Statement", ...]
    place: Place = field(default=NOWHERE, compare=False, repr=False)


type Statement = Block | Loop | If | While


def blocks(body: Sequence[Statement], around: tuple[Loop, ...] = ()) -> Iterator[tuple[Block, tuple[Loop, ...]]]:
    """Each block in source order, with the counted loops around it, outermost first."""
    for each in body:
        match each:
            case Block():
                yield each, around
            case Loop():
                yield from blocks(each.body, (*around, each))
            case If():
                yield from blocks(each.body + each.otherwise, around)
            case While():
                yield from blocks(each.body, around)


@dataclass(frozen=True)
class Requirement:
    """What a front end assumed of the arguments. A call that makes `margin` negative must be refused."""

    margin: Index
    place: Place = field(default=NOWHERE, compare=False, repr=False)

    @property
    def reason(self) -> str:
        return f"the compiled code needs {self.margin} >= 0, which these arguments break"


@dataclass(frozen=True)
class Routine:
    name: str
    arguments: tuple[Variable, ...]
    locals: tuple[Variable, ...]  # undefined on entry, unless they are tables; their shapes name only arguments
    body: tuple[Statement, ...]
    place: Place = field(default=NOWHERE, compare=False, repr=False)
    requires: tuple[Requirement, ...] = ()

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        return {each.name: each for each in self.arguments + self.locals}

    @functools.cached_property
    def written(self) -> frozenset[str]:
        return frozenset(store.variable for block, _ in blocks(self.body) for store in block.stores)

    @functools.cached_property
    def read(self) -> frozenset[str]:
        return frozenset(load.variable for block, _ in blocks(self.body) for load in block.loads)

    def __str__(self) -> str:
        def declared(each: Variable) -> str:
            shape = ", ".join(f"{axis.lower}:+{axis.extent or '*'}" for axis in each.dimensions)
            return f"{each.name}: {type_name(each.type)}{f'[{shape}]' if shape else ''}"

        head = f"{self.name}({', '.join(map(declared, self.arguments))})"
        return "\n".join([head, *(f"  local {declared(each)}" for each in self.locals), *_listing(self.body, "  ")])


def _listing(body: Sequence[Statement], indent: str) -> Iterator[str]:
    for each in body:
        match each:
            case Loop():
                yield f"{indent}for {each.variable} = {each.first}, {each.last}, {each.step}"
                yield from _listing(each.body, indent + "  ")
            case If():
                yield f"{indent}if {each.condition}"
                yield from _listing(each.body, indent + "  ")
                if each.otherwise:
                    yield f"{indent}else"
                    yield from _listing(each.otherwise, indent + "  ")
            case While():
                yield f"{indent}while {each.condition}"
                yield from _listing(each.body, indent + "  ")
            case Block():
                sources = (
                    f"{s.variable}{list(s.subscripts) or ''}" if isinstance(s, Load) else f"#{s.index}"
                    for s in each.sources
                )
                stores = (f"{s.variable}{list(s.subscripts) or ''}{'?' if s.guard else ''}" for s in each.stores)
                yield f"{indent}{', '.join(stores)} <- {', '.join(sources)}"


class BlockBuilder:
    """Makes a `Block` from symbolic values. A load never sees a store of the same block."""

    def __init__(self) -> None:
        self._sources: dict[str, Load | Position] = {}
        self._inputs: dict[tuple[object, ...], Value] = {}
        self._stores: list[Store] = []
        self._outputs: dict[str, Value] = {}

    def load(
        self, variable: Variable, subscripts: Sequence[IndexLike] = (), guarded: bool = False, place: Place = NOWHERE
    ) -> Value:
        return self.source(Load(variable.name, tuple(map(Index.of, subscripts)), guarded, place), variable.type)

    def position(self, index: IndexLike, kind: Type = I32) -> Value:
        return self.source(Position(Index.of(index)), kind)

    def source(self, source: Load | Position, kind: Type) -> Value:
        key = (source.variable, source.subscripts) if isinstance(source, Load) else (source.index, kind)
        value = self._inputs.setdefault(key, vector(f"in{len(self._inputs)}", kind))
        assert isinstance(value.node, Input)
        if value.node.name not in self._sources or (isinstance(source, Load) and not source.guarded):
            self._sources[value.node.name] = source
        return value

    def store(
        self,
        variable: str,
        subscripts: Sequence[IndexLike],
        value: Value,
        guard: Value | None = None,
        place: Place = NOWHERE,
    ) -> None:
        name, guard_name = f"out{len(self._stores)}", None if guard is None else f"guard{len(self._stores)}"
        self._outputs[name] = value
        if guard_name and guard is not None:
            self._outputs[guard_name] = guard
        self._stores.append(Store(variable, tuple(map(Index.of, subscripts)), name, guard_name, place))

    def build(self, place: Place = NOWHERE) -> Block:
        """With only the sources that the stores need; or, since a graph must have an input, an unused position."""
        reached = set(operands_first(self._outputs.values()))
        inputs = [each for each in self._inputs.values() if each in reached] or [self.position(0)]
        graph = Graph.of(inputs, **self._outputs)
        return Block(tuple(self._sources[each.name] for each in graph.inputs), graph, tuple(self._stores), place)
