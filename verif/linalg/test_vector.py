import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.catalogue import Block, find
from bitflume.models.datapath import evaluate
from bitflume.spec.vector import AxpyParams, CopyParams, VectorParams, VmulParams, XpayParams
from bitflume.verif.fp.corners import corner_operands
from bitflume.verif.fp.patterns import to_values
from bitflume.verif.kit import holds, to_beats
from bitflume.verif.kit.graphs import equals_the_interpreter, graph_jobs, job_lists, queue_job

NUMPY = {
    CopyParams: lambda x: x,
    AxpyParams: lambda alpha, x, y: alpha * x + y,
    XpayParams: lambda alpha, x, y: x + alpha * y,
    VmulParams: lambda x, y: x * y,
}
SMALL = [CopyParams(), AxpyParams("f32", width=64), XpayParams(width=64), VmulParams("f32", width=64)]


class NamedByParams(Block):
    def export(self, params=None):
        return find(params.kernel).export(params)


EACH = NamedByParams("vector", "datapath", VectorParams, "Any of the four")


@holds(EACH, SMALL, job_lists, examples=3)
async def test_equals_the_interpreter(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@holds(EACH, SMALL, stalls=False)
async def test_corners_after_a_reset(bench):
    """After a reset with its buffer full: operands near every corner of the arithmetic, and unequal lengths."""
    params, random = bench.params, np.random.default_rng(0)
    fmt, names = params.format, [each.name for each in params.graph.vectors]
    for name in names:
        bench.send(f"s_axis_{name}", to_beats(np.ones(50 * params.elements, fmt.dtype), params.width))
    for each in params.graph.scalars:
        bench.send(f"s_axis_{each.name}", [{"data": 0}])
    await bench.wait(60)
    await bench.reset()
    for alpha in (1.0, -1.0, *to_values(corner_operands("multiply", fmt, 8, random)[0], fmt)):
        operands = corner_operands("add" if abs(alpha) == 1 else "multiply", fmt, 40 * params.elements, random)
        job = {
            name: to_values(each, fmt)[random.integers(4) // 3 * 3 :]
            for name, each in zip(names, operands, strict=False)
        }
        queue_job(bench, job | {each.name: np.array([alpha], fmt.dtype) for each in params.graph.scalars})
    await bench.drain()


@pytest.mark.long
@holds(EACH, [kernel(dtype) for kernel in NUMPY for dtype in ("f32", "f64")], job_lists, examples=15)
async def test_each_at_full_width(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("kernel", NUMPY)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(data=st.data())
def test_model_equals_numpy(kernel, dtype, data):
    params = kernel(dtype=dtype)
    job = data.draw(graph_jobs(params))
    result = evaluate(params.graph, **job)["result"]
    with np.errstate(all="ignore"):
        wanted = NUMPY[kernel](**job)
    numbers = ~np.isnan(wanted)
    assert result[numbers].tobytes() == wanted[numbers].tobytes()
    assert np.isnan(result[~numbers]).all()
