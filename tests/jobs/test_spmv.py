"""Products through `Device`, on the exported kernel."""

from unittest import mock

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import eigsh
from scipy.stats import gmean

from bitflume import Device, InputError, Packings, load_matrix
from bitflume.platforms import list_cards
from bitflume.sim import Buffer, Simulator
from bitflume.spec.spmv import LAYOUTS, ORDERS
from bitflume.tolerance import assert_product
from bitflume.verif.linalg.matrices import FAULT_CASES, scattered


def on_both(matrix, x, platform="ideal", dtype="f64", cus=1, **options):
    """The product on RTL and its cost, once the model has given the same bits."""
    with Device(platform, dtype, cus=cus) as rtl, Device(platform, dtype, "model", cus) as model:
        operator, twin = rtl.matrix(matrix, **options), model.matrix(matrix, **options)
        y = operator @ x
        assert y.tobytes() == (twin @ x).tobytes()
        assert operator.cost.matrix_bytes == twin.cost.matrix_bytes
        return y, operator.cost


@pytest.mark.parametrize(
    ("dtype", "spd_density", "spd_rate", "all_density"), [("f32", 16, 11, 10), ("f64", 10, 7, 6)], ids=["f32", "f64"]
)
def test_real_matrices_are_right_dense_and_fast(collection, dtype, spd_density, spd_rate, all_density):
    figures, is_spd = [], []
    for matrix, row in collection.values():
        x = np.random.default_rng(0).standard_normal(matrix.shape[1])
        y, cost = on_both(matrix, x, dtype=dtype)
        assert_product(y, matrix, x, dtype)
        figures.append(matrix.nnz / np.array([cost.matrix_bytes / 64, cost.stream_cycles, cost.cycles]))
        is_spd.append(row["set"] == "spd")
        y, _ = on_both(matrix, x, dtype=dtype, order="sequential")
        assert y.tobytes() == (matrix.astype(y.dtype) @ x.astype(y.dtype)).tobytes(), row["name"]
    for chosen, least in ((np.array(figures)[is_spd], spd_density), (figures, all_density)):
        density, streaming, _ = gmean(chosen)
        assert density >= least
        assert streaming >= 0.9 * density
    assert gmean(np.array(figures)[is_spd])[2] >= spd_rate


@pytest.mark.parametrize("layout", LAYOUTS)
def test_awkward_shapes_one_after_another_under_stalls(layout):
    with Device() as device:
        device.backend.simulator.inject_stalls(0.4)
        for matrix, x in FAULT_CASES.values():
            assert_product(device.matrix(matrix, layout=layout) @ x, matrix, x)


@pytest.mark.parametrize("platform", list_cards())
def test_every_platform_gives_the_models_bits(platform):
    matrix = load_matrix("mesh:4")
    on_both(matrix, np.random.default_rng(0).standard_normal(matrix.shape[1]), platform)


@pytest.mark.parametrize("order", ORDERS)
def test_a_scattered_matrix_larger_than_the_window(order):
    generator = np.random.default_rng(0)
    half = sparse.random_array((70_000, 70_000), density=2e-6, rng=generator)
    matrix = sparse.csr_array(half + half.T + sparse.eye_array(70_000))
    x = generator.standard_normal(70_000)
    y, _ = on_both(matrix, x, "u55c", order=order, renumber=False)
    assert_product(y, matrix, x)


@pytest.mark.parametrize("shape", [(70_000, 70_000), (65_000, 99_000)])
def test_columns_numbered_apart_from_the_rows_survive_saving(shape, tmp_path):
    matrix, x = sparse.random_array(shape, density=1e-5, rng=0), np.random.default_rng(0).standard_normal(shape[1])
    y, cost = on_both(matrix, x, "u55c")
    assert_product(y, matrix, x)
    assert cost.cycles < 0.8 * on_both(matrix, x, "u55c", renumber=False)[1].cycles
    Device(backend="model").matrix(matrix).save(tmp_path / "a.npz")
    loaded = Device(backend="model").matrix(Packings.load(tmp_path / "a.npz"))
    assert ((loaded @ x).tobytes(), loaded.pack_seconds) == (y.tobytes(), 0)


@pytest.mark.parametrize("name", ["mesh", "unsorted", "one long row"])
def test_copies_of_the_csr_kernel_give_the_bits_of_one(name):
    lonely = sparse.vstack([sparse.csr_array((30, 900)), scattered(1, 20_000, 900), sparse.csr_array((30, 900))], "csr")
    matrix = {"mesh": load_matrix("mesh:6"), "unsorted": scattered(3000, 9, 500), "one long row": lonely}[name]
    x = np.random.default_rng(0).standard_normal(matrix.shape[1])
    (y, one), (spread, ten) = (on_both(matrix, x, "u55c", cus=cus, layout="csr") for cus in (1, "max"))
    assert spread.tobytes() == y.tobytes()
    assert ten.cycles <= one.cycles / (1 if name == "one long row" else 6)


@pytest.mark.parametrize(
    ("layout", "cus"), [("packed", 1), ("csr", 1), ("csr", 2), pytest.param("packed", 2, marks=pytest.mark.long)]
)
def test_a_repeated_product_moves_only_its_vectors(layout, cus):
    matrix, x = load_matrix("mesh:4"), np.ones(300)
    with Device(cus=cus) as device:
        operator = device.matrix(matrix, layout=layout)
        first = operator @ x
        with (
            mock.patch("bitflume.matrix.split") as packs,
            mock.patch("bitflume.runtime.kernel.kernel_sources") as exports,
            mock.patch.object(Simulator, "open_kernel") as builds,
            mock.patch.object(Buffer, "write", autospec=True, side_effect=Buffer.write) as writes,
        ):
            assert (operator @ (2 * x)).tolist() == (2 * first).tolist()
    assert (packs.call_count, exports.call_count, builds.call_count, writes.call_count) == (0, 0, 0, cus)
    assert sum(call.args[1].nbytes for call in writes.call_args_list) <= cus * (x.nbytes + 128)


def rate(source):
    matrix = load_matrix(source)
    return matrix.nnz / on_both(matrix, np.ones(matrix.shape[1]))[1].cycles


def test_rate_on_a_cube():
    assert rate("cube:16") >= 10


@pytest.mark.long
def test_a_mesh_of_four_windows_keeps_most_of_that_rate():
    assert rate("mesh:35") >= 0.7 * rate("cube:16")


def test_the_operator_works_with_scipy_and_keeps_its_own_copy():
    matrix = sparse.csr_array(np.random.default_rng(0).integers(-9, 9, (7, 5)).astype(float))
    dense = matrix.toarray()
    with Device(backend="model") as device:
        operator = device.matrix(matrix)
        matrix.data[:] = 0
        np.testing.assert_array_equal(operator @ np.eye(5), dense)
        np.testing.assert_array_equal(operator.T @ np.arange(7), dense.T @ np.arange(7))
        np.testing.assert_array_equal((operator @ device.vector(np.ones(5))).numpy(), dense.sum(axis=1))
        largest = eigsh(device.matrix(dense.T @ dense), 1, v0=np.ones(5))[0]
        np.testing.assert_allclose(largest, np.linalg.norm(dense, 2) ** 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda device: device.matrix(np.eye(2) * 1j), "complex"),
        (lambda device: device.matrix(np.eye(2) * 1e39), "overflows float32"),
        (lambda device: device.matrix(np.eye(2)) @ np.ones(3), "3.* 2"),
        (lambda device: device.matrix(np.eye(2)) @ np.array([1, 1e39]), "overflows float32"),
        (lambda device: device.matrix(np.eye(2), order="fre"), "did you mean 'free'"),
        (lambda device: (device.close(), device.matrix(np.eye(2))), "closed"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(Device(dtype="f32", backend="model"))
