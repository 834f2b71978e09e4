import itertools

import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.ip.linalg.dot import latency
from bitflume.ip.linalg.dot_sequential import interval
from bitflume.models.linalg import dot as model
from bitflume.spec.dot import SUMS_PER_LANE, DotParams
from bitflume.tolerance import assert_dot, magnitude
from bitflume.verif.fp.corners import corner_operands, lone_bits
from bitflume.verif.fp.patterns import to_values
from bitflume.verif.kit import holds, to_beats
from bitflume.verif.linalg.dot_cases import corner_pairs, pairs

PAIRWISE, STRIDED = DotParams("f64", 2), DotParams("f32", 3, "strided")
SEQUENTIAL = DotParams("f32", 2, "sequential")
EXACT = [DotParams("f32", 3, "exact"), DotParams("f64", 1, "exact")]
CONFIGS = [PAIRWISE, STRIDED, SEQUENTIAL, *EXACT]
ORDERS = [PAIRWISE, STRIDED, SEQUENTIAL, EXACT[0]]
SUMS = [DotParams("f32", 1), DotParams("f32", 8, "strided"), DotParams("f64", 1, "sequential"), EXACT[0]]
MUTATED = {"dot": ORDERS}
EVERY_WIDTH = [
    DotParams(dtype, lanes, order)
    for dtype in ("f32", "f64")
    for order in ("sequential", "strided", "pairwise", "exact")
    for lanes in (1, 2, 4, 8, 16, *(() if order == "pairwise" else (5, 12)))
]


def jobs(params):
    longest = 12 if params.order == "sequential" else (2 * SUMS_PER_LANE + 3) * params.lanes
    lengths = st.integers(0, 3 * params.lanes) | st.integers(0, longest)
    equal = pairs(params.format, lengths)
    unequal = st.tuples(lengths, lengths).map(lambda both: random_pair(params, *both))
    job = st.integers(0, 4).flatmap(lambda kind: unequal if kind == 4 else equal)
    return {"jobs": st.lists(job, min_size=1, max_size=2 if params.order == "exact" else 4)}


def result(value, error=0):
    return {"data": int.from_bytes(value.tobytes(), "little"), "user": error}


def submit(bench, x, y):
    bench.send("s_axis_x", to_beats(x, bench.params.width))
    bench.send("s_axis_y", to_beats(y, bench.params.width))
    if len(x) == len(y):
        bench.expect("m_axis", [result(model.dot(x, y, bench.params))])
    else:
        bench.expect("m_axis", [{"data": bench.params.format.nan, "user": 1}])


def random_pair(params, *lengths):
    generator = np.random.default_rng(lengths)
    return [generator.standard_normal(lengths[end]).astype(params.format.dtype) for end in (0, -1)]


async def check(bench, jobs):
    for x, y in jobs:
        submit(bench, x, y)
    await bench.drain()
    params = bench.params
    for beat, (x, y) in zip(bench.channels["m_axis"].beats, jobs, strict=True):
        if len(x) == len(y) and (params.order == "exact" or magnitude(x, y) < float(np.finfo(x.dtype).max) / 2):
            value = np.array(beat["data"], params.format.bits_dtype).view(x.dtype)[()]
            assert_dot(value, x, y, params.dtype, params.order, params.lanes)


@holds("dot", CONFIGS, jobs, examples=12)
async def test_equals_the_model_and_keeps_its_bound(bench, jobs):
    await check(bench, jobs)


@pytest.mark.long
@holds("dot", EVERY_WIDTH, jobs, examples=15)
async def test_equals_the_model_at_every_width(bench, jobs):
    await check(bench, jobs)


@holds("dot", CONFIGS, stalls=False)
async def test_a_lone_vector_keeps_its_rate_and_latency_and_errors_and_corners_follow(bench):
    params, lanes = bench.params, bench.params.lanes
    length = max(20, 5 * lanes) if params.order == "sequential" else 128 * lanes
    lone = random_pair(params, length)
    submit(bench, *lone)
    await bench.drain()
    taken, [given] = bench.channels["s_axis_x"].cycles, bench.channels["m_axis"].cycles
    assert set(np.diff(taken[3:])) == {interval(params.format) * lanes if params.order == "sequential" else 1}
    assert given - taken[-1] <= latency(params, length)

    for lengths in [(lanes, 2 * lanes), (5, 5), (2, 1), (4 * lanes, 0), (0, 1), (1, 1)]:
        submit(bench, *random_pair(params, *lengths))
    for x, y in corner_pairs(params.format):
        submit(bench, x, y)
    await bench.drain()


@holds("dot", [PAIRWISE], stalls=False)
async def test_short_vectors_neither_overtake_nor_overrun_a_stalled_output(bench):
    lengths = [600, 1, 0, 2, 70, 3, 33, 5] + [1, 9] * 60
    vectors = [random_pair(bench.params, length) for length in lengths]
    for x, y in vectors:
        bench.send("s_axis_x", to_beats(x, bench.params.width))
        bench.send("s_axis_y", to_beats(y, bench.params.width))
    await bench.wait(800)
    assert bench.channels["s_axis_x"].waiting
    bench.expect("m_axis", [result(model.dot(x, y, bench.params)) for x, y in vectors])
    await bench.drain()


@holds("dot", [PAIRWISE], stalls=False)
async def test_pairwise_takes_a_beat_a_cycle_from_one_vector_to_the_next(bench):
    for beats in [1] * 40 + [16] * 20 + [100, 37, 64, 129]:
        submit(bench, *random_pair(bench.params, beats * bench.params.lanes))
    await bench.drain()
    taken = bench.channels["s_axis_x"].cycles
    assert taken[-1] - taken[0] == len(taken) - 1


async def check_pairs(bench, operands):
    """Each product or sum of two is a vector of its own, so that no other term can hide an error."""
    fmt = bench.params.format
    for name in ("multiply", "add"):
        for turn, pair in enumerate(to_values(np.stack(operands(name, fmt), 1), fmt)):
            x, y = pair if name == "multiply" else (pair, np.ones_like(pair))
            lead = np.zeros(turn % bench.params.lanes, fmt.dtype)
            submit(bench, *(np.append(lead, each) for each in (x, y)))
    await bench.drain()


@pytest.mark.long
@holds("dot", ORDERS, lambda params: {"seed": st.integers(0, 1 << 30)}, examples=10, stalls=False)
async def test_corner_products_and_sums_in_every_lane(bench, seed):
    count, random = 60 if bench.params.order == "pairwise" else 12, np.random.default_rng(seed)
    await check_pairs(bench, lambda name, fmt: corner_operands(name, fmt, count, random))


@pytest.mark.long
@holds("dot", ORDERS, stalls=False, max_cycles=50_000)
async def test_products_and_sums_that_hang_on_one_bit(bench):
    await check_pairs(bench, lone_bits)


@holds("dot", EXACT, stalls=False, max_cycles=50_000)
async def test_exact_keeps_every_bit_of_its_sum(bench):
    """Taking away each rounded result in turn brings the lower bits to the top, until none is left."""
    params, random = bench.params, np.random.default_rng(0)
    for length in (1, 2, 3, 30, 50, 70, 90):
        x, y = random_pair(params, length)
        x = np.ldexp(x, random.integers(-20, 20, length))
        while value := model.dot(x, y, params):
            submit(bench, x, y)
            x, y = np.append(x, value), np.append(y, y.dtype.type(-1))
        submit(bench, x, y)
    await bench.drain()


@pytest.mark.long
@holds("dot", ORDERS[:2], lambda params: {"seed": st.integers(0, 1 << 30)}, examples=8, max_cycles=100_000)
async def test_one_partial_sum_alone_keeps_its_low_bits(bench, seed):
    """Among others, they would be lost in rounding."""
    params, random = bench.params, np.random.default_rng(seed)
    lap = SUMS_PER_LANE * params.lanes
    for length in random.integers(lap, 4 * lap, 24):
        x, y = random_pair(params, length)
        submit(bench, x * (np.arange(length) % lap == (length + random.integers(-4, 8)) % lap), y)
    await bench.drain()


@pytest.mark.long
@holds("dot", ORDERS, stalls=False)
async def test_a_stalled_output_loses_nothing_and_reset_forgets_all(bench):
    params = bench.params
    for wait in (3, 6, 9, 12, 17, 24, 33, 45, 70, 250):
        for lengths in [(7 * params.lanes,), (1,), (1, 2 * params.lanes)] * 4:
            submit(bench, *random_pair(params, *lengths))
        await bench.wait(wait)
        await bench.reset()
        submit(bench, *random_pair(params, wait % 7))
        await bench.drain()
    bench.channels["m_axis"].pauses = itertools.chain([True] * 1500, itertools.cycle([False] + [True] * 40))
    kinds = [(1,), (2, 1), (4,), (1, 2 * params.lanes), (3 * params.lanes,)]
    for kind in np.random.default_rng(0).integers(len(kinds), size=75):
        submit(bench, *random_pair(params, *kinds[kind]))
    await bench.drain()


@holds("sum", SUMS, jobs, examples=5)
async def test_sum_equals_the_dot_product_with_ones(bench, jobs):
    payload = np.array([bench.params.format.infinity + 1], bench.params.format.bits_dtype)
    for x in [*(x for x, _ in jobs), np.zeros(0, bench.params.format.dtype), payload.view(bench.params.format.dtype)]:
        bench.send("s_axis", to_beats(x, bench.params.width))
        bench.expect("m_axis", [result(model.dot(x, np.ones_like(x), bench.params))])
    await bench.drain()


@pytest.mark.long
@holds("sum", [SUMS[0], EXACT[0]], stalls=False)
async def test_sum_of_corners_after_a_reset(bench):
    params, fmt = bench.params, bench.params.format
    bench.send("s_axis", to_beats(random_pair(params, 300)[0], params.width))
    await bench.wait(60)
    await bench.reset()
    sums = to_values(np.stack(corner_operands("add", fmt, 60, np.random.default_rng(0)), 1), fmt)
    bench.channels["m_axis"].pauses = itertools.chain([True] * 400, itertools.repeat(False))
    for x in [*sums, *(x for x, _ in corner_pairs(fmt)), random_pair(params, 1100)[0]]:
        bench.send("s_axis", to_beats(x, params.width))
        bench.expect("m_axis", [result(model.total(x, params))])
    await bench.drain()


@holds(
    "sum",
    [DotParams("f32", 4)],
    lambda params: {"pair": pairs(params.format, st.integers(0, 400)), "size": st.sampled_from([1, 8, 64])},
    examples=6,
)
async def test_sum_merges_pairwise_results_of_aligned_pieces(bench, pair, size):
    x, y = pair
    pieces = [model.dot(x[at : at + size], y[at : at + size], bench.params) for at in range(0, len(x), size)]
    bench.send("s_axis", to_beats(np.array(pieces, x.dtype), bench.params.width))
    bench.expect("m_axis", [result(model.dot(x, y, bench.params))])
    await bench.drain()
