"""Proofs on the exported Verilog. They use no simulator, so they lie outside `verif/`, which runs once for each."""

from dataclasses import replace

import pytest

from bitflume.spec.arbiter import ArbiterParams
from bitflume.spec.dma import DmaParams
from bitflume.spec.dsp import AddressParams, CorrelatorParams
from bitflume.spec.registers import RegisterParams
from bitflume.spec.stream import BranchParams, FifoParams, ResizeParams, StreamParams
from bitflume.spec.switchbox import SwitchboxParams
from bitflume.verif.formal.prover import Claim, prove

BOTH = (0, 1)
SIZES = {"address_bits": 20, "id_bits": 1, "port_id_bits": 2, "channels": 1, "channel_mib": 1, "counter_bits": 0}
SMALL = ArbiterParams(masters=2, width=16, burst_beats=2, depth=16, **SIZES)


def dma(block, addressing, cycles=None, checks="bytes", commands=2, elements=7):
    """It `checks` the "bus" under any commands; or under short ones, also "lengths" and waiting, or "bytes" too."""
    params = DmaParams(16, 1, addressing, address_bits=16, burst_beats=2, buffer_beats=4, bursts=2)
    settings = {"checks": checks, "commands": commands, "elements": elements, "patience": 8}
    return Claim(block, params, settings=settings, cycles=cycles)


def arbiter(cycles=None, data=True, **options):
    return Claim("hbm_arbiter", replace(SMALL, **options), settings={"data": data}, cycles=cycles)


def merge(turns, shortest=1, **options):
    params = ArbiterParams(masters=len(turns), **options)
    return Claim("merge", params, settings={"turns": turns, "shortest": shortest})


def only(claim, *rules):
    """A search for one invariant ends far sooner than a search for several."""
    return replace(claim, only=rules)


HANDSHAKES = ("*_holds", "*.quiet_in_reset")
ANY_READ, ANY_WRITE = (dma(block, "tiled", checks="bus") for block in ("dma_read", "dma_write"))
SHORT_READ, SHORT_WRITE = (dma(block, "aligned", None, "lengths", 1, 3) for block in ("dma_read", "dma_write"))
CLAIMS = {
    "register_slice": Claim("register_slice", StreamParams(8), "queue", {"holds": 2, "latency": 1}),
    "fifo": Claim("fifo", FifoParams(8, depth=2), "queue", {"holds": 3, "latency": 2}),
    "fork": Claim("fork", BranchParams(8, ways=3)),
    "join": Claim("join", BranchParams(8, ways=2)),
    "widen": Claim("resize", ResizeParams(8, 24)),
    "narrow": Claim("resize", ResizeParams(24, 8)),
    "switchbox": Claim("switchbox", SwitchboxParams(width=1, tracks=1, config_width=4)),
    "registers": Claim("registers", RegisterParams((40,), (8,))),
    "round_robin": merge([3, 3, 3, 3]),
    "priority": merge([1, None, None], policy="priority"),
    "weighted": merge([8, 4], shortest=8, policy="weighted", weights=(1, 2)),
    "read_addresses": replace(ANY_READ, without=("*.packed_low", "m_axi_ar.*_holds")),
    "write_addresses": only(ANY_WRITE, *HANDSHAKES, "m_axi_write.aw.*"),
    "read_bus": dma("dma_read", "aligned", cycles=14, checks="bus"),
    "read_strided": dma("dma_read", "strided", cycles=12),
    "write_bus": dma("dma_write", "contiguous", cycles=10, checks="bus"),
    "write_contiguous": dma("dma_write", "contiguous", cycles=10),
    "direct_reads": arbiter(direct=True, read_only=BOTH),
    "direct_writes": arbiter(8, direct=True, write_only=BOTH),
    "write_power_up": replace(dma("dma_write", "tiled", cycles=8), template="power_up"),
}
LONG_CLAIMS = {
    "deeper_fifo": Claim("fifo", FifoParams(8, depth=4), "queue", {"holds": 5, "latency": 2}),
    "splitter": Claim("splitter", SMALL, without=("piece.quiet_in_reset",)),  # it is no port of the arbiter
    "read_requests_hold": only(ANY_READ, "m_axi_ar.*_holds"),
    "read_framing": only(dma("dma_read", "aligned", checks="bus"), "*.packed_low"),
    "read_loses_nothing": only(SHORT_READ, "has_the_commanded_length", "progress.*"),
    "write_loses_nothing": only(SHORT_WRITE, "writes_every_byte_once"),
    "write_progresses": only(SHORT_WRITE, "progress.*"),
    "direct_write_addresses": only(
        arbiter(None, False, direct=True, write_only=BOTH), *HANDSHAKES, "m_axi_0_write.aw.*"
    ),
    "buffered_read_addresses": only(arbiter(None, False, read_only=BOTH), *HANDSHAKES, "m_axi_0_read.ar.*"),
    "buffered_write_addresses": only(arbiter(None, False, write_only=BOTH), *HANDSHAKES, "m_axi_0_write.aw.*"),
    "read_tiled_bus": dma("dma_read", "tiled", cycles=14, checks="bus"),
    "read_contiguous": dma("dma_read", "contiguous", cycles=11),
    "write_tiled_bus": dma("dma_write", "tiled", cycles=12, checks="bus"),
    "write_strided": dma("dma_write", "strided", cycles=12),
    "direct_early_data": arbiter(9, data=False, direct=True, write_only=BOTH),
    "buffered_reads": arbiter(21, read_only=BOTH),
    "buffered_writes": arbiter(19, write_only=BOTH),
    "read_power_up": replace(dma("dma_read", "tiled", cycles=8), template="power_up"),
    "direct_power_up": replace(arbiter(7, direct=True), template="power_up"),
    "address_power_up": Claim("address_generator", AddressParams(), "power_up", cycles=10),
    "correlator_power_up": Claim("correlator", CorrelatorParams(codes=8, max_length=4), "power_up", cycles=8),
}


@pytest.mark.parametrize("name", [*CLAIMS, *(pytest.param(name, marks=pytest.mark.long) for name in LONG_CLAIMS)])
def test_every_rule_holds_and_every_cover_point_is_reached(name):
    verdict = prove((CLAIMS | LONG_CLAIMS)[name])
    print(f"{name}: {verdict.rules} rules, {verdict.covers} cover points")
    assert not verdict.broken
    assert verdict.rules and verdict.covers and not verdict.unreached


def edited(claim, right, wrong):
    design = claim.design()
    assert right in "".join(design.sources.values())
    return replace(design, sources={name: text.replace(right, wrong) for name, text in design.sources.items()})


BROKEN = [
    ("register_slice", "has_caught ? caught_0 : s_axis_tdata", "s_axis_tdata", "unchanged"),
    ("fifo", "tail <= 1'd0;", "", "unchanged"),  # it relies on its power-up state
    ("widen", "position + 2'd1", "position + 2'd2", "fails in cycle"),
    ("switchbox", "rooms_0}) == named", "rooms_0}) != 0", "waits_only_for_its_outputs"),
    ("registers", "(done || ap_done) && (!cleared)", "ap_done && (!cleared)", "no_done_is_missed"),
    ("write_contiguous", "exhausted && (!step_tlast) && (!rst)", "exhausted && (!step_tlast)", "data_is_right"),
    ("write_power_up", "ended <= ", "if (moves) ended <= ", "ignores_power_up"),
    ("round_robin", "(owner < 2'd3)", "(owner < 2'd2)", "s_axis_3_turn"),
    ("splitter", "(lengths_upcoming[7:1] ==", "(lengths_upcoming[7:1] + 7'd1 ==", "has_each_beat_once"),
    ("read_addresses", " - (spans_tbeat[0] & 1'd1)", "", "within_4_kb"),
    ("direct_reads", "replies_owner = m_axi_rid[1]", "replies_owner = m_axi_rid[0]", "data_was_asked_for"),
]


@pytest.mark.parametrize(
    ("name", "right", "wrong", "rule"),
    [pytest.param(*each, id=each[0], marks=[pytest.mark.long] * (each[0] in LONG_CLAIMS)) for each in BROKEN],
)
def test_a_broken_design_fails(name, right, wrong, rule):
    claim = (CLAIMS | LONG_CLAIMS)[name]
    broken = prove(claim, edited(claim, right, wrong)).broken
    assert rule in broken


def test_a_bound_too_short_to_show_anything_is_noticed():
    assert "ends_a_long_vector" in prove(replace(CLAIMS["read_strided"], cycles=4)).unreached
