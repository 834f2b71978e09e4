"""OpenCL's built-in functions that concern the range, memory or whole vectors."""

import functools
import re
from typing import TYPE_CHECKING, Any

from bitflume.compiler.opencl import arithmetic, shapes
from bitflume.compiler.opencl.conditions import Condition
from bitflume.compiler.opencl.elementwise import GEOMETRY, converted, elementwise, is_negative
from bitflume.compiler.opencl.instructions import defined
from bitflume.compiler.opencl.integers import Int, Integers
from bitflume.compiler.opencl.lanes import Lanes, choose, from_bits, lane_of, value_of
from bitflume.compiler.opencl.llvm import Instruction
from bitflume.compiler.opencl.ranges import MOST_ITEMS
from bitflume.compiler.opencl.shapes import Address, Array
from bitflume.spec.graph import Value
from bitflume.spec.index import Index

if TYPE_CHECKING:
    from bitflume.compiler.opencl.machine import Machine

_WITHOUT_EFFECT = re.compile(r"llvm\.(lifetime|assume).*|prefetch|(read_|write_)?mem_fence")
_REFUSED = {
    r"(work_group_)?barrier": "barriers are not supported",
    r"async_work_group.*|wait_group_events": "local memory is not supported",
    r"(read|write|get)_image.*|__translate_sampler.*": "images and samplers are not supported",
    r"v(load|store)a?_half.*": "the type half is not supported",
}


def call_builtin(machine: "Machine", step: Instruction, operands: list[Lanes], path: Condition) -> Lanes:
    integers, name, signed = machine.integers, step.words[-1], True
    if mangled := re.match(r"_Z(\d+)(.*)", name):
        name, parameters = mangled[2][: int(mangled[1])], mangled[2][int(mangled[1]) :]
        signed = not re.match(r"(PU\d+AS\d|[VK]|Dv\d+_)*[htjm]", parameters)
    if _WITHOUT_EFFECT.fullmatch(name):
        return ()
    for pattern, reason in _REFUSED.items():
        if re.fullmatch(pattern, name):
            raise step.place.refuse(reason)
    kinds = [shapes.lanes(each.shape)[0][1] for each in step.operands]
    given = [defined(integers, lanes, kind) for lanes, kind in zip(operands, kinds, strict=True)]
    if name in machine.functions:
        values = (
            value_of(integers, lanes[0], k) for lanes, k in zip(given, kinds, strict=True) if not isinstance(k, Address)
        )
        result = machine.functions[name](*values)
        return (lane_of(integers, result),)
    if name.startswith("get_") and len(given) == 1:
        return (_about_range(machine, name, given[0][0]),)
    if any(isinstance(each, Address) for each in kinds):
        return _on_memory(machine, step, name, signed, given, path)
    return _on_values(integers, step, name, signed, given)


def _about_range(machine: "Machine", name: str, dimension: Int) -> Int:
    integers, axis = machine.integers, dimension.constant
    if axis is None:
        raise integers.place.refuse(f"the dimension that {name} asks about must be a constant")
    if axis not in range(3) or name == "get_global_offset":
        return integers.constant(name.endswith(("size", "groups")), 64)
    machine.memory.trace.rank = max(machine.memory.trace.rank, axis + 1)
    item = integers.indexed(integers.range.global_id(axis), 64, 0, MOST_ITEMS - 1)
    size, group = (integers.indexed(Index.of(f"{each}_size_{axis}"), 64, 1, MOST_ITEMS) for each in ("global", "local"))
    if machine.group_shape:
        group = integers.constant(machine.group_shape[axis], 64)
    match name:
        case "get_global_id" | "get_global_size" | "get_local_size":
            return {"get_global_id": item, "get_global_size": size, "get_local_size": group}[name]
        case "get_local_id":
            return arithmetic.ordered(integers, "remainder", item, group, signed=False)
        case "get_group_id" | "get_num_groups":
            return arithmetic.ordered(integers, "divide", item if name == "get_group_id" else size, group, signed=False)
    raise integers.place.refuse(f"{name} is not supported")


def _on_memory(
    machine: "Machine", step: Instruction, name: str, signed: bool, given: list[tuple[Any, ...]], path: Condition
) -> Lanes:
    memory, integers, last = machine.memory, machine.integers, given[-1][0]
    if found := re.fullmatch(r"v(load|store)\d+", name):
        vector = step.shape if found[1] == "load" else step.operands[0].shape
        assert isinstance(vector, Array)
        row = Array(vector.count, vector.element)
        start = memory.moved(last, memory.subscript(given[-2][0]) * shapes.size(row))
        if found[1] == "load":
            return memory.load(start, row, path)
        memory.store(start, row, given[0], path)
        return ()
    if name.startswith(("llvm.memcpy", "llvm.memmove", "llvm.memset")):
        [target], [source], [count] = given[:3]
        if count.constant is None or (isinstance(source, Int) and source.constant is None):
            raise step.place.refuse("a block of memory is copied or filled with a size or value known only at run time")
        if isinstance(source, Int):
            unit = memory.unit(target)
            lane = from_bits(integers, int.from_bytes(bytes([(source.constant or 0) % 256]) * shapes.size(unit)), unit)
            row = Array(count.constant // shapes.size(unit), unit)
            memory.store(target, row, (lane,) * row.count, path)
        else:
            machine.copy(target, source, count.constant, path)
        return ()
    if found := re.fullmatch(r"atom(?:ic)?_(add|sub|inc|dec|min|max|and|or|xor|xchg|cmpxchg)", name):
        memory.trace.has_atomics, memory.trace.rank = True, max(memory.trace.rank, 1)
        return memory.update(given[0][0], step.shape, path, lambda old: _atomic(integers, found[1], signed, old, given))
    if name in ("sincos", "fract", "modf"):
        stored = {"sincos": "cos", "fract": "floor", "modf": "trunc"}[name]
        memory.store(last, step.shape, _on_values(integers, step, stored, signed, given[:1]), path)
        return _on_values(integers, step, "sin" if name == "sincos" else name, signed, given[:1])
    raise step.place.refuse(f"{name} is not supported, or is declared but not defined")


def _atomic(integers: Integers, name: str, signed: bool, old: Any, given: list[tuple[Any, ...]]) -> Any:
    other = integers.constant(1, old.width) if name in ("inc", "dec") else given[-1][0]
    match name:
        case "add" | "inc" | "sub" | "dec":
            return arithmetic.wrapping(integers, "add" if name in ("add", "inc") else "subtract", old, other)
        case "min" | "max":
            return arithmetic.ordered(integers, name, old, other, signed)
        case "xchg":
            return other
        case "cmpxchg":
            return choose(integers, integers.compare(old, given[1][0], True, True), other, old)
    return arithmetic.bitwise(integers, name, old, other)


def _on_values(integers: Integers, step: Instruction, name: str, signed: bool, given: list[tuple[Any, ...]]) -> Lanes:
    count, is_vector = len(shapes.lanes(step.shape)), isinstance(step.shape, Array)
    if (short := name.removeprefix("fast_")) in GEOMETRY:
        result = GEOMETRY[short](*given)
        return tuple(map(integers.fold, [result] if isinstance(result, Value) else result))
    if name in ("any", "all"):
        tests = [is_negative(integers, each) for each in given[0]]
        holds = integers.conditions.any(tests) if name == "any" else functools.reduce(integers.conditions.both, tests)
        return (integers.of_condition(holds, 1, 32),)
    if name in ("shuffle", "shuffle2"):
        pool = sum(given[:-1], ())
        if any(each.constant is None for each in given[-1]):
            raise step.place.refuse(f"the mask of {name} must be a constant")
        return tuple(pool[each.constant % len(pool)] for each in given[-1])
    if not count or not given:
        raise step.place.refuse(f"{name} is not supported, or is declared but not defined")
    columns = list(zip(*(each * count if len(each) == 1 else each for each in given), strict=False))
    if name.startswith("convert_"):
        return tuple(converted(integers, name, signed, each) for [each] in columns)
    results = (elementwise(integers, name, signed, is_vector, *each) for each in columns)
    width = shapes.lanes(step.shape)[0][1].width
    return tuple(
        integers.of_condition(each, -1 if is_vector else 1, width) if isinstance(each, Condition) else each
        for each in results
    )
