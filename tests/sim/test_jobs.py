"""Well-behaved kernels: their data, their counters, and how the device is used."""

import os
import signal
import threading

import numpy as np
import pytest

from bitflume.platforms import list_cards
from bitflume.sim import Simulator
from bitflume.spec.errors import DeviceError, InputError

READ, WRITE, DATA_FIRST = 1, 2, 4
NEVER_DONE = 16


def filled(device, nbytes, channel=0):
    buffer = device.allocate(nbytes, channel % device.card.channels)
    buffer.write(np.random.default_rng(nbytes + channel).integers(256, size=nbytes, dtype=np.uint8))
    return buffer


@pytest.mark.parametrize("stalls", [0, 0.3, 0.9])
@pytest.mark.parametrize("card", list_cards())
def test_copies_on_all_ports_at_once_are_exact_whatever_the_timing(open_copier, card, stalls):
    copier = open_copier(card)
    device, random = copier.device, np.random.default_rng(1)
    device.inject_stalls(stalls)
    for _ in range(20):
        pairs = []
        for engine, beat in enumerate((64, 64, 32)):
            nbytes = int(random.integers(1, 40_000))
            source, target = (filled(device, nbytes, int(channel)) for channel in random.choice([0, 1, 6, 31], 2))
            copier.configure(
                engine,
                source=source.address,
                target=target.address,
                beats=-(-nbytes // beat),
                last_strobe=2 ** ((nbytes - 1) % beat + 1) - 1,
                burst_log2=int(random.integers(7 if beat == 64 else 8)),
            )
            target.write(~source.read())
            pairs.append((source, target))
        counters = copier.kernel.run([buffer for pair in pairs for buffer in pair])
        assert not copier.failed
        assert 0 < counters.cycles - copier.busy_cycles <= 2
        for (source, target), read, written, beat in zip(
            pairs, counters.reads, counters.writes, (64, 64, 32), strict=True
        ):
            assert np.array_equal(target.read(), source.read())
            assert (read.bytes, written.bytes) == (-(-source.nbytes // beat) * beat, source.nbytes)
            assert 0 < read.first_cycle <= read.last_cycle < written.last_cycle < counters.cycles
            source.free(), target.free()


@pytest.mark.parametrize("card", ["ideal", "u55c"])
def test_data_may_precede_its_address_and_only_strobed_bytes_change(open_copier, card):
    copier = open_copier(card)
    target = filled(copier.device, 64 * 9)
    expected = target.read()
    copier.configure(target=target.address, beats=9, burst_log2=2, mode=WRITE | DATA_FIRST, last_strobe=0b11 << 15)
    copier.kernel.run([target])
    expected[: 64 * 8] = np.repeat(np.arange(8, dtype=np.uint32), 16).view(np.uint8)
    expected[64 * 8 + 15 : 64 * 8 + 17] = [0, 8]
    assert np.array_equal(target.read(), expected)


@pytest.mark.parametrize("burst_log2", [0, 4])
def test_ideal_moves_a_beat_a_cycle_each_way_after_four_cycles(open_copier, burst_log2):
    copier = open_copier()
    source, target = filled(copier.device, 64_000), filled(copier.device, 64_000)
    copier.configure(source=source.address, target=target.address, beats=1000, burst_log2=burst_log2)
    counters = copier.kernel.run([source, target])
    [read, idle, _], written = counters.reads, counters.writes[0]
    assert (read.first_cycle, read.span_cycles, written.span_cycles) == (1 + 4, 1000, 1000)
    assert read.bursts == written.bursts == -(-1000 >> burst_log2)
    assert (idle.bytes, idle.first_cycle, idle.span_cycles) == (0, None, 0)
    assert counters.bytes_read == counters.bytes_written == 64_000


@pytest.mark.parametrize("mode", [READ, WRITE, READ | WRITE])
@pytest.mark.parametrize("card", ["u280", "u55c"])
def test_one_id_with_16_beat_bursts_streams_at_the_measured_rate(open_copier, card, mode):
    copier = open_copier(card)
    source, target = (copier.device.allocate(2**21, channel) for channel in (0, 1))
    copier.configure(source=source.address, target=target.address, beats=2**15, mode=mode)
    gb_per_s = 2**21 / copier.kernel.run([source, target]).cycles * 0.3
    assert 0.95 * 13.27 < gb_per_s < 1.02 * 13.27


def test_a_write_reaches_memory_only_with_its_response(open_copier):
    copier = open_copier("u55c")
    target = filled(copier.device, 64)
    before = target.read()
    copier.configure(target=target.address, beats=1, mode=WRITE)
    copier.kernel.start([target])
    assert not copier.kernel.wait(10)
    assert copier.kernel.counters().bytes_written == 64
    assert np.array_equal(target.read(), before)
    assert copier.kernel.wait(1000)
    assert not target.read().any()


@pytest.mark.parametrize(("reads", "writes"), [(True, False), (False, True)])
def test_a_bus_error_reaches_the_kernel_and_spoils_only_its_beat(open_copier, reads, writes):
    copier = open_copier("u280")
    source, target = filled(copier.device, 4096), filled(copier.device, 4096, 1)
    copier.configure(source=source.address, target=target.address, beats=64)
    copier.device.inject_bus_error((source if reads else target).address + 130, 1, reads=reads, writes=writes)
    copier.kernel.run([source, target])
    assert copier.failed
    assert set(np.flatnonzero(source.read() != target.read()) // 64) == {2}
    copier.device.inject_bus_error(0, 0)
    copier.kernel.run([source, target])
    assert not copier.failed
    assert np.array_equal(source.read(), target.read())


def test_memory_and_registers_start_as_junk_that_follows_the_seed(open_copier):
    def junk(seed):
        copier = open_copier(seed=seed)
        return copier.device.allocate(64).read().tobytes(), copier.kernel.read(0x18)

    assert junk(1) == junk(1)
    assert all(first != second for first, second in zip(junk(1), junk(2), strict=True))


def test_kernels_share_memory_and_an_idle_one_stands_still(open_copier, sources):
    first = open_copier("u55c")
    device = first.device
    second = type(first)(device, device.open_kernel(sources(), "copier", [0, 1, 2]))
    source, middle, target = (filled(device, 6400, channel) for channel in range(3))
    first.configure(source=source.address, target=middle.address, beats=100)
    second.configure(source=middle.address, target=target.address, beats=100)
    second.kernel.start([middle, target])
    first.kernel.run([source, middle])
    assert second.kernel.counters().cycles < 5
    assert second.kernel.wait(10_000)
    assert np.array_equal(target.read(), source.read())


@pytest.mark.parametrize("slice_cycles", [1, 2, 3, 7])
def test_reading_registers_during_a_job_never_loses_its_end(open_copier, slice_cycles):
    copier = open_copier()
    source = filled(copier.device, 6400)
    for beats in range(20, 30):
        copier.configure(source=source.address, beats=beats, mode=READ)
        copier.kernel.start([source])
        for _ in range(100):
            if copier.kernel.wait(slice_cycles):
                break
            copier.kernel.read_many([0, 0x14])
        assert 0 < copier.kernel.counters().cycles - copier.busy_cycles < 10


def test_the_cycle_limit_and_an_interrupt_end_a_job_and_leave_the_kernel_usable(open_copier):
    copier = open_copier()
    copier.device.set_hang_cycles(2**60)
    copier.configure(beats=0, fault=NEVER_DONE)
    reports = []
    with pytest.raises(DeviceError, match="not done within 10000 cycles"):
        copier.kernel.run([], 10_000, reports.append)
    assert reports == [4096, 8192]

    copier.configure(beats=0, fault=NEVER_DONE)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        copier.kernel.run([])
    assert copier.kernel.run([]).cycles < 5


def test_buffers_copy_in_parts_and_refuse_what_does_not_fit():
    with Simulator("u55c") as device:
        buffer = device.allocate(80, channel=31)
        assert buffer.address == 31 << 29
        buffer.write(np.arange(20.0)[::2])
        buffer.write(np.array([-1.0]), offset=72)
        assert buffer.read(np.float64, offset=56).tolist() == [14, 16, -1]
        assert device.allocate(0).read().size == 0
        for misuse in (
            lambda: buffer.write(np.zeros(11)),
            lambda: buffer.write(np.zeros(1), -8),
            lambda: buffer.read(np.float64, 1, 73),
            lambda: buffer.read(count=-1),
        ):
            with pytest.raises(InputError, match="do not fit a buffer of 80"):
                misuse()
        with pytest.raises(InputError, match="17 GiB does not fit on u55c"):
            device.allocate(17 << 30)
        buffer.free(), buffer.free()
        with pytest.raises(InputError, match="freed"):
            buffer.read()
    with pytest.raises(InputError, match="closed"):
        device.allocate(1)


def test_the_device_places_buffers_where_the_allocator_planned(small_card):
    random = np.random.default_rng(0)
    with Simulator(small_card) as device:
        live = []
        for _ in range(300):
            if len(live) > 5:
                live.pop(random.integers(len(live))).free()
            live.append(device.allocate(int(2 ** random.uniform(0, 21)), int(random.integers(32))))
            assert live[-1].address == live[-1].placement.address


def test_a_stream_runs_on_across_channels(open_copier, small_card):
    copier = open_copier(small_card)
    source, target = filled(copier.device, 3 << 19), filled(copier.device, 3 << 19, 2)
    assert len(source.placement.channels) == len(target.placement.channels) == 2
    copier.configure(source=source.address, target=target.address, beats=3 << 13)
    copier.kernel.run([source, target])
    assert np.array_equal(source.read(), target.read())


def test_misuse_of_a_kernel_is_refused(open_copier, sources):
    copier = open_copier()
    device, kernel = copier.device, copier.kernel
    for misuse, message in (
        (lambda: kernel.write(0x12, 0), "no register at 0x12"),
        (lambda: kernel.read(0x1000), "no register at 0x1000"),
        (lambda: kernel.write(0x40, 2**32), "register's value must be"),
        (lambda: kernel.write(0x40, -1), "register's value must be"),
        (lambda: kernel.wait(1), "no job"),
        (lambda: kernel.run([Simulator().allocate(1)]), "another device"),
        (lambda: device.open_kernel(sources(), "copier", [0, 1, 1]), "two masters are on port 1"),
        (lambda: device.open_kernel(sources(), "copier", [0, 1, 32]), "ports 0 to 31, not 32"),
        (lambda: device.inject_stalls(1), "below 1"),
        (lambda: (kernel.start([]), kernel.start([])), "still running"),
        (lambda: (kernel.close(), kernel.read(0)), "kernel is closed"),
    ):
        with pytest.raises(InputError, match=message):
            misuse()
