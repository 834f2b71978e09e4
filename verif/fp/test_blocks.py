"""Each of the catalogue's floating-point blocks, as it is exported: the operator and the streams round it."""

import itertools

import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.catalogue import Block, find
from bitflume.ip.datapath import latency
from bitflume.ip.stream.landing import landing_depth
from bitflume.spec import operator_blocks as blocks
from bitflume.spec.fp import F32, F64, Format
from bitflume.spec.params import Params
from bitflume.verif.fp.corners import corner_operands, lone_bits
from bitflume.verif.fp.patterns import to_values
from bitflume.verif.kit import holds, to_beats
from bitflume.verif.kit.graphs import queue_job

TWO_LANES = blocks.MinParams("f32", lanes=2)
MUTATED = {
    "fp_add": [blocks.AddParams("f64")],
    "fp_subtract": [blocks.SubtractParams("f32")],
    "fp_multiply": [blocks.MultiplyParams("f32")],
    "fp_divide": [blocks.DivideParams("f32")],
    "fp_sqrt": [blocks.SqrtParams("f32")],
    "fp_fma": [blocks.FmaParams("f64")],
    "fp_min": [TWO_LANES],
    "fp_max": [blocks.MaxParams("f64")],
    "fp_compare": [blocks.CompareParams("f32", relation="less_equal")],
    "fp_convert": [
        blocks.ConvertParams(source="f64", target="f32"),
        blocks.ConvertParams(source="f32", target="i32"),
        blocks.ConvertParams(source="i64", target="f64"),
    ],
}
NAMES = {params: name for name, configs in MUTATED.items() for params in configs}


class AnyOperator(Block):
    def export(self, params):
        return find(NAMES[params]).export(params)


ANY = AnyOperator("operator", "", Params, "")


def job(params, seed, lengths):
    """Corner operands, with `lengths` dealt to the inputs in turn."""
    operation = params.graph.steps[-1].node
    operands = corner_operands(operation.operator, operation.format, max(*lengths, 1), np.random.default_rng(seed))
    inputs = zip(params.graph.inputs, operands, itertools.cycle(lengths), strict=False)
    return {each.name: to_values(patterns[:length], each.type) for each, patterns, length in inputs}


def inputs(bench):
    return [bench.channels[f"s_axis_{each.name}"] for each in bench.params.graph.inputs]


async def streams_behave(bench):
    await runs_at_full_rate(bench)
    await takes_special_values(bench)
    await reports_bad_lengths(bench)
    await fills_its_queue(bench)
    await forgets_on_reset(bench)


async def runs_at_full_rate(bench):
    params = bench.params
    for length in (100, 0, 1, 3, 100):
        queue_job(bench, job(params, length, [length]))
    await bench.drain()
    taken = inputs(bench)[0].cycles
    assert taken == list(range(taken[0], taken[0] + len(taken)))
    assert bench.channels["m_axis_result"].cycles == [cycle + latency(params.graph) for cycle in taken]


async def takes_special_values(bench):
    """Every combination of them."""
    ports = bench.params.graph.inputs
    if isinstance(fmt := ports[0].type, Format):
        values = [sign * each for each in (0.0, 1.0, np.inf, np.nan) for sign in (1, -1)]
        cases = np.array(list(itertools.product(values, repeat=len(ports))), fmt.dtype)
        queue_job(bench, {each.name: cases[:, place].copy() for place, each in enumerate(ports)})
        await bench.drain()


async def reports_bad_lengths(bench):
    params, ports = bench.params, inputs(bench)
    bench.channels["m_axis_result"].pauses = itertools.cycle([True, True, False])
    for lengths in itertools.product(sorted({0, 1, 4, params.lanes, 2 * params.lanes}), repeat=len(ports)):
        queue_job(bench, job(params, 0, lengths))
    for cut, lane in itertools.product(ports, range(params.lanes)):
        for port, vector in zip(ports, job(params, 0, [lane + (len(ports) == 1)]).values(), strict=True):
            whole = vector.tobytes()[: lane * vector.itemsize]
            bench.send(port.label, to_beats(whole + b"\0" * (port is cut), 8 * vector.itemsize * params.lanes))
        size = len(bench.dut.m_axis_result_tkeep) // params.lanes
        bench.expect("m_axis_result", [{"keep": (1 << lane * size) - 1, "last": 1, "user": 1}])
    await bench.drain()


async def fills_its_queue(bench):
    params, depth = bench.params, landing_depth(1 + bench.params.graph.latency)
    taken, wait = inputs(bench)[0].beats, depth + latency(params.graph) + 5
    for _ in range(2):  # a miscount shows the next time
        before = len(taken)
        queue_job(bench, job(params, 1, [2 * depth * params.lanes]))
        bench.channels["m_axis_result"].pauses = itertools.chain([True] * (wait + 1), itertools.repeat(False))
        await bench.wait(wait)
        assert len(taken) - before == depth
        await bench.drain()


async def forgets_on_reset(bench):
    params, stages = bench.params, latency(bench.params.graph)
    for lengths, wait in (([3 * stages], stages + 2), ([1, 40], 4), ([40, 40, 1], 4)):
        queue_job(bench, job(params, 1, [each * params.lanes for each in lengths]))
        await bench.wait(wait)
        await bench.reset()
        queue_job(bench, job(params, 2, [3]))
        await bench.drain(linger=stages)
    bench.dut.rst.value = 1  # and beats on offer must not be taken
    queue_job(bench, job(params, 2, [3]))
    await bench.wait(3)


@holds("fp_min", [TWO_LANES], stalls=False)
async def test_rate_bad_lengths_full_queue_and_reset(bench):
    await streams_behave(bench)


@pytest.mark.long
@holds(ANY, list(NAMES), stalls=False)
async def test_every_block_keeps_its_rate_and_recovers(bench):
    await streams_behave(bench)


@pytest.mark.long
@holds(ANY, [*MUTATED["fp_add"], *MUTATED["fp_multiply"]], stalls=False)
async def test_results_that_hang_on_one_bit(bench):
    fmt = bench.params.format
    a, b = (to_values(each, fmt) for each in lone_bits(bench.params.operator, fmt))
    queue_job(bench, {"a": a, "b": b})
    await bench.drain()


@pytest.mark.long
@holds(ANY, MUTATED["fp_convert"][:1], stalls=False)
async def test_narrowing_sees_every_bit_that_it_drops(bench):
    tie = F64.bias << F64.fraction | 1 << F64.fraction - F32.fraction - 1
    patterns = [base | 1 << place for base in (tie, F64.infinity) for place in range(F64.fraction)]
    queue_job(bench, {"a": to_values(np.array(patterns, np.uint64), F64)})
    await bench.drain()


def jobs(params):
    lengths = st.lists(st.integers(0, 5) | st.integers(0, 120), min_size=1, max_size=3)
    return {"jobs": st.lists(lengths, min_size=2, max_size=3), "seed": st.integers(0, 1 << 30)}


@pytest.mark.long
@holds(ANY, list(NAMES), jobs, examples=15)
async def test_every_block_equals_its_model(bench, jobs, seed):
    for lengths in jobs:
        queue_job(bench, job(bench.params, [seed, *lengths], lengths))
    await bench.drain()
