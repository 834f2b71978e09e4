import numpy as np
from hypothesis import strategies as st

from bitflume.models.dsp.satellites import Satellites
from bitflume.spec.dsp import Sweep
from bitflume.spec.satellites import WORD_BITS, SatelliteParams, job
from bitflume.verif.dsp.integers import signed
from bitflume.verif.kit import holds, to_beats

SMALL = [SatelliteParams(words=16)]
FILL = {"memory_0_fill": "host", "memory_1_fill": "host"}
READ = {"memory_0_address": "generator_0", "memory_1_address": "generator_1"}


def submit(bench, fields, given, results, stuck=False):
    bench.send("s_axis_job", [fields])
    bench.send("s_axis", to_beats(np.array(given, np.int32), WORD_BITS))
    beats = to_beats(np.array(results, np.int32), WORD_BITS)
    bench.expect("m_axis", [beat | {"user": stuck and beat["last"]} for beat in beats])


@st.composite
def jobs(draw):
    """Their addresses stay within the first 16 words."""
    count, rows, shift = draw(st.integers(1, 4)), draw(st.integers(1, 3)), draw(st.integers(0, 8))
    sweeps = [Sweep(draw(st.integers(3, 7)), count, draw(st.integers(-1, 2)), rows, 1) for _ in range(2)]
    words = st.lists(signed(WORD_BITS) | signed(16), min_size=count * rows, max_size=count * rows)
    given, first = draw(words), {"memory_0_address": "generator_0"}
    product = {"mac_a": "memory_0", "host": "mac"}
    despread = {"correlator_codes": "memory_0", "correlator_samples": "host", "host": "correlator"}
    choices = [
        (job({}), []),
        (job(FILL | READ | product | {"mac_b": "memory_1"}, tuple(sweeps), shift), given),
        (job(first | product | {"mac_b": "host"}, (sweeps[0],), shift), given),
        (job(first | despread, (Sweep(1, 2 * count),), codes=draw(st.sampled_from([1, 3, 34, 64]))), given),
        (job({"memory_1_address": "generator_0", "host": "memory_1"}, (sweeps[0],)), []),
        (job({"mac_a": "host", "mac_b": "host", "memory_1_fill": "mac"}, shift=shift), given),
    ]
    return draw(st.sampled_from(choices))


def some_jobs(params):
    return {"first": st.lists(signed(WORD_BITS), min_size=16, max_size=16), "later": st.lists(jobs(), max_size=4)}


@holds("satellites", SMALL, some_jobs, examples=20)
async def test_equals_the_model(bench, first, later):
    model = Satellites(bench.params)
    for fields, given in [(job(FILL), first), *later]:
        submit(bench, fields, given, model(fields, given))
    await bench.drain()


@holds("satellites", SMALL, stalls=False)
async def test_long_jobs_through_every_unit(bench):
    """Sweeps wrap round the memories, so any address will do. A reset keeps the memories' words."""
    model, random = Satellites(bench.params), np.random.default_rng(0)

    def run(links, count, *sweeps, **settings):
        given, fields = random.integers(-(2**31), 2**31, count).tolist(), job(links, sweeps, **settings)
        submit(bench, fields, given, model(fields, given))

    def sweep(count, rows=1):
        base, stride, pitch = random.integers(1 << 16, size=3).tolist()
        return Sweep(base, count, stride, rows, pitch)

    run(FILL, 16)
    await bench.drain()
    run({"mac_a": "host", "mac_b": "host", "host": "mac"}, 30)
    await bench.wait(15)
    await bench.reset()
    for shift in (0, 5, 10, 31):
        run(READ | {"mac_a": "memory_0", "mac_b": "memory_1", "host": "mac"}, 0, sweep(9, 5), sweep(9, 5), shift=shift)
        run({"mac_a": "generator_1", "mac_b": "generator_0", "host": "mac"}, 0, sweep(3, 4), sweep(3, 4))
    for memory, generator in (("memory_0", "generator_1"), ("memory_1", "generator_0")):
        despread = {f"{memory}_address": generator, "correlator_codes": memory, "correlator_samples": "host"}
        sweeps = (sweep(0), sweep(6)) if generator == "generator_1" else (sweep(260),)
        run(despread | {"host": "correlator"}, 3 * sweeps[-1].count // 2, *sweeps, codes=64)
    run({"memory_0_fill": "generator_1", "memory_1_fill": "host", "host": "generator_0"}, 16, sweep(5, 3), sweep(16))
    run({"mac_a": "host", "mac_b": "host", "memory_0_fill": "mac"}, 4)
    run({"memory_0_address": "host", "host": "memory_0"}, 20)
    await bench.drain()


@holds("satellites", SMALL, examples=5)
async def test_reports_words_that_nothing_takes_and_runs_the_next_job(bench):
    counting = {"mac_a": "host", "mac_b": "generator_0", "host": "mac"}
    submit(bench, job({}), [1, 2, 3], [], stuck=True)
    submit(bench, job(FILL), range(bench.params.words + 1), [], stuck=True)
    submit(bench, job(counting, (Sweep(1, 2),)), range(1, 30), [1 * 1 + 2 * 2], stuck=True)
    submit(bench, job(counting, (Sweep(1, 9),)), [5], [5], stuck=True)
    submit(bench, job({"mac_a": "host", "mac_b": "host", "host": "mac"}), [3, -4], [25])
    await bench.drain()
