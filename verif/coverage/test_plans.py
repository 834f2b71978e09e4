import ast
from pathlib import Path

import pytest

from bitflume.catalogue import BLOCKS
from bitflume.verif.coverage.plan import all_plans

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("name", BLOCKS)
def test_a_block_has_a_plan_whose_tests_exist(name):
    assert name in all_plans(), f"{name} needs a plan in verif/plans: see docs/adding-a-block.md"
    plan = all_plans()[name]
    assert plan.configurations and plan.tests and plan.covers
    assert all(exclusion.reason for exclusion in plan.exclusions)
    for test in plan.tests.values():
        file, _, function = test.partition("[")[0].partition("::")
        defined = [getattr(node, "name", None) for node in ast.parse((ROOT / file).read_text()).body]
        assert not function or function in defined, f"there is no {test}"
