"""The command `verify`."""

import dataclasses
import sys
from argparse import Namespace

from bitflume.cli.blocks import configure
from bitflume.cli.report import report
from bitflume.spec.errors import InputError
from bitflume.verif.configuration import verify_block


def verify(arguments: Namespace) -> int:
    block, params = configure(arguments)
    if arguments.examples < 1 or not 0 <= arguments.seed < 1 << 20:
        raise InputError("--examples must be at least 1, and --seed from 0 to 1048575")
    failures = {}
    for name, failure in verify_block(
        block, params, arguments.sim, arguments.examples, arguments.seed, arguments.waves
    ):
        failures[name] = failure
        print(f"{'FAILED' if failure else 'passed'}  {name}\n{failure}".strip(), file=sys.stderr)
    failed = sum(map(bool, failures.values()))
    facts = {
        "block": block.name,
        "parameters": dataclasses.asdict(params),
        "passed": not failed,
        "tests": [{"name": name, "passed": not failure, "report": failure} for name, failure in failures.items()],
    }
    report(arguments, facts, [f"bf_{block.name}: {len(failures) - failed} passed, {failed} failed, on {arguments.sim}"])
    return 1 if failed else 0
