"""The stream parts."""

from bitflume.spec.stream import FifoParams
from bitflume.verif.coverage.plan import Cover, Plan

PLANS = [
    Plan(
        "fifo",
        [FifoParams(width=16, depth=2), FifoParams(width=16, depth=16), FifoParams(width=8, depth=4)],
        {
            "Every beat comes out once, in order": "verif/stream/test_fifo.py::test_passes_every_beat_in_order",
            "It holds its depth, and runs at a beat a cycle": (
                "verif/stream/test_fifo.py::test_holds_its_depth_and_then_runs_at_full_rate"
            ),
        },
        [
            Cover("full", "top", "s_axis_tvalid && !s_axis_tready && !rst"),
            Cover("push and pop with one beat stored", "top", "push && pop && stored == 1"),
            Cover("reset while full", "top", "rst && $past(!rst && !s_axis_tready)"),
        ],
    ),
]
