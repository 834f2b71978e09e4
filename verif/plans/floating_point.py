"""The floating-point blocks."""

from bitflume.verif.coverage.plan import Cover, Plan, Still, tests_in
from bitflume.verif.fp.test_blocks import NAMES

_TESTS = tests_in(
    "verif/fp/test_blocks.py",
    test_every_block_keeps_its_rate_and_recovers="Full rate; special values; bad lengths; a full queue; reset",
    test_every_block_equals_its_model="Results equal the model's on corner operands, under stalls and resets",
)
DATAPATH = [
    Cover("its queue is full", "landing", "!room && !rst"),
    Cover("one job follows another at once", "intake", "take && $past(spent)"),
]
NAN = Cover("a result is NaN", "round_and_pack", "enable && value_nan")
_STREAMS = [*DATAPATH, Cover("a bad length is reported", "top", "m_axis_result_tvalid && m_axis_result_tuser")]
_ROUNDING = [
    NAN,
    Cover("a result is infinite", "round_and_pack", "enable && value_infinite && !value_nan"),
]
_SUM = [
    Cover("the smaller operand leads", "unrounded_sum", "enables_1 && opposed && level && a_less"),
    Cover("an operand is shifted out", "unrounded_sum", "enables_1 && &distance"),
    Cover("the operands cancel", "unrounded_sum", "$past(enables_2) && subtracts && total_significand == 0"),
]
_UNDERFLOW = [Cover("a result underflows", "round_any_exponent", "enables_1 && distance > 1")]
_RELATION = [
    Cover("both are NaN", "relate", "relation_a_nan && relation_b_nan"),
    Cover("the two zeros", "relate", "relation_equal && a_negative != b_negative"),
]
_INTEGER = [Cover("an integer saturates", "to_integer", "result == 32'h7fffffff")]
_COVERS = {
    "fp_add": _ROUNDING + _SUM,
    "fp_subtract": _ROUNDING + _SUM,
    "fp_multiply": _ROUNDING + _UNDERFLOW,
    "fp_divide": _ROUNDING + _UNDERFLOW,
    "fp_sqrt": _ROUNDING,
    "fp_fma": _ROUNDING + _SUM + _UNDERFLOW,
    "fp_min": _RELATION,
    "fp_max": _RELATION,
    "fp_compare": _RELATION,
    "fp_convert": _ROUNDING + _UNDERFLOW + _INTEGER,
}
_SHIFTED = "Each stage shifts two more zeros into what is left of the radicand"
_STILL = {
    "fp_sqrt": [
        Still("sqrt", r"unused_([4-9]|1[01])", _SHIFTED, range(10)),
        Still("sqrt", r"unused_(1[2-9]|2\d)", _SHIFTED),
    ]
}

PLANS = [
    Plan(block, [each for each in NAMES if NAMES[each] == block], _TESTS, _STREAMS + covers, _STILL.get(block, []))
    for block, covers in _COVERS.items()
]
