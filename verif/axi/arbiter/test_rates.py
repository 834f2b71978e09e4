"""The exported Verilog on the U55C's memory model. Its channels are made small, which changes no timing here."""

from dataclasses import replace

import pytest

from bitflume.platforms import load_card
from bitflume.sim import Simulator
from bitflume.spec.arbiter import ArbiterParams
from bitflume.verif.axi.arbiter.load import Job, Load

PARAMS = ArbiterParams(masters=8, width=512, policy="weighted", weights=(1, 1, 1, 1, 2, 3, 4, 8))
CHANNEL_GB_PER_S = 13.0


@pytest.fixture(scope="module")
def device():
    card = load_card("u55c")
    with Simulator(replace(card, memory=replace(card.memory, channel_mib=4))) as device:
        yield device


@pytest.fixture(scope="module")
def load(device):
    return Load(device, PARAMS)


@pytest.fixture
def buffer(device):
    buffer = device.allocate(device.card.channel_bytes)
    yield buffer
    buffer.free()


@pytest.mark.parametrize("job", [Job.READS, Job.WRITES], ids=["reads", "writes"])
@pytest.mark.parametrize("masters", [range(4), range(4, 8), range(8)], ids=["four-equal", "four-unequal", "eight"])
def test_masters_share_the_whole_port_by_their_weights(load, buffer, job, masters):
    alone = load.measure(buffer, {0: job}, cycles=30_000)
    together = load.measure(buffer, dict.fromkeys(masters, job), cycles=120_000)  # a round of eight takes 500
    assert alone.gb_per_s > 0.95 * CHANNEL_GB_PER_S
    assert together.gb_per_s > 0.95 * alone.gb_per_s
    assert together.share_error(PARAMS) < 0.02


@pytest.mark.parametrize("stall", [Job.LEAVES_DATA, Job.LEAVES_RESPONSES, Job.WITHHOLDS_DATA], ids=lambda job: job.name)
def test_a_master_that_stalls_for_good_costs_the_rest_nothing(load, buffer, stall):
    job = Job.READS if stall == Job.LEAVES_DATA else Job.WRITES
    rates = load.measure(buffer, {0: job, 1: job, 2: job, 7: job | stall}, cycles=30_000)
    assert rates.beats[7] == 0
    assert rates.gb_per_s > 0.95 * CHANNEL_GB_PER_S


def test_random_reads_across_four_channels_beat_rama(device, load):
    buffer = device.allocate(4 * device.card.channel_bytes)
    assert len(buffer.placement.channels) == 4
    assert load.measure(buffer, {0: Job.READS | Job.SCATTERS}, 64, cycles=30_000).gb_per_s > 6.4
    buffer.free()
