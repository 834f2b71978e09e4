"""Dot products and the vector kernels."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume import Device
from suite.case import SIZES, Case, Figures, beats_of, least_seconds, roofline
from suite.watch import Watch

_LENGTHS = {size: count + 3 for size, count in SIZES.items()} | {"tiny": 7}
# Each is the call, and NumPy's version of it.
_KERNELS: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "copy": (lambda device, x, y: device.copy(x), lambda x, y: x.copy()),
    "copy, stride 3": (lambda device, x, y: device.copy(x, incx=3), lambda x, y: x[::3].copy()),
    "axpy": (lambda device, x, y: device.axpy(0.3, x, y), lambda x, y: 0.3 * x + y),
    "xpay": (lambda device, x, y: device.xpay(0.3, x, y), lambda x, y: x + 0.3 * y),
    "vmul": (lambda device, x, y: device.vmul(x, y), lambda x, y: x * y),
}


def cases() -> Iterator[Case]:
    for size, length in _LENGTHS.items():
        for order in ("pairwise", "exact"):
            yield Case("dot", "Python", order, size, partial(_dot, length, order, 1))
        yield Case("dot", "Python", "pairwise, full card", size, partial(_dot, length, "pairwise", "max"))
        yield Case("dot", "CLI", "pairwise", size, partial(_dot_command, length))
        for name in _KERNELS:
            yield Case("vector", "Python", name, size, partial(_kernel, name, length))


def _operands(length: int) -> NDArray[np.float64]:
    return np.random.default_rng(0).standard_normal((2, length))


def _dot_figures(length: int, value: float, cus: int, cycles: int | None) -> Figures:
    x, y = _operands(length)
    assert abs(value - np.sum(x * y)) <= 64 * np.finfo(float).eps * np.sum(abs(x * y)), "it differs from NumPy's"
    bound = roofline(beats_of(x.nbytes), cus, writes=False)
    return Figures(length, cycles, bound, "NumPy", least_seconds(lambda: x @ y))


def _dot(length: int, order: str, cus: int | str, watch: Watch) -> Figures:
    x, y = _operands(length)
    with Device(cus=cus) as device:
        value = watch(lambda: device.dot(x, y, order))
    return _dot_figures(length, float(value), device.cus, device.cycles)


def _dot_command(length: int, watch: Watch) -> Figures:
    for name, values in zip("xy", _operands(length), strict=True):
        np.save(watch.folder / name, values)
    facts = watch.bitflume("dot", "x.npy", "y.npy")
    return _dot_figures(length, facts["value"], 1, facts["cycles"])


def _kernel(name: str, length: int, watch: Watch) -> Figures:
    (call, numpy), (x, y) = _KERNELS[name], _operands(length)
    with Device() as device:
        result = watch(lambda: call(device, x, y))
    assert np.array_equal(result, numpy(x, y)), "it differs from NumPy's"
    return Figures(
        len(result), device.cycles, roofline(beats_of(x.nbytes)), "NumPy", least_seconds(lambda: numpy(x, y))
    )
