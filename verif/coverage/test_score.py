"""The measure itself: it must miss what a weak test misses, and count nothing that is stale."""

import re
import subprocess
from dataclasses import replace

import pytest

from bitflume.export import fingerprint
from bitflume.spec.stream import BranchParams
from bitflume.verif.coverage import probes, records
from bitflume.verif.coverage.plan import Cover, Plan, Still
from bitflume.verif.coverage.score import Score, Share

PLAN = Plan(
    "fork",
    [BranchParams(width=8, ways=2)],
    {"It copies": "weak.py::test_copies"},
    [Cover("a five", "top", "s_axis_tdata == 5"), Cover("a six", "top", "s_axis_tdata == 6")],
)
# Out of reset, bits 0 and 2 of the data rise and fall, and bit 7 only rises. Nothing is ever valid.
DRIVER = """#include "Vbf_fork.h"
int main() {
    Vbf_fork top;
    for (int data : {0, 5, 128}) {
        top.s_axis_tdata = data;
        for (int clk : {0, 1}) top.clk = clk, top.eval();
    }
    Verilated::defaultContextp()->coveragep()->write("coverage.dat");
}
"""


@pytest.mark.long
def test_a_weak_test_scores_only_what_it_reaches(tmp_path, monkeypatch):
    monkeypatch.setenv("BITFLUME_CACHE", str(tmp_path))
    sources = PLAN.sources(*PLAN.configurations)
    assert "no test has run" in Score(PLAN).faults()[0]

    (tmp_path / "bf_fork.v").write_text(probes.instrument(PLAN, sources)["bf_fork.v"])
    (tmp_path / "main.cpp").write_text(DRIVER)
    build = ["verilator", "--cc", "--exe", "--build", "-MAKEFLAGS", "OPT_GLOBAL=-O0", *probes.VERILATOR_OPTIONS]
    for command in ([*build, "bf_fork.v", "main.cpp"], ["obj_dir/Vbf_fork"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    records.store("weak.py::test_copies[a]", [tmp_path / "coverage.dat"], {fingerprint(sources): sources})

    score = Score(PLAN)
    unhit = "\n".join(score.unhit())
    assert score.share("toggle").hit == 2 * 3, "two bits, of the input and of both outputs"
    assert re.search(r"s_axis_tdata \[7:3,1\]", unhit) and "if (s_axis_tvalid) begin <if>" in unhit
    assert "a six" in unhit and "a five" not in unhit and len(score.faults()) == 3

    excused = Score(replace(PLAN, exclusions=[Still("top", "s_axis_tdata", "untrue", bits=[0, 1])]))
    assert excused.excluded[0][1] == Share(1, 2) and "1 of the 2 points excluded were hit" in next(excused.doubts())
    reworded = Score(replace(PLAN, covers=[Cover("a five", "top", "s_axis_tdata == 55")]))
    assert "a five" in "\n".join(reworded.unhit())
    assert Score(replace(PLAN, tests={"It copies": "weak.py::test_other"})).unmeasured
    assert not records.load({"bf_fork.v": sources["bf_fork.v"].replace("!rst", "rst")})
