"""LLVM's instructions that touch neither memory nor the flow of control."""

import functools
from collections.abc import Callable
from typing import Any

from bitflume.compiler.folding import number_of
from bitflume.compiler.opencl import arithmetic, shapes
from bitflume.compiler.opencl.conditions import ALWAYS, NEVER, Condition
from bitflume.compiler.opencl.integers import Int, Integers
from bitflume.compiler.opencl.lanes import Lane, Lanes, Pointer, choose, from_bits, lane_of, regrouped
from bitflume.compiler.opencl.llvm import Instruction
from bitflume.compiler.opencl.shapes import Address, Array, Scalar, Shape, Struct
from bitflume.spec.graph import Value, apply, convert, equal
from bitflume.spec.operators import FLAG, Integer

_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "rem": "remainder", "neg": "negate"}
COSTLY = {"call", "and", "or", "xor", *(sign + name for name in _ARITHMETIC for sign in ("", "f", "s", "u"))}
_FLOAT_RELATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "oeq": equal,
    "olt": lambda a, b: a < b,
    "ole": lambda a, b: a <= b,
    "ogt": lambda a, b: a > b,
    "oge": lambda a, b: a >= b,
    "une": lambda a, b: ~equal(a, b),
    "uno": lambda a, b: ~(equal(a, a) & equal(b, b)),
}


def execute(integers: Integers, step: Instruction, operands: list[Lanes]) -> Lanes:
    first, kinds = operands[0], [shapes.lanes(each.shape)[0][1] for each in step.operands]
    match step.opcode:
        case "freeze" | "addrspacecast":
            return first
        case "bitcast":
            wanted = shapes.lanes(step.shape)
            return tuple(regrouped(integers, first, kinds[0].width, wanted[0][1]))
        case "shufflevector":
            both = first + operands[1]
            return tuple(both[each.constant or 0] if isinstance(each, Int) else None for each in operands[2])
        case "extractelement":
            picks = zip(_hits(integers, operands[1][0], len(first)), first, strict=True)
            return (functools.reduce(lambda rest, pick: choose(integers, pick[0], pick[1], rest), picks, None),)
        case "insertelement":
            picks = zip(_hits(integers, operands[2][0], len(first)), first, strict=True)
            return tuple(old if hit is NEVER else choose(integers, hit, operands[1][0], old) for hit, old in picks)
        case "extractvalue":
            return first[_member(step.shape, step.members)]
        case "insertvalue":
            part = _member(step.shape, step.members)
            return first[: part.start] + operands[1] + first[part.stop :]
        case "select":
            tests = defined(integers, first, FLAG) * (len(operands[1]) // len(first))
            return tuple(choose(integers, *each) for each in zip(tests, *operands[1:], strict=True))
    result = shapes.lanes(step.shape)[0][1]
    filled = (defined(integers, lanes, kind) for lanes, kind in zip(operands, kinds, strict=True))
    return tuple(_scalar(integers, step, result, *each) for each in zip(*filled, strict=True))


def is_data(lane: Lane) -> bool:
    return number_of(lane) is None if isinstance(lane, Value) else isinstance(lane, Int) and lane.index is None


def defined(integers: Integers, lanes: Lanes, kind: Scalar) -> tuple[Any, ...]:
    return tuple(from_bits(integers, 0, kind) if each is None else each for each in lanes)


def _hits(integers: Integers, place: Lane, count: int) -> list[Condition]:
    if not isinstance(place, Int):
        return [NEVER] * count
    return [integers.compare(place, integers.constant(each, place.width), True, True) for each in range(count)]


def _member(shape: Shape, way: list[int]) -> slice:
    start = 0
    for place in way:
        assert isinstance(shape, Array | Struct)
        parts = shape.fields if isinstance(shape, Struct) else [shape.element] * (place + 1)
        start, shape = start + sum(len(shapes.lanes(each)) for each in parts[:place]), parts[place]
    return slice(start, start + len(shapes.lanes(shape)))


def _scalar(integers: Integers, step: Instruction, kind: Scalar, a: Any, b: Any = None) -> Lane:
    name, conditions = step.opcode, integers.conditions
    if name == "icmp":
        return _compare(integers, step.words[-1], a, b)
    if isinstance(kind, Address) or isinstance(a, Pointer):
        raise step.place.refuse("a cast between a pointer and an integer is not supported")
    if isinstance(a, Condition):
        match name:
            case "and" | "or" | "xor":
                yes, no = {"and": (b, NEVER), "or": (ALWAYS, b), "xor": (conditions.opposite(b or NEVER), b)}[name]
                return conditions.choose(a, yes, no)
            case "zext" | "sext" | "uitofp" | "sitofp":
                number = integers.of_condition(a, -1 if name[0] == "s" else 1, 32)
                if isinstance(kind, Integer):
                    return integers.resized(number, kind.width)
                return integers.fold(convert(number.value, kind))
    match name:
        case "add" | "sub" | "mul":
            return arithmetic.wrapping(integers, _ARITHMETIC[name], a, b, no_wrap="nsw" in step.words)
        case "sdiv" | "udiv" | "srem" | "urem":
            return arithmetic.ordered(integers, _ARITHMETIC[name[1:]], a, b, signed=name[0] == "s")
        case "shl" | "lshr" | "ashr":
            return arithmetic.shift(integers, a, b, left=name == "shl", signed=name != "lshr")
        case "and" | "or" | "xor":
            return arithmetic.bitwise(integers, name, a, b)
        case "trunc" if kind == FLAG:
            lowest = arithmetic.bitwise(integers, "and", a, integers.constant(1, a.width))
            return _compare(integers, "ne", lowest, integers.constant(0, a.width))
        case "trunc" | "zext" | "sext":
            return integers.resized(a, kind.width, signed=name != "zext")
        case "sitofp" | "uitofp":
            return integers.fold(convert(integers.as_number(a, signed=name[0] == "s"), kind))
        case "fptosi" | "fptoui":
            return integers.of(convert(a, Integer(kind.width, signed=name == "fptosi")))
        case "fpext" | "fptrunc":
            return integers.fold(convert(a, kind))
        case "fadd" | "fsub" | "fmul" | "fdiv" | "fneg":
            return integers.fold(apply(_ARITHMETIC[name[1:]], *(each for each in (a, b) if each is not None)))
        case "fcmp" if step.words[-1] in _FLOAT_RELATIONS:
            return lane_of(integers, _FLOAT_RELATIONS[step.words[-1]](a, b))
    raise step.place.refuse(f"the operation {name} is not supported")


def _compare(integers: Integers, relation: str, a: Any, b: Any) -> Condition:
    conditions, order = integers.conditions, relation[-2:]
    if isinstance(a, Pointer):
        match a.targets, b.targets:
            case [x], [y] if x.region is y.region:
                if not integers.data.keys().isdisjoint((x.offset - y.offset).names):
                    a, b = (integers.of(integers.value_of(each.offset)) for each in (x, y))
                else:
                    a, b = (integers.indexed(each.offset, 64, -1 << 62, 1 << 62) for each in (x, y))
                relation = f"s{order}"
            case ([_], []) | ([], [_]) | ([_], [_]) if order in ("eq", "ne"):
                return ALWAYS if order == "ne" else NEVER
            case _:
                raise integers.place.refuse("this comparison of pointers is not supported")
    if isinstance(a, Condition):
        holds = conditions.choose(a, b, conditions.opposite(b))
    elif order in ("eq", "ne"):
        holds = integers.compare(a, b, signed=True, is_equality=True)
    else:
        holds = integers.compare(*((a, b) if order in ("lt", "ge") else (b, a)), signed=relation[0] == "s")
    return conditions.opposite(holds) if order in ("ne", "le", "ge") else holds
