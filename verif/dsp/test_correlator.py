import numpy as np
from hypothesis import strategies as st

from bitflume.ip.dsp.correlator import LATENCY
from bitflume.models.dsp.correlator import correlator
from bitflume.spec.dsp import CorrelatorParams
from bitflume.verif.dsp.integers import signed, words
from bitflume.verif.kit import holds

SMALL = CorrelatorParams(codes=8, width=16, max_length=4)


async def despread(bench, codes, vectors):
    """Offers the codes while the last samples may still be going in."""
    params = bench.params
    samples, loader = bench.channels["s_axis"], bench.channels["s_axis_codes"]
    await bench.until(lambda: not samples.waiting and not samples.offering)
    bench.send("s_axis_codes", words(codes, params.codes))
    await bench.until(lambda: loader.offering)
    chips = [[word >> code & 1 for code in range(params.codes)] for word in codes]
    for vector in vectors:
        bench.send("s_axis", words(vector, params.width))
        sums, faults = correlator(chips, vector, params)
        mask = (1 << params.sum_width) - 1
        packed = [sum((int(each) & mask) << code * params.sum_width for code, each in enumerate(row)) for row in sums]
        beats = words(packed, params.codes * params.sum_width)
        bench.expect("m_axis", [beat | {"user": int(fault)} for beat, fault in zip(beats, faults, strict=True)])


def some_jobs(params):
    codes = st.lists(st.integers(0, (1 << params.codes) - 1), min_size=1, max_size=min(12, params.max_length + 3))
    vectors = st.lists(st.lists(signed(params.width), min_size=1, max_size=30), min_size=1, max_size=3)
    return {"jobs": st.lists(st.tuples(codes, vectors), max_size=3)}


@holds("correlator", [SMALL], some_jobs)
async def test_equals_the_model(bench, jobs):
    for codes, vectors in jobs:
        await despread(bench, codes, vectors)
    await bench.drain()


@holds("correlator", [SMALL], stalls=False)
async def test_takes_new_codes_first_and_waits_for_a_late_reader(bench):
    params, samples = bench.params, list(range(1, 41))
    bench.send("s_axis_codes", words([0], params.codes))
    await bench.drain(linger=2)
    bench.send("s_axis_codes", words([0, 1], params.codes))
    bench.send("s_axis", words(samples, params.width))
    await bench.wait(60)
    assert bench.channels["s_axis"].waiting
    first_code = [beat["data"] % (1 << params.sum_width) for beat in await bench.receive("m_axis")]
    assert first_code == [-1 % (1 << params.sum_width)] * 20, "each sample less the next"


@holds("correlator", [CorrelatorParams()], stalls=False)
async def test_takes_a_chip_a_cycle_for_every_code_and_never_overflows(bench):
    generator = np.random.default_rng(0)
    given, answered = bench.channels["s_axis"].cycles, bench.channels["m_axis"].cycles
    for length, count in ((256, 512), (1, 40)):
        codes = [int.from_bytes(generator.bytes(8)) & ~2 | 1 for _ in range(length)]
        await despread(bench, codes, [[-128] * length, generator.integers(-128, 128, count - length)])
        await bench.drain()
        assert given[-1] - given[-count] == count - 1
        assert answered[-1] - given[-1] == LATENCY
