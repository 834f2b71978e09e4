"""Whole jobs through the shell and the runtime, on the harness."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from bitflume.runtime import Kernel, View, kernel_sources
from bitflume.sim import Simulator
from bitflume.spec.dma import Fault
from bitflume.spec.errors import DeviceError, InputError, ParameterError
from bitflume.spec.kernel import CULPRIT_SHIFT, KernelSpec, Reader, Writer
from bitflume.spec.registers import Register
from bitflume.verif.axi.probe import PROBE, copy_rate, idle_arguments

DATA = np.arange(1000, 4000, dtype=np.uint64)
MEASURED_CHANNEL_GB_PER_S = 13.27


class Rig:
    def __init__(self, card):
        self.device = Simulator(card)
        self.kernel = Kernel(self.device, PROBE)
        channels = map(self.device.card.channel_near, (0, 1))
        self.input, self.output = (self.device.allocate(DATA.nbytes, channel) for channel in channels)
        self.input.write(DATA)

    def run(self, **arguments):
        self.output.write(np.zeros_like(DATA))
        return self.kernel.run(**idle_arguments(self.input) | arguments)

    def copy(self, count, **arguments):
        outcome = self.run(source=View(self.input, count), copy=View(self.output, count), **arguments)
        assert self.output.read(np.uint64).tolist() == [*DATA[:count], *[0] * (len(DATA) - count)]
        return outcome


@pytest.fixture
def rig():
    return Rig("ideal")


@pytest.mark.parametrize("card", ["ideal", "zu9eg", "u55c"])
def test_jobs_of_any_length_follow_each_other_under_stalls(card):
    rig = Rig(card)
    for stalls in (0, 0.5):
        rig.device.inject_stalls(stalls)
        for count in (1001, 0, 1, 8, 64, 512, 513, 3000):
            counters = rig.copy(count).counters
            assert (counters.bytes_read, counters.bytes_written) == (64 * -(-count // 8), 8 * count)


def test_a_small_job_adds_few_cycles_to_the_memory(rig):
    memory_latency = 4 + 4
    for beats in (1, 8, 100):
        assert rig.copy(8 * beats).counters.cycles <= beats + memory_latency + 7


@pytest.mark.parametrize("stride", [1, 2, 0, -1, -9])
def test_tiles_and_strides(rig, stride):
    rig.device.inject_stalls(0.3)
    rig.run(gathered=View(rig.input, 21, 1003, stride, rows=3, pitch=-200), scattered=View(rig.output, 63, 700, -5))
    expected = np.zeros_like(DATA)
    expected[700::-5][:63] = [DATA[1003 - 200 * row + stride * column] for row in range(3) for column in range(21)]
    assert np.array_equal(rig.output.read(np.uint64), expected)


def test_elements_in_one_beat_share_its_transfer(rig):
    counters = rig.run(gathered=View(rig.input, 1000, 0, 2), scattered=View(rig.output, 1000, 2999, -3)).counters
    assert (counters.reads[2].bursts, counters.writes[0].bursts) == (250, 375)
    assert counters.cycles < 1030


def test_a_vector_is_updated_in_place(rig):
    rig.run(gathered=View(rig.input, 2000, 3), scattered=View(rig.input, 2000, 2))
    assert rig.input.read(np.uint64).tolist() == [*DATA[:2], *DATA[3:2003], *DATA[2002:]]


def test_sixteen_fetches_queue_behind_a_first_command_that_fills_the_buffer(rig):
    outcome = rig.copy(100, table=View(rig.input, 300, offset=2), lookups=16, first_beat=5, beats=20)
    table = DATA[16::8]
    assert outcome.results == {"total": table[:300].sum() + sum(table[first:][:20].sum() for first in range(5, 21))}


@pytest.mark.parametrize(("first_beat", "beats"), [(374, 2), (376, 0), (2**32 - 1, 2), (1, 2**32 - 1)])
def test_a_fetch_past_the_end_is_an_error_and_reads_nothing(rig, first_beat, beats):
    with pytest.raises(DeviceError, match=r"failed on table: .* an access lay outside"):
        rig.run(lookups=1, first_beat=first_beat, beats=beats)
    assert rig.kernel.hardware.counters().bytes_read == 0
    assert rig.run(lookups=1, first_beat=374, beats=1).results == {"total": DATA[-8]}


def test_each_fault_is_named_and_the_next_job_works(rig):
    def fails(message, **arguments):
        with pytest.raises(DeviceError, match=message):
            rig.run(**{"source": View(rig.input, 500), "copy": View(rig.output, 500)} | arguments)
        rig.device.inject_bus_error(0, 0)
        rig.copy(777)

    rig.device.inject_bus_error(rig.input.address + 640, 1)
    fails("failed on source: the memory answered a read with an error$")
    rig.device.inject_bus_error(rig.output.address + 640, 1)
    fails("failed on copy: the memory answered a write with an error$")
    fails("failed on copy: a vector was shorter", source=View(rig.input, 499))
    fails("failed on copy: a vector was longer", copy=View(rig.output, 9))
    fails("failed on copy: the core found its input malformed$", spoil=1)


def test_a_misaligned_address_in_a_register_ends_the_job_before_it_starts(rig):
    rig.copy(100)
    hardware, offsets = rig.kernel.hardware, PROBE.layout.offsets
    hardware.write(offsets["copy_address"][0], 8)
    counters = hardware.run([])
    culprit = [transfer.name for transfer in PROBE.transfers].index("copy")
    assert hardware.read(offsets["status"][0]) == Fault.ADDRESS | 1 << CULPRIT_SHIFT + culprit
    assert counters.bytes_read == counters.bytes_written == 0


def test_only_changed_arguments_are_written_unless_the_kernel_was_reset(rig, monkeypatch):
    rig.copy(100)
    written, write_many = [], rig.kernel.hardware.write_many
    monkeypatch.setattr(rig.kernel.hardware, "write_many", lambda pairs: (written.extend(pairs), write_many(pairs)))
    rig.copy(100)
    rig.copy(100, beats=np.float32(-0.0))
    assert written == [(PROBE.layout.offsets["beats"][0], 0x80000000)]
    with pytest.raises(DeviceError, match="not done within 3 cycles"):
        rig.kernel.run(3, **idle_arguments(rig.input) | {"source": rig.input, "copy": rig.output})
    rig.copy(len(DATA))
    rig.kernel.reset()
    rig.copy(len(DATA))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda buffer: {"source": View(buffer, 3001)}, "source reaches elements 0 to 3000 of a buffer of 3000"),
        (lambda buffer: {"gathered": View(buffer, 3, 1, -1)}, "gathered reaches elements -1 to 1"),
        (lambda buffer: {"gathered": View(buffer, 1, 0, 1, 2, 3000)}, "gathered reaches elements 0 to 3000"),
        (lambda buffer: {"source": View(buffer, 8, 1)}, "source must start on a multiple of 64 bytes"),
        (lambda buffer: {"source": View(buffer, 8, 0, 2)}, "source is aligned, so it cannot take stride=2"),
        (lambda buffer: {"source": View(buffer, -1)}, "source_count must be from 0 to 4294967295"),
        (lambda buffer: {"source": View(buffer, 1.5)}, "source's view must hold whole numbers"),
        (lambda buffer: {"source": DATA}, "source must be a Buffer or a View"),
        (lambda buffer: {"lookups": 256}, "lookups must be from 0 to 255"),
        (lambda buffer: {"beats": np.float64(1)}, "beats must be an integer or a NumPy float of 32 bits"),
        (lambda buffer: {"surprise": 1}, "was given .*surprise"),
    ],
)
def test_bad_arguments_are_refused(rig, make, message):
    with pytest.raises(InputError, match=message):
        rig.run(**make(rig.input))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"name": "a;b"}, "cannot name a kernel"),
        ({"writers": ()}, "needs a writer or a result"),
        ({"writers": (Writer("x"),)}, "the name x is taken"),
        ({"scalars": (Register("x_count", 8),)}, "two registers are named x_count"),
        ({"readers": (Reader("x", first_command=False),)}, "neither a first command nor fetches"),
        ({"readers": (Reader("x", addressing="strided", fetches=True),)}, "must be 'aligned'"),
        ({"readers": (Reader("x", element_bytes=3),)}, "element_bytes=3 is not supported"),
    ],
)
def test_bad_declarations_are_refused(changes, message):
    with pytest.raises(ParameterError, match=message):
        replace(KernelSpec("copy", "package:core", None, (Reader("x"),), (Writer("y"),)), **changes)


def test_a_warm_open_needs_no_myhdl():
    kernel_sources(PROBE)
    program = (
        "import sys; from bitflume.runtime import kernel_sources; from bitflume.spec.kernel import *;"
        f"assert kernel_sources({PROBE!r}) and 'myhdl' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("unaligned", [False, True])
def test_one_engine_keeps_up_with_its_channel(unaligned):
    assert min(copy_rate("u280", 1 << 20, unaligned)) >= 0.95 * MEASURED_CHANNEL_GB_PER_S
