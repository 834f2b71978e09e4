"""The stream parts."""

from bitflume.verif.coverage.plan import Cover, Plan, tests_in
from bitflume.verif.stream import test_fifo, test_fork, test_join, test_register_slice, test_resize

PLANS = [
    Plan(
        "register_slice",
        test_register_slice.CONFIGS,
        tests_in(
            "verif/stream/test_register_slice.py",
            test_passes_every_beat_once_even_if_offered_during_reset="Every beat comes out once, a cycle later",
        ),
        [
            Cover("a beat in flight is caught", "top", "has_caught && !$past(has_caught)"),
            Cover("the caught beat leaves while another waits", "top", "has_caught && m_axis_tready && s_axis_tvalid"),
            Cover("a beat is offered during reset", "top", "rst && s_axis_tvalid"),
        ],
    ),
    Plan(
        "fifo",
        [test_fifo.LEAST, test_fifo.DEEP],
        tests_in(
            "verif/stream/test_fifo.py",
            test_passes_every_beat_in_order="Every beat comes out once, in order",
            test_holds_its_depth_and_then_runs_at_full_rate="Reset empties it; it holds its depth; a beat a cycle",
        ),
        [
            Cover("full", "top", "s_axis_tvalid && !s_axis_tready && !rst"),
            Cover("push and pop with one beat stored", "top", "push && pop && stored == 1"),
            Cover("the addresses wrap", "top", "pop && &head"),
            Cover("reset while full", "top", "rst && $past(!rst && !s_axis_tready)"),
        ],
    ),
    Plan(
        "resize",
        test_resize.CONFIGS,
        tests_in(
            "verif/stream/test_resize.py",
            test_carries_the_same_vectors="The same vectors come out, at the narrow side's full rate",
        ),
        [
            Cover("an empty vector", "top", "m_axis_tvalid && m_axis_tkeep == 0"),
            Cover(
                "a vector ends in a wide beat's first piece", "widen", "s_axis_tvalid && s_axis_tlast && position == 0"
            ),
            Cover("a vector fills its last wide beat", "widen", "m_axis_tvalid && m_axis_tlast && &m_axis_tkeep"),
            Cover("a wide beat comes as the last piece leaves", "narrow", "s_axis_tvalid && s_axis_tready && offering"),
        ],
    ),
    Plan(
        "fork",
        test_fork.CONFIGS,
        tests_in("verif/stream/test_fork.py", test_every_output_gets_every_beat="Every output gets every beat once"),
        [
            Cover("all outputs take a beat at once", "top", "s_axis_tvalid && s_axis_tready && served == 0"),
            Cover("one output holds up the rest", "top", "$countones(served) == 2 && !s_axis_tready"),
            Cover("a beat is offered during reset", "top", "rst && s_axis_tvalid"),
        ],
    ),
    Plan(
        "join",
        test_join.CONFIGS,
        tests_in("verif/stream/test_join.py", test_pairs_beats_by_position="Beats are paired by their position"),
        [
            Cover("one input is late", "top", "s_axis_0_tvalid && s_axis_1_tvalid && !s_axis_2_tvalid"),
            Cover("only one input is last", "top", "s_axis_0_tready && s_axis_0_tlast != s_axis_1_tlast"),
            Cover("a joined beat is caught", "register_slice", "has_caught"),
        ],
    ),
]
