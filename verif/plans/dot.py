"""The dot product and its relatives."""

from bitflume.verif.coverage.plan import Cover, Plan, tests_in
from bitflume.verif.linalg import test_dot, test_dot_merge

_DOT, _MERGE = "verif/linalg/test_dot.py", "verif/linalg/test_dot_merge.py"
_UNEQUAL = [Cover("the longer vector is drained", "operands", "take && unequal")]
_PAIRWISE = [
    Cover("a node is needed too soon for the RAM", "upper_levels", "climbs && follows"),
    Cover("a root waits for its turn", "upper_levels", "climbs && leaving_last && leaving_index == 0"),
    Cover("the queue of results is full", "upper_levels", "!room && !rst"),
]
_STRIDED = [Cover("a partial sum is added to again", "partial_sums", "reused && read && !draining && !rst")]
_BINS = [
    Cover("a bin is forwarded from the latest addition", "bins", "follows_by_1"),
    Cover("a bin is forwarded from three before", "bins", "follows_by_3 && !follows_by_2"),
    Cover("a sweep waits for room", "partial_sum", "sweeping && !room && !rst"),
]
_ROUNDING = [Cover("a negative sum with low words lost", "round_partial", "rounding && value_sign && sticky")]

PLANS = [
    Plan(
        "dot",
        test_dot.ORDERS,
        tests_in(
            _DOT,
            test_equals_the_model_and_keeps_its_bound="Each order gives its model's bits, within its error bound",
            test_a_lone_vector_keeps_its_rate_and_latency_and_errors_and_corners_follow=(
                "Rate and latency; unequal lengths; sums that other units get wrong"
            ),
            test_exact_keeps_every_bit_of_its_sum="`exact` keeps every bit of its sum",
            test_short_vectors_neither_overtake_nor_overrun_a_stalled_output="Results keep their order",
            test_a_stalled_output_loses_nothing_and_reset_forgets_all="A stall loses nothing, and reset leaves nothing",
        ),
        _UNEQUAL + _PAIRWISE + _STRIDED + _BINS + _ROUNDING,
    ),
    Plan(
        "sum",
        [test_dot.SUMS[0], test_dot.EXACT[0]],
        tests_in(
            _DOT,
            test_sum_equals_the_dot_product_with_ones="It gives the bits of `dot` with y all ones",
            test_sum_of_corners_after_a_reset="So it does on corners, behind a stalled output, after a reset",
        ),
        _PAIRWISE + _BINS,
    ),
    Plan(
        "dot_partial",
        [test_dot_merge.PARTIAL],
        tests_in(
            _MERGE,
            test_gives_the_exact_sum_as_words="The words are the exact sum",
            test_corners_and_unequal_lengths_after_a_reset="So they are on corners; unequal lengths are flagged",
        ),
        _UNEQUAL + _BINS,
    ),
    Plan(
        "dot_merge",
        [test_dot_merge.MERGE],
        tests_in(
            _MERGE,
            test_any_sharing_of_the_terms_gives_the_same_bits="Any sharing of the terms gives the same bits",
            test_rounds_at_and_beside_every_kind_of_tie="It rounds to nearest even",
            test_bad_partials_are_reported_and_the_next_ones_work="A bad partial sum is reported, and does no harm",
            test_corners_behind_a_stalled_output_after_a_reset="Infinities and NaN; a stall and a reset do no harm",
        ),
        [
            Cover("an input ends early", "add_partials", "uneven"),
            Cover("a partial sum is too long", "round_partial", "overlong && !rst"),
            Cover("its queue is full", "landing", "!room && !rst"),
            *_ROUNDING,
        ],
    ),
]
