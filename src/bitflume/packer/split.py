"""A matrix packed for one or more compute units."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from bitflume.packer.division import Division, clusters, pieces, strips
from bitflume.packer.matrix import PackedMatrix, pack, symmetry
from bitflume.packer.ordering import inverse, pattern
from bitflume.packer.panels import bit_patterns, panel_lines
from bitflume.packer.parts import Holding, Part, find_holdings, pack_block, pack_parts
from bitflume.packer.schedule import Indices
from bitflume.spec.spmv import SpmvParams

# What a row costs beside its entries, in entries.
_SOLVER_ROW, _PRODUCT_ROW = 12, 3


@dataclass(frozen=True)
class Recipe:
    """All that a packing depends on, beside the matrix. There are `cus` parts for each of `cards`."""

    params: SpmvParams
    order: str = "free"  # or "sequential"; or "reproducible", which is for the solver
    renumber: bool = True
    cus: int = 1
    solves: bool = False  # the matrix is symmetric, and CUs read each other's x
    cards: int = 1
    card: int = 0

    @property
    def local(self) -> range:
        return range(self.card * self.cus, (self.card + 1) * self.cus)


@dataclass(frozen=True)
class Split:
    recipe: Recipe
    division: Division
    holdings: list[Holding]
    parts: list[Part]

    @property
    def nbytes(self) -> int:
        return sum(part.beats.nbytes for part in self.parts)

    @classmethod
    def of_one(cls, packed: PackedMatrix, recipe: Recipe) -> Self:
        rows, columns = packed.shape
        order, own = np.arange(rows, dtype=np.int32)[packed.y_order], np.arange(columns, dtype=np.int32)[packed.x_order]
        division = Division(order, np.array([0, rows]), np.zeros(1, np.int64))
        holding = Holding(own, own[:0], recipe.params.banks)
        return cls(recipe, division, [holding], [Part(packed.beats, packed.first_lines, rows, len(packed.beats))])

    def whole(self, shape: tuple[int, int], nnz: int) -> PackedMatrix:
        """The inverse of `of_one`."""
        [part], rows, columns = self.parts, self.division.numbering, self.holdings[0].own
        packed = PackedMatrix(self.recipe.params, shape, nnz, part.beats, part.first_lines, None)
        if all(np.array_equal(each, np.arange(len(each))) for each in (rows, columns)):
            return packed
        return replace(packed, numbering=rows, column_numbering=None if np.array_equal(rows, columns) else columns)

    def like(self, matrix: csr_array) -> list[Part]:
        """Another matrix in the same parts. Its entries must lie in the graph that these were made for."""
        sequential = self.recipe.order != "free"
        symmetric = not sequential and symmetry(bit_patterns(matrix, self.recipe.params)).values
        matrix = _in_order(matrix, self.division) if sequential else matrix
        return pack_parts(matrix, self.holdings, symmetric, sequential, self.recipe.params)


def split(matrix: csr_array, recipe: Recipe, given: csr_array | None = None) -> Split:
    """`given` is a second matrix, nearly the same, that is to fit the same parts."""
    params, parts = recipe.params, recipe.cus * recipe.cards
    if parts == 1 and recipe.order != "reproducible":
        return Split.of_one(pack(matrix, params, recipe.order, recipe.renumber, apart=True), recipe)
    if recipe.solves:
        return _for_solver(matrix, matrix if given is None else given, recipe)
    free = recipe.order == "free"
    if free:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    square = free and recipe.renumber and matrix.shape[0] == matrix.shape[1]
    symmetric = square and symmetry(bit_patterns(matrix, params)).values
    division = clusters(matrix, symmetric, parts, _PRODUCT_ROW) if square else strips(matrix, parts, _PRODUCT_ROW)
    packed = [_alone(matrix, cu, division.rows(cu), square, symmetric, free, params) for cu in recipe.local]
    return Split(recipe, division, [held for held, _ in packed], [part for _, part in packed])


def _alone(
    matrix: csr_array, cu: int, rows: Indices, square: bool, symmetric: bool, free: bool, params: SpmvParams
) -> tuple[Holding, Part]:
    """Rows for a CU that is given every element of x that it needs."""
    block = matrix[rows]
    columns = np.unique(block.indices).astype(np.int32)
    held = (
        Holding(rows, np.setdiff1d(columns, rows), params.banks) if square else Holding(columns, rows[:0], params.banks)
    )
    choices = [(held, pack_block(block, cu, held, square, symmetric, not free, params))]
    if free and not symmetric and choices[0][1].cycles > 2 * block.nnz // params.wide.size and len(columns):
        # Long rows hold it back. With every column a ghost, entries can be mirrored, and each row has two sums.
        held = Holding(np.zeros_like(rows), columns, params.banks)
        if held.lines <= panel_lines(params):
            choices.append((held, pack_block(block, cu, held, True, True, False, params)))
    return min(choices, key=lambda choice: choice[1].cycles)


def _for_solver(matrix: csr_array, given: csr_array, recipe: Recipe) -> Split:
    params, parts = recipe.params, recipe.cus * recipe.cards
    graph = pattern(given, symmetric=False) if recipe.cards > 1 else matrix  # cards exchange only what it joins
    if recipe.order == "free":
        division = clusters(graph, True, parts, _SOLVER_ROW)
    else:
        division = pieces(matrix, parts, _SOLVER_ROW, params.banks)
        matrix = _in_order(matrix, division)
    holdings, free = find_holdings(graph, division, recipe.local, params.banks), recipe.order == "free"
    return Split(recipe, division, holdings, pack_parts(matrix, holdings, free, not free, params))


def _in_order(matrix: csr_array, division: Division) -> csr_array:
    """Each row's entries in the order of the division's numbering, which is the order that x lies in."""
    place = inverse(division.numbering)
    ordered = csr_array((matrix.data.copy(), place[matrix.indices], matrix.indptr), matrix.shape)
    ordered.sort_indices()
    return csr_array((ordered.data, division.numbering[ordered.indices], ordered.indptr), matrix.shape)
