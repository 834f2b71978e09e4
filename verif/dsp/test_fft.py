import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.ip.dsp.fft.unit import latency
from bitflume.models.dsp import fft as model
from bitflume.spec.fft import SAMPLE_BITS, FftParams
from bitflume.spec.fp import F32
from bitflume.verif.fp.corners import corner_operands
from bitflume.verif.fp.patterns import to_values
from bitflume.verif.kit import float_vectors, holds, to_beats

SMALL = [FftParams(lanes=2, max_length=16)]
WIDE = [FftParams(lanes=4, max_length=64), FftParams(lanes=8, max_length=128)]


@st.composite
def jobs(draw, params):
    """Mostly whole frames; now and then a vector that is empty or ends early, or a length that is not supported."""
    length = draw(st.sampled_from([*params.lengths * 4, 0, 4, 12, 2 * params.max_length]))
    count = max(0, length * draw(st.integers(0, 2)) - draw(st.sampled_from([0, 0, 0, 1, params.lanes, 7])))
    return draw(float_vectors(F32, 2 * count)).view(np.complex64), length, draw(st.booleans())


def submit(bench, vector, length, inverse):
    width = bench.params.lanes * SAMPLE_BITS
    bench.send("s_axis_setup", [{"length": length, "inverse": inverse}])
    bench.send("s_axis", to_beats(vector, width))
    spectrum, malformed = model.stream(vector, length, inverse, bench.params)
    bench.expect("m_axis", [beat | {"user": malformed and beat["last"]} for beat in to_beats(spectrum, width)])


async def equals_the_model(bench, vectors):
    for job in vectors:
        submit(bench, *job)
    await bench.drain()


async def keeps_its_rate(bench, length, frames):
    noise = np.random.default_rng(length).standard_normal(2 * length * frames, np.float32).view(np.complex64)
    given, answered = (bench.channels[port].cycles for port in ("s_axis", "m_axis"))
    first = len(given)
    for vector in np.split(noise, [length]):
        submit(bench, vector, length, False)
    await bench.drain(linger=0)
    assert answered[first] - given[first] == latency(length, bench.params.lanes)
    assert answered[-1] - answered[first] == len(noise) // bench.params.lanes - 1


def corner_samples(count):
    """Frames of 8, most of them of one magnitude, from the subnormals up to where sums overflow."""
    random = np.random.default_rng(count)
    exponents = random.choice([-149, -140, -127, -120, -60, 0, 60, 125, 126], (count // 8, 1))
    parts = np.ldexp(random.uniform(-1, 1, (count // 8, 16)), exponents).astype(np.float32)
    parts[::6] = to_values(*corner_operands("negate", F32, parts[::6].size, random), F32).reshape(-1, 16)
    return parts.view(np.complex64).ravel()


def some_jobs(params):
    return {"vectors": st.lists(jobs(params), min_size=1, max_size=4)}


@holds("fft", SMALL, some_jobs, examples=12)
async def test_equals_the_model(bench, vectors):
    await equals_the_model(bench, vectors)


@holds("fft", SMALL, stalls=False)
async def test_takes_a_beat_a_cycle_across_frames_and_vectors(bench):
    for length in bench.params.lengths:
        await keeps_its_rate(bench, length, 320 // length)


@holds("fft", SMALL, stalls=False)
async def test_waits_for_a_reader_that_comes_late(bench):
    """More frames than the ring and the notes hold, after a reset in mid-frame."""
    bench.send("s_axis_setup", [{"length": 16, "inverse": False}])
    bench.send("s_axis", to_beats(np.ones(32, np.complex64), 128))
    await bench.wait(12)
    await bench.reset()
    vector = corner_samples(8 * 48)
    bench.send("s_axis_setup", [{"length": 8, "inverse": True}])
    bench.send("s_axis", to_beats(vector, 128))
    await bench.wait(250)
    assert bench.channels["s_axis"].waiting
    bench.expect("m_axis", to_beats(model.fft(vector.reshape(-1, 8), inverse=True), 128))
    await bench.drain()


@pytest.mark.long
@holds("fft", WIDE, some_jobs, examples=12)
async def test_wide_beats_equal_the_model(bench, vectors):
    await equals_the_model(bench, vectors)


@pytest.mark.long
@holds("fft", WIDE, stalls=False)
async def test_wide_beats_keep_their_rate(bench):
    for length in bench.params.lengths:
        await keeps_its_rate(bench, length, 1024 // length)
