"""Turns a Fortran file into statements: source form, continuation, comments, labels, INCLUDE and the preprocessor."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bitflume.compiler.preprocessing import MOST_SOURCE_BYTES, expand, options
from bitflume.spec.errors import InputError
from bitflume.spec.nest import Place

FIXED_SUFFIXES = (".f", ".for", ".ftn", ".f77")
FREE_SUFFIXES = (".f90", ".f95", ".f03", ".f08")
MAX_INCLUDE_DEPTH = 16

_INCLUDE = re.compile(r"""\s*include\s*(['"])(.+?)\1\s*(!.*)?""", re.IGNORECASE)
_MARKER = re.compile(r'# (\d+) "(.*)"[ \d]*')
_STRING = r"""'[^']*'|"[^"]*\""""
_SEQUENCE_FIELD = re.compile(r"[\w .#/&-]{0,8}|\s*!.*")


@dataclass(frozen=True)
class Line:
    """One statement."""

    text: str  # as written, without its label, comments and continuation marks
    label: int | None
    place: Place
    rows: range  # the part of `Source.rows` that it stands on

    @functools.cached_property
    def code(self) -> str:
        """In lower case and without blanks, which mean nothing in fixed form; with empty strings and `[` for `(/`."""
        squeezed = "".join(re.sub(_STRING, "''", self.text).lower().split())
        return squeezed if "operator(/" in squeezed else squeezed.replace("(/", "[").replace("/)", "]")


@dataclass
class Source:
    path: Path
    fixed: bool
    rows: list[tuple[str, Place]] = field(repr=False)  # with included files in place
    lines: list[Line] = field(repr=False)


def read_source(path: Path, folders: Sequence[Path] = (), defines: Sequence[str] = ()) -> Source:
    suffix = path.suffix.lower()
    if suffix not in FIXED_SUFFIXES + FREE_SUFFIXES:
        raise InputError(f"{path}: a Fortran file's name ends in one of {', '.join(FIXED_SUFFIXES + FREE_SUFFIXES)}")
    folders = [path.parent, *folders]
    rows = _rows(path)
    if any(text.startswith("#") for text, _ in rows) or (defines and path.suffix != suffix):
        rows = list(_preprocessed(path, rows, folders, defines))
    fixed = suffix in FIXED_SUFFIXES
    rows = list(_included(rows, folders, fixed, [MOST_SOURCE_BYTES], 0))
    if fixed:
        rows = _in_columns(rows)
    return Source(path, fixed, rows, list(_statements(rows, fixed)))


def _rows(path: Path) -> list[tuple[str, Place]]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MOST_SOURCE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(text) > MOST_SOURCE_BYTES:
        raise InputError(f"{path} is past the limit of {MOST_SOURCE_BYTES:,} characters")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text")
    rows = text.replace("\f", " ").replace("\x1a", "").replace("\xa0", " ").split("\n")
    return [(row.rstrip(), Place(str(path), number)) for number, row in enumerate(rows, 1)]


def _preprocessed(
    path: Path, rows: list[tuple[str, Place]], folders: Sequence[Path], defines: Sequence[str]
) -> Iterator[tuple[str, Place]]:
    arguments = ["-E", "-cpp", "-ffree-form", *options(folders, defines), "-x", "f95-cpp-input", "-"]
    done = expand(path, "gfortran", arguments, "".join(f"{row}\n" for row, _ in rows))
    if done.returncode:
        message = " ".join(line for line in done.stderr.splitlines() if re.search(r"^\S+:\d+:|rror", line))
        raise InputError(message.replace("<stdin>", str(path)))
    file, number = str(path), 1
    for row in done.stdout.split("\n"):
        if marker := _MARKER.fullmatch(row):
            file, number = str(path) if marker[2] == "<stdin>" else marker[2], int(marker[1])
        else:
            yield row, Place(file, number)
            number += 1


def _included(
    rows: list[tuple[str, Place]], folders: Sequence[Path], fixed: bool, room: list[int], depth: int
) -> Iterator[tuple[str, Place]]:
    for text, place in rows:
        room[0] -= len(text) + 1
        if room[0] < -1 or depth > MAX_INCLUDE_DEPTH:
            limit = f"{MAX_INCLUDE_DEPTH} levels or {MOST_SOURCE_BYTES:,} characters"
            raise place.refuse(f"INCLUDE is past the limit of {limit}")
        if found := _INCLUDE.fullmatch(text) or (fixed and _INCLUDE.fullmatch(text[:72])):
            paths = [folder / found[2] for folder in (Path(place.file).parent, *folders)]
            path = next((each for each in paths if each.is_file()), None)
            if path is None:
                raise place.refuse(f"cannot find the included file {found[2]}; name its folder with --include")
            yield from _included(_rows(path), folders, fixed, room, depth + 1)
        else:
            yield text, place


def _in_columns(rows: list[tuple[str, Place]]) -> list[tuple[str, Place]]:
    """Fixed form with its tabs expanded, and cut at column 72 unless the file has code beyond it."""

    def expanded(text: str) -> str:
        tab = re.match(r"([ \d]{0,5})\t([1-9]?)", text)
        return f"{tab[1]:5}{tab[2]:1}{text[tab.end() :]}" if tab else text

    rows = [(expanded(text), place) for text, place in rows]
    code = (text for text, _ in rows if not _is_comment(text, fixed=True) and "!" not in text[6:72])
    if all(_SEQUENCE_FIELD.fullmatch(text[72:]) for text in code):
        return [(text if _is_comment(text, fixed=True) else text[:72], place) for text, place in rows]
    return rows


def _is_comment(text: str, fixed: bool) -> bool:
    if fixed:
        return not text[:72].strip() or text[0] in "cCdD*" or (text.lstrip()[0] == "!" and text.find("!") != 5)
    return not text.strip() or text.lstrip()[0] == "!"


def _statements(rows: list[tuple[str, Place]], fixed: bool) -> Iterator[Line]:
    parts: list[str] = []
    first = last = 0
    quote, continued = "", False
    for number, (text, place) in enumerate(rows):
        if _is_comment(text, fixed):
            continue
        if fixed:
            continued = text[5:6] not in ("", " ", "0")
            if not re.fullmatch(r"[ \d]*", text[:5]):
                raise place.refuse("columns 1 to 5 of fixed form hold only a label; free form needs a name in .f90")
            text = text[6:] if continued else f"{text[:5].replace(' ', '')} {text[6:]}"
        elif continued:
            text = text.lstrip()[1:] if text.lstrip().startswith("&") else " " + text
        if not continued or not parts:
            yield from _split("".join(parts), rows, range(first, last + 1))
            parts, first, quote = [], number, ""
        text, quote = _uncommented(text, quote)
        continued, last = not fixed and text.rstrip().endswith("&"), number
        parts.append(text.rstrip()[:-1] if continued else text)
    yield from _split("".join(parts), rows, range(first, last + 1))


def _uncommented(text: str, quote: str) -> tuple[str, str]:
    """Also gives the quotation mark that is left open."""
    for mark in re.finditer("['\"!]", text):
        if not quote and mark[0] == "!":
            return text[: mark.start()], ""
        if quote in ("", mark[0]):
            quote = "" if quote else mark[0]
    return text, quote


def _split(text: str, rows: list[tuple[str, Place]], span: range) -> Iterator[Line]:
    for part in re.findall(rf"(?:{_STRING}|[^;])+", text):
        found = re.fullmatch(r"(?:(\d{1,5})\s+)?(.+)", part.strip())
        if found:
            yield Line(found[2], int(found[1]) if found[1] else None, rows[span.start][1], span)
