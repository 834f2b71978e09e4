"""The vector blocks."""

from bitflume.verif.coverage.plan import Cover, Plan, tests_in
from bitflume.verif.linalg.test_vector import SMALL
from bitflume.verif.plans.floating_point import DATAPATH, NAN

_TESTS = tests_in(
    "verif/linalg/test_vector.py",
    test_equals_the_interpreter="Results equal the model's, for vectors of any lengths",
    test_corners_after_a_reset="So they do at the corners of the arithmetic, after a reset with its buffer full",
)
_ANY = [*DATAPATH, Cover("an empty vector", "top", "m_axis_result_tvalid && m_axis_result_tkeep == 0")]
_ARITHMETIC = [
    Cover("the rest of a longer vector is dropped", "intake", "skipping != 0"),
    NAN,
    Cover(
        "a result is subnormal", "round_and_pack", "(word << 1) != 0 && word << 1 >> ($bits(word) == 32 ? 24 : 53) == 0"
    ),
]

PLANS = [Plan(each.kernel, [each], _TESTS, _ANY + _ARITHMETIC * (each.kernel != "copy")) for each in SMALL]
