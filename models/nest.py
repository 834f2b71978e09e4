"""The interpreter of loop nests, and so the model of every compiled routine.

A routine is printed as the plain Python loops that it means, and they are run in source order: as they stand when
there is little to do, and through Numba otherwise.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.models import nest_sweeps
from bitflume.models.operators import compute
from bitflume.spec.fp import Format
from bitflume.spec.graph import Constant, Operation
from bitflume.spec.index import FUNCTIONS, Index
from bitflume.spec.nest import Block, If, Load, Loop, Routine, Statement, Store, While
from bitflume.spec.operators import FLAG, TYPES, Type, operators_of

WORTH_COMPILING = 3_000_000  # steps of graphs: about what Python does while Numba starts
_TYPICAL = 100  # a guess at what depends on data

# Calling `compute` for one element is slow, so most operators are spelt out. A test holds the two equal.
_ANY_TYPE = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "negate": "-{0}",
    "abs": "abs({0})",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "equal": "{0} == {1}",
    "select": "select({0}, {1}, {2})",
}
_FLOAT = _ANY_TYPE | {
    "divide": "{0} / {1}",
    "sqrt": "np.sqrt({0})",
    "min": "lesser({0}, {1})",
    "max": "-lesser(-{0}, -{1})",
    "as_bits": "{own}({0}).view({type})",
    **dict.fromkeys(["to_f32", "to_f64", "from_i32", "from_u32", "from_i64", "from_u64"], "{0}"),
}
_INTEGER = _ANY_TYPE | {
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
    "shift_left": "{0} << ({1} & {own}({width} - 1))",
    "shift_right": "{0} >> ({1} & {own}({width} - 1))",
    "as_float": "{own}({0}).view({type})",
    **{f"to_{name}": "{0}" for name, kind in TYPES.items() if kind != FLAG},
}
_KEEP_NAN = ("select", "as_float")


def _load(array: Any, at: int, fault: Any, access: int, must_exist: bool, zero: Any) -> Any:
    if 0 <= at < array.size:
        return array[at]
    if must_exist and fault[0] < 0:
        fault[0], fault[1] = access, at
    return zero


def _store(array: Any, at: int, fault: Any, access: int, guard: bool, value: Any) -> None:
    if guard and fault[0] < 0:
        if 0 <= at < array.size:
            array[at] = value
        else:
            fault[0], fault[1] = access, at


HELPERS: dict[str, Callable[..., Any]] = {
    "load": _load,
    "store": _store,
    "select": lambda flag, a, b: a if flag else b,
    "canonical": lambda a, nan: a if a == a else nan,
    "lesser": lambda a, b: a if b != b or a < b or (a == b and np.signbit(a)) else b,
}


def interpret(routine: Routine, arguments: Mapping[str, NDArray[Any]]) -> None:
    """Runs `routine` in place on flat arrays of its arguments' types; a scalar is an array of one element."""
    numbers = {each.name: arguments[each.name].item() for each in routine.arguments if not each.dimensions}
    memory = [arguments[each.name] for each in routine.arguments]
    for each in routine.locals:
        assert each.size is not None
        initial = None if each.initial is None else np.frombuffer(each.initial, each.type.dtype).copy()
        memory.append(np.zeros(each.size.evaluate(numbers), each.type.dtype) if initial is None else initial)
    if nest_sweeps.suits(routine, numbers):
        return nest_sweeps.run(routine, routine.body, dict(zip(routine.variables, memory, strict=True)), numbers)
    numbers |= {name: _TYPICAL for name in routine.variables if name in routine.written or name not in numbers}
    program, fault = _program(routine), np.array([-1, 0])
    with np.errstate(all="ignore"):
        program.function(_work(routine.body, numbers) > WORTH_COMPILING)(fault, *memory)
    failed, offset = fault
    if failed >= 0:
        access = _Program(routine).accesses[failed]  # a cached program may come from an equal routine elsewhere
        size = memory[list(routine.variables).index(access.variable)].size
        raise access.place.refuse(nest_sweeps.out_of_bounds(access.variable, size, offset))


def _work(body: Sequence[Statement], numbers: dict[str, Any]) -> int:
    """An estimate, which takes each loop's middle iteration as typical."""
    total = 0
    for each in body:
        match each:
            case Block():
                total += len(each.graph.steps)
            case If():
                total += max(_work(each.body, numbers), _work(each.otherwise, numbers))
            case While():
                total += _TYPICAL * _work(each.body, numbers)
            case Loop():
                middle = {each.variable: (each.first + each.last).evaluate(numbers) // 2}
                total += max(each.trips.evaluate(numbers), 1) * _work(each.body, numbers | middle)
    return total


class _Program:
    """`run(fault, arrays...)` stops at an access outside its array, leaving that one's number and offset in `fault`."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self.accesses: list[Load | Store] = []
        self.constants: dict[str, Any] = {"np": np, "nan32": np.float32("nan"), "nan64": np.float64("nan")}
        self.blocks = 0
        self.models: dict[str, Operation] = {}
        lines = [line for name in routine.variables for line in self._named(name)]
        lines += self._body(routine.body)
        head = f"def run(fault, {', '.join(f'm_{name}' for name in routine.variables)}):"
        self.source = "\n".join([head, *_indented(lines)])
        self.function = functools.cache(self._function)

    def _function(self, compiled: bool) -> Callable[..., None]:
        space = self.constants | HELPERS | {f"f_{name}": function for name, function in FUNCTIONS.items()}
        space |= {name: _scalar_model(node) for name, node in self.models.items()}
        if compiled:
            from bitflume.models.nest_numba import compile_loops  # importing Numba is slow

            return compile_loops(self.source, space, HELPERS, self.models)
        exec(self.source, space)
        run: Callable[..., None] = space["run"]
        return run

    def _named(self, name: str) -> Iterator[str]:
        """Gives indices a scalar's present value."""
        variable = self.routine.variables[name]
        if not variable.dimensions:
            yield f"n_{name} = np.{'float64' if isinstance(variable.type, Format) else 'int64'}(m_{name}[0])"

    def _body(self, body: Sequence[Statement]) -> Iterator[str]:
        yield "pass"
        for each in body:
            match each:
                case Block():
                    yield from self._block(each)
                case If():
                    yield from (f"if {_text(each.condition)}:", *_indented([*self._body(each.body)]))
                    yield from ("else:", *_indented([*self._body(each.otherwise)]))
                case While():
                    yield from (f"while {_text(each.condition)}:", *_indented([*self._body(each.body)]))
                case Loop():
                    end = each.last + (1 if each.step > 0 else -1)
                    yield f"for n_{each.variable} in range({_text(each.first)}, {_text(end)}, {each.step}):"
                    yield from _indented([*self._body(each.body)])

    def _block(self, block: Block) -> Iterator[str]:
        """Numba is slow to compile branches, so those within a block are left to `HELPERS`."""
        self.blocks += 1
        names = [f"v{self.blocks}_{place}" for place in range(len(block.graph.steps))]
        for place, step in enumerate(block.graph.steps):
            cast = _cast(step.node.type)
            match step.node:
                case Constant():
                    self.constants[names[place]] = step.node.array[0]
                case Operation(type=kind) as node:
                    result = f"{cast}({self._operation(node, [names[each] for each in step.operands])})"
                    is_rounded = isinstance(kind, Format) and node.operator not in _KEEP_NAN
                    yield f"{names[place]} = {f'canonical({result}, nan{kind.width})' if is_rounded else result}"
                case _ if isinstance(source := block.sources[place], Load):
                    yield f"{names[place]} = load({self._access(source)}, {not source.guarded}, {cast}(0))"
                case _:
                    yield f"{names[place]} = {cast}(np.int64({_text(source.index)}))"
        outputs = {name: names[place] for name, place in block.graph.outputs}
        for each in block.stores:
            yield f"store({self._access(each)}, {outputs[each.guard] if each.guard else True}, {outputs[each.value]})"
        for each in block.stores:
            if not isinstance(self.routine.variables[each.variable].type, Format):
                yield from self._named(each.variable)
        yield "if fault[0] >= 0: return"

    def _operation(self, node: Operation, operands: list[str]) -> str:
        if spelt := (_FLOAT if isinstance(node.format, Format) else _INTEGER).get(node.operator):
            return spelt.format(*operands, own=_cast(node.format), type=_cast(node.type), width=node.format.width)
        name = f"o_{node.operator}_{np.dtype(node.format.dtype).name}"
        self.models[name] = node
        return f"{name}({', '.join(operands)})"

    def _access(self, access: Load | Store) -> str:
        self.accesses.append(access)
        offset = self.routine.variables[access.variable].offset(access.subscripts)
        return f"m_{access.variable}, np.int64({_text(offset)}), fault, np.int64({len(self.accesses) - 1})"


_program = functools.lru_cache(maxsize=16)(_Program)


def _scalar_model(node: Operation) -> Callable[..., Any]:
    kinds = operators_of(node.format)[node.operator].operand_types(node.format)
    return lambda *values: compute(node, *(np.array([v], k.dtype) for v, k in zip(values, kinds, strict=True)))[0]


def _cast(kind: Type) -> str:
    return f"np.{np.dtype(kind.dtype).name}".replace("bool", "bool_")


def _text(index: Index) -> str:
    return index.text("n_{}".format, "f_{}".format)


def _indented(lines: Sequence[str]) -> Iterator[str]:
    return (" " + line for line in lines)
