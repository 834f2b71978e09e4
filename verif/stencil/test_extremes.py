"""The block `stencil` with its registers, buffers and rates at their ends."""

import math

import numpy as np
import pytest

from bitflume.ip.stencil.engine import WRITE_BUFFER_BEATS
from bitflume.ip.stencil.inlet import BUFFER_BEATS
from bitflume.spec.dma import DmaParams, Fault
from bitflume.spec.registers import CONTROL, GLOBAL_INTERRUPT_ENABLE, INTERRUPT_ENABLE, INTERRUPT_STATUS, Control
from bitflume.spec.stencil_block import StencilParams
from bitflume.spec.stream import BEAT_BYTES
from bitflume.verif.axi.arbiter.slaves import hold_back
from bitflume.verif.kit import holds
from bitflume.verif.stencil.jobs import draw_job, padded_job
from bitflume.verif.stencil.rig import Rig
from bitflume.verif.stencil.test_stencil import ONCE, SEEDS, ends_a_wild_box, reports_bad_jobs

# Rows of several bursts, and a halo of a word and a half. Integers hide no wrong cell.
DEEP = StencilParams(dtype="i32", dimensions=3, components=True, lanes=4, steps=3, line=256, plane=8)
MUTATED = {"stencil": [DEEP]}
ONE_CELL = (1, 1, 1, 1)
PIPELINE_CYCLES = 64  # from the first read to the last response, with three steps

pytestmark = pytest.mark.long


async def attach(bench, seed=0, latency=3):
    rig = Rig(bench, seed, latency)
    await bench.out_of_reset()
    await bench.wait(1)
    return rig


@holds("stencil", [DEEP], lambda params: {"seed": SEEDS}, examples=14, max_cycles=200_000)
async def test_cells_anywhere_in_memory_equal_the_model(bench, seed):
    rig = await attach(bench, seed)
    size = [int(rig.random.integers(1, most)) for most in (24, 5, 3, 3)]
    bounds = {f"low_{axis}": int(rig.random.integers(-4, count // 2 + 1)) for axis, count in enumerate(size)}
    bounds |= {f"high_{axis}": int(rig.random.integers(count // 2 + 1, count + 5)) for axis, count in enumerate(size)}
    await rig.run(padded_job(rig.pipeline, size, seed, **bounds), spread=True)


@holds("stencil", [DEEP], **ONCE)
async def test_registers_read_back_and_interrupts_follow_jobs(bench):
    rig = await attach(bench)
    bus, layout = rig.host.bus, rig.host.layout
    for half, names in ((bus.write_if, ("aw", "w", "b")), (bus.read_if, ("ar", "r"))):
        for name in names:
            getattr(half, f"{name}_channel").set_pause_generator(iter(rig.random.random(3000) < 0.3))
    words = {
        offset: (1 << min(32, each.bits - 32 * place)) - 1
        for each in layout.arguments
        for place, offset in enumerate(layout.offsets[each.name])
    }
    first, masks = min(words), np.array(list(words.values()), np.uint32).view(np.uint8)
    held, noise = np.zeros_like(masks), rig.random.integers(256, size=len(masks), dtype=np.uint8)
    for data, step in ((noise, len(masks)), (~noise, 1), (noise, 3), (held.copy(), len(masks))):
        for phase in (0, step):
            assert (await bus.read(first, len(masks))).data == (held & masks).tobytes()
            for at in range(phase, len(masks), 2 * step):
                await bus.write(first + at, data[at : at + step].tobytes())
                held[at : at + step] = data[at : at + step]
    await bus.write_dword(first, 5)
    for outside in [max(layout.offsets["status"]) + 4, *(first | 1 << bit for bit in range(8, 12))]:
        await bus.write_dword(outside, 0xFFFFFFFF)
        assert [await bus.read_dword(outside), await bus.read_dword(first)] == [0, 5]

    idle = 1 << Control.IDLE
    for enabled, master in ((1, 1), (2, 1), (3, 0), (0, 1)):
        await bus.write_dwords(GLOBAL_INTERRUPT_ENABLE, [master, enabled])
        await bus.write_dword(CONTROL, 1 << Control.START)
        await bench.wait(10)
        finished = idle | 1 << Control.DONE | 1 << Control.READY
        assert await bus.read_dwords(CONTROL, 4) == [finished, master, enabled, enabled]
        assert bench.dut.irq.value == bool(enabled and master)
        await bus.write_dword(INTERRUPT_STATUS, enabled)
        assert [await bus.read_dword(each) for each in (CONTROL, INTERRUPT_ENABLE, INTERRUPT_STATUS)] == [
            idle,
            enabled,
            0,
        ]
        assert not bench.dut.irq.value


@holds("stencil", [DEEP], **ONCE)
async def test_a_job_restarts_by_itself_and_keeps_its_faults(bench):
    rig, job = await attach(bench), padded_job(DEEP.pipeline, ONE_CELL)
    await rig.load(job)
    answers, address = rig.slaves[1].b.beats, rig.placed["u_out"].address
    rig.broken.add(address - address % BEAT_BYTES)
    await rig.host.bus.write_dword(CONTROL, 1 << Control.START | 1 << Control.AUTO_RESTART)
    await bench.until(lambda: answers)
    rig.broken.clear()
    await bench.wait(40)
    assert await rig.host.bus.read_dword(CONTROL) == sum(1 << bit for bit in Control if bit != Control.IDLE)
    await rig.host.bus.write_dword(CONTROL, 0)
    assert await rig.host.finish() == Fault.WRITE
    await bench.wait(100)
    assert len(answers) == 2
    rig.check(job, 0)


@holds("stencil", [DEEP], **ONCE)
async def test_reports_each_kind_of_bad_job(bench):
    await reports_bad_jobs(bench, (21, 2, 1, 1))


@holds("stencil", [DEEP], **ONCE)
async def test_reports_a_bad_job_in_its_last_tile(bench):
    await reports_bad_jobs(bench, (DEEP.line + 5, 1, 1, 1))


@holds("stencil", [DEEP], lambda params: {"seed": SEEDS}, examples=16, max_cycles=200_000)
async def test_a_wild_box_ends_early(bench, seed):
    await ends_a_wild_box(bench, seed)


@holds("stencil", [DEEP], **ONCE)
async def test_jobs_that_do_nothing_and_arrays_that_are_off(bench):
    rig = await attach(bench)
    for bit in range(2, 32):
        assert await rig.run(padded_job(rig.pipeline, ONE_CELL, steps=1 << bit)) == Fault.CORE
    for axis in range(4):
        for size in (0, -1, 1 - 2**31):
            await rig.run(padded_job(rig.pipeline, ONE_CELL, **{f"size_{axis}": size}))
    assert not rig.slaves[0].ar.beats
    for steps in range(rig.pipeline.steps):
        await rig.run(padded_job(rig.pipeline, (3, 2, 1, 1), steps=steps))
    job = padded_job(rig.pipeline, (7, 1, 1, 1))
    for name, data in job.buffers.items():
        await rig.run(job._replace(buffers=job.buffers | {name: data[:0]}))
    await rig.run(job)


@holds("stencil", [DEEP], **ONCE)
async def test_bounds_far_outside_the_box(bench):
    rig = await attach(bench)
    for bit in range(2, 31):
        bounds = {f"{name}_{axis}": far for name, far in (("low", -1 << bit), ("high", 1 << bit)) for axis in range(4)}
        await rig.run(padded_job(rig.pipeline, (2, 1, 1, 1), bit, **bounds))
        name, far = ("low", 1 << bit) if bit & 4 else ("high", ~(1 << bit) + 3)
        await rig.run(padded_job(rig.pipeline, (2, 1, 1, 1), bit, **bounds | {f"{name}_{bit % 4}": far}))


@holds("stencil", [DEEP], **ONCE)
async def test_a_box_that_is_long_on_one_axis(bench):
    rig = await attach(bench)
    for axis, cells in [*enumerate((530, 140, 270, 36)), *enumerate((512, 128, 256, 32))]:
        size = [cells if each == axis else 1 for each in range(4)]
        await rig.run(padded_job(rig.pipeline, size, **{f"low_{axis}": cells // 3, f"high_{axis}": cells - 3}))


@holds("stencil", [DEEP], **ONCE)
async def test_a_word_a_cycle_whatever_the_latency(bench):
    rig = await attach(bench)
    (reads, writes), (halo, *_) = rig.slaves, rig.pipeline.layout.halo
    for cells, latency in ((1, 3), (6, 3), (90, 100), (270, 3)):
        reads.latency, first = latency, len(reads.ar.cycles)
        await rig.run(padded_job(rig.pipeline, (cells, 2, 1, 1)))
        runs = [min(DEEP.line - halo, cells - start) + halo for start in range(0, cells, DEEP.line - halo)]
        words = (2 + halo) * (1 + halo) * sum(math.ceil(run / DEEP.lanes) for run in runs)
        assert writes.b.cycles[-1] - reads.ar.cycles[first] <= words + latency + PIPELINE_CYCLES


@holds("stencil", [DEEP], **ONCE)
async def test_waits_while_any_channel_of_memory_does(bench):
    rig, pausing = await attach(bench), {}  # the share of cycles, by channel
    reads, writes = rig.slaves
    for channel in (reads.r, writes.aw, writes.w, writes.b):
        hold_back(bench, channel.label, lambda channel=channel: rig.random.random() < pausing.get(channel, 0))
    dma = DmaParams()
    for blocked, watched, size, transfers, beats in (
        (reads.r, reads.ar, (1, 2, 3, 1), dma.bursts + 1, 0),
        (reads.r, reads.ar, (70, 1, 1, 1), 0, BUFFER_BEATS - dma.burst_beats + 1),
        (writes.w, writes.aw, (70, 2, 9, 1), 0, WRITE_BUFFER_BEATS),
        (writes.aw, writes.w, (2, 2, 50, 1), WRITE_BUFFER_BEATS + 1, 0),
        (writes.b, writes.aw, (2, 2, 70, 1), dma.bursts + 1, 0),
    ):
        job, before = padded_job(rig.pipeline, size), len(watched.beats)
        await rig.load(job)
        pausing[blocked] = 1
        running, moved = bench.start(rig.host.run()), None
        while moved != (moved := len(reads.ar.beats) + len(watched.beats)):
            await bench.wait(150)
        passed = watched.beats[before:]
        assert not running.done()
        assert len(passed) >= transfers and sum(each.get("len", 0) + 1 for each in passed) >= beats
        pausing[blocked] = 0.8  # so that it stays full, and each beat waits its own time
        await bench.wait(400)
        pausing.clear()
        await running
        rig.check(job, await rig.host.read("status"))


@holds("stencil", [DEEP], **ONCE)
async def test_grids_that_fill_their_buffers(bench):
    """The halo then reaches outside, at either end and in mid-burst."""
    rig = await attach(bench)
    for seed in range(6):
        await rig.run(draw_job(rig.pipeline, seed, 30))
    for cells in (3, 40, 100):
        inside = {"low_0": 1, "high_0": cells - 1, "low_1": 1, "high_1": 2, "low_2": 1, "high_2": 2}
        job = padded_job(rig.pipeline, (cells, 3, 3, 1), cells, **inside)
        tight = {name: job.registers[name.replace("u_in", "u_out")] for name in job.registers if "u_in" in name}
        buffers = job.buffers | {"u_in": job.buffers["u_in"][: 9 * cells]}
        await rig.run(job._replace(registers=job.registers | tight, buffers=buffers))


@holds("stencil", [DEEP], **ONCE)
async def test_rows_that_begin_before_their_buffer_give_the_cells_within_it(bench):
    rig, cells = await attach(bench), 250
    for seed in range(8):
        strides = {f"u_in_stride_{axis}": int(rig.random.integers(20, 90)) for axis in (1, 2)}
        reach = max(strides.values())
        job = padded_job(rig.pipeline, (cells, 1, 1, 1), seed, u_in_offset=0, low_0=reach, **strides)
        count = cells + reach + int(rig.random.integers(600))
        await rig.run(job._replace(buffers=job.buffers | {"u_in": job.buffers["u_in"][:count]}))
