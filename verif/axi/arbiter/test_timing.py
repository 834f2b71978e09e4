"""What no comparison of data shows: latency, rate, turns, and how much each buffer holds."""

import itertools
import math

import pytest

from bitflume.ip.axi.hbm_arbiter import read_latency
from bitflume.models.axi.hbm_arbiter import Scheduler
from bitflume.spec.arbiter import PAGE_BYTES
from bitflume.verif.axi.arbiter.slaves import hold_back
from bitflume.verif.axi.arbiter.small import DIRECT, ONE_PORT, TWO_PORTS, attach, finish
from bitflume.verif.axi.arbiter.traffic import full_width
from bitflume.verif.kit import holds

MUTATED = {"hbm_arbiter": [ONE_PORT, TWO_PORTS, DIRECT]}
ONCE = {"examples": 1, "stalls": False, "max_cycles": 8000}


def users(params, channel):
    lacking = params.write_only if channel == "ar" else params.read_only
    return [master for master in range(params.masters) if master not in lacking]


def senders(masters):
    return {"ar": masters.read, "aw": masters.write}


def own_burst(params, master, channel, beats, number=0):
    """One that no other master or direction touches. All go to port 0, if they are no longer than a piece."""
    return full_width(params, (2 * master + (channel == "aw")) * 4 * PAGE_BYTES + 128 * number, beats)


def blockage(bench):
    """The channels that are named in this set are paused."""
    stuck = set()
    for name in bench.channels:
        hold_back(bench, name, lambda name=name: name in stuck)
    return stuck


async def head_start(bench, stuck, channel):
    """Holds the addresses back until the tables are clear and the writes' data is in hand."""
    stuck.update(f"s_axi_{master}_{channel}" for master in range(bench.params.masters))
    await bench.wait(bench.params.depth // 2)
    stuck.clear()


@holds("hbm_arbiter", [ONE_PORT, TWO_PORTS, DIRECT], **ONCE)
async def test_adds_its_stated_latency_and_passes_beats_on_as_they_come(bench):
    params, (masters, slaves) = bench.params, attach(bench)
    await bench.wait(max(params.depth // 2, 1 << params.port_id_bits))
    for master, (port, slave) in itertools.product(users(params, "ar"), enumerate(slaves)):
        ar, r, first = bench.channels[f"s_axi_{master}_ar"], bench.channels[f"s_axi_{master}_r"], len(slave.r.beats)
        held = [first + 1]
        hold_back(bench, slave.r.label, lambda slave=slave, held=held: len(slave.r.beats) in held)
        masters.read(master, full_width(params, 2 * port * params.stripe_bytes, 4))
        await bench.wait(30)
        held.clear()
        await bench.drain(linger=0)
        asked = ar.cycles[-1] - params.direct  # a direct master is ready only with the port
        assert r.cycles[-4] - asked - (slave.r.cycles[first] - slave.ar.cycles[-1]) == read_latency(params)
    for master in users(params, "aw"):
        masters.write(master, full_width(params, PAGE_BYTES, 1))
        await bench.drain(linger=2)
        aw, b, port = bench.channels[f"s_axi_{master}_aw"], bench.channels[f"s_axi_{master}_b"], slaves[0]
        delays = port.aw.cycles[-1] - aw.cycles[-1], port.w.cycles[-1] - aw.cycles[-1], b.cycles[-1] - port.b.cycles[-1]
        assert delays == ((0, 1, 0) if params.direct else (5, 12, 4))


@pytest.mark.long
@holds("hbm_arbiter", [ONE_PORT, DIRECT], **ONCE)
async def test_a_port_moves_a_beat_a_cycle_or_a_piece_every_other(bench):
    params, (masters, [slave]), stuck = bench.params, attach(bench), blockage(bench)
    for (channel, send), beats in itertools.product(senders(masters).items(), (4, 1)):
        data = slave.r if channel == "ar" else slave.w
        for sharing in [*([each] for each in users(params, channel)), users(params, channel)]:
            first = len(data.cycles)
            for number, master in itertools.product(range(20), sharing):
                send(master, own_burst(params, master, channel, beats, number))
            await head_start(bench, stuck, channel)
            await bench.drain(linger=0)
            pieces = 10 * len(sharing)  # the last few writes are slower, when little data is left in hand
            assert data.cycles[first + pieces * beats] - data.cycles[first] <= pieces * max(beats, 2) + (beats == 1)
    await finish(masters, [slave])


@holds("hbm_arbiter", [ONE_PORT, DIRECT], **ONCE)
async def test_busy_masters_are_granted_in_the_models_order(bench):
    params, (masters, [slave]), stuck = bench.params, attach(bench, latency=3), blockage(bench)
    for channel, send in senders(masters).items():
        beats, port = dict(zip(users(params, channel), (4, 2, 1), strict=False)), getattr(slave, channel)
        for number, master in itertools.product(range(90), beats):
            send(master, own_burst(params, master, channel, beats[master], number))
        await head_start(bench, stuck, channel)
        await bench.until(lambda port=port: len(port.beats) >= 100)
        scheduler, requests = Scheduler(params.policy, list(map(params.weight, beats))), dict(enumerate(beats.values()))
        due = [requests[each] for _ in range(120) if (each := scheduler.decide(requests)) is not None]
        assert [request["len"] + 1 for request in port.beats[:100]] == due[:100]


@holds("hbm_arbiter", [TWO_PORTS], **ONCE)
async def test_interleaved_writes_take_an_id_for_each_channel(bench):
    params, (masters, slaves) = bench.params, attach(bench)
    for master in range(params.masters):
        masters.write(master, own_burst(params, master, "aw", 32))
        await bench.drain(linger=0)
    for slave in slaves:
        assert [request["id"] for request in slave.aw.beats] == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.long
@holds("hbm_arbiter", [ONE_PORT, TWO_PORTS], **ONCE)
async def test_each_buffer_holds_what_it_should_time_after_time(bench):
    params, (masters, slaves), stuck = bench.params, attach(bench, faults=True), blockage(bench)
    port, depth = slaves[0], params.depth
    await bench.wait(depth)

    async def passes(blocked, watched, channel, master, beats, bursts):
        """The beats that `watched` moves while `blocked` moves none."""
        stuck.add(blocked)
        before, latest = len(watched.beats), None
        for number in range(bursts):
            senders(masters)[channel](master, own_burst(params, master, channel, beats, number))
        while latest != len(watched.beats):
            latest = len(watched.beats)
            await bench.wait(20)
        stuck.clear()
        await bench.drain(linger=5)
        return latest - before

    for master in users(params, "ar"):
        for beats in (1, 3, 4):
            in_flight = min(math.ceil(depth / 2 / beats) + 1, 1 << params.port_id_bits)
            assert await passes(port.r.label, port.ar, "ar", master, beats, in_flight + 2) == in_flight
        assert await passes(f"s_axi_{master}_r", port.r, "ar", master, 1, depth) == depth - params.piece_beats + 2
    for master in users(params, "aw"):
        bus = f"s_axi_{master}_"
        assert await passes(bus + "aw", bench.channels[bus + "w"], "aw", master, 4, depth // 4) == depth * 7 // 8 + 1
        for answers in (bus + "b", port.b.label):
            assert 48 < await passes(answers, port.aw, "aw", master, 1, 67) <= 57
    await finish(masters, slaves)
