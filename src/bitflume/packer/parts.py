"""Packs the rows of each compute unit, and says where it finds each element of x."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bitflume.packer.division import Division
from bitflume.packer.ordering import inverse
from bitflume.packer.panels import GAP_LINES, Panels, bit_patterns, lines_of
from bitflume.packer.schedule import Indices
from bitflume.packer.stream import Beats
from bitflume.spec.pcg import FETCHES, LINE_BITS
from bitflume.spec.spmv import SpmvParams


@dataclass(frozen=True)
class Holding:
    """The elements of a vector that lie in one CU's memory, by their first numbers: its own, and from the next line on
    copies of others', its ghosts, which the host brings."""

    own: Indices
    ghosts: Indices
    banks: int

    @property
    def own_lines(self) -> int:
        return lines_of(len(self.own), self.banks)

    @property
    def lines(self) -> int:
        return self.own_lines - (-len(self.ghosts) // self.banks)

    def mark(self, places: Indices) -> Indices:
        """Writes where each of its elements lies."""
        places[self.own] = np.arange(len(self.own))
        places[self.ghosts] = self.own_lines * self.banks + np.arange(len(self.ghosts))
        return places

    def spread(self, vector: NDArray[np.floating]) -> NDArray[np.floating]:
        """Its lines of a whole vector."""
        held = np.zeros(self.lines * self.banks, vector.dtype)
        held[: len(self.own)] = vector[self.own]
        held[self.own_lines * self.banks :][: len(self.ghosts)] = vector[self.ghosts]
        return held


class Part(NamedTuple):
    beats: Beats
    first_lines: int  # of x, from the start of its CU's
    rows: int
    cycles: int  # with no stalls


def find_holdings(graph: csr_array, division: Division, local: range, banks: int) -> list[Holding]:
    """For the parts of one card, which read each other's memory: only the columns of other cards are ghosts."""
    place = inverse(division.numbering)
    low, high = division.bounds[[local.start, local.stop]]
    holdings = []
    for own in map(division.rows, local):
        needed = np.unique(place[graph[own].indices]) if high - low < len(place) else place[:0]
        holdings.append(Holding(own, division.numbering[needed[(needed < low) | (needed >= high)]], banks))
    return holdings


def pack_parts(
    matrix: csr_array, holdings: Sequence[Holding], symmetric: bool, sequential: bool, params: SpmvParams
) -> list[Part]:
    """Each CU's own rows. It fetches from the other CUs what it does not hold."""
    # Each CU's x gets a region of columns, after that of the CU being packed. No fetch can span two.
    region = max(each.lines for each in holdings) + GAP_LINES + 2
    places = np.zeros(matrix.shape[1], np.int32)
    for cu, each in enumerate(holdings):
        places[each.own] = (cu + 1) * region * params.banks + np.arange(len(each.own))
    parts = []
    for cu, held in enumerate(holdings):
        block = bit_patterns(matrix[held.own], params)
        columns = held.mark(places.copy())[block.indices]
        # Where x is not all in one place, it must look too wide to be loaded whole.
        width = len(held.own) + params.window * bool(columns.max(initial=-1) >= len(held.own))
        panels = Panels((len(held.own), width), True, symmetric, sequential, params)
        panels.add_rows(block.indptr, columns, block.data)
        homes = np.array([cu, *range(len(holdings))]) << LINE_BITS
        beats, first_lines = panels.stream.finish(functools.partial(_locate, homes, region), FETCHES)
        parts.append(Part(beats, first_lines, len(held.own), panels.stream.now))
    return parts


def _locate(homes: NDArray[np.int64], region: int, lines: NDArray[np.int64]) -> NDArray[np.int64]:
    return homes[lines // region] + lines % region


def pack_block(
    block: csr_array, cu: int, held: Holding, square: bool, symmetric: bool, sequential: bool, params: SpmvParams
) -> Part:
    """Rows whose x is all in `held`; see `Panels` for `square`."""
    block, height = bit_patterns(block, params), block.shape[0]
    panels = Panels((height, held.lines * params.banks), square, symmetric, sequential, params)
    panels.add_rows(block.indptr, held.mark(np.zeros(block.shape[1], np.int32))[block.indices], block.data)
    return Part(*panels.stream.finish(lambda lines: lines + (cu << LINE_BITS)), height, panels.stream.now)
