"""LLVM's types, and how they lie in memory. Integers have no sign there, so all are held as signed."""

import functools
from dataclasses import dataclass

from bitflume.spec.operators import Type


@dataclass(frozen=True)
class Address:
    space: int = 0
    width = 64


@dataclass(frozen=True)
class Array:
    count: int
    element: "Shape"
    is_vector: bool = False


@dataclass(frozen=True)
class Struct:
    fields: tuple["Shape", ...] = ()
    packed: bool = False


type Scalar = Type | Address
type Shape = Scalar | Array | Struct

VOID = Struct()
LOCAL = 3  # the address space


@functools.cache
def size(shape: Shape) -> int:
    """In bytes, with the padding that follows."""
    match shape:
        case Array():
            return (4 if shape.is_vector and shape.count == 3 else shape.count) * size(shape.element)
        case Struct():
            return offsets(shape)[-1]
    return -(-shape.width // 8)


def alignment(shape: Shape) -> int:
    match shape:
        case Array(is_vector=False):
            return alignment(shape.element)
        case Struct():
            return 1 if shape.packed else max(map(alignment, shape.fields), default=1)
    return size(shape)


@functools.cache
def offsets(shape: Struct) -> list[int]:
    """Of each field, and then of the end."""
    found, end = [], 0
    for field in shape.fields:
        found.append(end + -end % (1 if shape.packed else alignment(field)))
        end = found[-1] + size(field)
    return [*found, end + -end % alignment(shape)]


@functools.cache
def lanes(shape: Shape) -> list[tuple[int, Scalar]]:
    """The offset and type of each scalar in it."""
    match shape:
        case Array():
            parts = [(place * size(shape.element), shape.element) for place in range(shape.count)]
        case Struct():
            parts = list(zip(offsets(shape), shape.fields, strict=False))
        case _:
            return [(0, shape)]
    return [(start + offset, kind) for start, part in parts for offset, kind in lanes(part)]


def narrowest(shape: Shape) -> Scalar:
    """The first of its narrowest scalars: the unit in which memory of this shape is addressed."""
    match shape:
        case Array():
            return narrowest(shape.element)
        case Struct():
            return min(map(narrowest, shape.fields), key=size, default=Address())
    return shape
