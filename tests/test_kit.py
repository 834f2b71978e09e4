"""The kit must catch faulty hardware, shrink the input, and replay it."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

FAULTY = """
from hypothesis import strategies as st
from myhdl import always, always_comb

from bitflume.catalogue import Block
from bitflume.export import elaborate
from bitflume.ip.hdl import Channel, bits, flag, module
from bitflume.spec.stream import StreamParams
from bitflume.verif.kit import holds


@module
def stage(clk, rst, s_axis, m_axis, irq, fault):
    full, held, never_set = flag(), bits(8), bits(8)

    @always_comb
    def offer():
        s_axis.ready.next = not full and (fault == "ready_in_reset" or not rst)
        m_axis.valid.next = full and not rst and (fault != "waits_for_ready" or m_axis.ready)
        irq.next = never_set[0] if fault == "undefined_flag" else full
        m_axis.data.next = never_set if fault == "undefined" else held

    @always(clk.posedge)
    def step():
        never_set.next = never_set
        if m_axis.ready and m_axis.valid or fault == "drops":
            full.next = False
        if s_axis.valid and not full:
            held.next = 0 if fault == "corrupts" and s_axis.data >= 7 else s_axis.data
            full.next = True
        if rst:
            full.next = False

    return offer, step


def check(fault):
    class Faulty(Block):
        def export(self, params):
            ports = {"s_axis": Channel(data=8), "m_axis": Channel(data=8), "irq": flag(), "fault": fault}
            return elaborate("bf_stage", stage, ports)

    given = {"words": st.lists(st.integers(0, 255), min_size=1, max_size=5)}
    return holds(Faulty("", "", StreamParams, ""), [StreamParams()], lambda params: given, max_cycles=2000)


async def passes_words(bench, words):
    bench.send("s_axis", [{"data": word} for word in words])
    bench.expect("m_axis", [{"data": word} for word in words])
    await bench.drain()
"""
CASE = """
@check("{0}")
async def test_{0}(bench, words):
    await passes_words(bench, words)
"""
SYMPTOMS = {
    "corrupts": r"data=0x0\s+but should be\s+data=0x7.*words = \[7\]\s+Timing\(stalls=\(\)",
    "drops": "valid fell before ready",
    "ready_in_reset": "ready is high during reset",
    "undefined": "data is undefined while valid",
    "undefined_flag": "irq is undefined",
    "waits_for_ready": "not done after 2000 cycles|valid fell before ready",
}


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "bitflume.verif.kit.plugin", "-q", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout


def test_each_fault_is_named_shrunk_and_replayed_with_a_waveform(tmp_path):
    (tmp_path / "test_faulty.py").write_text(FAULTY + "".join(CASE.format(fault) for fault in [*SYMPTOMS, "none"]))
    output = run_pytest(tmp_path)
    assert "6 failed, 1 passed" in output
    reports = dict(re.findall(r"_ test_(\w+)\[default\] _+\n(.*?--replay=\S+)", output, re.DOTALL))
    for fault, symptom in SYMPTOMS.items():
        assert re.search(symptom, reports[fault], re.DOTALL), reports[fault]

    replayed = run_pytest(tmp_path, *shlex.split(reports["corrupts"].splitlines()[-1])[2:])
    assert "words = [7]" in replayed
    assert Path(re.search(r"Waveform: (.+)", replayed)[1]).stat().st_size > 0
