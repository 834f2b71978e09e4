"""Renumbers a matrix that has no narrow band, so that each panel of rows loads few lines of x.

The longest rows share the first panel, and columns that the same panels use lie side by side.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bitflume.jit import cached_njit
from bitflume.packer.ordering import Numbered
from bitflume.packer.panels import panel_lines
from bitflume.packer.schedule import Indices
from bitflume.spec.spmv import SpmvParams

_LINE_CYCLES = 1.4  # x comes through one channel, at less than a beat a cycle
_WORTH_TRYING, _WORTH_TAKING = 0.1, 0.07  # shares of the estimated cycles
_SHIFT_MASK = 63


def gathered(present: Numbered, symmetric: bool, apart: bool, params: SpmvParams) -> Numbered:
    """Or `present`, if that is about as good. Rows and columns keep one numbering unless they may be `apart`."""
    (height, width), capacity = present.matrix.shape, panel_lines(params) * params.banks
    nnz = present.matrix.nnz

    def estimate(lines: int, own: int) -> float:
        return _LINE_CYCLES * lines + (nnz - symmetric * own / 2) / params.wide.size + height / params.banks

    def cycles(matrix: csr_array, square: bool) -> float:
        return estimate(*_count_loads(_panel_starts(matrix, capacity), matrix.indices, capacity, params.banks, square))

    before = cycles(present.matrix, height == width)
    if (1 - _WORTH_TRYING) * before < estimate(0, nnz):
        return present

    rows = _longest_first(np.diff(present.matrix.indptr))
    trial = present.moved(rows, _longest_first(np.bincount(present.matrix.indices, minlength=width)) if apart else rows)
    bits = (height // capacity + 1).bit_length(), (width | _SHIFT_MASK).bit_length()
    keys = _users(_panel_starts(trial.matrix, capacity), trial.matrix.indices, width, capacity, *bits, apart)
    keys.sort()
    columns = (keys & (1 << bits[1]) - 1).astype(np.int32)
    trial = trial.moved(None if apart else columns, columns)
    return trial if cycles(trial.matrix, not apart) < (1 - _WORTH_TAKING) * before else present


def _panel_starts(matrix: csr_array, capacity: int) -> NDArray[np.int64]:
    return np.append(matrix.indptr[:-1:capacity], matrix.nnz).astype(np.int64)


def _longest_first(lengths: NDArray[np.integer]) -> Indices:
    return np.argsort(~np.minimum(lengths, 0xFFFF).astype(np.uint16), kind="stable").astype(np.int32)


@cached_njit()
def _count_loads(
    starts: NDArray[np.int64], columns: Indices, capacity: int, banks: int, square: bool
) -> tuple[int, int]:
    """The lines of x that panels need from outside their own blocks, and the entries inside those."""
    shift = int(np.log2(banks))
    latest = np.full((columns.max() >> shift) + 1 if len(columns) else 0, -1, np.int32)
    lines = own = 0
    for panel in range(len(starts) - 1):
        for column in columns[starts[panel] : starts[panel + 1]]:
            if square and 0 <= column - panel * capacity < capacity:
                own += 1
            else:
                lines += latest[column >> shift] != panel
                latest[column >> shift] = panel
    return lines, own


@cached_njit()
def _users(
    starts: NDArray[np.int64], columns: Indices, width: int, capacity: int, panel_bits: int, low_bits: int, apart: bool
) -> NDArray[np.int64]:
    """A key for each column. From the top: its own panel, as many of the panels that use it as fit, and itself.

    Until the end, the low bits say where the latest panel was written.
    """
    top = 63 - panel_bits
    keys = np.full(width, top) if apart else (np.arange(width) // capacity + 1) << top | top
    for panel in range(1, len(starts)):
        for column in columns[starts[panel - 1] : starts[panel]]:
            key = keys[column]
            shift = key & _SHIFT_MASK
            is_new = (shift - panel_bits >= low_bits) & (key >> shift & (1 << panel_bits) - 1 != panel)
            keys[column] = key + is_new * ((panel << shift - panel_bits) - panel_bits)
    return keys & ~_SHIFT_MASK | np.arange(width)
