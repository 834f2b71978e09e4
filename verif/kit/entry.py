"""The simulator's side of a property: hypothesis draws and shrinks in a thread while cocotb runs each example."""

import os
import pickle
import pprint
import runpy
import traceback
from pathlib import Path
from typing import Any

import cocotb
from cocotb.task import bridge, resume
from hypothesis.internal.conjecture import engine

from bitflume.verif.kit.bench import Bench
from bitflume.verif.kit.examples import explore
from bitflume.verif.kit.property import Property
from bitflume.verif.kit.simulator import EXAMPLE_FILE, JOB_VARIABLE, REPORT_FILE, Job
from bitflume.verif.kit.timing import Timing

engine.MAX_SHRINKING_SECONDS = 90  # each try is a simulation, and the report must come before the test's timeout

_SPELLS = 30  # long stalls on several inputs that must meet make a sound block this much slower


@cocotb.test()
async def check(dut: Any) -> None:
    job: Job = pickle.loads(Path(os.environ[JOB_VARIABLE]).read_bytes())
    claim: Property = runpy.run_path(job.file)[job.test].property
    bench = Bench(dut, job.ports, job.params)

    async def run(drawn: dict[str, Any], timing: Timing) -> None:
        # Saved first, so that it can be replayed even if it brings the simulator down.
        Path(EXAMPLE_FILE).write_bytes(pickle.dumps((drawn, timing)))
        await bench.run(lambda: claim.body(bench, **drawn), timing, claim.max_cycles, _SPELLS if timing.stalls else 1)

    try:
        if job.replay:
            await run(*pickle.loads(Path(job.replay).read_bytes()))
        else:
            await bridge(explore)(claim, job.params, job.examples, job.seed, resume(run))
    except Exception as error:
        if Path(EXAMPLE_FILE).exists():
            Path(REPORT_FILE).write_text(_report(error, *pickle.loads(Path(EXAMPLE_FILE).read_bytes())))
        raise


def _report(error: BaseException, drawn: dict[str, Any], timing: Timing) -> str:
    while isinstance(error, BaseExceptionGroup):  # hypothesis could not make it fail twice
        error = error.exceptions[0]
    cause = "".join(traceback.format_exception(error.__cause__)) if error.__cause__ else f"{error}\n"
    inputs = "".join(f"  {name} = {pprint.pformat(value, compact=True)}\n" for name, value in drawn.items())
    return f"{cause}\nSmallest failing input:\n{inputs}  {timing}\n"
