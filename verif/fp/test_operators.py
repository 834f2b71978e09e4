"""The exported operators against their models, under stalls and resets, so with any pattern on `enable`."""

import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.catalogue import BLOCKS, Block
from bitflume.ip.datapath import latency
from bitflume.models.datapath import evaluate
from bitflume.spec.errors import ParameterError
from bitflume.spec.fp import FORMATS, Format
from bitflume.spec.operator_blocks import CompareParams, ConvertParams
from bitflume.verif.fp.corners import corner_operands
from bitflume.verif.fp.every_operator import EveryOperator
from bitflume.verif.fp.faults import known_answers
from bitflume.verif.fp.patterns import to_values
from bitflume.verif.kit import float_bits, holds
from bitflume.verif.kit.graphs import queue_job

EVERY_OPERATOR = Block("every_operator", "datapath", EveryOperator, "")


def drawn(params):
    kinds = [each.type for each in params.graph.inputs]
    operands = (float_bits(kind) if isinstance(kind, Format) else st.integers(0, 2**kind.width - 1) for kind in kinds)
    return {"cases": st.lists(st.tuples(*operands), max_size=20)}


def send(bench, cases):
    """A case with too few operands has them repeated on the other inputs."""
    job = {
        each.name: to_values(np.array([case[place % len(case)] for case in cases], np.uint64), each.type)
        for place, each in enumerate(bench.params.graph.inputs)
    }
    queue_job(bench, job)


@holds(EVERY_OPERATOR, [EveryOperator(dtype) for dtype in FORMATS], drawn, examples=4)
async def test_every_operator_equals_its_model(bench, cases):
    send(bench, cases)
    await bench.drain(linger=2)


@holds(EVERY_OPERATOR, [EveryOperator(dtype) for dtype in FORMATS], stalls=False)
async def test_known_faults_and_corners(bench):
    fmt, random = bench.params.format, np.random.default_rng(0)
    send(bench, [operands for _, operands, _ in known_answers(fmt)])
    for name in ("add", "multiply", "divide", "sqrt", "fma"):
        send(bench, list(zip(*corner_operands(name, fmt, 40, random), strict=True)))
    await bench.drain()


@holds("fp_convert", [ConvertParams(lanes=2, source="i32", target="f64")], stalls=False)
async def test_a_block_takes_a_beat_a_cycle(bench):
    queue_job(bench, {"a": np.arange(-50, 51, dtype=np.int32)})
    await bench.drain()
    taken, given = bench.channels["s_axis_a"].cycles, bench.channels["m_axis_result"].cycles
    assert taken == list(range(taken[0], taken[0] + 51))
    assert given == [cycle + latency(bench.params.graph) for cycle in taken]


def test_each_block_computes_what_its_name_says():
    answers = {"add": 13, "subtract": 5, "multiply": 36, "divide": 2.25, "sqrt": 3, "fma": 37, "min": 4, "max": 9}
    graphs = [(BLOCKS[f"fp_{name}"].params().graph, answer) for name, answer in answers.items()]
    graphs += [(CompareParams(relation="less").graph, False), (ConvertParams(target="u32").graph, 9)]
    for graph, answer in graphs:
        operands = {each.name: [value] for each, value in zip(graph.inputs, (9, 4, 1), strict=False)}
        assert evaluate(graph, **operands)["result"] == [answer]


@pytest.mark.parametrize(("source", "target"), [("f32", "f32"), ("i32", "u64")])
def test_a_conversion_must_involve_a_change_of_float(source, target):
    with pytest.raises(ParameterError, match="source and target"):
        ConvertParams(source=source, target=target)
