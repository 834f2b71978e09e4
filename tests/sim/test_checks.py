"""Each rule that a kernel can break is reported by name, and the next job is right."""

import numpy as np
import pytest

from bitflume.spec.errors import DeviceError

READ, WRITE = 1, 2

# The faults are numbered in copy_engine.v. Offsets are added to the buffers' addresses.
BREACHES = [
    ({"fault": 1}, "m_axi_1: ARVALID fell before ARREADY"),
    ({"fault": 2}, "m_axi_1: AR changed while stalled"),
    ({"fault": 3}, "m_axi_1: AWVALID fell before AWREADY"),
    ({"fault": 4}, "m_axi_1: AW changed while stalled"),
    ({"fault": 5}, "m_axi_1: WVALID fell before WREADY"),
    ({"fault": 6}, "m_axi_1: W changed while stalled"),
    ({"fault": 7}, "is not INCR"),
    ({"fault": 8}, "not of the port's full width"),
    ({"fault": 9}, "WLAST is high on beat 1 of the 16"),
    ({"fault": 10}, "WLAST is low on beat 16 of the 16"),
    ({"fault": 11}, "done with transactions still open: m_axi_1 B"),
    ({"fault": 12}, "hangs.*m_axi_1 R has data that the kernel does not take"),
    ({"fault": 13}, "hangs.*m_axi_1 .*B has a response that the kernel does not take"),
    ({"fault": 14}, "hangs.*m_axi_1 W owes the data"),
    ({"fault": 15}, "hangs.*m_axi_1 .*offers a write|AW owes the address"),
    ({"fault": 16}, "hangs.*no transaction is open"),
    ({"fault": 17}, r"stopped at .*copy_engine.v:\d+: \$finish"),
    ({"source": 64}, "AR burst of 16 beats at 0xc40 crosses a 4 KB boundary"),
    ({"target": 64}, "AW burst .* crosses a 4 KB boundary"),
    ({"source": 4}, "not aligned to a beat"),
    ({"beats": 501, "mode": READ}, "reads 320 bytes at 0x7c00, outside the job's buffers; .* 31990 bytes at 0x0"),
    ({"beats": 501, "mode": WRITE}, "writes 320 bytes .* outside the job's buffers"),
    ({"last_strobe": 1 << 54}, "writes 55 bytes .* outside the job's buffers"),
    ({"source": 2**64 - 4096}, "outside the job's buffers"),
]


@pytest.mark.parametrize("card", ["ideal", "u55c"])
@pytest.mark.parametrize(("change", "message"), BREACHES)
def test_a_breach_is_named_and_the_next_job_is_right(open_copier, card, change, message):
    copier = open_copier(card)
    copier.device.inject_stalls(0.5)
    copier.device.set_hang_cycles(1000)
    source, target = buffers = [copier.device.allocate(500 * 64 - 10) for _ in range(2)]
    job = {"source": source.address, "target": target.address, "beats": 500, "last_strobe": 2**54 - 1}

    copier.configure(1, **job | change | {end: job[end] + change.get(end, 0) for end in ("source", "target")})
    with pytest.raises(DeviceError, match=message):
        copier.kernel.run(buffers)

    copier.configure(1, **job)
    copier.kernel.run(buffers)
    assert np.array_equal(target.read(), source.read())


@pytest.mark.parametrize("left_out", [0, 1])
def test_a_buffer_of_an_earlier_job_is_out_of_bounds(open_copier, left_out):
    copier = open_copier()
    buffers = [copier.device.allocate(64) for _ in range(2)]
    copier.configure(source=buffers[0].address, target=buffers[1].address, beats=1)
    copier.kernel.run(buffers)
    with pytest.raises(DeviceError, match="outside the job's buffers"):
        copier.kernel.run([buffers[1 - left_out]])


def test_a_register_that_never_answers_is_reported(open_copier):
    kernel = open_copier().kernel
    with pytest.raises(DeviceError, match="s_axi_control does not answer for register 0x1c"):
        kernel.write(0x1C, 1)
    kernel.write(0x40, 7)
    assert kernel.read(0x40) == 7
