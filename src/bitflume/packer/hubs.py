"""Spreads long rows and columns over the spare top of the window.

One sum takes an entry only once in `hazard` cycles, and one element of x serves one a cycle, so a long row would
leave the other slots empty. Stand-ins share its entries. They get their x, and give their sums back, through ordinary
entries of value 1 and the unit's loop from sums to x, which are exact.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bitflume.packer.schedule import Indices
from bitflume.packer.stream import Stream
from bitflume.spec.spmv import LOOP_LINES, SpmvParams, Sweep

_LOOP_CYCLES = 60  # about what one trip round the loop idles


def spare_lines(params: SpmvParams) -> int:
    return max(1, params.lines // 16)


def spread_entries(
    stream: Stream, rows: Indices, columns: Indices, values: NDArray[np.unsignedinteger], mirror: bool
) -> None:
    """Adds entries to `stream` in any order, with stand-ins where they save time."""
    params = stream.params
    if (found := _shares(rows, columns, mirror, params)) is None:
        stream.entries(rows, columns, values, mirror)
        return
    row_shares, column_shares = found
    shares = np.maximum(row_shares, column_shares)
    line = params.lines - spare_lines(params)
    owners = np.arange(params.window, dtype=np.int32).repeat(shares)
    stand_ins = line * params.banks + np.arange(len(owners), dtype=np.int32)
    firsts = (line * params.banks + np.cumsum(shares) - shares).astype(np.int32)
    ones = np.ones(len(owners), params.format.dtype).view(values.dtype)
    count = -(-len(owners) // params.banks)

    def loop() -> None:
        for start in range(0, count, LOOP_LINES):
            for kind in (Sweep.RECYCLE, Sweep.RELOAD):
                stream.sweep(kind, line + start, min(LOOP_LINES, count - start))

    stream.sweep(Sweep.CLEAR, line, count)
    if (read := column_shares[owners] > 0).any():
        stream.entries(stand_ins[read], owners[read], ones[read], mirror=False)
        loop()
    stream.entries(_share(rows, row_shares, firsts), _share(columns, column_shares, firsts), values, mirror)
    if (summed := row_shares[owners] > 0).any():
        loop()
        stream.entries(owners[summed], stand_ins[summed], ones[summed], mirror=False)


def _shares(rows: Indices, columns: Indices, mirror: bool, params: SpmvParams) -> NDArray[np.int64] | None:
    """How many stand-ins each position gets as a row and as a column; None if they would save no time."""
    lengths = np.array([np.bincount(positions, minlength=params.window) for positions in (rows, columns)])
    usual = len(rows) // max(1, int(np.count_nonzero(lengths[0])))
    if mirror:
        lengths[:] = lengths.max(axis=0)
    else:
        lengths[1] //= params.hazard
    longest = int(lengths.max())
    # Below the square root, folding takes longer than sharing saves. A few times the usual length hides in a tile.
    limit = max(math.isqrt(longest), min(4 * usual, len(rows) // (2 * params.narrow.size * params.hazard)), 1)
    overhead = 2 * _LOOP_CYCLES + len(rows) // (8 * params.narrow.size)
    while (longest - limit - longest // limit) * params.hazard > overhead:
        shares = np.where(lengths > limit, -(-lengths // limit), 0)
        if shares.max(axis=0).sum() <= spare_lines(params) * params.banks:
            return shares
        limit += limit // 4 + 1
    return None


def _share(positions: Indices, shares: NDArray[np.int64], firsts: Indices) -> Indices:
    """Deals the entries of each shared position to its stand-ins in turn."""
    moved = np.flatnonzero(shares[positions])
    moved = moved[np.argsort(positions[moved], kind="stable")]
    shared = positions.copy()
    shared[moved] = firsts[positions[moved]] + np.arange(len(moved)) % shares[positions[moved]]
    return shared
