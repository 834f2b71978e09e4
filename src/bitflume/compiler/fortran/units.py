"""Finds the program units of source files: modules, subroutines, functions and main programs."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bitflume.compiler.fortran.parse import NAME, is_assignment, shaped, split
from bitflume.compiler.fortran.source import FIXED_SUFFIXES, FREE_SUFFIXES, Line, Source, read_source
from bitflume.compiler.preprocessing import MOST_SOURCE_BYTES
from bitflume.spec.errors import InputError
from bitflume.spec.nest import Place

TYPE = (
    r"(?:(?:real|integer|logical|complex|character|doubleprecision|doublecomplex)(?:\*\d+|\*?\( *\))?"
    r"|(?:type|class)\( *\))"
)
_PREFIX = r"(?:pure|impure|elemental|recursive|module)*"
_PROCEDURE = rf"({_PREFIX})({TYPE})?({_PREFIX})(subroutine|function)({NAME})(?:\(( *)\))?((?:(?:result|bind)\( *\))*)"
_END = rf"end(?:(?:subroutine|function|module|submodule|program|blockdata)(?:{NAME})?)?"
_SPECIFICATION = re.compile(
    r"real|integer|logical|complex|character|double|type|class|dimension|parameter|common|data|implicit|use|save|intent"
    r"|external|intrinsic|equivalence|namelist|optional|allocatable|pointer|target|public|private|protected|value"
    r"|volatile|contiguous|procedure|import|enum|endenum|endtype|interface|abstractinterface|endinterface"
    r"|moduleprocedure|sequence|bind"
)


@dataclass(eq=False)
class Unit:
    kind: str  # module, subroutine, function or program
    name: str
    source: Source
    place: Place
    parent: "Unit | None" = None
    dummies: list[str] = field(default_factory=list)
    result: str = ""  # the variable that holds a function's value
    result_type: str = ""  # if the heading gives it
    prefixes: str = ""
    heading: Line | None = None
    lines: list[Line] = field(default_factory=list)  # between the heading and CONTAINS or END
    ending: Line | None = None  # that CONTAINS or END
    children: dict[str, "Unit"] = field(default_factory=dict)

    @functools.cached_property
    def words(self) -> frozenset[str]:
        """The names in a procedure's own lines. Even undeclared ones are its own, not its children's."""
        lines = () if self.kind == "module" else self.lines
        return frozenset(word for line in lines for word in re.findall(NAME, line.text.lower()))


def is_specification(code: str) -> bool:
    return _SPECIFICATION.match(code) is not None and not is_assignment(code)


class Library:
    """The units of some files. A module that none of them has is looked for in `folders`."""

    def __init__(self, paths: Sequence[Path], folders: Sequence[Path], defines: Sequence[str]) -> None:
        self.folders, self.defines = [paths[0].parent, *folders], defines
        self._units: dict[str, Unit] = {}
        self.sources: list[Source] = []
        self.first = self._read(paths[0])
        for path in paths[1:]:
            self._read(path)

    def procedure(self, name: str) -> Unit | None:
        unit = self._units.get(name)
        return unit if unit and unit.kind in ("subroutine", "function") else None

    def module(self, name: str, place: Place) -> Unit | None:
        if name not in self._units:
            heading = re.compile(rf"^\W*module[ \t]+{re.escape(name)}[ \t]*(?:[!;].*)?$", re.IGNORECASE | re.MULTILINE)
            found = [path for path in self._nearby() if heading.search(path.read_text(errors="replace"))]
            if len(found) > 1:
                raise place.refuse(f"both {found[0]} and {found[1]} have a module {name}; choose one with --source")
            if found:
                self._read(found[0])
        unit = self._units.get(name)
        return unit if unit and unit.kind == "module" else None

    def needed_by(self, source: Source, seen: list[Source] | None = None) -> list[Source]:
        """The other files whose modules this one uses, in an order in which they can be compiled."""
        seen, needed = seen or [source], []
        for line in source.lines:
            use = re.fullmatch(rf"use(?:(?:,\w+)?::)?({NAME})(?:,.*)?", line.code)
            if use and (module := self.module(use[1], line.place)) and not any(module.source is e for e in seen):
                seen.append(module.source)
                needed += [*self.needed_by(module.source, seen), module.source]
        return needed

    def _nearby(self) -> list[Path]:
        paths = {path.resolve(): path for folder in self.folders for path in sorted(folder.glob("*.[fF]*"))}
        fortran = (path for path in paths.values() if path.suffix.lower() in FIXED_SUFFIXES + FREE_SUFFIXES)
        return [path for path in fortran if path.is_file() and path.stat().st_size <= MOST_SOURCE_BYTES]

    def _read(self, path: Path) -> list[Unit]:
        source = read_source(path, self.folders, self.defines)
        self.sources.append(source)
        lines = iter(source.lines)
        units = [_unit(line, lines, source, None) for line in lines]
        self._units = {each.name: each for each in units} | self._units
        return units

    def kernel(self, name: str | None) -> Unit:
        """The procedure of the first file that is so named; or else its only one that no other mentions."""
        inner = (child for unit in self.first for child in unit.children.values() if unit.kind != "subroutine")
        found = {e.name: e for e in (*self.first, *inner) if e.kind in ("subroutine", "function")}
        found = {key: unit for key, unit in found.items() if not unit.parent or unit.parent.kind != "function"}
        path, names = self.sources[0].path, ", ".join(found)
        if not found:
            raise InputError(f"{path} has no subroutine or function")
        if name is not None:
            if name.lower() not in found:
                raise InputError(f"{path} has no routine {name}; it has {names}")
            return found[name.lower()]
        mentioned = {word for unit in found.values() for word in _words(unit) if word != unit.name}
        roots = [unit for unit in found.values() if unit.name not in mentioned]
        if len(roots) != 1:
            raise InputError(f"{path} has several routines; choose one with --kernel: {names}")
        return roots[0]


def _words(unit: Unit) -> Iterator[str]:
    yield from unit.words
    for child in unit.children.values():
        yield from _words(child)


def _heading(line: Line, source: Source, parent: Unit | None) -> Unit | None:
    is_module = not parent and line.code.startswith("module")  # even `module subroutines`
    if not is_module and (found := shaped(_PROCEDURE, line.code)):
        before, result_type, after, kind, name, dummies, suffix = found
        if not all(re.fullmatch(rf"{NAME}|\*", each) for each in split(dummies)):
            raise line.place.refuse(f"cannot parse the arguments ({dummies[:60]})")
        result = re.search(rf"result\(({NAME})\)", suffix)
        result_name = "" if kind == "subroutine" else result[1] if result else name
        return Unit(kind, name, source, line.place, parent, split(dummies), result_name, result_type, before + after)
    if not parent and (found := shaped(rf"(module|program|blockdata|submodule\( *\))({NAME})?", line.code)):
        return Unit("module" if found[0] == "module" else "program", found[1], source, line.place)
    return None


def _unit(first: Line, lines: Iterator[Line], source: Source, parent: Unit | None) -> Unit:
    unit = _heading(first, source, parent)
    if parent and (not unit or (parent.parent and parent.parent.parent)):
        raise first.place.refuse("a subroutine or function was expected after CONTAINS")
    line: Line | None = first
    if unit:
        unit.heading, line = first, next(lines, None)
    else:
        unit = Unit("program", "", source, first.place)
    nesting = 0  # of interface blocks and type definitions, in which CONTAINS and END mean something else
    while line:
        code = line.code
        if not nesting and re.fullmatch(_END, code):
            unit.ending = unit.ending or line
            return unit
        if unit.ending:
            child = _unit(line, lines, source, unit)
            unit.children[child.name] = child
        elif code == "contains" and not nesting:
            unit.ending = line
        else:
            nesting += nesting_change(code)
            unit.lines.append(line)
        line = next(lines, None)
    raise first.place.refuse(f"the {unit.kind} that starts here has no END")


def nesting_change(code: str) -> int:
    """1 for a line that opens an interface block or a type definition, and -1 for one that closes it."""
    if not code.startswith(("interface", "abstract", "type", "endinterface", "endtype")) or is_assignment(code):
        return 0
    if re.fullmatch(rf"(?:abstract)?interface.*|type(?:,.*)?(?:::)?{NAME}", code):
        return 1
    return -1 if code.startswith("end") else 0
