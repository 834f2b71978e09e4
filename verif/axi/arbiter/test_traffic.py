from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bitflume.verif.axi.arbiter.small import DIRECT, SMALL
from bitflume.verif.axi.arbiter.traffic import bursts


@pytest.mark.parametrize(
    "params",
    [
        replace(SMALL, address_bits=22, channels=4),
        replace(SMALL, address_bits=22, channels=3),
        replace(SMALL, address_bits=22, channels=2, base=2 << 20, width=1024, id_bits=1),
        replace(DIRECT, address_bits=20),
    ],
)
@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_drawn_bursts_fit_the_port_when_the_channels_end_at_the_last_address(params, data):
    burst = data.draw(bursts(params, params.masters))
    widths = {"id": params.id_bits, "addr": params.address_bits, "len": 8, "size": 3, "burst": 2}
    assert all(0 <= value < 1 << widths[field] for field, value in burst._asdict().items())
