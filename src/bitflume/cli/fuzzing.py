"""The command `fuzz`."""

import dataclasses
import math
import sys
from argparse import Namespace
from collections import Counter
from contextlib import closing

from bitflume.cli.report import report
from bitflume.sim.toolchain import CORES
from bitflume.spec.errors import InputError
from bitflume.verif.fuzz import campaign


def fuzz(arguments: Namespace) -> int:
    targets = campaign.choose(arguments.block and arguments.block.strip().lower())
    jobs = CORES if arguments.jobs is None else arguments.jobs
    if not 0 < arguments.minutes < math.inf or jobs < 1:
        raise InputError("--minutes must be more than 0 and finite, and --jobs at least 1")
    if arguments.replay is None:
        trials = campaign.run(campaign.plan(targets, arguments.seed), 60 * arguments.minutes, jobs)
    elif arguments.block and 0 <= arguments.replay < campaign.TRIALS:
        trials = campaign.run([(targets[0], arguments.replay)])
    else:
        raise InputError(f"--replay needs a BLOCK, and a trial from 0 to {campaign.TRIALS - 1}")
    done = []
    with closing(trials):
        for each in trials:
            done.append(each)
            line = f"{each.outcome:10} {each.cpu_seconds:5.1f} s  {each.target} {each.number}  {each.report}"
            print(line.rstrip(), file=sys.stderr)
    totals = {outcome: sum(each.outcome == outcome for each in done) for outcome in campaign.OUTCOMES}
    finished = Counter(each.target for each in done if each.outcome != "unfinished")
    rounds, seconds = min(finished[name] for name in targets), sum(each.cpu_seconds for each in done)
    failures = [dataclasses.asdict(each) | {"replay": each.replay} for each in done if each.outcome == "failed"]
    counts = ", ".join(f"{count} {outcome}" for outcome, count in totals.items())
    lines = [f"{counts}; {rounds} whole rounds in {seconds / 60:.1f} CPU-minutes"]
    facts = totals | {"rounds": rounds, "cpu_seconds": seconds, "failures": failures}
    report(arguments, facts, lines + [f"Replay: {each['replay']}" for each in failures])
    return 1 if failures else 0
