"""The HBM arbiter."""

from bitflume.verif.axi.arbiter.small import DIRECT, ONE_PORT, TWO_PORTS
from bitflume.verif.coverage.plan import Cover, Plan, tests_in

PLANS = [
    Plan(
        "hbm_arbiter",
        [ONE_PORT, TWO_PORTS, DIRECT],
        tests_in(
            "verif/axi/test_hbm_arbiter.py",
            test_matches_the_model_under_more_stalls_and_resets=(
                "Every beat, response, piece and counter is the model's, with slaves that reorder and fail"
            ),
            test_every_bit_of_an_address_and_of_a_length_counts="Every bit of an address and of a length counts",
            test_bursts_at_the_edges="Bursts at the ends of pages and of the map",
            test_a_reset_at_any_moment_of_busy_traffic_leaves_nothing_behind="A reset leaves nothing behind",
            test_a_direct_arbiter_passes_no_answer_during_reset="No answer passes during reset",
            test_a_copy_through_a_slave_that_serves_one_at_a_time="No deadlock with a slave that serves one at a time",
            test_two_ports_that_share_one_link_for_writes="No deadlock with ports that share a link",
            test_a_stalled_master_blocks_nobody_and_can_resume="A stalled master blocks nobody",
        )
        | tests_in(
            "verif/axi/arbiter/test_timing.py",
            test_adds_its_stated_latency_and_passes_beats_on_as_they_come="Latency",
            test_a_port_moves_a_beat_a_cycle_or_a_piece_every_other="A beat a cycle, or a piece every other",
            test_busy_masters_are_granted_in_the_models_order="Grants come in the model's order",
            test_interleaved_writes_take_an_id_for_each_channel="Interleaved writes take an ID for each channel",
            test_each_buffer_holds_what_it_should_time_after_time="Each buffer holds what it should",
        ),
        [
            Cover("reorder buffer full", "reader", "piece_tvalid && !room && !wiped_active && !rst"),
            Cover("write buffer full", "write_buffer", "w_tvalid && !room && !rst"),
            Cover("no place for a write's answer", "responses", "!issued_tready && !rst"),
            Cover("every read ID in use", "read_port", "piece_tvalid && !free_tvalid && $past(lent_valid)"),
            Cover(
                "read data of two IDs interleaved",
                "tag_table",
                "held_valid && !returned_tvalid && beat_valid && held_tag != beat_tag",
            ),
            Cover("a refusal while the port has data", "read_port", "refusing && r_tvalid && !rst"),
            Cover("two ports have data for one master", "gather", "s_axis_0_tvalid && s_axis_1_tvalid"),
            Cover("a burst runs over its page", "splitter", "busy && advance && !loads && overruns"),
            Cover("all who ask are in debt", "scheduler", "payday && !rst"),
            Cover("reset with a read in the pipeline", "tag_table", "rst && held_valid && $past(!rst)"),
        ],
    ),
]
