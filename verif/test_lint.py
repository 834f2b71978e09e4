import subprocess

import pytest

from bitflume.catalogue import BLOCKS
from bitflume.export import write_design


@pytest.mark.parametrize("name", BLOCKS)
def test_export_passes_verilator_lint(name, tmp_path):
    design = BLOCKS[name].export()
    write_design(design, tmp_path)
    command = ["verilator", "--lint-only", "-Wall", "--top-module", design.top, "-f", f"{design.top}.f"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
