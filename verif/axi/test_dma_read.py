from hypothesis import strategies as st

from bitflume.ip.axi.dma_read import latency
from bitflume.models.axi.dma import Command, read
from bitflume.models.stream.transport import frame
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
from bitflume.verif.kit import holds


async def never_refuses_data(bench):
    await bench.out_of_reset()
    await bench.wait(1)
    await bench.until(lambda: str(bench.dut.m_axi_rready.value) != "1")
    raise AssertionError("RREADY dropped")


async def reads_as_modelled(bench, given, memory, linger=20):
    bench.send("s_axis_command", map(command_beat, given))
    for command in given:
        vector, fault = read(command, memory, bench.params)
        beats = frame(vector, bench.params.width)
        beats[-1]["user"] = fault
        bench.expect("m_axis", beats)
    await bench.drain(linger)
    check_bursts(bench, "m_axi_ar", given)


@holds(
    "dma_read",
    CONFIGS,
    lambda params: {
        "given": st.lists(commands(params), min_size=1, max_size=6),
        "broken": st.none() | st.integers(0, 4),
    },
    examples=25,
    max_cycles=50_000,
)
async def test_reads_each_vector_and_reports_its_faults(bench, given, broken):
    memory = fresh_memory(bench.params, broken)
    attach_ram(bench, memory)
    bench.start(never_refuses_data(bench))
    await reads_as_modelled(bench, given, memory)


@holds("dma_read", [TILED], stalls=False)
async def test_known_faults_of_other_engines(bench):
    memory = fresh_memory(bench.params)
    attach_ram(bench, memory)
    for command, expected in (
        (Command(0xFFA, 12), [(0xFF8, 2), (0x1000, 2)]),  # across 4 KB
        (Command(0xF, 2), [(0xC, 1), (0x10, 1)]),
        (Command(0x21, 0), []),
        (Command(0x20, 2**32 - 1, rows=0), []),
        (Command(0x20, 0, rows=2**32 - 1), []),
        (Command(0x20, 32), [(0x20, 4), (0x30, 4)]),  # ends with a burst
    ):
        bench.channels["m_axi_ar"].beats.clear()
        await reads_as_modelled(bench, [command], memory)
        assert bursts(bench, "m_axi_ar") == expected


@holds("dma_read", [ALIGNED], stalls=False)
async def test_asks_for_no_more_than_its_buffer_holds(bench):
    params, memory = bench.params, fresh_memory(bench.params)
    attach_ram(bench, memory)
    bench.send("s_axis_command", [command_beat(Command(params.beat_bytes, 100 * params.lanes))])
    await bench.wait(100)
    asked = sum(beats for _, beats in bursts(bench, "m_axi_ar"))
    assert params.buffer_beats - params.burst_beats < asked <= params.buffer_beats
    await bench.reset()
    await reads_as_modelled(bench, [Command(0, 3 * params.lanes)], memory)


@holds("dma_read", [ALIGNED, CONTIGUOUS], stalls=False)
async def test_latency_rate_and_overlap_of_commands(bench):
    params, memory = bench.params, fresh_memory(bench.params)
    attach_ram(bench, memory).ar_channel.queue_occupancy_limit = -1
    long = Command(0x1000 - 3 * params.alignment, 40 * params.lanes)
    short = [Command(beat * params.beat_bytes, params.lanes) for beat in range(20)]
    await reads_as_modelled(bench, [short[0], long, *short], memory)
    command, ar, r, out = (bench.channels[name].cycles for name in ("s_axis_command", "m_axi_ar", "m_axi_r", "m_axis"))
    assert (ar[0] - command[0]) + (out[0] - r[0]) == latency(params)
    assert out[40] - out[1] == 39, "a long vector comes at a beat a cycle"
    assert out[-1] - out[41] == 19, "and so do vectors of one beat"
