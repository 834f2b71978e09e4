import itertools
import random

from hypothesis import strategies as st

from bitflume.ip.axi.dma_write import latency
from bitflume.models.axi.dma import Command, places, write
from bitflume.spec.dma import Fault
from bitflume.verif.axi.transfers import (
    ALIGNED,
    CONFIGS,
    CONTIGUOUS,
    TILED,
    attach_ram,
    bursts,
    check_bursts,
    command_beat,
    commands,
    fresh_memory,
)
from bitflume.verif.kit import holds, to_beats


def jobs(params):
    """Commands, each with how many bytes too long its vector is."""
    excess = (
        st.sampled_from([0, 0, 0, 1, -1, params.beat_bytes, -params.beat_bytes]) | st.just(0) | st.integers(-60, 40)
    )
    return st.lists(st.tuples(commands(params), excess), min_size=1, max_size=6)


async def sends_addresses_only_with_their_data(bench):
    aw, w = bench.channels["m_axi_aw"], bench.channels["m_axi_w"]
    while True:
        await bench.wait(1)
        owed = sum(beat["len"] + 1 for beat in aw.beats) > len(w.beats) + 1  # one may be moving at this edge
        assert not owed or str(bench.dut.m_axi_wvalid.value) == "1", "W ran dry after its address"


async def writes_as_modelled(bench, jobs, broken=None):
    params, chance = bench.params, random.Random(0)
    memory, expected = fresh_memory(params, broken), fresh_memory(params, broken)
    attach_ram(bench, memory)
    for command, excess in jobs:
        vector = chance.randbytes(max(0, len(places(command, params)) + excess))
        bench.send("s_axis_command", [command_beat(command)])
        bench.send("s_axis", to_beats(vector, params.width))
        bench.expect("m_axis_status", [{"fault": write(command, vector, expected, params)}])
    await bench.drain(linger=1)
    assert len(bench.channels["m_axi_b"].beats) == len(bench.channels["m_axi_aw"].beats)
    await bench.wait(20)
    assert memory.written == expected.written
    check_bursts(bench, "m_axi_aw", [command for command, _ in jobs])


@holds(
    "dma_write",
    CONFIGS,
    lambda params: {"jobs": jobs(params), "broken": st.none() | st.integers(0, 4)},
    examples=25,
    max_cycles=50_000,
)
async def test_writes_each_vector_and_nothing_else(bench, jobs, broken):
    bench.start(sends_addresses_only_with_their_data(bench))
    await writes_as_modelled(bench, jobs, broken)


@holds("dma_write", [TILED], stalls=False)
async def test_known_faults_of_other_engines(bench):
    for command, expected, strobes in (
        (Command(0xFFA, 12), [(0xFF8, 2), (0x1000, 2)], [0b1100, 15, 15, 0b0011]),  # across 4 KB
        (Command(0xF, 2), [(0xC, 1), (0x10, 1)], [0b1000, 0b0001]),
        (Command(0x21, 0), [], []),
        (Command(0x20, 32), [(0x20, 4), (0x30, 4)], [15] * 8),  # ends with a burst
    ):
        for name in ("m_axi_aw", "m_axi_w", "m_axi_b"):
            bench.channels[name].beats.clear()
        await writes_as_modelled(bench, [(command, 0)])
        assert bursts(bench, "m_axi_aw") == expected
        assert [beat["strb"] for beat in bench.channels["m_axi_w"].beats] == strobes

    # A short vector must not have to wait for the rest of a huge command.
    huge = Command(0, 2**32 - 1, 3, 2**32 - 1), Command(0, 2**32 - 1)
    for command in huge:
        bench.send("s_axis_command", [command_beat(command)])
        bench.send("s_axis", to_beats(b"short", bench.params.width))
        bench.expect("m_axis_status", [{"fault": Fault.SHORT}])
    await bench.drain()

    # Nor may the vector that a reset cuts short reach the next command's address.
    bench.send("s_axis_command", [command_beat(Command(0x101, 99))])
    bench.send("s_axis", to_beats(bytes(99), bench.params.width))
    await bench.wait(8)
    await bench.reset()
    await writes_as_modelled(bench, [(Command(0x40, 9), 0)])


@holds("dma_write", [ALIGNED, CONTIGUOUS], stalls=False)
async def test_latency_rate_and_overlap_of_commands(bench):
    params = bench.params
    long = Command(0x1000 - 3 * params.alignment, 40 * params.lanes)
    short = [Command(beat * params.beat_bytes, params.lanes) for beat in range(20)]
    await writes_as_modelled(bench, list(zip([short[0], long, *short], itertools.repeat(0))))
    taken, aw, b, status = (bench.channels[name].cycles for name in ("s_axis", "m_axi_aw", "m_axi_b", "m_axis_status"))
    assert aw[0] - taken[0] == latency(params) and status[0] == b[0]
    assert taken[-1] - taken[0] == len(taken) - 1 + params.realigns, "the unaligned vector lies in one beat more"
