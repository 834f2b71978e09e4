"""The kernels and `pcg`, which run whole jobs in the harness."""

from collections.abc import Mapping, Sequence

from bitflume.spec.pcg import MAX_JUMPS, Outcome
from bitflume.spec.spmv import SpmvKernelParams
from bitflume.spec.spmv_csr import CsrError, CsrParams
from bitflume.verif.coverage.plan import Cover, Plan, Still, Unreachable
from bitflume.verif.systems.table import SYSTEMS

_FAULTS = {
    claim: f"tests/runtime/test_faults.py::test_{test}"
    for claim, test in {
        "Jobs of every size equal the model, anywhere in memory": "jobs_of_every_size_give_the_right_result",
        "No power-up state or stall changes a bit": "any_power_up_state_and_any_stalls_give_the_right_result",
        "No latency changes a bit": "extreme_latency_changes_no_bit",
        "A reset leaves nothing behind": "a_reset_at_any_time_leaves_nothing_behind",
        "Nor does one in a burst": "a_reset_as_bursts_begin_leaves_nothing_behind",
        "A bus error is reported": "a_bus_error_is_reported",
        "Damaged input harms nothing else": "damage_to_a_matrix_or_program_is_reported_and_no_damage_spreads",
        "A wild value in a register harms nothing else": "a_wild_value_in_any_register_is_reported",
        "A port that never answers is named": "a_port_that_never_answers_is_named",
        "Registers read back, and done interrupts": "done_raises_the_interrupt_status_and_arguments_read_back",
    }.items()
}
_SHAPES = {"Awkward shapes are right": "tests/jobs/test_spmv.py::test_awkward_shapes_one_after_another_under_stalls"}
_SHELL = [
    Cover("a job is refused for an address", "job", "launching && refused"),
    Cover("a job goes on after a fault", "job", "running && !ap_idle && found != 0"),
    Cover("reset in mid-job", "job", "rst && $past(running && !rst)"),
    Cover("the interrupt", "top", "irq"),
]
_FULL = Cover("a reader waits for room", "load", "spans_tvalid && !needless && !m_axi_arvalid")
_STRIDED = [
    Cover("a negative stride", "walk", "runs_tvalid && runs_tready && stride[31]"),
    Cover("elements share a beat", "walk", "runs_tvalid && runs_tready && runs_tjoins"),
]
_NO_WRITES = [Unreachable("top", f"m_axi_{channel} ", "It writes no memory") for channel in ("aw", "w", "b")]
_CAUGHT = "awaited && s_axis_tvalid"


def _kernel(
    name: str,
    covers: Sequence[Cover],
    exclusions: Sequence[Still | Unreachable] = (),
    tests: Mapping[str, str] | None = None,
    params: object = None,
) -> Plan:
    return Plan(name, [params or SYSTEMS[name].params], _FAULTS | dict(tests or {}), [*_SHELL, *covers], exclusions)


PLANS = [
    *(_kernel(f"{name}_kernel", [_FULL, *_STRIDED]) for name in ("copy", "axpy", "xpay", "vmul")),
    _kernel(
        "dot_kernel",
        [
            _FULL,
            *_STRIDED,
            Cover("the sum is not finite", "catch", f"{_CAUGHT} && &s_axis_tdata[62:52]"),
            Cover("the sum is zero", "catch", f"{_CAUGHT} && s_axis_tdata == 0"),
        ],
        _NO_WRITES,
    ),
    _kernel(
        "fft_kernel",
        [
            Cover("a row lies outside its buffer", "schedule", "turn_tvalid && turn_toutside"),
            Cover("the transpose is full", "transpose", "s_axis_tvalid && !has_room"),
            Cover("samples wait for weights", "weigh", "weighted && samples_tvalid && !weights_tvalid"),
        ],
    ),
    _kernel("mac_kernel", [_FULL, Cover("the sum saturates", "catch", f"{_CAUGHT} && s_axis_tdata[16]")], _NO_WRITES),
    _kernel(
        "satellites_kernel",
        [
            Cover("words are left waiting", "host", "closing && stuck"),
            Cover("the host's word waits for a satellite", "host", "source_tvalid && !source_tready"),
        ],
        tests={
            "Results may pile up, or be long in coming": (
                "tests/runtime/test_faults.py::test_satellites_send_results_that_piled_up_and_may_work_long_on_one"
            )
        },
    ),
    _kernel(
        "spmv_kernel",
        [
            Cover("a bad stream is dropped", "sequencer", "flushing && s_axis_matrix_tvalid"),
            Cover("more of x is fetched", "sequencer", "m_axis_fetch_tvalid"),
            Cover("the sums wait for the writer", "sequencer", "sweeping && stores && !room"),
            Cover("both stripes answer at once", "top", "m_axi_0_rvalid && m_axi_1_rvalid"),
            Cover("the checksum takes beats back to back", "checksum", "folding && moves"),
        ],
        tests=_SHAPES,
        params=SpmvKernelParams(),
    ),
    _kernel(
        "spmv_csr_kernel",
        [
            Cover("x is read while y is written", "top", "m_axi_2_arvalid && m_axi_2_wvalid"),
            *(
                Cover(f"the error {each.name}", "catch", f"{_CAUGHT} && (s_axis_tdata & {each.value}) != 0")
                for each in CsrError
            ),
        ],
        tests=_SHAPES,
        params=CsrParams(),
    ),
    Plan(
        "pcg",
        [SYSTEMS["pcg"].params],
        _FAULTS
        | {
            claim: f"tests/jobs/test_pcg.py::test_{test}"
            for claim, test in {
                "Wherever the vectors live, it equals the model": "rtl_gives_the_models_bits_wherever_the_vectors_live",
                "A breakdown is named": "the_hub_names_a_breakdown",
                "A bad program is reported": "a_bad_program_is_reported_and_the_next_job_is_right",
            }.items()
        },
        [
            Cover("a segment is damaged", "seal_check", "damaged"),
            Cover("jumps go in a circle", "dispatcher", f"jumped > {MAX_JUMPS}"),
            Cover("a halo waits at a barrier", "dispatcher", "s_axis_fetch_tvalid && fenced"),
            Cover("a read waits for another channel's", "one_channel", "s_axis_tvalid && !passes"),
            Cover("all CUs wait for each other", "supervise", "waited[12]"),
            Cover("a halt waits for transfers", "supervise", "settled && !report_idle"),
            Cover("reset in mid-job", "supervise", "rst && $past(notice_running && !rst)"),
            *(Cover(f"the outcome {each.name}", "judge", f"results_outcome == {each}") for each in list(Outcome)[1:]),
        ],
    ),
]
