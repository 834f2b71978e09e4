from hypothesis import given, settings

from bitflume.spec.dma import DmaParams
from bitflume.verif.axi.transfers import commands


@settings(derandomize=True, database=None, deadline=None)
@given(commands(DmaParams(width=1024, element_bytes=1, addressing="aligned", address_bits=16)))
def test_drawn_addresses_fit_the_narrowest_port(command):
    assert 0 <= command.address < 1 << 16
