import itertools

import numpy as np
from hypothesis import strategies as st

from bitflume.catalogue import Block
from bitflume.spec.dma import Fault
from bitflume.spec.kernel import CULPRIT_SHIFT
from bitflume.spec.stencil_block import StencilParams
from bitflume.spec.stream import BEAT_BYTES
from bitflume.verif.kit import holds
from bitflume.verif.stencil.jobs import SAMPLES, SampleParams, draw_job, padded_job
from bitflume.verif.stencil.rig import Rig

SMALL = StencilParams(dtype="i32", dimensions=3, components=True, lanes=2, steps=2, line=8, plane=8)
ONCE = {"examples": 1, "stalls": False, "max_cycles": 100_000}
SEEDS = st.integers(0, 1 << 20)


class Sample(Block):
    def kernel(self, params):
        return params.pipeline.kernel()


async def equals_the_model(bench, seeds, cells):
    rig = Rig(bench, seeds[0])
    await bench.out_of_reset()
    await bench.wait(1)
    for seed in seeds:
        await rig.run(draw_job(rig.pipeline, seed, cells))


SAMPLE, OTHERS = Sample("sample", "", SampleParams, ""), [SampleParams(name) for name in SAMPLES]
JOBS = {"seeds": st.lists(SEEDS, min_size=1, max_size=2)}


@holds("stencil", [SMALL], lambda params: JOBS, examples=4, max_cycles=200_000)
async def test_equals_the_model(bench, seeds):
    await equals_the_model(bench, seeds, 30)


@holds(SAMPLE, OTHERS, lambda params: JOBS, examples=3, max_cycles=50_000)
async def test_other_stencils_equal_the_model(bench, seeds):
    await equals_the_model(bench, seeds, 60)


@holds("stencil", [SMALL], **ONCE)
async def test_borders_hold_in_every_tile(bench):
    rig = Rig(bench, 0)
    await bench.wait(1)

    def has_tiles_and_borders(job):
        size, low, high = ([job.registers[f"{name}_{axis}"] for axis in range(3)] for name in ("size", "low", "high"))
        is_bordered = all(0 < first < end < count < 99 for first, end, count in zip(low, high, size, strict=True))
        return is_bordered and min(high[:2]) > 5 and job.registers["steps"] == 2

    await rig.run(next(filter(has_tiles_and_borders, (draw_job(rig.pipeline, seed, 8) for seed in itertools.count()))))


async def ends_a_wild_box(bench, seed):
    """One axis is far too long, and no bound masks it."""
    rig = Rig(bench, seed, latency=3 + seed % 40)
    await bench.out_of_reset()
    await bench.wait(1)
    stencil = rig.pipeline.stencil
    axis = rig.random.integers(stencil.rank)
    job = draw_job(rig.pipeline, int(rig.random.integers(2**32)), 30)
    wild = {
        f"size_{each}": max(1, np.int32(np.uint32(job.registers[f"size_{each}"])).item())
        for each in range(stencil.rank)
    }
    wild |= {f"size_{axis}": int(rig.random.integers(2**20, 2**31)), "steps": rig.pipeline.steps}
    for number in range(len(stencil.stages)):
        wild |= {
            name: far for bounds in stencil.bounds(number) for name, far in zip(bounds, (0, 2**31 - 1), strict=True)
        }
    await rig.load(job._replace(registers=job.registers | wild))
    assert await rig.host.run() == Fault.ADDRESS
    rig.memory_holds(rig.read_back(job))
    await rig.run(job)


@holds("stencil", [SMALL], lambda params: {"seed": SEEDS}, examples=3, max_cycles=100_000)
async def test_a_wild_box_ends_early_and_the_next_job_is_right(bench, seed):
    await ends_a_wild_box(bench, seed)


@holds(SAMPLE, OTHERS, lambda params: {"seed": SEEDS}, examples=3, max_cycles=100_000)
async def test_a_wild_box_ends_early_for_several_outputs(bench, seed):
    await ends_a_wild_box(bench, seed)


@holds("stencil", [SMALL], **ONCE)
async def test_reports_a_bad_job_and_runs_the_next(bench):
    await reports_bad_jobs(bench, (5, 2, 1, 1))


async def reports_bad_jobs(bench, size):
    rig = Rig(bench)
    await bench.wait(1)
    job = padded_job(rig.pipeline, size)

    def cut(name, short_by):
        end = job.registers[f"{name}_offset"] + sum(
            (count - 1) * job.registers.get(f"{name}_stride_{axis}", 1) for axis, count in enumerate(size)
        )
        return job._replace(buffers=job.buffers | {name: job.buffers[name][: end + 1 - short_by]})

    async def status(job, broken=None, **changes):
        """For a job whose results have no defined value."""
        await rig.load(job)
        if broken:
            address = rig.placed[broken].address + 4 * job.registers[f"{broken}_offset"]
            rig.broken.add(address - address % BEAT_BYTES)
        rig.held |= changes
        await rig.host.run(**changes)
        return divmod(await rig.host.read("status"), 1 << CULPRIT_SHIFT)[::-1]

    assert await rig.run(padded_job(rig.pipeline, size, steps=rig.pipeline.steps + 1)) == Fault.CORE
    assert await rig.run(cut("u_out", 1)) == Fault.ADDRESS
    assert await rig.run(padded_job(rig.pipeline, size, u_out_offset=-1)) == Fault.ADDRESS
    assert await status(cut("u_in", 0)) == (0, 0)
    assert await status(cut("u_in", 1)) == (Fault.ADDRESS, 1)
    assert await status(job, u_in_offset=-1) == (Fault.ADDRESS, 1)
    assert await status(job, u_in_address=2) == (Fault.ADDRESS, 1)
    assert await status(job, u_out_address=1) == (Fault.ADDRESS, 2)
    assert await status(job, "u_in") == (Fault.READ, 1)
    assert await status(job, "u_out") == (Fault.WRITE, 2)
    assert await rig.run(job) == 0
