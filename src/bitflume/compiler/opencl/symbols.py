"""The names that index expressions use while a kernel is traced, and their values in a dataflow graph."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable

from bitflume.compiler.folding import wrapped
from bitflume.compiler.opencl.ranges import is_id
from bitflume.spec.graph import Value, apply, convert, vector
from bitflume.spec.index import Atom, Index
from bitflume.spec.nest import I32, NOWHERE, Place
from bitflume.spec.operators import Integer

_STEMS = ("k", "unknown", "data", "private")  # of the names that may be made inside a loop


class Symbols:
    def __init__(self) -> None:
        self.positions: dict[str, Index] = {}  # of the graph inputs that are index expressions
        self.data: dict[str, Value] = {}  # the names that stand for data in addresses
        self.counters: set[str] = set()
        self.required: dict[Index, Place] = {}  # what must not be negative, and the place that needs it
        self.place = NOWHERE  # of what is being traced
        self.position = functools.cache(self._position)
        self._serial = itertools.count()

    def fresh(self, stem: str) -> str:
        return f"{stem}__{next(self._serial)}"

    def is_older(self, name: str, other: str) -> bool:
        """Whether a name was there before `other`, which is fresh."""
        stem, _, number = name.rpartition("__")
        return stem not in _STEMS or int(number) < int(other.rpartition("__")[2])

    def is_given(self, index: Index) -> bool:
        """Whether it names only arguments and ids."""
        return all(name.rpartition("__")[0] not in _STEMS for name in index.names)

    def require(self, assumptions: Iterable[Index]) -> None:
        self.required |= {each: self.place for each in sorted(assumptions, key=str) if each not in self.required}

    def _position(self, index: Index, kind: Integer) -> Value:
        if index.constant is not None:
            return wrapped(index.constant, kind)
        name = self.fresh("position")
        self.positions[name] = index
        return vector(name, kind)

    def value_of(self, index: Index, kind: Integer = I32) -> Value:
        """Whatever is the same for all work-items is left to the host."""

        def differs(atom: Atom) -> bool:
            return any(is_id(name) or name in self.data for name in Index.of(atom).names)

        def atom_value(atom: Atom) -> Value:
            if isinstance(atom, str):
                return self.data[atom] if atom in self.data else self.position(Index.of(atom), I32)
            a, b = (self.value_of(each, Integer(max(kind.width, 32), signed=True)) for each in atom.operands)
            if atom.function == "floor_divide":  # only ever by a power of two
                return a >> atom.operands[1].offset.bit_length() - 1
            return apply(atom.operator, a, b)

        factors: dict[tuple[Atom, ...], Index] = defaultdict(Index)
        for product, coefficient in index.terms:
            uniform = tuple(atom for atom in product if not differs(atom))
            factors[tuple(filter(differs, product))] += Index(((uniform, coefficient),))
        total = wrapped(0, kind)
        for product, factor in factors.items():
            total += math.prod((convert(atom_value(each), kind) for each in product), start=self.position(factor, kind))
        return total

    def named(self, value: Value) -> Index:
        """An index that stands for data."""
        name = self.fresh("data")
        self.data[name] = value
        return Index.of(name)
