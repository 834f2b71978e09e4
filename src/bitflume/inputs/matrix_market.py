"""Reads Matrix Market files strictly: the matrix that was meant, or the line and the cause."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bitflume.inputs.arrays import first, sum_entries
from bitflume.inputs.limits import check_claimed_size, check_length, check_size
from bitflume.inputs.text import LineNumbers, Table, TextFile, quoted, split_words, without_comments
from bitflume.spec.errors import InputError

BANNER = re.compile(r'"?%+\s*matrix\s?market', re.IGNORECASE)
EXAMPLE_BANNER = "%%MatrixMarket matrix coordinate real general"
_BANNER_WORDS = {
    "object": ("matrix", "vector"),
    "format": ("coordinate", "array"),
    "field": ("real", "double", "integer", "unsigned-integer", "pattern"),
    "symmetry": ("general", "symmetric", "skew-symmetric", "hermitian"),
}

Indices = NDArray[np.int32]


@dataclass(frozen=True)
class Header:
    shape: tuple[int, int]
    entries: int
    index_fields: tuple[str, ...]  # empty in the array format
    pattern: bool
    mirror_sign: int  # 0 general, 1 symmetric, -1 skew-symmetric
    size_line: int


def read_matrix(file: TextFile, banner: str) -> sparse.csr_array:
    header = _read_header(file, banner)
    check_claimed_size(file.where(), header.shape, header.entries)
    values, rows, columns = _read_entries(file, header)
    if not header.index_fields:
        stored = values != 0
        values, rows, columns = values[stored], rows[stored], columns[stored]
    return sum_entries(values, rows, columns, header.shape, str(file.path))


def read_vector(file: TextFile, banner: str, length: int | None) -> NDArray[np.float64]:
    header = _read_header(file, banner)
    if 1 not in header.shape:
        raise file.error(f"expected a vector, found a {header.shape[0]} x {header.shape[1]} matrix")
    size = header.shape[0] * header.shape[1]
    check_length(str(file.path), size, length)
    values, rows, columns = _read_entries(file, header)
    summed = sum_entries(values, np.zeros_like(rows), rows + columns, (1, size), str(file.path))
    vector = np.zeros(size)
    vector[summed.indices] = summed.data  # toarray() would turn -0 into +0
    return vector


def _read_banner(file: TextFile, banner: str) -> list[str]:
    words = split_words(BANNER.sub("", banner).lower())
    if "complex" in words:
        raise file.error("the values are complex; only real ones are supported")
    words, remark = words[: len(_BANNER_WORDS)], words[len(_BANNER_WORDS) :]
    if len(words) < len(_BANNER_WORDS) or set(remark) & {"skew", *_BANNER_WORDS["symmetry"]}:
        raise file.error(f"the banner must give {', '.join(_BANNER_WORDS)}, as in '{EXAMPLE_BANNER}'")
    for word, (role, choices) in zip(words, _BANNER_WORDS.items(), strict=True):
        if word not in choices:
            raise file.error(f"unknown {role} {quoted(word)} in the banner; expected one of {', '.join(choices)}")
    if words[1:3] == ["array", "pattern"]:
        raise file.error("the array format lists values, so its field cannot be 'pattern'")
    return words


def _read_header(file: TextFile, banner: str) -> Header:
    kind, layout, field, symmetry = _read_banner(file, banner)
    axes = ("row", "column") if kind == "matrix" else ("row",)
    fields = tuple(f"{axis}s" for axis in axes) + (("entries",) if layout == "coordinate" else ())
    line = next(filter(None, map(without_comments, file.lines())), None)
    if line is None:
        raise file.error(f"the file ends before its size line ({', '.join(fields)})")
    numbers = file.row(line, fields, False, file.line_number)
    if not all(number >= 0 and number.is_integer() for number in numbers):
        raise file.error(f"the sizes ({', '.join(fields)}) must be whole numbers, 0 or more, not {quoted(line)}")
    sizes = dict(zip(fields, map(int, numbers), strict=True))
    rows, columns = sizes["rows"], sizes.get("columns", 1)
    mirror_sign = {"general": 0, "skew-symmetric": -1}.get(symmetry, 1)
    if mirror_sign and rows != columns:
        raise file.error(f"a {symmetry} matrix must be square, not {rows} x {columns}")
    entries = sizes.get("entries", rows * (rows + mirror_sign) // 2 if mirror_sign else rows * columns)
    check_size(file.where(), (rows, columns), 2 * entries if mirror_sign else entries)
    index_fields = axes if layout == "coordinate" else ()
    return Header((rows, columns), entries, index_fields, field == "pattern", mirror_sign, file.line_number)


def _read_entries(file: TextFile, header: Header) -> tuple[Table, Indices, Indices]:
    """Values, rows and columns counted from 0, of both triangles."""
    values, (rows, columns), lines = _read_body(file, header)
    if not header.index_fields:
        rows, columns = _array_positions(header)
    if not header.mirror_sign:
        return values, rows, columns
    _check_one_triangle(file, header, rows, columns, lines)
    if header.mirror_sign < 0 and (entry := first((rows == columns) & (values != 0))) is not None:
        raise file.error(f"a skew-symmetric matrix has a zero diagonal, but this is {values[entry]}", lines[entry])
    # Summing duplicates before mirroring them keeps the two triangles equal bit for bit.
    above = rows < columns
    values[above] *= header.mirror_sign
    lower = sum_entries(values, np.maximum(rows, columns), np.minimum(rows, columns), header.shape, str(file.path))
    lower = lower.tocoo()
    off = lower.row != lower.col
    return (
        np.concatenate([lower.data, header.mirror_sign * lower.data[off]]),
        np.concatenate([lower.row, lower.col[off]]),
        np.concatenate([lower.col, lower.row[off]]),
    )


def _read_body(file: TextFile, header: Header) -> tuple[Table, Indices, LineNumbers]:
    """Memory grows with the lines read, never with what the header claims."""
    values, indices, lines = [np.empty(0)], [np.empty((2, 0), np.int32)], [np.empty(0, np.int64)]
    promise = f"line {header.size_line} announces {header.entries}"
    count = 0
    for table, numbers in file.tables(header.index_fields + (() if header.pattern else ("value",)), True):
        if count + len(table) > header.entries:
            raise file.error(f"too many entries: {promise}", numbers[header.entries - count])
        count += len(table)
        values.append(np.ones(len(table)) if header.pattern else table[:, -1].copy())
        indices.append(_checked_indices(file, header, table, numbers))
        lines.append(numbers)
    if count < header.entries:
        raise file.error(f"the file ends after {count} entries, but {promise}")
    return np.concatenate(values), np.concatenate(indices, axis=1), np.concatenate(lines)


def _checked_indices(file: TextFile, header: Header, table: Table, lines: LineNumbers) -> Indices:
    axes = len(header.index_fields)
    given = table[:, :axes]
    if (bad := first((given < 1) | (given > header.shape[:axes]) | (given != np.floor(given)))) is not None:
        entry, axis = divmod(bad, axes)
        index = given[entry, axis]
        hint = "; Matrix Market counts from 1" if index == 0 else ""
        cause = f"{header.index_fields[axis]} {index:.15g} is not an index from 1 to {header.shape[axis]}{hint}"
        raise file.error(cause, lines[entry])
    indices = np.zeros((2, len(table)), np.int32)
    indices[:axes] = given.T - 1
    return indices


def _array_positions(header: Header) -> tuple[Indices, Indices]:
    """The array format runs down each column, from the diagonal (or just below it) if there is a symmetry."""
    if header.mirror_sign:
        columns, rows = np.triu_indices(header.shape[0], k=int(header.mirror_sign < 0))
    else:
        columns, rows = np.divmod(np.arange(header.entries), header.shape[0])
    return rows.astype(np.int32), columns.astype(np.int32)


def _check_one_triangle(file: TextFile, header: Header, rows: Indices, columns: Indices, lines: LineNumbers) -> None:
    """Refuses a side of the diagonal that mostly repeats the other: summing would double the matrix.

    Published graphs scatter their edges over both sides, and the few that coincide add up like any duplicates.
    """
    above, below = rows < columns, rows > columns
    if not (above.any() and below.any()):
        return
    places = np.maximum(rows, columns).astype(np.int64) * header.shape[0] + np.minimum(rows, columns)
    mirrored = np.isin(places[above], places[below], kind="sort")
    if 2 * int(mirrored.sum()) > min(len(mirrored), int(below.sum())):
        entry = np.flatnonzero(above)[mirrored][0]
        mirror = lines[below & (places == places[entry])][0]
        raise InputError(
            f"{file.where(lines[entry])}: entry ({rows[entry] + 1}, {columns[entry] + 1}) mirrors line {mirror}, but "
            "with a symmetry only one triangle is listed; remove the other, or write 'general' in the banner"
        )
