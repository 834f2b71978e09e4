"""`spmv` on what the packer makes."""

import numpy as np
from hypothesis import strategies as st

from bitflume.models.linalg.spmv import Spmv
from bitflume.packer import pack
from bitflume.spec.spmv import KIND, ORDERS, SpmvParams
from bitflume.verif.kit import holds, to_beats
from bitflume.verif.linalg.matrices import FAULT_CASES, products
from bitflume.verif.linalg.test_spmv_streams import F32

F64 = SpmvParams("f64", window=64)


def queue_job(bench, matrix, x, order):
    """Queues the matrix and the start of x. Returns the work of answering each fetch as it comes."""
    params = bench.params
    packed = pack(matrix, params, order)
    x = x.astype(params.format.dtype) if packed.numbering is None else x[packed.numbering].astype(params.format.dtype)
    model = Spmv(packed.beats, packed.first_lines, params)
    bench.send("s_axis_matrix", to_beats(packed.beats, 512))
    bench.expect("m_axis_y", [beat | {"user": 0} for beat in to_beats(model(x), 512)])

    async def serve():
        bench.send("s_axis_x", to_beats(x[: packed.first_lines * params.banks], 512))
        for start, count in model.runs[1:]:
            assert await bench.receive("m_axis_fetch", 1) == [{"start": start, "count": count}]
            bench.send("s_axis_x", to_beats(x[start * params.banks : (start + count) * params.banks], 512))

    return serve


async def run_jobs(bench, jobs):
    for serve in [queue_job(bench, *job) for job in jobs]:
        await serve()
    await bench.drain(linger=5)


def jobs(params):
    job = st.tuples(products(params.format, 150), st.sampled_from(ORDERS)).map(lambda drawn: (*drawn[0], drawn[1]))
    return {"jobs": st.lists(job, min_size=1, max_size=2)}


@holds("spmv", [F64, F32], jobs, examples=8)
async def test_jobs_back_to_back_equal_the_model(bench, jobs):
    await run_jobs(bench, jobs)


@holds("spmv", [F64], examples=2, max_cycles=100_000)
async def test_awkward_shapes_equal_the_model(bench):
    await run_jobs(bench, [(matrix, x, order) for matrix, x in FAULT_CASES.values() for order in ORDERS])


@holds("spmv", [SpmvParams("f64", window=256)], stalls=False)
async def test_takes_a_beat_every_cycle(bench):
    dense = np.random.default_rng(0).standard_normal((200, 200)) * (np.random.default_rng(1).random((200, 200)) < 0.02)
    await run_jobs(bench, [(dense + dense.T + np.eye(200), np.arange(200.0), "free")])
    cycles = bench.channels["s_axis_matrix"].cycles
    assert cycles[-1] - cycles[0] == len(cycles) - 1


def damage(params):
    return {
        "fault": st.sampled_from(["cut", "kind", "short x", "long x"]),
        "where": st.floats(0, 1, exclude_max=True),
    }


@holds("spmv", [F64], damage, examples=12)
async def test_a_bad_job_is_reported_and_the_next_is_right(bench, fault, where):
    matrix, x = FAULT_CASES["symmetric arrow"]
    packed = pack(matrix, bench.params, renumber=False)
    beats, x_beats = to_beats(packed.beats, 512), to_beats(x, 512)
    if fault == "cut":
        beats = to_beats(packed.beats[: 1 + int(where * (len(beats) - 1))], 512)
    elif fault == "kind":
        first_entries = 1 + packed.first_lines  # diagonal beats have no kind
        beats[first_entries + int(where * (len(beats) - first_entries))]["data"] |= 3 << KIND.start
    else:
        x_beats = to_beats(x[: int(where * (len(x) - 8))] if fault == "short x" else np.tile(x, 2), 512)
    bench.send("s_axis_matrix", beats)
    bench.send("s_axis_x", x_beats)
    bench.expect("m_axis_y", [{"keep": 0, "last": 1, "user": 1}])
    await run_jobs(bench, [(matrix, x, "free")])
