"""Deals entries to beats so that no RAM bank or adder sees a conflict. The order is serial, so Numba compiles it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflume.jit import cached_njit
from bitflume.spec.spmv import SpmvParams

type Indices = NDArray[np.int32]

_LOOK_AHEAD = 6  # entries tried in each queue
_TILE_BEATS = 24  # a tile with fewer beats' worth of entries does not repay its header and its ragged end


class Schedule(NamedTuple):
    """Beats count from the first. Narrow beats come first, tile by tile; wide ones take what is left."""

    beat: NDArray[np.int64]  # of each entry
    slot: NDArray[np.int8]
    tile_starts: NDArray[np.int64]  # each tile's first beat; all tiles but the first have a header just before it
    row_bases: Indices
    column_bases: Indices
    first_wide: int
    beats: int


def schedule(
    rows: Indices,
    columns: Indices,
    mirror: bool,
    sequential: bool,
    tiled: bool,
    ready: NDArray[np.int64],
    hazards: NDArray[np.int8],
    now: int,
    params: SpmvParams,
) -> Schedule:
    """Schedules entries, given by window position, from cycle `now`.

    `ready[side, position]` is the first cycle in which that sum may be used, and is kept up to date: a use takes
    `hazards[position]` cycles. If `sequential`, each row's entries are adjacent and keep their order. Unless they may
    be `tiled`, all go in wide beats.
    """
    narrow, count = params.narrow, len(rows)
    # A block of rows has its own grid of tiles, starting at its first column, so that a band needs few.
    blocks = rows >> narrow.row_bits
    anchors = np.full(params.window >> narrow.row_bits or 1, params.window, np.int32)
    np.minimum.at(anchors, blocks, columns & -params.banks)
    across = params.window >> narrow.column_bits or 1
    tiles = (blocks * across + (columns - anchors[blocks] >> narrow.column_bits)).astype(np.uint16)
    by_tile = np.argsort(tiles, kind="stable").astype(np.int32)
    sizes = np.bincount(tiles)
    ends = np.cumsum(sizes)

    beat, slot = np.full(count, -1, np.int64), np.zeros(count, np.int8)
    scratch = np.zeros((4, params.window), np.int32)
    follows = np.zeros(count, np.bool_)
    follows[1:] = sequential & (rows[1:] == rows[:-1])

    def deal(entries: Indices, slots: int, floor: int, start: int) -> int:
        order, keys, bounds = _queue(entries, rows, columns, mirror, follows, beat, params.banks, scratch)
        return _deal(
            order, keys, bounds, rows, columns, mirror, follows, ready, beat, slot, slots, floor, hazards, start
        )

    time, left = now, count
    starts: list[int] = []
    used = []
    for tile in np.flatnonzero(sizes * tiled >= _TILE_BEATS * narrow.size):
        entries = by_tile[ends[tile] - sizes[tile] : ends[tile]]
        time += bool(starts)
        starts.append(time - now)
        used.append(tile)
        # A tile ends once wide beats, which draw on all that is left, would be fuller than its own.
        time = deal(entries, narrow.size, params.wide.size if left > len(entries) else 0, time)
        left -= int(np.count_nonzero(beat[entries] >= 0))
    first_wide = time - now
    time = deal(np.flatnonzero(beat < 0).astype(np.int32), params.wide.size, 0, time)

    block, step = np.divmod(np.array(used, np.int32), across)
    bases = block << narrow.row_bits, anchors[block] + (step << narrow.column_bits)
    return Schedule(beat - now, slot, np.array(starts, np.int64), *bases, first_wide, time - now)


@cached_njit()
def _queue(
    entries: Indices,
    rows: Indices,
    columns: Indices,
    mirror: bool,
    follows: NDArray[np.bool_],
    beat: NDArray[np.int64],
    banks: int,
    scratch: Indices,
) -> tuple[Indices, Indices, Indices]:
    """Sorts entries into one queue for each pair of banks, each queue by the beat in which its entries fall due.

    The due beats spread each row, or column if that is longer, evenly over the time that all the entries will take.
    """
    row_total, column_total, row_seen, column_seen = scratch[0], scratch[1], scratch[2], scratch[3]
    admitted = np.empty(len(entries), np.int32)
    count = 0
    for entry in entries:
        # An entry that must follow one which is neither dealt nor here would wait for ever.
        if not follows[entry] or beat[entry - 1] >= 0 or (count > 0 and admitted[count - 1] == entry - 1):
            admitted[count] = entry
            count += 1
            row_total[rows[entry]] += 1
            column_total[columns[entry]] += 1

    span = count // 8 + 1
    due = np.empty(count, np.int32)
    due_starts = np.zeros(span + 1, np.int32)
    bounds = np.zeros(banks * banks + 1, np.int32)
    for index in range(count):
        row, column = rows[admitted[index]], columns[admitted[index]]
        if mirror and column_total[column] > row_total[row]:
            seen, total, phase = column_seen[column], column_total[column], column
        else:
            seen, total, phase = row_seen[row], row_total[row], row
        due[index] = (seen * 256 + (phase * 157 & 255)) * span // (total * 256)  # the phase keeps rows out of step
        row_seen[row] += 1
        column_seen[column] += 1
        due_starts[due[index] + 1] += 1
        bounds[(row & banks - 1) * banks + (column & banks - 1) + 1] += 1

    for key in range(span):
        due_starts[key + 1] += due_starts[key]
    for queue in range(banks * banks):
        bounds[queue + 1] += bounds[queue]
    by_due = np.empty(count, np.int32)
    for index in range(count):
        by_due[due_starts[due[index]]] = index
        due_starts[due[index]] += 1
    order, keys, tails = np.empty(count, np.int32), np.empty(count, np.int32), bounds.copy()
    for place in range(count):
        index = int(by_due[place])
        row, column = rows[admitted[index]], columns[admitted[index]]
        pair = (row & banks - 1) * banks + (column & banks - 1)
        order[tails[pair]], keys[tails[pair]] = admitted[index], due[index]
        tails[pair] += 1
        row_total[row] = column_total[column] = row_seen[row] = column_seen[column] = 0
    return order, keys, bounds


@cached_njit()
def _deal(
    order: Indices,
    keys: Indices,
    bounds: Indices,
    rows: Indices,
    columns: Indices,
    mirror: bool,
    follows: NDArray[np.bool_],
    ready: NDArray[np.int64],
    beat: NDArray[np.int64],
    slot: NDArray[np.int8],
    slots: int,
    floor: int,
    hazards: NDArray[np.int8],
    time: int,
) -> int:
    """Fills beats until the queues are empty or beats keep holding less than `floor`. Returns the next cycle.

    The fullest row bank chooses first, and takes the entry that is most overdue, favouring full column banks.
    """
    banks = int(np.sqrt(len(bounds)))
    heads = bounds.copy()
    row_load, column_load = np.zeros(banks, np.int64), np.zeros(banks, np.int64)
    for queue in range(banks * banks):
        row_load[queue // banks] += bounds[queue + 1] - bounds[queue]
        column_load[queue % banks] += bounds[queue + 1] - bounds[queue]
    fullest = np.arange(banks)
    left, shortfall = len(order), 0
    while left and shortfall <= floor:
        for rank in range(1, banks):
            place = rank
            while place and row_load[fullest[place]] > row_load[fullest[place - 1]]:
                fullest[place], fullest[place - 1] = fullest[place - 1], fullest[place]
                place -= 1
        filled = taken_columns = 0
        for rank in range(banks):
            row_bank = int(fullest[rank])
            if filled == slots or not row_load[row_bank]:
                break
            best, best_bank, best_score = -1, 0, 1 << 60
            for column_bank in range(banks):
                if taken_columns >> column_bank & 1:
                    continue
                queue = row_bank * banks + column_bank
                for index in range(heads[queue], min(heads[queue] + _LOOK_AHEAD, bounds[queue + 1])):
                    score = keys[index] - column_load[column_bank]
                    if score >= best_score:
                        break
                    entry = order[index]
                    if (
                        ready[0, rows[entry]] <= time
                        and not (mirror and ready[1, columns[entry]] > time)
                        and not (follows[entry] and beat[entry - 1] < 0)
                    ):
                        best, best_bank, best_score = index, column_bank, score
                        break
            if best < 0:
                continue
            entry, queue = order[best], row_bank * banks + best_bank
            for index in range(best, heads[queue], -1):
                order[index], keys[index] = order[index - 1], keys[index - 1]
            heads[queue] += 1
            row_load[row_bank] -= 1
            column_load[best_bank] -= 1
            taken_columns |= 1 << best_bank
            beat[entry], slot[entry] = time, filled
            ready[0, rows[entry]] = time + hazards[rows[entry]]
            if mirror:
                ready[1, columns[entry]] = time + hazards[columns[entry]]
            filled += 1
        left -= filled
        shortfall = max(0, shortfall + floor - filled)
        time += 1
    return time
