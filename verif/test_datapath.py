import itertools

import numpy as np
import pytest

from bitflume.catalogue import Block
from bitflume.ip.datapath import latency
from bitflume.spec.fp import FORMATS
from bitflume.verif.example_graphs import Example
from bitflume.verif.kit import holds
from bitflume.verif.kit.graphs import equals_the_interpreter, job_lists, queue_job

BLOCK = Block("datapath", "datapath", Example, "A graph of this file")
REUSED = Example(dtype="f32", shape="reused", elements=2)


@holds(
    BLOCK, [REUSED, Example("f32", "uniform", elements=3), Example(shape="mixed", elements=2)], job_lists, examples=5
)
async def test_written_graphs(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@holds(BLOCK, [Example("f32", seed=seed, elements=seed) for seed in (1, 2)], job_lists, examples=3)
async def test_generated_graphs(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@pytest.mark.long
@holds(BLOCK, [Example(list(FORMATS)[seed % 2], seed=seed, elements=1 + seed % 3) for seed in range(3, 33)], job_lists)
async def test_many_generated_graphs(bench, jobs):
    await equals_the_interpreter(bench, jobs)


@holds(BLOCK, [REUSED], examples=3)
async def test_recovers_from_every_kind_of_unequal_length(bench):
    lengths = [(0, 1), (1, 2), (2, 3), (9, 2), (4, 4), (5, 0), (1, 1)]
    jobs = [{"a": np.float32([x]), "x": np.arange(x, dtype="f4"), "y": np.arange(y, dtype="f4")} for x, y in lengths]
    await equals_the_interpreter(bench, jobs)


@holds(BLOCK, [REUSED], stalls=False)
async def test_one_stalled_output_holds_the_rest_back(bench):
    stalled, values = bench.channels["m_axis_wire"], np.arange(200, dtype=np.float32)
    stalled.pauses = itertools.chain([True] * 130, stalled.pauses)
    await equals_the_interpreter(bench, [{"a": np.float32([3]), "x": values, "y": -values}])


@holds(BLOCK, [REUSED], stalls=False)
async def test_takes_a_beat_a_cycle_from_job_to_job(bench):
    for job, length in enumerate([150, 1, 0, 2, 3, 0, 0, 8]):
        values = np.arange(length, dtype=np.float32)
        queue_job(bench, {"a": np.float32([job]), "x": values, "y": -values})
    await bench.drain()
    taken, given = bench.channels["s_axis_x"].cycles, bench.channels["m_axis_deep"].cycles
    assert taken == list(range(taken[0], taken[0] + len(taken)))
    assert given == [cycle + latency(bench.params.graph) for cycle in taken]
