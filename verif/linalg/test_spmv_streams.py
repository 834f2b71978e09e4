"""`spmv` on streams that no packer made."""

import itertools

import numpy as np
import pytest
from hypothesis import strategies as st

from bitflume.ip.linalg.spmv.unit import latency
from bitflume.spec.fp import F32 as SINGLE
from bitflume.spec.spmv import CONTROL, KIND, LOOP_LINES, MAX_FETCHES, Kind, SpmvParams, Sweep
from bitflume.verif.fp.corners import corner_operands
from bitflume.verif.fp.patterns import to_values
from bitflume.verif.kit import holds, to_beats
from bitflume.verif.linalg.streams import Script, random_job

# The first has diagonal elements on the column side, and the second has the converters.
F32, MIXED = SpmvParams("f32", window=128), SpmvParams("f64", window=128, mixed=True)
MUTATED = {"spmv": [F32, MIXED]}
ONCE = {"examples": 1, "stalls": False}
SEEDS = {"seeds": st.lists(st.integers(0, 1 << 20), min_size=1, max_size=2)}
ONE_LINE, REPORT = range(1), {"keep": 0, "last": 1, "user": 1}


async def run_random_jobs(bench, seeds, rounds):
    for seed in seeds:
        random_job(bench.params, seed, rounds).queue(bench)
    await bench.drain(linger=5)


@holds("spmv", [F32], lambda params: SEEDS, examples=3)
async def test_random_streams_equal_the_model(bench, seeds):
    await run_random_jobs(bench, seeds, 3)


@pytest.mark.long
@holds("spmv", [F32, MIXED], **ONCE)
async def test_every_beat_and_every_line_takes_one_cycle(bench):
    script = random_job(bench.params, 0, 40, loops=False)
    script.queue(bench)
    await bench.drain(linger=5)
    taken, given = (bench.channels[name].cycles for name in ("s_axis_matrix", "m_axis_y"))
    assert [cycle - taken[0] for cycle in taken] == script.starts
    assert given[-1] - taken[0] == script.now + latency(bench.params) + 1


@pytest.mark.long
@holds("spmv", [F32, MIXED], lambda params: SEEDS, examples=24)
async def test_more_random_streams_equal_the_model(bench, seeds):
    await run_random_jobs(bench, seeds, 4)


def bad_jobs(params):
    """Each way in which the unit can tell that a stream is bad, and each time before any of y."""

    def job(*sweeps, ends=True):
        script = Script(params)
        script.sweep(Sweep.LOAD_CLEAR)
        for sweep in sweeps:
            script.sweep(sweep, ONE_LINE)
        return script.end() if ends else script

    for cut in (each for each in Sweep if each != Sweep.STORE):
        yield job(Sweep.RECYCLE, cut, ends=False) if cut == Sweep.RELOAD else job(cut, ends=False)
    yield job(Sweep.RELOAD)
    yield job(Sweep.RECYCLE)
    yield job(*[Sweep.RECYCLE] * (LOOP_LINES + 1), *[Sweep.RELOAD] * (LOOP_LINES + 1))
    for kind in (Kind.NARROW, Kind.WIDE, 3):
        script = job()
        script.beats[-1] |= kind << KIND.start
        yield script
    script = job(Sweep.CLEAR)
    script.beats[1] |= 3 << KIND.start
    yield script
    for lines in (params.lines - 1, params.lines + 1):
        script = job()
        script.vectors = [script.ordinary(lines * params.banks)]
        yield script


def refused_fetches(params):
    """The last fetch of each is not passed on: it comes with the last beat, or is one too many."""
    script = Script(params)
    script.sweep(Sweep.LOAD_CLEAR)
    script.end().ask()
    yield script
    script = Script(params)
    for _ in range(MAX_FETCHES):
        script.control()
        script.ask()
    for _ in range(MAX_FETCHES):
        script.sweep(Sweep.LOAD_CLEAR, ONE_LINE)
    yield script.end()


async def reports_each_bad_job(bench):
    params = bench.params
    for number, script in enumerate([*bad_jobs(params), *refused_fetches(params)]):
        asked = list(script.fetches.values())
        if len(script.beats) - 1 in script.fetches or len(asked) == MAX_FETCHES:
            asked.pop()
        script.send(bench)
        for vector in script.vectors[: 1 + len(asked)]:
            bench.send("s_axis_x", to_beats(vector, 512))
        bench.expect("m_axis_fetch", asked)
        bench.expect("m_axis_y", [REPORT])
        good = Script(params, number)
        good.sweep(Sweep.LOAD_DIAGONAL, ONE_LINE)
        good.end(ONE_LINE).queue(bench)
    await bench.drain(linger=5)


@holds("spmv", [F32], **ONCE)
async def test_each_kind_of_bad_job_is_reported_and_the_next_is_right(bench):
    await reports_each_bad_job(bench)


@pytest.mark.long
@holds("spmv", [F32, MIXED], examples=8)
async def test_bad_jobs_are_reported_under_stalls(bench):
    await reports_each_bad_job(bench)


@pytest.mark.long
@holds("spmv", [F32, MIXED], **ONCE)
async def test_fetches_the_loop_and_y_fill_to_their_limits(bench):
    params, script = bench.params, Script(bench.params)
    fetch, y = bench.channels["m_axis_fetch"], bench.channels["m_axis_y"]
    y.pauses, fetch.pauses = (itertools.chain([True] * cycles, itertools.repeat(False)) for cycles in (900, 40))
    for batch in range(3):
        for bit in range(MAX_FETCHES - (batch == 0)):
            script.control()
            script.ask(1 << (batch * MAX_FETCHES + bit) % 32)
        for number in range(MAX_FETCHES):
            script.sweep(Sweep.LOAD_DIAGONAL, range(number % params.lines, number % params.lines + 1))
    for kind in (Sweep.RECYCLE, Sweep.RELOAD):
        for _ in range(LOOP_LINES // params.lines):
            script.sweep(kind)
            script.scatter(Kind.WIDE)
    for _ in range(12):
        for _ in range(6):
            script.scatter(Kind.NARROW)
        script.sweep(Sweep.STORE)
    script.end().queue(bench)
    await bench.wait(899)
    assert bench.channels["s_axis_matrix"].waiting, "y never filled"
    await bench.drain(linger=5)


@pytest.mark.long
@holds("spmv", [F32, MIXED], **ONCE)
async def test_a_sweep_counts_as_many_lines_as_the_largest_window_has(bench):
    script, field = Script(bench.params), CONTROL["further_lines"]
    script.sweep(Sweep.LOAD)
    script.sweep(Sweep.CLEAR)
    y = script.end().y()
    script.beats[1] |= (1 << field.width) - 1 << field.start
    script.send(bench)
    bench.send("s_axis_x", to_beats(script.vectors[0], 512))
    bench.expect("m_axis_y", to_beats(y, 512))
    await bench.drain(linger=5)
    _, clear, store = bench.channels["s_axis_matrix"].cycles
    assert store - clear == 1 + (1 << field.width)


@pytest.mark.long
@holds("spmv", [F32, MIXED], **ONCE)
async def test_only_all_ones_is_padding_and_it_spreads_no_nan(bench):
    params, script = bench.params, Script(bench.params)
    fmt = params.format
    for kind in (Kind.NARROW, Kind.WIDE):
        slots = script.slots(kind)
        for bit in range(slots.value_bits):
            script.sweep(Sweep.LOAD_CLEAR if bit == 0 else Sweep.CLEAR)
            script.control(mirror=True)
            script.idle()
            script.scatter(kind, [slots.padding ^ 1 << bit] * slots.size)
            script.sweep(Sweep.STORE)
    nearly = np.array([params.padding ^ 1 << bit for bit in range(fmt.width)], np.uint64).repeat(params.banks)
    for diagonal in to_values(nearly, fmt).reshape(-1, params.window):
        script.sweep(Sweep.LOAD_DIAGONAL, diagonal=diagonal)
        script.sweep(Sweep.STORE)
    script.sweep(Sweep.LOAD_DIAGONAL, x=np.full(params.window, np.nan, fmt.dtype))
    script.scatter(Kind.WIDE)
    script.end().queue(bench)
    await bench.drain(linger=5)


@pytest.mark.long
@holds("spmv", [F32, MIXED], max_cycles=50_000, **ONCE)
async def test_corner_operands_reach_the_multipliers_adders_and_converters(bench):
    params, script = bench.params, Script(bench.params)
    fmt, window, ones = params.format, params.window, np.ones(params.window, params.format.dtype)
    for _ in range(100):
        a, b = (to_values(each, fmt) for each in corner_operands("multiply", fmt, window, script.numbers))
        script.sweep(Sweep.LOAD_DIAGONAL, x=a, diagonal=b)
        script.sweep(Sweep.STORE)
    for round_ in range(100):
        kind = Kind.NARROW if round_ % 4 == 0 else Kind.WIDE
        slots = script.slots(kind)
        a, b = corner_operands("add", fmt, window, script.numbers)
        if slots.value_bits < fmt.width:
            a, b = np.zeros_like(a), corner_operands("add", SINGLE, window, script.numbers)[0]
        script.sweep(Sweep.LOAD_DIAGONAL, x=ones, diagonal=to_values(a, fmt))
        script.control(mirror=False)
        script.idle()
        for beat in itertools.batched(range(window), slots.size, strict=False):
            script.entries(kind, {slot: (at, at, int(b[at])) for slot, at in enumerate(beat)})
        script.sweep(Sweep.STORE)
    script.end().queue(bench)
    await bench.drain(linger=5)


@pytest.mark.long
@holds("spmv", [F32, MIXED], **ONCE)
async def test_any_one_low_bit_of_a_product_breaks_a_tie(bench):
    params, script = bench.params, Script(bench.params)
    fmt, pairs = params.format, []
    for dropped in (fmt.fraction, fmt.fraction + 1):  # the product is below two, or not
        for bit, _ in itertools.product(range(dropped - 1), range(16)):
            a = script.random.getrandbits(fmt.fraction) | 1 << fmt.fraction | 1
            pairs.append((a, (1 << dropped - 1 | 1 << bit) * pow(a, -1, 1 << dropped)))
    one = fmt.bias << fmt.fraction
    operands = np.array([[one | each % (1 << fmt.fraction) for each in pair] for pair in pairs], np.uint64)
    for batch in np.resize(operands, (len(pairs) // params.window + 1, params.window, 2)):
        script.sweep(Sweep.LOAD_DIAGONAL, x=to_values(batch[:, 0], fmt), diagonal=to_values(batch[:, 1], fmt))
        script.sweep(Sweep.STORE)
    script.end().queue(bench)
    await bench.drain(linger=5)
