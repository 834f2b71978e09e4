import numpy as np
import pytest

from bitflume.models.linalg.dot import dot
from bitflume.platforms.dot_kernel import dot_kernel
from bitflume.runtime import Kernel, View
from bitflume.sim import Simulator
from bitflume.spec.dot import DotParams
from bitflume.spec.fp import FORMATS


def long(*fields):
    return pytest.param(DotParams(*fields), marks=pytest.mark.long)


def run(device, kernel, length, x_stride=1, y_stride=1):
    """Checks one job against the model, and gives its cycles."""
    params, generator = kernel.spec.params, np.random.default_rng(length)
    views, vectors = {}, []
    for channel, (name, stride) in enumerate({"x": x_stride, "y": y_stride}.items()):
        stored = generator.standard_normal(length * abs(stride) + 1).astype(params.format.dtype)
        buffer = device.allocate(stored.nbytes, channel)
        buffer.write(stored)
        offset = len(stored) - 1 if stride < 0 else 0
        views[name] = View(buffer, length, offset, stride)
        vectors.append(stored[offset + stride * np.arange(length)])
    outcome = kernel.run(**views)
    assert outcome.results["value"] == int.from_bytes(dot(*vectors, params).tobytes(), "little")
    return outcome.counters.cycles


@pytest.mark.parametrize(
    "params",
    [DotParams(), DotParams("f32", 6, "exact"), long("f64", 16, "strided"), long("f32", 0, "sequential")],
    ids=repr,
)
def test_jobs_of_any_length_and_stride_equal_the_model(params):
    with Simulator("u55c") as device:
        kernel = Kernel(device, dot_kernel(params))
        device.inject_stalls(0.3)
        for job in [(0,), (1,), (48,), (1001,), (0,), (77, 3, -2), (20, 0, 1)]:
            run(device, kernel, *job)


@pytest.mark.parametrize(
    "params",
    [
        DotParams(),
        long("f32"),
        *(long(dtype, 0, order) for dtype in FORMATS for order in ("strided", "exact")),
    ],
    ids=repr,
)
def test_a_long_vector_moves_a_full_beat_a_cycle(params):
    beats = 8192
    with Simulator("ideal") as device:
        assert beats / run(device, Kernel(device, dot_kernel(params)), beats * params.lanes) >= 0.95
