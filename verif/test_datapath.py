
import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.catalogue import Block
from bitflume.ip.datapath import latency
from bitflume.spec.fp import FORMATS
from bitflume.verif.example_graphs import Example
from bitflume.verif.kit import holds
from bitflume.verif.kit.graphs import graph_jobs, queue_job

BLOCK = Block("datapath", "datapath", Example, "A graph of this file")
REUSED = Example(dtype="f32", shape="reused", elements=2)


def jobs(params):
    return {"jobs": st.lists(graph_jobs(params, unequal=True), min_size=1, max_size=4)}


async def equals_the_interpreter(bench, jobs):
    for job in jobs:
        queue_job(bench, job)
    await bench.drain()


@holds(BLOCK, [REUSED, Example("f32", "uniform", elements=3), Example(shape="mixed", elements=2)], jobs, examples=12)
async def test_written_graphs(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@holds(BLOCK, [Example("f32", seed=seed, elements=seed) for seed in (1, 2)], jobs, examples=6)
async def test_generated_graphs(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@pytest.mark.long
@holds(BLOCK, [Example(list(FORMATS)[seed % 2], seed=seed, elements=1 + seed % 3) for seed in range(3, 33)], jobs)
async def test_many_generated_graphs(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@holds(BLOCK, [REUSED], stalls=False)
async def test_takes_a_beat_a_cycle_from_job_to_job(bench):
    for job, length in enumerate([150, 1, 0, 2, 3, 0, 0, 80]):
        values = np.arange(length, dtype=np.float32)
        queue_job(bench, {"a": np.float32([job]), "x": values, "y": -values})
    await bench.drain()
    taken, given = bench.channels["s_axis_x"].cycles, bench.channels["m_axis_deep"].cycles
    assert taken == list(range(taken[0], taken[0] + len(taken)))
    assert given == [cycle + latency(bench.params.graph) for cycle in taken]
