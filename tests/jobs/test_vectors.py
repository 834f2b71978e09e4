"""The vector kernels and dot through `Device`, against BLAS's meaning of strides."""

import numpy as np
import pytest

from bitflume import Device, InputError
from bitflume.tolerance import assert_dot


@pytest.fixture(params=["rtl", "model"])
def device(request):
    with Device(backend=request.param) as device:
        yield device


def strided(vector, step, n):
    return vector[: max(n - 1, 0) * abs(step) + (n > 0)][::step]


@pytest.mark.parametrize(("incx", "incy", "n"), [(1, 1, 100), (3, 2, 21), (-2, 1, 9), (1, -3, 17), (1, 1, 0)])
def test_kernels_work_in_place_with_strides(device, incx, incy, n):
    j, x, y = np.random.default_rng(0).standard_normal((3, 100))
    j_there, x_there, y_there = (device.vector(each) for each in (j, x, y))
    strides = {"incx": incx, "incy": incy, "n": n}
    js, xs, ys = strided(j, incx, n), strided(x, incx, n), strided(y, incy, n)
    assert_dot(device.dot(x_there, y_there, **strides), xs, ys, order="pairwise")
    for call, arguments, right in (
        (device.axpy, (0.3, x_there), lambda: 0.3 * xs + ys),
        (device.xpay, (0.3, x_there), lambda: xs + 0.3 * ys),
        (device.vmul, (j_there, x_there), lambda: js * xs),
        (device.copy, (x_there,), lambda: xs),
    ):
        assert call(*arguments, y_there, **strides) is y_there
        ys[:] = right()
        np.testing.assert_array_equal(y_there.numpy(), y)


@pytest.mark.parametrize(("length", "gain"), [(5000, 1), (8193, 1.3), (65_536, 8), (70_001, 5)])
def test_a_pairwise_dot_on_many_cus_keeps_its_bits(length, gain):
    x, y = np.random.default_rng(0).standard_normal((2, length)) * np.logspace(0, 9, length)
    with Device() as one, Device(cus="max") as many, Device(backend="model", cus=3) as model:
        assert one.dot(x, y).tobytes() == many.dot(x, y).tobytes() == model.dot(x, y).tobytes()
        assert many.cycles <= one.cycles / gain
        assert np.signbit(model.dot(np.full(length, -0.0), abs(y)))
        assert model.dot(x, y, "sequential") == np.add.accumulate(x * y)[-1]


def test_ports_that_share_a_channel_get_no_copies_of_a_kernel():
    assert Device("zu9eg", backend="model", cus="max").matrix(np.ones((99, 99)), layout="csr").cus == 1


def test_a_result_moves_to_an_idle_channel_unless_it_is_pinned():
    x, y = np.random.default_rng(0).standard_normal((2, 20_000))
    cycles = []
    for channel in (None, 1):
        with Device() as device:
            x_there, y_there = device.vector(x), device.vector(y, channel)
            assert device.axpy(2, x_there, device.axpy(3, x_there, y_there)) is y_there
            np.testing.assert_array_equal(y_there.numpy(), 2 * x + (3 * x + y))
            cycles.append(device.cycles)
    assert cycles[0] < 0.6 * cycles[1]


def test_arrays_are_never_changed(device):
    x, y = np.arange(3.0), np.ones(5)
    assert device.axpy(2, x, y, incy=2).tolist() == [1, 1, 3, 1, 5]
    assert device.vmul(x, x).tolist() == [0, 1, 4]
    assert device.copy(x, incy=2).tolist() == [0, 0, 1, 0, 2]
    assert device.dot([7], x, incx=0) == 21
    assert (x.tolist(), y.tolist()) == ([0, 1, 2], [1] * 5)


def test_dropped_vectors_and_matrices_free_their_memory():
    with Device() as device:
        allocator = device.backend.simulator.allocator
        before = allocator.free_bytes
        device.axpy(1, np.ones(9), device.matrix(np.eye(9)) @ np.ones(9))
        assert allocator.free_bytes == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda device, v: device.dot(v, [1, 2]), "4 in x and 2 in y"),
        (lambda device, v: device.dot(v, v, n=5), "x has 4 elements"),
        (lambda device, v: device.dot(v, v, order="best"), "order=best"),
        (lambda device, v: device.dot(v, v, lanes=17), "lanes=17"),
        (lambda device, v: device.copy(v, v, incy=0), "incy cannot be 0"),
        (lambda device, v: device.copy(v, v, incy=-1), "one stride"),
        (lambda device, v: device.copy(v, incx=1.5), "whole number"),
        (lambda device, v: device.axpy(1j, v, v), "complex"),
        (lambda device, v: Device(backend="model").dot(v, v), "another device"),
        (lambda device, v: (device.close(), v.numpy()), "closed"),
        (lambda device, v: Device(cus=99), "cus=99"),
        (lambda device, v: Device(dtype="f16"), "f32, f64"),
    ],
)
def test_bad_input_is_named(call, message):
    device = Device(backend="model")
    with pytest.raises(InputError, match=message):
        call(device, device.vector(np.ones(4)))
