"""Integer expressions for bounds, subscripts and conditions: polynomials over names and over a few functions.

    i, n = Index.of("i"), Index.of("n")
    (i + 1) * n - n == i * n        # held in one normal form, so equal polynomials are equal and hash alike

The names are those of loop variables and scalars, as `spec.nest` explains. A condition is 1 or 0.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


def _floor_divide(a: Any, b: Any) -> Any:
    return a // (b + (b == 0)) * (b != 0)


def _quotient(a: Any, b: Any) -> Any:
    return _floor_divide(abs(a), abs(b)) * (1 - 2 * ((a < 0) != (b < 0)))


def _either(scalars: Callable[[Any, Any], Any], arrays: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: (arrays if isinstance(a, np.ndarray) or isinstance(b, np.ndarray) else scalars)(a, b)


# Dividing by zero gives zero, since an expression may be evaluated for a branch that is not taken.
FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "min": _either(min, np.minimum),
    "max": _either(max, np.maximum),
    "floor_divide": _floor_divide,
    "quotient": _quotient,  # towards zero, as in C and Fortran
    "less": lambda a, b: (a < b) * 1,
    "equal": lambda a, b: (a == b) * 1,
}


@dataclass(frozen=True)
class Call:
    """One of `FUNCTIONS`. An operand of `less` or `equal` may also be the bare name of a real scalar argument."""

    function: str
    operands: tuple["Index", "Index"]

    @functools.cached_property
    def text(self) -> str:
        return f"{self.function}({self.operands[0]}, {self.operands[1]})"

    @property
    def operator(self) -> str:
        """The one of `spec.operators` that does the same. None of them does `floor_divide`."""
        return "divide" if self.function == "quotient" else self.function

    def __str__(self) -> str:
        return self.text


type Atom = str | Call
type Product = tuple[Atom, ...]
type IndexLike = Index | int | str


@dataclass(frozen=True)
class Index:
    terms: tuple[tuple[Product, int], ...] = ()  # each product of atoms and its coefficient, sorted, none zero

    @staticmethod
    def of(value: "IndexLike | Call") -> "Index":
        if isinstance(value, Index):
            return value
        return _summed([((value,), 1) if isinstance(value, str | Call) else ((), int(value))])

    def __add__(self, other: IndexLike) -> "Index":
        return _summed(self.terms + Index.of(other).terms)

    def __mul__(self, other: IndexLike) -> "Index":
        theirs = Index.of(other).terms
        return _summed((tuple(sorted(p + q, key=str)), a * b) for p, a in self.terms for q, b in theirs)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Index":
        return self * -1

    def __sub__(self, other: IndexLike) -> "Index":
        return self + -Index.of(other)

    def __rsub__(self, other: IndexLike) -> "Index":
        return -self + other

    def __floordiv__(self, other: IndexLike) -> "Index":
        return call("floor_divide", self, other)

    def __mod__(self, other: IndexLike) -> "Index":
        return self - self // other * other

    @property
    def constant(self) -> int | None:
        """The value, if it depends on nothing."""
        return None if any(product for product, _ in self.terms) else self.offset

    @property
    def offset(self) -> int:
        """The constant term."""
        return dict(self.terms).get((), 0)

    @property
    def varying(self) -> tuple[tuple[Product, int], ...]:
        """The other terms, which are the same for two indices just if they lie a constant apart."""
        return tuple(term for term in self.terms if term[0])

    @functools.cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for product, _ in self.terms for atom in product for name in _names(atom))

    def affine(self, variables: Iterable[str]) -> "tuple[dict[str, Index], Index] | None":
        """The non-zero coefficient of each variable, and the rest, all free of `variables`; None if there are none."""
        wanted = frozenset(variables)
        parts: dict[str, Index] = {}
        rest = ZERO
        for product, coefficient in self.terms:
            found = [atom for atom in product if _names(atom) & wanted]
            others = Index(((tuple(atom for atom in product if atom not in found), coefficient),))
            match found:
                case []:
                    rest += others
                case [str(name)]:
                    parts[name] = parts.get(name, ZERO) + others
                case _:
                    return None
        return parts, rest

    def substitute(self, values: Mapping[str, IndexLike]) -> "Index":
        def replaced(atom: Atom) -> Index:
            if isinstance(atom, str):
                return Index.of(values.get(atom, atom))
            return call(atom.function, *(each.substitute(values) for each in atom.operands))

        if self.names.isdisjoint(values):
            return self
        return sum((math.prod(map(replaced, product), start=Index.of(n)) for product, n in self.terms), ZERO)

    def evaluate(self, values: Mapping[str, Any]) -> Any:
        """Given Python numbers, or int64 arrays that broadcast together."""
        total = 0
        for product, term in self.terms:
            for atom in product:
                if isinstance(atom, str):
                    term = term * values[atom]
                else:
                    term = term * FUNCTIONS[atom.function](*(each.evaluate(values) for each in atom.operands))
            total = total + term
        return total

    def text(self, name: Callable[[str], str] = str, function: Callable[[str], str] = str) -> str:
        """As an expression of C or Python, with names and functions spelt as the caller wishes."""

        def spelt(atom: Atom) -> str:
            if isinstance(atom, str):
                return name(atom)
            return f"{function(atom.function)}({', '.join(each.text(name, function) for each in atom.operands)})"

        text = ""
        for product, coefficient in self.terms:
            factors = [str(abs(coefficient))] * (abs(coefficient) != 1 or not product) + [*map(spelt, product)]
            text += (" - " if coefficient < 0 else " + ") + "*".join(factors)
        return ("-" if text.startswith(" -") else "") + text[3:] or "0"

    def __repr__(self) -> str:
        return self.text()


def _summed(terms: Iterable[tuple[Product, int]]) -> Index:
    totals: Counter[Product] = Counter()
    for product, coefficient in terms:
        totals[product] += coefficient
    kept = (term for term in totals.items() if term[1])
    return Index(tuple(sorted(kept, key=lambda term: (-len(term[0]), [*map(str, term[0])]))))


def _names(atom: Atom) -> frozenset[str]:
    return frozenset([atom]) if isinstance(atom, str) else atom.operands[0].names | atom.operands[1].names


ZERO = Index()
ONE = Index.of(1)


def call(function: str, first: IndexLike, second: IndexLike) -> Index:
    """Any of `FUNCTIONS`, worked out now if it can be."""
    a, b = Index.of(first), Index.of(second)
    if a.constant is not None and b.constant is not None:
        return Index.of(FUNCTIONS[function](a.constant, b.constant))
    if function in ("floor_divide", "quotient"):
        if (divisor := b.constant) and all(n % divisor == 0 for _, n in a.terms):
            return Index(tuple((product, n // divisor) for product, n in a.terms))
    elif (gap := (a - b).constant) is not None:
        return b + FUNCTIONS[function](gap, 0) if function in ("min", "max") else call(function, gap, 0)
    return Index.of(Call(function, (a, b)))


minimum = functools.partial(call, "min")
maximum = functools.partial(call, "max")
quotient = functools.partial(call, "quotient")
less = functools.partial(call, "less")
equal = functools.partial(call, "equal")
