"""Reads lines of numbers, as people and programs spell them, and knows which line each came from."""

import gzip
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, TextIO

import numpy as np
from numpy.typing import NDArray

from bitflume.inputs.limits import MAX_LINE_LENGTH, check_unpacked_size
from bitflume.spec.errors import InputError

MAX_PREAMBLE_LINES = 100_000
SEPARATORS = ",;"
PADDING = " \t\n\xa0" + SEPARATORS

# A spreadsheet's #N/A or #DIV/0! is a missing value, and "5 %" a percentage: neither is a comment.
_COMMENT = re.compile(r'^[ \t"]*(?:%|#(?!N/A|[A-Z/0]+[!?])).*|[ \t][%#][ \t]*[^\s%#].*', re.MULTILINE)
_NUMBER = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity|nan)", re.ASCII)
# Fortran drops the letter to make room for a third digit.
_BARE_EXPONENT = re.compile(r"([+-]?\d*\.\d+)([+-]\d{3})")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_MAYBE_THOUSANDS = re.compile(r",\d{3}(?![\deEdD])")

Table = NDArray[np.float64]
LineNumbers = NDArray[np.int64]


class TextFile:
    """A file read once from top to bottom: first line by line, then in tables of many lines."""

    def __init__(self, path: Path, raw: BinaryIO, stream: TextIO) -> None:
        self.path = path
        self.line_number = 0
        self._raw, self._stream = raw, stream
        self._characters = 0
        self._put_back = ""

    def where(self, line_number: int | None = None) -> str:
        return f"{self.path}, line {line_number or self.line_number}"

    def error(self, cause: str, line_number: int | None = None) -> InputError:
        return InputError(f"{self.where(line_number)}: {cause}")

    def lines(self) -> Iterator[str]:
        """The lines that are not empty, for reading what comes before the numbers."""
        while line := self._read(0):
            self.line_number += 1
            if self.line_number > MAX_PREAMBLE_LINES:
                raise self.error(f"the numbers must start within {MAX_PREAMBLE_LINES:,} lines")
            if line.strip(PADDING):
                yield line.strip()

    def put_back(self, line: str) -> None:
        self._put_back = line + "\n"
        self.line_number -= 1

    def tables(self, fields: tuple[str, ...], decimal_comma: bool) -> Iterator[tuple[Table, LineNumbers]]:
        """The rest of the file, a row for each line that holds numbers."""
        while text := self._read(MAX_LINE_LENGTH):
            start = self.line_number + 1
            self.line_number += text.count("\n") + (not text.endswith("\n"))
            text = without_comments(text).rstrip()
            if not text:
                continue
            lines = text.split("\n")
            table = _plain_table(text, len(fields))
            if table is None and decimal_comma and not _MAYBE_THOUSANDS.search(text):
                table = _plain_table(text.replace(",", "."), len(fields))
            if table is not None and len(table) == len(lines):
                yield table, np.arange(start, start + len(lines))
                continue
            numbers = [number for number, line in enumerate(lines, start) if line.strip().strip(PADDING)]
            if table is None:
                table = np.array([self.row(lines[n - start], fields, decimal_comma, n) for n in numbers])
            if numbers:
                yield table, np.array(numbers)

    def row(self, line: str, fields: tuple[str, ...], decimal_comma: bool, line_number: int) -> list[float]:
        words = _split(line, len(fields))
        if len(words) != len(fields):
            found = f"found {len(words)}: {quoted(line)}"
            raise self.error(f"expected {len(fields)} column(s) ({', '.join(fields)}), {found}", line_number)
        try:
            return [_number(word, decimal_comma) for word in words]
        except ValueError as error:
            raise self.error(str(error), line_number) from None

    def _read(self, size: int) -> str:
        """`size` characters and the rest of the line that they end in."""
        text, self._put_back = self._put_back + self._stream.read(size), ""
        rest = self._stream.readline(MAX_LINE_LENGTH + 1)
        if "\0" in text or "\0" in rest:
            raise InputError(f"{self.path} is not UTF-8 text: it is binary, UTF-16, or compressed but not named .gz")
        if len(rest) > MAX_LINE_LENGTH:
            cause = f"longer than the limit of {MAX_LINE_LENGTH:,} characters"
            raise self.error(cause, self.line_number + text.count("\n") + 1)
        self._characters += len(text) + len(rest)
        if is_gzip(self.path):
            check_unpacked_size(str(self.path), "text", self._characters, self._raw.tell())
        return text + rest


@contextmanager
def open_text(path: Path) -> Iterator[TextFile]:
    with path.open("rb") as raw:
        unpacked = gzip.GzipFile(fileobj=raw) if is_gzip(path) else raw
        # Comments come in any encoding; a replaced byte inside a number is still refused.
        with TextIOWrapper(unpacked, encoding="utf-8-sig", errors="replace") as stream:
            yield TextFile(path, raw, stream)


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text) if "%" in text or "#" in text else text


def split_words(line: str) -> list[str]:
    return re.findall(rf'[^\s"{SEPARATORS}]+', line)


def is_numbers(line: str) -> bool:
    words = split_words(without_comments(line))
    return bool(words) and all(_NUMBER.fullmatch(_respelt(word)) for word in words)


def quoted(text: str) -> str:
    text = text.strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _plain_table(text: str, width: int) -> Table | None:
    """The fast path, in NumPy's parser. None leaves the text to be read, or blamed, line by line."""
    lines = text.replace("D", "e").replace("d", "e").split("\n")
    for separator in (None, *SEPARATORS):
        with suppress(ValueError):
            table = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
            infinities = np.count_nonzero(np.isinf(table))
            overflowed = infinities and infinities != text.lower().count("inf")
            if table.shape[1] == width and not overflowed:
                return table
    return None


def _split(line: str, width: int) -> list[str]:
    line = line.strip().rstrip(PADDING)
    if ";" in line:
        words = line.split(";")
    else:
        words = line.split()
        if "," in line and (len(words) != width or words[0].endswith(",")) and len(line.split(",")) == width:
            words = line.split(",")
    return [word.strip().strip('"') for word in words]


def _respelt(word: str) -> str:
    word = word.lower().replace("d", "e").replace("\N{MINUS SIGN}", "-")
    bare = _BARE_EXPONENT.fullmatch(word)
    return f"{bare[1]}e{bare[2]}" if bare else word


def _number(word: str, decimal_comma: bool) -> float:
    spelling = _respelt(word.replace(",", "."))
    if not _NUMBER.fullmatch(spelling):
        hint = "; expected one number, with a decimal point and no thousands separator" if "," in word else ""
        raise ValueError(f"{quoted(word)} is not a real number{hint}")
    if "," in word and (not decimal_comma or _THOUSANDS.fullmatch(word)):
        raise ValueError(
            f"the comma in {quoted(word)} could mark decimals, thousands or a second column; "
            "write one number, with a decimal point"
        )
    value = float(spelling)
    if math.isinf(value) and "inf" not in spelling:
        raise ValueError(f"{quoted(word)} overflows float64")
    return value
