import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.models.datapath import evaluate
from bitflume.spec.vector import AxpyParams, CopyParams, VmulParams, XpayParams
from bitflume.verif.kit import holds
from bitflume.verif.kit.graphs import graph_jobs, queue_job

NUMPY = {
    CopyParams: lambda x: x,
    AxpyParams: lambda alpha, x, y: alpha * x + y,
    XpayParams: lambda alpha, x, y: x + alpha * y,
    VmulParams: lambda x, y: x * y,
}


def jobs(params):
    return {"jobs": st.lists(graph_jobs(params, unequal=True), min_size=1, max_size=3)}


async def equals_the_model(bench, jobs):
    for job in jobs:
        queue_job(bench, job)
    await bench.drain()


@holds("copy", [CopyParams()], jobs, examples=8)
async def test_copy(bench, jobs):
    await equals_the_model(bench, jobs)


@holds("axpy", [AxpyParams(dtype="f32", width=128), AxpyParams(width=128)], jobs, examples=8)
async def test_axpy(bench, jobs):
    await equals_the_model(bench, jobs)


@holds("xpay", [XpayParams(width=64)], jobs, examples=8)
async def test_xpay(bench, jobs):
    await equals_the_model(bench, jobs)


@holds("vmul", [VmulParams(dtype="f32", width=64)], jobs, examples=8)
async def test_vmul(bench, jobs):
    await equals_the_model(bench, jobs)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("kernel", NUMPY)
@settings(max_examples=20, derandomize=True, deadline=None)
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
