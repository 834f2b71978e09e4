"""Reports each block's coverage and what its tests miss. Exits with 1 if a block is short of a target."""

import argparse
import subprocess
import sys
from pathlib import Path

from bitflume.catalogue import BLOCKS
from bitflume.files import replacing
from bitflume.verif.coverage.page import page
from bitflume.verif.coverage.plan import all_plans
from bitflume.verif.coverage.score import TARGETS, Score


def main() -> int:
    parser = argparse.ArgumentParser("python -m bitflume.verif.coverage", description=__doc__)
    parser.add_argument("blocks", nargs="*", metavar="BLOCK", choices=list(BLOCKS), help="by default, all")
    parser.add_argument("--run", action="store_true", help="first run the tests that the plans name")
    parser.add_argument("--unhit", action="store_true", help="list what is unhit even in a block that passes")
    parser.add_argument("--page", type=Path, help="write the figures and plans here, as Markdown")
    options = parser.parse_args()
    names, plans = options.blocks or list(BLOCKS), all_plans()
    chosen = [plans[name] for name in names if name in plans]
    failed = [name for name in names if name not in plans]
    if failed:
        print(f"No plan: {', '.join(failed)}")
    if options.run and chosen:
        tests = dict.fromkeys(test for plan in chosen for test in plan.tests.values())
        if subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "", "--rtl-coverage", *tests]).returncode:
            return 1
    scores = [Score(plan) for plan in chosen]
    if options.page:
        with replacing(options.page) as draft:
            draft.write_text(page(scores))
    for score in scores:
        figures = (f"{kind} {score.share(kind)} (raw {score.raw[kind]})" for kind in TARGETS)
        print(f"{score.plan.block}: {', '.join(figures)}")
        unhit = score.unhit() if options.unhit or score.faults() else ()
        details = () if score.unmeasured else (*unhit, *score.doubts())
        for line in (*details, *(f"FAIL: {fault}" for fault in score.faults())):
            print(f"  {line}")
        failed += [score.plan.block] * bool(score.faults())
    return bool(failed)


sys.exit(main())
