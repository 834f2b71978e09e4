import functools
import itertools
import operator

import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.models.linalg import dot as model
from bitflume.models.linalg.dot_exact import Partial
from bitflume.spec.dot import WORD_BITS, DotParams, Flag, LaneParams, MergeParams, partial_unit, partial_words
from bitflume.verif.kit import float_bits, holds, to_beats
from bitflume.verif.linalg.dot_cases import corner_pairs, pairs

PARTIAL, MERGE = LaneParams("f32", 2), MergeParams("f32", 3)


def pattern(value):
    return int.from_bytes(value.tobytes(), "little")


def submit(bench, x, y):
    bench.send("s_axis_x", to_beats(x, bench.params.width))
    bench.send("s_axis_y", to_beats(y, bench.params.width))
    bench.expect("m_axis", to_beats(bytes(model.partial(x, y, bench.params.format)), WORD_BITS))


def send(bench, partials):
    for way, words in enumerate(partials):
        bench.send(f"s_axis_{way}", to_beats(bytes(words), WORD_BITS))


@holds(
    "dot_partial",
    [PARTIAL],
    lambda params: {"jobs": st.lists(pairs(params.format, st.integers(0, 40)), min_size=1, max_size=3)},
    examples=8,
)
async def test_gives_the_exact_sum_as_words(bench, jobs):
    for x, y in jobs:
        submit(bench, x, y)
    await bench.drain()


@pytest.mark.long
@holds("dot_partial", [PARTIAL], stalls=False)
async def test_corners_and_unequal_lengths_after_a_reset(bench):
    fmt = bench.params.format
    x, y = np.random.default_rng(0).standard_normal((2, 1200)).astype(fmt.dtype)
    submit(bench, x, y)
    await bench.wait(50)
    await bench.reset()
    bench.channels["m_axis"].pauses = itertools.chain([True] * 100, itertools.repeat(False))
    for pair in [*corner_pairs(fmt), (x, y), (abs(x), abs(y))]:
        submit(bench, *pair)
    await bench.drain()
    bench.send("s_axis_x", to_beats(x[:1], bench.params.width))
    bench.send("s_axis_y", to_beats(y[:5], bench.params.width))
    bench.expect("m_axis", [{"last": 0}] * partial_words(fmt) + [{"last": 1}])
    await bench.drain()
    assert bench.channels["m_axis"].beats[-1]["data"] >> Flag.ERROR & 1


@holds(
    "dot_merge",
    [MERGE, MergeParams("f64", 2)],
    lambda params: {
        "jobs": st.lists(pairs(params.format, st.integers(0, 30)), min_size=1, max_size=2),
        "seed": st.integers(0, 1000),
    },
    examples=5,
)
async def test_any_sharing_of_the_terms_gives_the_same_bits(bench, jobs, seed):
    fmt, ways = bench.params.format, bench.params.ways
    for x, y in jobs:
        owners = np.random.default_rng(seed).integers(0, ways, len(x))
        send(bench, [model.partial(x[owners == way], y[owners == way], fmt) for way in range(ways)])
        bench.expect(
            "m_axis", [{"data": pattern(model.dot(x, y, DotParams(bench.params.dtype, 0, "exact"))), "user": 0}]
        )
    await bench.drain()


@holds(
    "dot_merge",
    [MERGE],
    lambda params: {"word": float_bits(params.format), "nudge": st.integers(-1, 1), "depth": st.integers(1, 300)},
    examples=30,
)
async def test_rounds_at_and_beside_every_kind_of_tie(bench, word, nudge, depth):
    fmt = bench.params.format
    exponent = max(word >> fmt.fraction & (1 << fmt.exponent) - 1, 1)
    ulp = 1 << exponent - fmt.bias - fmt.fraction - partial_unit(fmt)
    significand = word & (1 << fmt.fraction) - 1 | bool(word & fmt.infinity) << fmt.fraction
    for sign in (1, -1):
        partials = [Partial(fmt, sign * each) for each in (significand * ulp, ulp // 2, nudge * (ulp >> depth))]
        send(bench, partials)
        bench.expect("m_axis", [{"data": pattern(functools.reduce(operator.add, partials).rounded()), "user": 0}])
    await bench.drain(linger=1)


@holds("dot_merge", [MERGE], examples=2)
async def test_bad_partials_are_reported_and_the_next_ones_work(bench):
    fmt = bench.params.format
    one = bytes(Partial(fmt, 1 << -partial_unit(fmt)))
    flagged = bytes(Partial(fmt, flags=1 << Flag.ERROR))
    for bad in ([one, one[4:], one], [one, one, one + one], [one[:4]] * 3, [one + one] * 3, [flagged, one, one]):
        send(bench, bad)
        send(bench, [one] * 3)
        bench.expect("m_axis", [{"data": fmt.nan, "user": 1}, {"data": pattern(np.float32(3)), "user": 0}])
    await bench.drain()


@pytest.mark.long
@holds("dot_merge", [MERGE], stalls=False)
async def test_corners_behind_a_stalled_output_after_a_reset(bench):
    fmt, ways = bench.params.format, bench.params.ways
    send(bench, [Partial(fmt, -1)] * ways)
    await bench.wait(9)
    await bench.reset()
    bench.channels["m_axis"].pauses = itertools.chain([True] * 150, itertools.repeat(False))
    for x, y in corner_pairs(fmt):
        send(bench, [model.partial(x[way::ways], y[way::ways], fmt) for way in range(ways)])
        bench.expect("m_axis", [{"data": pattern(model.partial(x, y, fmt).rounded()), "user": 0}])
    await bench.drain()
