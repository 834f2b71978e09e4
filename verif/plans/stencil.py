"""The stencil engine."""

from bitflume.verif.coverage.plan import Cover, Plan, tests_in
from bitflume.verif.stencil.test_extremes import DEEP

PLANS = [
    Plan(
        "stencil",
        [DEEP],
        tests_in(
            "verif/stencil/test_extremes.py",
            test_cells_anywhere_in_memory_equal_the_model="Any address, offset and strides give the model's cells",
            test_grids_that_fill_their_buffers="No read leaves its buffer, wherever the halo reaches",
            test_bounds_far_outside_the_box="Bounds may lie anywhere",
            test_a_box_that_is_long_on_one_axis="Boxes that are long on one axis",
            test_jobs_that_do_nothing_and_arrays_that_are_off="Empty jobs, fewer steps, and arrays that are off",
            test_reports_each_kind_of_bad_job="Each kind of bad job is reported, and the next is right",
            test_reports_a_bad_job_in_its_last_tile="So it is with rows of several tiles and bursts",
            test_a_wild_box_ends_early="A box of billions of cells ends soon after it leaves a buffer",
            test_a_word_a_cycle_whatever_the_latency="A word a cycle, whatever the memory's latency",
            test_waits_while_any_channel_of_memory_does="Buffers fill while memory stalls",
            test_registers_read_back_and_interrupts_follow_jobs="Registers and interrupts",
            test_a_job_restarts_by_itself_and_keeps_its_faults="Automatic restart",
        ),
        [
            Cover("window change: the next tile along a row", "walk", "offering && rows_tlevel == 2"),
            Cover("window change: the next tile of a plane", "walk", "offering && rows_tlevel == 3"),
            Cover("the next component", "walk", "offering && rows_tlevel == 4"),
            Cover(
                "a burst enters its buffer midway",
                "read_fence",
                "held_tvalid && begins_inside && !whole && $past(held_tvalid && !begins_inside && !ends)",
            ),
            Cover("a burst leaves its buffer midway", "read_fence", "held_tvalid && begins_inside && !ends"),
            Cover("a write outside its buffer is dropped", "write_fence", "shares_tvalid && shares_tfault != 0"),
            Cover("a job stops in mid-burst", "write_fence", "stopping && bursting"),
            Cover("a stopped job waits for memory", "brake", "halted && working_0"),
            Cover("read buffer full", "load", "spans_tvalid && slack[7]"),
            Cover("the pipeline waits for room", "engine", "notes_tvalid && awaited_0 && !awaited_1"),
            Cover("reset in mid-job", "engine", "rst && feeding && $past(!rst)"),
        ],
    ),
]
