"""The benchmark's command, its recorded results and its page."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = runpy.run_path(str(ROOT / "bench" / "suite" / "page.py"))


def results(folder=ROOT / "docs"):
    return json.loads((folder / "benchmarks.json").read_text())


def test_the_page_holds_the_recorded_results_and_none_was_wrong():
    page, recorded = (ROOT / "docs" / "benchmarks.md").read_text(), results()
    assert PAGE["filled"](page, recorded) == page
    assert not [each["name"] for each in recorded["cases"] if each["error"]]
    next(each for each in recorded["cases"] if each["cycles"])["cycles"] *= 2
    assert PAGE["filled"](page, recorded) != page


def test_gaps_are_ranked_by_each_inputs_worst_result():
    def record(name, size, **figures):
        labels = {"feature": "spmv", "input": name, "interface": "Python", "size": size, "error": None}
        usual = {
            "work": 1,
            "cycles": None,
            "seconds": None,
            "target_seconds": None,
            "processor_seconds": 1,
            "peak_mb": 1,
        }
        return labels | usual | figures

    cases = [
        record("slow", "tiny", cycles=900, roofline=1),
        record("slow", "usual", cycles=30, roofline=10),
        record("slow", "large", cycles=20, roofline=10),
        record("late", "usual", target_seconds=0.25),
        record("early", "usual", target_seconds=2),
        record("quadratic", "usual"),
        record("quadratic", "large", work=10, processor_seconds=100),
    ]
    ranked = [(gap.record["input"], gap.factor) for gap in PAGE["gaps"]({"cases": cases})]
    assert ranked == [("quadratic", 10), ("late", 4), ("slow", 3)]


def test_a_filtered_run_is_recorded_and_resumed(tmp_path):
    command = [sys.executable, ROOT / "bench" / "all.py", "help", "--out", tmp_path]
    subprocess.run([*command, "--match", "solve"], check=True)
    [first] = results(tmp_path)["cases"]
    assert min(first[key] for key in ("wall_seconds", "processor_seconds", "peak_mb")) > 0
    subprocess.run([*command, "--resume"], check=True)
    added, kept = results(tmp_path)["cases"]
    assert (added["input"], kept) == ("--help", first)
    assert "| help | solve --help | CLI |" in (tmp_path / "benchmarks.md").read_text()
    assert (tmp_path / "benchmarks.png").exists()
