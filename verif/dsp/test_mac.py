import pytest
from hypothesis import strategies as st

from bitflume.ip.dsp.mac import LATENCY
from bitflume.models.dsp.mac import mac
from bitflume.spec.dsp import MacParams
from bitflume.verif.dsp.integers import signed, words
from bitflume.verif.kit import holds

TIGHT = MacParams(width=8, guard_bits=1, result_width=8, rounding="half_up")
CONFIGS = [MacParams(), TIGHT]


def offer(bench, sums, shift):
    """Returns the beats that are due."""
    params, due = bench.params, []
    bench.dut.shift.value = shift
    for index, pairs in enumerate(sums):
        a, b = zip(*pairs, strict=True)
        for port, values, ends in (("s_axis_a", a, index % 3 != 1), ("s_axis_b", b, index % 3 != 2)):
            bench.send(port, [beat | {"last": beat["last"] and ends} for beat in words(values, params.width)])
        result, saturated = mac(a, b, shift, params)
        due.append({"data": result % (1 << params.result_width), "user": saturated})
    return due


def submit(bench, sums, shift):
    bench.expect("m_axis", offer(bench, sums, shift))


def some_sums(params):
    pairs = st.lists(st.tuples(signed(params.width), signed(params.width)), min_size=1, max_size=8)
    return {"sums": st.lists(pairs, max_size=24), "shift": st.integers(0, (1 << params.shift_bits) - 1)}


@holds("mac", CONFIGS, some_sums)
async def test_equals_the_model(bench, sums, shift):
    submit(bench, sums, shift)
    await bench.drain()


@pytest.mark.long
@holds("mac", [MacParams(width=24, result_width=64, rounding="floor")], some_sums)
async def test_wide_sums_equal_the_model(bench, sums, shift):
    submit(bench, sums, shift)
    await bench.drain()


@holds("mac", CONFIGS, stalls=False)
async def test_rounds_ties_and_their_neighbours_at_full_rate(bench):
    submit(bench, [[(value, 1)] for value in range(-20, 21)], shift=3)
    await bench.drain()
    given, answered = bench.channels["s_axis_a"].cycles, bench.channels["m_axis"].cycles
    assert answered == list(range(given[0] + LATENCY, given[0] + LATENCY + 41))


@holds("mac", [TIGHT], stalls=False)
async def test_waits_for_a_reader_that_comes_late(bench):
    for sign in (1, -1):
        await bench.reset()
        due = offer(bench, [[(value, sign)] * 2 for value in range(40)], shift=0)
        await bench.wait(100)
        assert bench.channels["s_axis_a"].waiting
    bench.expect("m_axis", due)
    await bench.drain()


@holds("mac", [TIGHT], stalls=False)
async def test_an_overflow_on_the_way_is_not_forgotten(bench):
    up, down = [(-128, -128)], [(-128, 127)]
    submit(bench, [up * 4 + down * 4, up * 3 + down * 3, down * 5 + up * 20, up * 4, up * 17], shift=12)
    await bench.drain()
    assert [beat["user"] for beat in bench.channels["m_axis"].beats] == [1, 0, 1, 1, 1]
