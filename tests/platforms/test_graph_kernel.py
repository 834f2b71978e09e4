import numpy as np
import pytest

from bitflume.models.datapath import evaluate
from bitflume.platforms.graph_kernel import graph_kernel, vector_kernel
from bitflume.runtime import Kernel, View
from bitflume.sim import Simulator
from bitflume.spec.errors import ParameterError
from bitflume.spec.fp import F32, F64
from bitflume.spec.vector import AxpyParams, axpy
from bitflume.verif.example_graphs import mixed


def upload(device, values, channel=0):
    buffer = device.allocate(values.nbytes, channel)
    buffer.write(values)
    return buffer


@pytest.fixture
def device():
    with Simulator("ideal") as device:
        yield device


@pytest.fixture
def kernel(device):
    return Kernel(device, vector_kernel(AxpyParams()))


@pytest.mark.parametrize("in_place", [False, True])
def test_strides_and_a_new_scalar_for_each_job(device, kernel, in_place):
    generator = np.random.default_rng(0)
    device.inject_stalls(0.3)
    for count in [0, 1, 7, 8, 9, 0, 100, 300, 33]:
        alpha = np.float64(generator.standard_normal())
        host = dict(zip(("x", "y", "result"), generator.standard_normal((3, 3000)), strict=True))
        views, places = {}, {}
        for name, values in host.items():
            offset, stride = 1500 + generator.integers(8), generator.choice([1, 1, 2, 3, -1, -4])
            views[name] = View(upload(device, values), count, offset, stride)
            places[name] = offset + stride * np.arange(count)
        target = "y" if in_place else "result"
        kernel.run(alpha=alpha, x=views["x"], y=views["y"], result=views[target])
        host[target][places[target]] = alpha * host["x"][places["x"]] + host["y"][places["y"]]
        for name, values in host.items():
            assert views[name].buffer.read(np.float64).tobytes() == values.tobytes()


def test_takes_a_beat_a_cycle(device, kernel):
    beats = 4000
    x, y = (upload(device, np.arange(8.0 * beats), channel) for channel in (0, 1))
    outcome = kernel.run(alpha=np.float64(2), x=x, y=y, result=y)
    assert np.array_equal(y.read(np.float64), 3 * np.arange(8.0 * beats))
    assert beats / outcome.counters.cycles >= 0.95


@pytest.mark.long
def test_vectors_of_different_widths_on_shared_ports(device):
    graph = mixed(F32)
    inputs = {"x": np.linspace(0, 1, 203, dtype=np.float32), "y": np.linspace(-1, 2, 203)}
    buffers = {name: upload(device, values) for name, values in inputs.items()}
    outputs = {"square": buffers["x"], "sum": buffers["y"], "positive": device.allocate(203)}
    Kernel(device, graph_kernel("mixed", graph, lanes=2)).run(**buffers, **outputs)
    for name, result in evaluate(graph, **inputs).items():
        assert outputs[name].read().tobytes() == result.tobytes()


def test_lanes_must_suit_the_memory():
    with pytest.raises(ParameterError, match="power of two"):
        graph_kernel("axpy", axpy(F64), lanes=3)
