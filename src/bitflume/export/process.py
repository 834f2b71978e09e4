"""Converts one MyHDL process with MyHDL's analyser and Verilog writer, specialised first and sized throughout."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from io import StringIO
from typing import Any

from myhdl import ConversionError, modbv
from myhdl._always_comb import _AlwaysComb
from myhdl._extractHierarchy import _makeMemInfo, _memInfoMap
from myhdl.conversion._analyze import _AnalyzeAlwaysCombVisitor, _AnalyzeAlwaysDecoVisitor, _FirstPassVisitor
from myhdl.conversion._misc import _kind
from myhdl.conversion._toVerilog import _ConvertVisitor

from bitflume.export.names import Names
from bitflume.export.sizing import Sizer
from bitflume.export.specialise import UnsupportedError, specialise
from bitflume.ip.hdl import Memory


class ExportError(Exception):
    """A fault in a block's description, with the place in its source."""


@dataclass(frozen=True)
class Process:
    text: str
    drives: list[Any]
    continuous: bool  # its outputs are wires, not regs


def declaration(text: str, width: int, read: int, end: str = ";") -> list[str]:
    """A declaration, inside a waiver of its own if some of its bits are not read."""
    if read == (1 << width) - 1:
        return [text + end]
    reason = f"only bits {read:#x} are needed" if read else "not needed with these parameters"
    return [f"/* verilator lint_off UNUSEDSIGNAL */ // {reason}", text + end, "/* verilator lint_on UNUSEDSIGNAL */"]


def convert(process: Any, names: Names, sizer: Sizer) -> Process:
    source = process.func.__code__.co_filename
    try:
        return _convert(process, names, sizer)
    except UnsupportedError as error:
        raise ExportError(f"{source}:{error.line}: {error}") from None
    except ConversionError as error:
        raise ExportError(str(error)) from None


def _convert(process: Any, names: Names, sizer: Sizer) -> Process:
    definition, symbols = specialise(process.func, names)
    if not definition.body:
        return Process("", [], True)
    tree = _analyse(process, definition, symbols)
    sizer.symbols = symbols | tree.vardict
    drives = [symbols[name] for name in sorted(tree.outputs | tree.outmems)]
    continuous = tree.kind == _kind.SIMPLE_ALWAYS_COMB
    combinational = isinstance(process, _AlwaysComb)
    if combinational and not continuous and (looped := tree.inputs & tree.outputs):
        raise UnsupportedError(definition, f"an always_comb reads its own output `{min(looped)}`")

    writer = _Writer(tree, sizer, "assign {} = {};" if continuous else "{} = {};" if combinational else "{} <= {};")
    if continuous:
        return Process(writer.text(definition.body).strip(), drives, True)
    writer.indent()
    body = writer.text(definition.body)
    variables = ""
    for name in tree.vardict:
        width = sizer.length(ast.Name(name, lineno=definition.lineno))
        lines = declaration(f"reg [{width - 1}:0] {name}", width, sizer.read.pop(name, 0))
        variables += "".join(f"\n    {line}" for line in lines)
    if combinational:
        trigger = "*"
    else:
        [edge] = process.senslist
        if edge is not edge.sig.posedge or hasattr(process, "reset"):
            raise UnsupportedError(definition, "clock a process with @always(clk.posedge)")
        trigger = f"posedge {sizer.named(names.of(edge.sig), names.of(edge.sig), 1).at(1)}"
    return Process(f"always @({trigger}) begin: {names.claim(definition.name)}{variables}{body}\nend", drives, False)


def _analyse(process: Any, definition: ast.FunctionDef, symbols: dict[str, Any]) -> Any:
    tree: Any = ast.Module([definition], [])
    tree.name, tree.sourcefile, tree.lineoffset = definition.name, process.func.__code__.co_filename, 0
    tree.symdict, tree.nonlocaldict, tree.callstack = dict(symbols), {}, []
    memories = [value for value in symbols.values() if isinstance(value, Memory)]
    for memory in memories:
        _makeMemInfo(memory)
    _FirstPassVisitor(tree).visit(tree)
    analyser = _CombinationalAnalyser if isinstance(process, _AlwaysComb) else _ClockedAnalyser
    analyser(tree, process.senslist).visit(tree)
    for memory in memories:
        del _memInfoMap[id(memory)]  # MyHDL would keep every RAM alive for good
    return tree


class _Gaps:
    """MyHDL's analyser gives a conditional expression no type, and fails on a slice with no upper bound."""

    generic_visit: Callable[[ast.AST], None]
    visit: Callable[[ast.AST], None]
    getObj: Callable[[ast.AST], Any]

    def accessSlice(self, node: Any) -> None:
        self.visit(node.value)
        stop, start = node.slice.lower, node.slice.upper
        if not all(bound is None or isinstance(bound, ast.Constant) for bound in (stop, start)):
            raise UnsupportedError(node, "a slice's bounds must be known at elaboration; shift instead")
        width = (stop.value if stop else getattr(node.value.obj, "_nrbits", 0)) - (start.value if start else 0)
        node.obj = modbv(0)[max(width, 1) :]

    def getVal(self, node: Any) -> Any:
        """The analyser runs a call to learn its type, but `modbv(a if c else b)` cannot be run on signals."""
        if isinstance(node, ast.Call) and self.getObj(node.func) is modbv:
            return modbv(0)
        return super().getVal(node)  # type: ignore[misc]

    def visit_IfExp(self, node: Any) -> None:
        self.generic_visit(node)
        node.obj = node.orelse.obj if isinstance(node.body, ast.Constant) else node.body.obj


class _CombinationalAnalyser(_Gaps, _AnalyzeAlwaysCombVisitor):
    pass


class _ClockedAnalyser(_Gaps, _AnalyzeAlwaysDecoVisitor):
    pass


class _Writer(_ConvertVisitor):
    def __init__(self, tree: Any, sizer: Sizer, signal_assignment: str) -> None:
        super().__init__(tree, StringIO())
        self.sizer = sizer
        self.signal_assignment = signal_assignment

    def text(self, statements: list[ast.stmt]) -> str:
        self.visit_stmt(statements)
        return self.buf.getvalue()

    def visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.expr):  # only an `if` hands its expression over
            self.write(_bare(self.sizer.term(node).condition()))
        else:
            super().visit(node)

    def visit_If(self, node: ast.If) -> None:
        self.mapToIf(node)  # MyHDL's `case` takes a computed comparand for the constant -1

    def visit_Assign(self, node: ast.Assign) -> None:
        [target] = node.targets
        text, width = self.sizer.target(target)
        is_signal = any(isinstance(part, ast.Attribute) and part.attr == "next" for part in ast.walk(target))
        form = self.signal_assignment if is_signal else "{} = {};"
        self.write(form.format(text, _bare(self.sizer.term(node.value).at(width))))


def _bare(text: str) -> str:
    """Without the parentheses that `Sizer` puts round every operation."""
    return text[1:-1] if text.startswith("(") else text
