"""Times every feature through each interface, checks the results, and refreshes benchmarks.json, .png and .md."""

import argparse
import dataclasses
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from suite import fortran, opencl, page, signals, sparse, stencils, tools, vectors
from suite.case import CARD, SIZES, Case, Figures
from suite.watch import Watch, processor_seconds

from bitflume.files import cache_folder, replacing

DOCS = Path(__file__).resolve().parents[1] / "docs"
CASES = [case for each in (sparse, vectors, stencils, fortran, opencl, signals, tools) for case in each.cases()]
FEATURES = list(dict.fromkeys(case.feature for case in CASES))


def attempt(case: Case, scratch: Path) -> dict[str, Any]:
    start, error = processor_seconds(), None
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        watch = Watch(Path(folder))
        try:
            figures = case.run(watch)
        except Exception as problem:  # it is recorded, and the other cases still run
            figures, error = Figures(), repr(problem)
    times = {"wall_seconds": watch.wall, "processor_seconds": watch.processor, "peak_mb": watch.megabytes}
    return dataclasses.asdict(figures) | times | {"all_seconds": processor_seconds() - start, "error": error}


def measure(case: Case, scratch: Path) -> dict[str, Any]:
    """A case that had to fill the cache runs again, and so does a tiny one that may have paid for imports."""
    cached = set(cache_folder("sim").iterdir())
    first = found = attempt(case, scratch)
    added = set(cache_folder("sim").iterdir()) - cached
    if not first["error"] and (added or (case.size, case.interface) == ("tiny", "Python")):
        found = attempt(case, scratch)
    built = any(each.name == "kernel.so" for folder in added for each in folder.glob("*.so"))
    found["build_seconds"] = first["all_seconds"] - found["all_seconds"] if built else None
    return {key: float(f"{value:.4g}") if isinstance(value, float) else value for key, value in found.items()}


def save(records: dict[str, Any], folder: Path) -> dict[str, Any]:
    """One case a line, so that a new run makes a readable diff."""
    [processor, *_] = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    header = {"host": processor, "platform": CARD.name, "kernel_mhz": CARD.kernel_mhz}
    cases = [records[case.name] for case in CASES if case.name in records]
    lines = ",\n".join(map(json.dumps, cases))
    with replacing(folder / "benchmarks.json") as draft:
        draft.write_text(f'{json.dumps(header)[:-1]}, "cases": [\n{lines}\n]}}\n')
    return header | {"cases": cases}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", choices=FEATURES, metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--size", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--match", default="", metavar="TEXT", help="only cases with this in their name")
    parser.add_argument("--resume", action="store_true", help="skip the cases that have passed at this commit")
    parser.add_argument("--out", type=Path, default=DOCS, metavar="DIR", help="default: docs")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    stored = options.out / "benchmarks.json"
    records = {each["name"]: each for each in json.loads(stored.read_text())["cases"]} if stored.exists() else {}
    commit = subprocess.run(["git", "describe", "--always"], cwd=DOCS, capture_output=True, text=True).stdout.strip()

    chosen = [
        case
        for feature in options.features or FEATURES
        for case in CASES
        if case.feature == feature and case.size in options.size and options.match in case.name
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for case in chosen:
            old = records.get(case.name, {})
            if options.resume and old.get("commit") == commit and not old["error"]:
                continue
            labels = {key: getattr(case, key) for key in ("name", "feature", "interface", "input", "size")}
            new: dict[str, Any] = labels | measure(case, Path(scratch)) | {"commit": commit}
            records[case.name] = new
            new["build_seconds"] = new["build_seconds"] or old.get("build_seconds")
            share = f", {new['cycles']:,} cycles, {new['roofline'] / new['cycles']:.0%}" if new["cycles"] else ""
            print(f"{case.name}: {new['error'] or f'{new["processor_seconds"]:.2f} s{share}'}", file=sys.stderr)
            save(records, options.out)

    results = save(records, options.out)
    page.draw(results, options.out / "benchmarks.png")
    (options.out / "benchmarks.md").write_text(page.filled((DOCS / "benchmarks.md").read_text(), results))
    print(page.gap_table(results))
    return any(records[case.name]["error"] for case in chosen)


if __name__ == "__main__":
    sys.exit(main())
