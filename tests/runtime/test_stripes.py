"""A reader with two stripes, as the SpMV kernel reads its matrix on a card."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume import DeviceError, InputError, load_matrix
from bitflume.models.linalg.spmv import Spmv
from bitflume.packer import pack
from bitflume.platforms.spmv_kernel import spmv_kernel
from bitflume.runtime import Kernel, deal_stripes
from bitflume.sim import Simulator
from bitflume.spec.dma import Fault
from bitflume.spec.kernel import STRIPE_BYTES
from bitflume.spec.spmv import SpmvKernelParams, SpmvParams


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 100), st.sampled_from([1, 2, 4]))
def test_stripes_are_dealt_in_turn(beats, count):
    words = np.arange(8 * beats)
    for stripe, dealt in enumerate(deal_stripes(words, count)):
        assert dealt.tobytes() == words[words * 8 // STRIPE_BYTES % count == stripe].tobytes()


def job(device, source):
    packed = pack(load_matrix(source), SpmvParams(), renumber=False)
    x = np.random.default_rng(0).standard_normal(packed.shape[1])
    contents = [*deal_stripes(packed.beats, 2), x, np.zeros_like(x)]
    buffers = [device.allocate(data.nbytes, channel) for channel, data in enumerate(contents)]
    for buffer, data in zip(buffers, contents, strict=True):
        buffer.write(data)
    arguments = {"matrix": buffers[:2], "x": buffers[2], "y": buffers[3]}
    return (
        Kernel(device, spmv_kernel(SpmvKernelParams())),
        arguments,
        Spmv(packed.beats, packed.first_lines, SpmvParams())(x),
    )


def test_two_channels_feed_the_unit_a_beat_a_cycle():
    with Simulator("u55c") as device:
        kernel, arguments, _ = job(device, "cube:10")
        counters = kernel.run(**arguments).counters
    first, second = counters.reads[:2]
    assert abs(first.bytes - second.bytes) <= STRIPE_BYTES
    assert (first.bytes + second.bytes) / 64 >= 0.95 * first.span_cycles


def test_faults_are_reported_and_the_next_job_is_right():
    with Simulator("u55c") as device:
        kernel, arguments, y = job(device, "cube:3")
        second = arguments["matrix"][1]
        device.inject_bus_error(second.address + 64, 64)
        with pytest.raises(DeviceError, match=r"matrix.*answered a read with an error"):
            kernel.run(**arguments)
        device.inject_bus_error(0, 0)
        with pytest.raises(InputError, match="a list of 2 buffers"):
            kernel.run(**arguments | {"matrix": second})
        kernel.run(**arguments)
        assert arguments["y"].read(np.float64).tobytes() == y.tobytes()

        offsets = kernel.spec.layout.offsets
        kernel.hardware.write(offsets["matrix_address_1"][0], second.address + 64)
        assert kernel.hardware.run([]).bytes_read == 0
        assert kernel.hardware.read(offsets["status"][0]) & Fault.ADDRESS
