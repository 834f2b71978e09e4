import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.catalogue import Block
from bitflume.models.datapath import evaluate
from bitflume.spec.vector import AxpyParams, CopyParams, VectorParams, VmulParams, XpayParams
from bitflume.verif.kit import holds
from bitflume.verif.kit.graphs import equals_the_interpreter, graph_jobs, job_lists

NUMPY = {
    CopyParams: lambda x: x,
    AxpyParams: lambda alpha, x, y: alpha * x + y,
    XpayParams: lambda alpha, x, y: x + alpha * y,
    VmulParams: lambda x, y: x * y,
}


def kernel_test(*configs):
    return holds(configs[0].kernel, configs, job_lists, examples=3)


@kernel_test(CopyParams())
async def test_copy(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@kernel_test(AxpyParams(dtype="f32", width=64))
async def test_axpy(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@kernel_test(XpayParams(width=64))
async def test_xpay(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@kernel_test(VmulParams(dtype="f32", width=64))
async def test_vmul(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@pytest.mark.long
@holds(
    Block("vector", "datapath", VectorParams, "Any of the four"),
    [kernel(dtype) for kernel in NUMPY for dtype in ("f32", "f64")],
    job_lists,
    examples=15,
)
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
