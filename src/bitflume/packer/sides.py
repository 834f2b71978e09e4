"""Shares each long row between its two sums.

A mirrored entry adds to the row side of one position and the column side of another, and it does the same work if the
two change places. Each side takes an entry only once in `hazard` cycles, so using both halves the time of a long row.
"""

import numpy as np

from bitflume.jit import cached_njit
from bitflume.packer.schedule import Indices
from bitflume.spec.spmv import SpmvParams

_PASSES, _FEW = 12, 4096


def balance_sides(rows: Indices, columns: Indices, unread: range, params: SpmvParams) -> tuple[Indices, Indices]:
    """Transposes only the entries that would make a sum outlast the rest, so that tiles stay dense."""
    limit = 3 * len(rows) // (4 * params.narrow.size * params.hazard)
    loads = np.array([np.bincount(positions, minlength=params.window) for positions in (rows, columns)])
    loads[:, unread.start : unread.stop] = -len(rows)
    if loads.max() <= max(1, limit):
        return rows, columns
    rows, columns = rows.copy(), columns.copy()
    _transpose_some(rows, columns, loads[0], loads[1], limit)
    return rows, columns


@cached_njit()
def _transpose_some(rows: Indices, columns: Indices, as_row: Indices, as_column: Indices, limit: int) -> None:
    for left in range(_PASSES if len(rows) < _FEW else 2, 0, -1):
        for entry in range(len(rows)):
            row, column = rows[entry], columns[entry]
            before = max(0.0, as_row[row] - limit) ** 3 + max(0.0, as_column[column] - limit) ** 3
            after = max(0.0, as_column[row] + 1 - limit) ** 3 + max(0.0, as_row[column] + 1 - limit) ** 3
            # A move that gains nothing may make way for one that does.
            if after < before or (0 < after == before and left > 1 and (entry + left) % 3):
                as_row[row] -= 1
                as_column[column] -= 1
                as_column[row] += 1
                as_row[column] += 1
                rows[entry], columns[entry] = column, row
