import pytest

from bitflume.catalogue import BLOCKS
from bitflume.verif.lint import lint


@pytest.mark.parametrize("name", BLOCKS)
def test_export_passes_verilator_lint(name):
    warnings = lint(BLOCKS[name].export())
    assert not warnings, warnings
