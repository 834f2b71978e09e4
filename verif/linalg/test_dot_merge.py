import functools
import operator

import numpy as np
from hypothesis import strategies as st

from bitflume.models.linalg import dot as model
from bitflume.models.linalg.dot_exact import Partial
from bitflume.spec.dot import WORD_BITS, DotParams, Flag, LaneParams, MergeParams, partial_unit
from bitflume.verif.kit import float_bits, holds, to_beats
from bitflume.verif.linalg.dot_cases import pairs


def pattern(value):
    return int.from_bytes(value.tobytes(), "little")


def send(bench, partials):
    for way, words in enumerate(partials):
        bench.send(f"s_axis_{way}", to_beats(bytes(words), WORD_BITS))


@holds(
    "dot_partial",
    [LaneParams("f32", 2)],
    lambda params: {"jobs": st.lists(pairs(params.format, st.integers(0, 40)), min_size=1, max_size=3)},
    examples=8,
)
async def test_gives_the_exact_sum_as_words(bench, jobs):
    for x, y in jobs:
        bench.send("s_axis_x", to_beats(x, bench.params.width))
        bench.send("s_axis_y", to_beats(y, bench.params.width))
        bench.expect("m_axis", to_beats(bytes(model.partial(x, y, bench.params.format)), WORD_BITS))
    await bench.drain()


@holds(
    "dot_merge",
    [MergeParams("f32", 3), MergeParams("f64", 2)],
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
    [MergeParams("f32", 3)],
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


@holds("dot_merge", [MergeParams("f32", 3)], examples=2)
async def test_bad_partials_are_reported_and_the_next_ones_work(bench):
    fmt = bench.params.format
    one = bytes(Partial(fmt, 1 << -partial_unit(fmt)))
    flagged = bytes(Partial(fmt, flags=1 << Flag.ERROR))
    for bad in ([one, one[4:], one], [one, one, one + one], [one[:4]] * 3, [one + one] * 3, [flagged, one, one]):
        send(bench, bad)
        send(bench, [one] * 3)
        bench.expect("m_axis", [{"data": fmt.nan, "user": 1}, {"data": pattern(np.float32(3)), "user": 0}])
    await bench.drain()
