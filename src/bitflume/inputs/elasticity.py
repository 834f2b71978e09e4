"""Stiffness matrices of linear elasticity on the unit cube, with linear tetrahedra, clamped at x = 0."""

from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from skfem import Basis, ElementTetP1, MeshTet

# Young's modulus 1 and Poisson's ratio 0.3 give Lamé parameters of 3 and 2 times this unit.
LAME_UNIT = 5 / 26
LAME_FIRST, SHEAR = 3, 2
# In cell widths. Three edges of each tetrahedron are the unit vectors, which stay independent below 1/6.
JITTER = 0.15
CENTROID_RULE = (np.full((3, 1), 0.25), np.ones(1))


def cube_mesh(cells: int, irregular: bool) -> tuple[MeshTet, NDArray[np.bool_]]:
    """A mesh with cells one unit wide, and which of its nodes are free to move."""
    axis = np.arange(cells + 1.0)
    mesh = MeshTet.init_tensor(axis, axis, axis)
    free = mesh.p[0] > 0
    if not irregular:
        return mesh, free
    random = np.random.RandomState(cells)  # unlike Generator's, its stream is the same in every NumPy
    points = mesh.p + random.uniform(-JITTER, JITTER, mesh.p.shape)
    old_number = random.permutation(len(free))
    new_number = np.argsort(old_number)
    return MeshTet(np.ascontiguousarray(points[:, old_number]), new_number[mesh.t]), free[old_number]


def stiffness_matrix(cells: int, irregular: bool) -> sparse.csr_array:
    """Three unknowns for each free node, side by side; symmetric bit for bit, and with no stored zeros."""
    mesh, free = cube_mesh(cells, irregular)
    pairs, blocks = _node_blocks(mesh)
    row, column = np.divmod(pairs, len(free))
    kept = free[row] & free[column]
    blocks = blocks[kept]
    # On the regular cube all sums so far are small integers: zeros are exact, and this is the only rounding.
    blocks *= LAME_UNIT / (6 * cells)
    number = (np.cumsum(free) - 1).astype(np.int32)
    nodes = int(free.sum())
    starts = np.searchsorted(number[row[kept]], np.arange(nodes + 1)).astype(np.int32)
    matrix = sparse.bsr_array((blocks, number[column[kept]], starts), shape=(3 * nodes, 3 * nodes)).tocsr()
    matrix.eliminate_zeros()
    return matrix


def _node_blocks(mesh: MeshTet) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each coupled pair of nodes as `row * nodes + column`, ascending, and six times its 3×3 block in Lamé units."""
    basis = Basis(mesh, ElementTetP1(), quadrature=CENTROID_RULE)
    gradients = np.stack([shape.grad[..., 0] for (shape,) in basis.basis], axis=-1)  # axis, element, corner
    six_volumes = basis.dx[:, :, None]
    corners = np.ascontiguousarray(mesh.t.T, dtype=np.int64)
    pairs, slots = np.unique((corners[:, :, None] * mesh.nvertices + corners[:, None, :]).ravel(), return_inverse=True)

    # An entry and its mirror add the same products in the same order of elements, so they round alike.
    integrals = np.empty((len(pairs), 3, 3))
    for a, b in product(range(3), repeat=2):
        terms = gradients[a][:, :, None] * gradients[b][:, None, :]
        terms *= six_volumes
        integrals[:, a, b] = np.bincount(slots, terms.ravel())
    blocks = LAME_FIRST * integrals
    blocks += SHEAR * integrals.transpose(0, 2, 1)
    blocks[:, range(3), range(3)] += SHEAR * np.trace(integrals, axis1=1, axis2=2)[:, None]
    return pairs, blocks
