import itertools
from dataclasses import replace

import pytest
from cocotb.simtime import get_sim_time
from hypothesis import strategies as st

from bitflume.catalogue import find
from bitflume.export import elaborate
from bitflume.ip.axi import hbm_arbiter as ip
from bitflume.models.axi import hbm_arbiter as model
from bitflume.models.axi.hbm_arbiter import Burst
from bitflume.spec.arbiter import COUNTERS, PAGE_BYTES, ArbiterParams, BurstType
from bitflume.spec.errors import ParameterError
from bitflume.verif.axi.arbiter.slaves import hold_back, outside_rams
from bitflume.verif.axi.arbiter.small import DIRECT, ONE_PORT, SMALL, TWO_PORTS, attach, finish
from bitflume.verif.axi.arbiter.traffic import Masters, fresh_memory, full_width, traffic
from bitflume.verif.kit import holds

MUTATED = {"hbm_arbiter": [ONE_PORT, TWO_PORTS, DIRECT]}
OTHERS = [
    ArbiterParams(),
    replace(SMALL, masters=1, width=16, burst_beats=2, port_id_bits=1, channels=1),
    replace(SMALL, masters=1, ports=3, channels=5, burst_beats=64, depth=256),
    replace(SMALL, masters=5, policy="priority", width=1024, burst_beats=16, depth=64, write_only=(0, 3)),
    replace(TWO_PORTS, masters=3, ports=4, stripe_bytes=8, policy="weighted", weights=(64, 1, 2)),
    replace(TWO_PORTS, ports=1, stripe_bytes=8192, base=4 << 20),
    replace(DIRECT, masters=2, read_only=(0,), write_only=(1,), width=512),
    replace(DIRECT, policy="weighted", weights=(1, 2, 3, 4), counter_bits=16),
]
# Beats and sizes. Each illegal length is one bit away from a legal one.
WRAPS = [(2, 2), (4, 2), (8, 2), (16, 2), (2, 0), (4, 1), (8, 0), (8, 1), (16, 0), (16, 1)]
ILLEGAL_WRAPS = [(1, 2), (3, 2), (6, 2), (12, 2), (18, 2), (36, 2), (72, 2), (144, 2)]


async def against_reordering_slaves(bench, reads, writes, seed):
    masters, slaves = attach(bench, faults=True, seed=seed, latency=seed % 3 * 10)
    if seed % 2:
        for slave in slaves:
            slave.wait_for_data()
    masters.send_all(reads, writes)
    watched = {name: channel for name, channel in bench.channels.items() if name.startswith("s_axi")}
    stalls = {name: set() for name in watched}
    bench.start(note_stalls(bench, watched, stalls))
    await finish(masters, slaves)
    for master in range(bench.params.masters if bench.params.counter_bits else 0):
        bus = f"s_axi_{master}_"
        moved = [len(watched[bus + name].beats) if bus + name in watched else 0 for name in "rw"]
        waited = [set().union(*(stalls.get(bus + name, ()) for name in names)) for names in (["ar"], ["aw", "w"])]
        due = [moved[0], len(waited[0]), moved[1], len(waited[1])]
        counted = [int(bench.dut[f"counters_{master}_{name}"].value) for name in COUNTERS]
        assert counted == [each % (1 << bench.params.counter_bits) for each in due]


async def note_stalls(bench, channels, stalls):
    while True:
        await bench.wait(1)
        for name, channel in channels.items():
            if str(bench.dut.rst.value) + str(channel.bus.valid.value) + str(channel.bus.ready.value) == "010":
                stalls[name].add(get_sim_time())


@holds("hbm_arbiter", [ONE_PORT, TWO_PORTS, DIRECT], traffic, examples=12)
async def test_matches_the_model_when_slaves_reorder_interleave_and_fail(bench, reads, writes, seed):
    await against_reordering_slaves(bench, reads, writes, seed)


@pytest.mark.long
@holds("hbm_arbiter", OTHERS, traffic, examples=15, max_cycles=100_000)
async def test_matches_the_model_at_the_ends_of_its_parameters(bench, reads, writes, seed):
    await against_reordering_slaves(bench, reads, writes, seed)


@pytest.mark.long
@holds("hbm_arbiter", [ONE_PORT, TWO_PORTS, DIRECT], traffic, examples=40)
async def test_matches_the_model_under_more_stalls_and_resets(bench, reads, writes, seed):
    await against_reordering_slaves(bench, reads, writes, seed)


@pytest.mark.long
@holds("hbm_arbiter", [ONE_PORT, TWO_PORTS, DIRECT], examples=1, stalls=False)
async def test_every_bit_of_an_address_and_of_a_length_counts(bench):
    params, (masters, slaves) = bench.params, attach(bench, faults=True)
    flipped = [full_width(params, 0, 2)._replace(addr=params.base ^ 1 << bit) for bit in range(params.address_bits)]
    wraps = WRAPS + ILLEGAL_WRAPS * (not params.direct)
    for master in range(params.masters):
        own = [
            *flipped,
            full_width(params, params.channels * params.channel_bytes - 8, 2),
            full_width(params, params.channels * params.channel_bytes, 1),
            full_width(params, 0x554, 0xAB >> master % 2),
            full_width(params, 0x2A9, 0x55 << master % 2)._replace(size=0),
            *(Burst(0, params.base + 0xFFC, beats - 1, size, BurstType.WRAP) for beats, size in wraps),
        ]
        for send, lacking in ((masters.read, params.write_only), (masters.write, params.read_only)):
            for burst in own if master not in lacking else ():
                send(master, burst)
            await bench.drain(linger=0)  # reads and writes share these addresses
    await finish(masters, slaves)


@pytest.mark.long
@holds("hbm_arbiter", [ONE_PORT, TWO_PORTS, DIRECT], examples=1, stalls=False)
async def test_a_reset_at_any_moment_of_busy_traffic_leaves_nothing_behind(bench):
    params = bench.params
    for cycles in [*range(params.depth // 2 + 8, params.depth // 2 + 30), None]:
        masters, slaves = attach(bench, faults=True)
        for master, number in itertools.product(range(params.masters), range(4)):
            outside = (number == 1 and not params.direct) << params.span_bits
            burst = full_width(params, outside + master * PAGE_BYTES + 56 * number, 6)
            if master not in params.write_only:
                masters.read(master, burst)
            if master not in params.read_only:
                masters.write(master, burst._replace(addr=burst.addr + params.masters * PAGE_BYTES))
        if cycles:
            await bench.wait(cycles)
            for slave in slaves:
                slave.task.cancel()
            await bench.reset()
    await finish(masters, slaves)


@pytest.mark.long
@holds("hbm_arbiter", [DIRECT], examples=10)
async def test_a_direct_arbiter_passes_no_answer_during_reset(bench):
    for channel, beat in (("r", {"data": 5, "resp": 0, "last": 1}), ("b", {"resp": 0})):
        bench.send(f"m_axi_0_{channel}", [beat | {"id": 1}])
        bench.expect(f"s_axi_{int(channel == 'b')}_{channel}", [beat | {"id": 1}])
    await bench.drain()


@holds("hbm_arbiter", [TWO_PORTS, DIRECT], traffic, examples=8)
async def test_matches_the_model_on_cocotbext_axis_ram(bench, reads, writes, seed):
    """With `direct` the RAM steps through narrow, FIXED and WRAP bursts itself, which checks the model too."""
    params, masters = bench.params, Masters(bench, fresh_memory(bench.params), seed)
    touched = {each.address for own in reads + writes for burst in own for each in model.targets(burst, params) if each}
    ram = outside_rams(bench, {address: masters.memory.initial(address) for address in touched})
    masters.send_all(reads, writes)
    await masters.finish()
    for address in touched:
        assert int.from_bytes(ram.read(address, params.beat_bytes), "little") == masters.memory.read(address)[0]


@holds("hbm_arbiter", [ONE_PORT], examples=1, stalls=False, max_cycles=2000)
async def test_bursts_at_the_edges(bench):
    params, (masters, slaves) = bench.params, attach(bench)
    longest = full_width(params, PAGE_BYTES - 256 * params.beat_bytes, 256)
    masters.read(0, longest)
    masters.write(1, longest._replace(addr=longest.addr + PAGE_BYTES))
    masters.read(1, full_width(params, 64, 2 * params.piece_beats))  # ends on a boundary: no stray piece follows
    two_bytes = [{"data": 0xAA << 24, "strb": 0b1000, "last": 0}, {"data": 0xBB, "strb": 0b0001, "last": 1}]
    masters.write(0, Burst(1, params.base + 0xF, 1, 2), two_bytes)
    masters.read(2, full_width(params, params.channels * params.channel_bytes - 4, 2))  # runs off the page and the map
    await finish(masters, slaves)
    memory, low = slaves[0].memory, params.base + 0xC
    assert memory.written[low] == memory.initial(low) & 0x00FFFFFF | 0xAA << 24
    assert memory.written[low + 4] == memory.initial(low + 4) & 0xFFFFFF00 | 0xBB
    assert [beat["resp"] for beat in bench.channels["s_axi_2_r"].beats] == [0, 3]


@holds("hbm_arbiter", [ONE_PORT], lambda params: {"beats": st.integers(30, 50)}, examples=3)
async def test_a_copy_through_a_slave_that_serves_one_at_a_time(bench, beats):
    """The master has no buffer: it sends the write's address first, and takes a beat only when it can pass it on."""
    params, (masters, [slave]) = bench.params, attach(bench)
    slave.one_at_a_time()
    masters.request(0, "aw", full_width(params, PAGE_BYTES, beats))
    await bench.until(lambda: bench.channels["s_axi_0_aw"].beats)
    masters.request(0, "ar", full_width(params, 0, beats))
    hold_back(
        bench, "s_axi_0_r", lambda: len(bench.channels["s_axi_0_r"].beats) > len(bench.channels["s_axi_0_w"].beats)
    )
    for _ in range(beats):
        [beat] = await bench.receive("s_axi_0_r", 1)
        bench.send("s_axi_0_w", [{"data": beat["data"], "strb": 0xF, "last": beat["last"]}])
    assert await bench.receive("s_axi_0_b", 1) == [{"id": 0, "resp": 0}]
    sources = range(params.base, params.base + 4 * beats, 4)
    assert slave.memory.written == {address + PAGE_BYTES: slave.memory.initial(address) for address in sources}


@holds("hbm_arbiter", [TWO_PORTS], examples=1, stalls=False, max_cycles=2000)
async def test_two_ports_that_share_one_link_for_writes(bench):
    """Whichever port's address is taken holds the link until its data has come, as in the HBM's switch."""
    masters, slaves = attach(bench)

    def owes_data(slave):
        return len(slave.w.beats) < sum(request["len"] + 1 for request in slave.aw.beats)

    for slave, turn in zip(slaves, (0, 10), strict=True):
        hold_back(bench, slave.aw.label, lambda s=slave, t=turn: s.aw.cycle % 20 != t or any(map(owes_data, slaves)))
        hold_back(bench, slave.w.label, lambda slave=slave: not owes_data(slave))
    for master in (0, 1):
        masters.write(master, full_width(bench.params, master * PAGE_BYTES + 48, 40))
    await finish(masters, slaves)


@holds(
    "hbm_arbiter",
    [ONE_PORT],
    lambda params: {"stuck": st.sampled_from(["r", "w", "b"])},
    examples=3,
    stalls=False,
    max_cycles=2000,
)
async def test_a_stalled_master_blocks_nobody_and_can_resume(bench, stuck):
    params, (masters, slaves) = bench.params, attach(bench)
    channel, others_done = bench.channels[f"s_axi_0_{stuck}"], []
    hold_back(bench, channel.label, lambda: len(channel.beats) >= 2 and not others_done)
    for index in range(70):
        masters.read(0, full_width(params, 4 * index, 1))
        masters.write(0, full_width(params, PAGE_BYTES + 16 * index, 3 if index == 0 else 1))
    await bench.wait(260)
    assert len(channel.beats) <= 3
    masters.read(1, full_width(params, 0, 30))
    masters.write(1, full_width(params, 2 * PAGE_BYTES, 30))
    await bench.receive("s_axi_1_r")
    others_done += await bench.receive("s_axi_1_b", 1)
    await finish(masters, slaves)


def test_only_the_paths_that_exist_are_elaborated():
    design = find("hbm_arbiter").export(replace(ONE_PORT, read_only=(0, 1, 2)))
    assert not any("write" in name for name in design.sources)
    assert not any(port.name.endswith("wvalid") for port in design.ports)


def test_a_ports_unused_direction_is_tied_off():
    ports = ip.ports(replace(DIRECT, read_only=(0, 1, 2, 3), write_only=())) | {"m_axi": ip.ports(DIRECT)["m_axi"]}
    design = elaborate("top", ip.hbm_arbiter, ports)
    assert "assign m_axi_0_awvalid = 1'" in design.sources["top.v"]


def test_buses_must_fit_the_parameters():
    with pytest.raises(ParameterError, match="3 masters with these bits"):
        elaborate("top", ip.hbm_arbiter, ip.ports(ONE_PORT) | {"params": replace(ONE_PORT, id_bits=1)})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"read_only": (4,)}, "masters 0 to 3"),
        ({"read_only": (1,), "write_only": (1,)}, "at most once"),
        ({"weights": (1, 2, 3, 4)}, "policy=weighted"),
        ({"policy": "weighted", "weights": (1, 2)}, "each of the 4 masters"),
        ({"masters": 8, "direct": True}, "port_id_bits must be at least 7"),
        ({"direct": True, "ports": 2}, "direct needs"),
        ({"ports": 4, "channels": 2}, "at least as many channels"),
        ({"address_map": "interleaved", "channels": 3}, "power of two"),
        ({"address_map": "interleaved", "stripe_bytes": 32}, "two beats"),
        ({"depth": 32}, "four bursts"),
        ({"base": 4096}, "multiple of 0x400000000"),
        ({"address_bits": 32}, "past address_bits=32"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(settings, message):
    with pytest.raises(ParameterError, match=message):
        ArbiterParams(**settings)


def test_the_models_map_by_example():
    contiguous = ArbiterParams(ports=2, channels=4, channel_mib=256)
    assert [model.locate(address, contiguous) for address in (0x1FFF_FFFF, 0x2000_0000, 0x4000_0000)] == [
        (0, 0x1FFF_FFE0),
        (1, 0x2000_0000),
        None,
    ]
    interleaved = replace(contiguous, address_map="interleaved", stripe_bytes=256)
    assert [model.locate(address, interleaved) for address in (0x120, 0x300, 0x420)] == [
        (0, 0x1000_0020),
        (1, 0x3000_0000),
        (0, 0x120),
    ]
