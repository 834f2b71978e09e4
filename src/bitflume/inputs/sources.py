"""What a MATRIX or a vector file on the command line may be, and how vectors are saved."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from bitflume.files import replacing
from bitflume.inputs import matrix_market
from bitflume.inputs.arrays import as_vector
from bitflume.inputs.limits import MAX_CELLS_PER_SIDE, check_length, check_size
from bitflume.inputs.matrix_market import BANNER, EXAMPLE_BANNER
from bitflume.inputs.numpy_files import read_npy, read_npz
from bitflume.inputs.text import TextFile, is_gzip, is_numbers, open_text, quoted, without_comments
from bitflume.spec.errors import InputError

_GENERATED = re.compile(r"(cube|mesh):(.*)", re.IGNORECASE)
# Starts with a letter, and is neither a missing value nor a mistyped or labelled number ("O.5", "about 1.5").
_TITLE = re.compile(r'"?(?!(?:n/?a|null|none|missing|true|false)\W*$|.[.,]\d|.*\d\.\d+"?$)[^\W\d]', re.IGNORECASE)
_LINES_PER_WRITE = 2**16


def load_matrix(source: str | os.PathLike[str]) -> sparse.csr_array:
    """Matrix Market (also .gz), SciPy .npz, `cube:N` or `mesh:N`, as canonical float64 CSR."""
    if generated := _GENERATED.fullmatch(os.fspath(source)):
        return _generate(generated[1].lower(), generated[2].strip())
    path = Path(source)
    with _reading(path):
        if path.suffix.lower() == ".npz":
            return read_npz(path)
        with open_text(path) as file:
            return matrix_market.read_matrix(file, _find_banner(file))


def load_vector(path: str | os.PathLike[str], length: int | None = None) -> NDArray[Any]:
    """.npy, Matrix Market or one number a line, as float64; a float32 .npy stays float32."""
    path = Path(path)
    with _reading(path):
        if path.suffix.lower() == ".npy":
            return read_npy(path, length)
        with open_text(path) as file:
            for line in file.lines():
                if BANNER.match(line):
                    return matrix_market.read_vector(file, line, length)
                if without_comments(line) and (is_numbers(line) or not _TITLE.match(line)):
                    file.put_back(line)
                    break
            return _read_list(file, length)


def save_vector(path: str | os.PathLike[str], values: ArrayLike) -> None:
    """Writes .npy, .mtx or else one number a line (text also as .gz), whole or not at all."""
    path = Path(path)
    vector = as_vector(values, np.float32 if np.asarray(values).dtype == np.float32 else np.float64, "the vector")
    with replacing(path) as draft, gzip.GzipFile(draft, "wb", mtime=0) if is_gzip(path) else draft.open("wb") as out:
        if path.suffix.lower() == ".npy":
            # Not `np.save`, which reports no error if a full disk cuts its last block short.
            np.lib.format.write_array_header_1_0(out, np.lib.format.header_data_from_array_1_0(vector))
            out.write(vector.data)
            return
        if path.name.lower().endswith((".mtx", ".mtx.gz")):
            out.write(f"%%MatrixMarket matrix array real general\n{len(vector)} 1\n".encode())
        for start in range(0, len(vector), _LINES_PER_WRITE):
            out.write(_as_lines(vector[start : start + _LINES_PER_WRITE]).encode())


def _as_lines(values: NDArray[Any]) -> str:
    # Spelt as float64 even for float32, whose shortest spelling can round twice on the way back.
    words = list(map(repr, values.tolist()))
    for index in np.flatnonzero(np.isnan(values) & np.signbit(values)):
        words[index] = "-nan"
    return "\n".join(words) + "\n"


def _generate(kind: str, cells: str) -> sparse.csr_array:
    if not re.fullmatch(r"[0-9]{1,9}", cells) or not 1 <= int(cells) <= MAX_CELLS_PER_SIDE:
        raise InputError(
            f"{kind}:N needs a whole number of cells a side, from 1 to the limit of {MAX_CELLS_PER_SIDE}, "
            f"not {quoted(cells)}"
        )
    from bitflume.inputs.elasticity import stiffness_matrix  # scikit-fem is slow to import

    return stiffness_matrix(int(cells), irregular=kind == "mesh")


def _find_banner(file: TextFile) -> str:
    """Passes over titles and comments, but never over numbers."""
    complaint = None
    for line in file.lines():
        if BANNER.match(line):
            return line
        complaint = complaint or file.error(f"expected a banner such as '{EXAMPLE_BANNER}', found {quoted(line)}")
        if is_numbers(line):
            break
    raise complaint or InputError(f"{file.path} is empty: line 1 should be a banner such as '{EXAMPLE_BANNER}'")


def _read_list(file: TextFile, length: int | None) -> NDArray[np.float64]:
    parts, count = [np.empty(0)], 0
    # With no header to give the columns, "1,5" could be an index and a value.
    for table, _ in file.tables(("value",), decimal_comma=False):
        count += len(table)
        check_size(str(file.path), (count, 1), count)
        parts.append(table[:, 0])
    if not count and length != 0:
        raise InputError(f"{file.path} holds no numbers; expected one number a line")
    check_length(str(file.path), count, length)
    return np.concatenate(parts)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged, or is not a gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except MemoryError as error:
        raise InputError(f"{path} does not fit in this machine's memory") from error
