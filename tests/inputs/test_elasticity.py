import numpy as np
import pytest
from skfem import Basis, ElementTetP1, ElementVector
from skfem.models.elasticity import lame_parameters, linear_elasticity

from bitflume.inputs import load_matrix
from bitflume.inputs.elasticity import cube_mesh
from bitflume.spec.errors import InputError


@pytest.mark.parametrize("kind", ["cube", "mesh"])
@pytest.mark.parametrize("cells", [1, 3])
def test_equals_generic_assembly_and_is_exactly_symmetric_and_definite(kind, cells):
    mesh, free = cube_mesh(cells, irregular=kind == "mesh")
    basis = Basis(mesh.scaled([1 / cells] * 3), ElementVector(ElementTetP1()))
    unknowns = basis.nodal_dofs[:, free].T.ravel()
    expected = linear_elasticity(*lame_parameters(1.0, 0.3)).assemble(basis).toarray()[np.ix_(unknowns, unknowns)]
    A = load_matrix(f"{kind}:{cells}")
    dense = A.toarray()
    assert len(dense) == 3 * cells * (cells + 1) ** 2
    np.testing.assert_allclose(dense, expected, rtol=0, atol=1e-14)
    assert A.has_canonical_format and A.nnz == np.count_nonzero(abs(expected) > 1e-14)
    assert dense.tobytes() == dense.T.tobytes() == load_matrix(f"{kind}:{cells}").toarray().tobytes()
    assert np.linalg.eigvalsh(dense)[0] > 1e-4


def test_irregular_mesh_is_moved_and_shuffled_but_never_inverted():
    def volumes(points):
        return np.linalg.det((points[:, mesh.t[1:]] - points[:, mesh.t[:1]]).T)

    mesh, free = cube_mesh(12, irregular=True)
    grid = mesh.p.round()
    ratios = volumes(mesh.p) / volumes(grid)
    assert 0.1 < ratios.min() < 0.8
    assert np.array_equal(free, grid[0] > 0)
    assert np.ptp(mesh.t, axis=0).mean() > mesh.nvertices / 2


@pytest.mark.parametrize(
    "source", ["cube:0", "cube:", "mesh:-1", "cube:2.5", "mesh:101", "cube:" + "9" * 5000], ids=lambda s: s[:9]
)
def test_bad_sizes(source):
    with pytest.raises(InputError, match="from 1 to the limit of 100"):
        load_matrix(source)
