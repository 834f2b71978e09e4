"""The two SpMV units."""

from bitflume.verif.coverage.plan import Cover, Plan, tests_in
from bitflume.verif.linalg.test_spmv_csr import FREE, SEQUENTIAL
from bitflume.verif.linalg.test_spmv_streams import F32, MIXED

PLANS = [
    Plan(
        "spmv",
        [F32, MIXED],
        tests_in(
            "verif/linalg/test_spmv.py",
            test_jobs_back_to_back_equal_the_model="Packed matrices of any shape give the model's y",
        )
        | tests_in(
            "verif/linalg/test_spmv_streams.py",
            test_more_random_streams_equal_the_model="So does any run of entries, tiles and sweeps",
            test_every_beat_and_every_line_takes_one_cycle="A beat or a line a cycle, and the latency",
            test_bad_jobs_are_reported_under_stalls="Each kind of bad job is reported, and the next is right",
            test_fetches_the_loop_and_y_fill_to_their_limits="Fetches, the loop and y fill to their limits",
            test_only_all_ones_is_padding_and_it_spreads_no_nan="Only all ones is padding, and it spreads no NaN",
            test_corner_operands_reach_the_multipliers_adders_and_converters="The operators' corners",
            test_any_one_low_bit_of_a_product_breaks_a_tie="Any one low bit of a product breaks a tie",
        ),
        [
            Cover("window change", "sequencer", "step_load && $past(step_store, 2)"),
            Cover(
                "tile change",
                "sequencer",
                "step_narrow && $past(step_narrow, 2) && step_row_base != $past(step_row_base, 2)",
            ),
            Cover(
                "bank conflict: a row and a column read different lines of one bank",
                "x_bank",
                "by_row_live && by_column_live && by_row_line != by_column_line",
            ),
            Cover(
                "a sum is read as soon as it is written",
                "sum_bank",
                "row_read && $past(row_write) && row_read_line == $past(row_write_line)",
            ),
            Cover("every fetch owed", "sequencer", "owed == 16"),
            Cover("loop full", "sequencer", "looped == 32"),
            Cover("output queue full", "sequencer", "sweeping && stores && !room"),
            Cover("a bad job with lines in the loop", "sequencer", "flushing && looped != 0"),
        ],
    ),
    Plan(
        "spmv_csr",
        [FREE, SEQUENTIAL],
        tests_in(
            "verif/linalg/test_spmv_csr.py",
            test_equals_the_model="Matrices of any shape give the model's y",
            test_cases_that_broke_other_designs="Cases that broke other designs",
            test_waits_when_y_is_not_taken="Its buffers fill while y is not taken",
            test_a_row_longer_than_the_buffer_is_still_summed_left_to_right="A row longer than the buffer",
            test_columns_reach_every_bit_of_an_index="Columns reach every bit of an index",
            test_reports_a_bad_job_and_takes_the_next="A damaged job is reported, and the next is right",
            test_reports_each_kind_of_error="Each kind of error has its code",
        ),
        [
            Cover("a miss", "tags", "missed && go"),
            Cover("two lanes miss different lines", "tags", "missed && go && missing != 0"),
            Cover("a fill waits for a read of its line", "lines", "s_axis_tvalid && s_axis_tfills && collisions_0"),
            Cover("an answer that is too long", "lines", "skipping"),
            Cover("an answer that is too short", "lines", "cut_short"),
            Cover("a beat of products is shared by two rows", "cutter", "cut && closes && start != 0"),
            Cover("the buffer of products is full", "ring", "s_axis_tvalid && !s_axis_tready && !rst"),
            Cover("a long row's segments are added up", "fold", "adds"),
        ],
    ),
]
