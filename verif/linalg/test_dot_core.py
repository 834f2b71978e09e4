"""The kernel's core, with lanes that do not divide a beat of memory."""

import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.catalogue import Block
from bitflume.models.linalg import dot as model
from bitflume.spec.dot import DotParams
from bitflume.spec.stream import BEAT_BITS
from bitflume.verif.kit import holds, to_beats

CORE = Block("dot_core", "linalg.dot_core", DotParams, "")


def lengths(params):
    return {"lengths": st.lists(st.integers(0, 20) | st.integers(0, 20 * params.lanes), min_size=1, max_size=4)}


async def check(bench, lengths):
    params = bench.params
    for length in lengths:
        x, y = np.random.default_rng(length).standard_normal((2, length)).astype(params.format.dtype)
        bench.send("s_axis_x", to_beats(x, BEAT_BITS))
        bench.send("s_axis_y", to_beats(y, BEAT_BITS))
        bench.expect("m_axis_value", [{"data": int(model.dot(x, y, params).view(params.format.bits_dtype))}])
    await bench.drain()


async def check_rate(bench):
    params = bench.params
    await bench.wait(160)  # `exact` clears its sums after reset
    await check(bench, [60 * params.lanes])
    taken, per_beat = bench.channels["s_axis_x"].cycles, BEAT_BITS // params.format.width
    assert taken[-1] - taken[0] <= len(taken) * max(1, per_beat / params.lanes)


@holds(CORE, [DotParams("f32", 3, "exact")], lengths, examples=8)
async def test_equals_the_model(bench, lengths):
    await check(bench, lengths)


@holds(CORE, [DotParams("f32", 3, "exact")], stalls=False)
async def test_keeps_every_lane_busy(bench):
    await check_rate(bench)


@pytest.mark.long
@holds(CORE, [DotParams("f32", 6, "exact"), DotParams("f32", 15, "exact"), DotParams("f64", 9, "exact")], stalls=False)
async def test_other_lanes_keep_their_rate_and_take_any_length(bench):
    await check_rate(bench)
    await check(bench, range(0, 40, 1 if bench.params.dtype == "f32" else 3))
