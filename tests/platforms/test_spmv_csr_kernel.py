import numpy as np
import pytest
from scipy.sparse import csr_array

from bitflume.inputs import load_matrix
from bitflume.models.linalg.spmv_csr import spmv_csr
from bitflume.platforms.spmv_csr_kernel import spmv_csr_kernel
from bitflume.runtime import Kernel
from bitflume.runtime.spmv_csr import CsrMatrix
from bitflume.sim import Simulator
from bitflume.spec.errors import DeviceError, InputError
from bitflume.spec.spmv_csr import CsrParams
from bitflume.verif.linalg.matrices import FAULT_CASES, scattered

PARAMS = CsrParams()


class Product:
    def __init__(self, device):
        self.device, self.kernel = device, Kernel(device, spmv_csr_kernel(PARAMS))

    def rate(self, matrix, x=None):
        """Non-zeros a cycle, once y is known to equal the model's."""
        x = np.random.default_rng(matrix.nnz).standard_normal(matrix.shape[1]) if x is None else x
        channel = self.device.card.channel_near(2)
        source, target = (self.device.allocate(nbytes, channel) for nbytes in (x.nbytes, 8 * matrix.shape[0]))
        source.write(x)
        counters = CsrMatrix(self.device, self.kernel, matrix).multiply(source, target)
        wanted = spmv_csr(matrix.indptr, matrix.indices, matrix.data, x, PARAMS)
        assert target.read(np.float64).tobytes() == wanted.tobytes()
        return matrix.nnz / counters.cycles


@pytest.fixture
def product(request):
    with Simulator(getattr(request, "param", "ideal")) as device:
        yield Product(device)


@pytest.mark.parametrize("product", ["ideal", "zu9eg"], indirect=True)
def test_cases_that_broke_other_designs(product):
    product.device.inject_stalls(0.4)
    for matrix, x in [*FAULT_CASES.values(), (scattered(300, 20, 3 * PARAMS.cache + 5), None)]:
        product.rate(matrix, x)


def test_rate_on_the_cube(product):
    assert product.rate(load_matrix("cube:16")) >= 3.5


@pytest.mark.parametrize(("rows", "length", "least"), [(20_000, 1, 0.95), (1, 80_000, 3.6), (200, 400, 3.6)])
def test_rate_on_short_and_long_rows(product, rows, length, least):
    assert product.rate(scattered(rows, length, 512)) >= least


@pytest.mark.parametrize("product", ["u55c"], indirect=True)
def test_misses_overlap(product):
    """One miss at a time would take over 44 cycles."""
    assert product.rate(scattered(500, 20, 64 * PARAMS.cache)) >= 1 / 8


def test_a_malformed_matrix_is_reported_and_the_next_is_right(product):
    for array, position, value, message in [
        ("indptr", 2, 1, "row_ptr decreases"),
        ("indptr", -1, 21, "do not both have the length"),
        ("indices", 7, 5, "out of range"),
        ("indices", 7, 2**32 + 1, "out of range"),
    ]:
        matrix = csr_array(np.ones((4, 5)))
        matrix.indices = matrix.indices.astype(np.int64)
        getattr(matrix, array)[position] = value
        with pytest.raises(DeviceError, match=message):
            product.rate(matrix)
        product.rate(*FAULT_CASES["4x5"])


def test_wrong_buffers_are_refused(product):
    matrix = CsrMatrix(product.device, product.kernel, csr_array(np.eye(9)))
    short, whole = product.device.allocate(64), product.device.allocate(72)
    for x, y, message in [(short, whole, "x reaches"), (whole, short, "y reaches"), (whole, whole, "different")]:
        with pytest.raises(InputError, match=message):
            matrix.multiply(x, y)
