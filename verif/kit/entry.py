"""The simulator's side of a property: hypothesis draws and shrinks in a thread while cocotb runs each example."""

import os
import pickle
import pprint
import runpy
import traceback
from pathlib import Path
from typing import Any

import cocotb
import hypothesis
from cocotb.task import bridge, resume
from hypothesis import Phase
from hypothesis import strategies as st
from hypothesis.internal.conjecture import engine

from bitflume.verif.kit.bench import Bench
from bitflume.verif.kit.property import Property
from bitflume.verif.kit.simulator import EXAMPLE_FILE, JOB_VARIABLE, REPORT_FILE, Job
from bitflume.verif.kit.timing import Timing, timings

engine.MAX_SHRINKING_SECONDS = 90  # each try is a simulation, and the report must come before the test's timeout


@cocotb.test()
async def check(dut: Any) -> None:
    job: Job = pickle.loads(Path(os.environ[JOB_VARIABLE]).read_bytes())
    claim: Property = runpy.run_path(job.file)[job.test].property
    bench = Bench(dut, job.ports, job.params)

    async def run(drawn: dict[str, Any], timing: Timing) -> None:
        # Saved first, so that it can be replayed even if it brings the simulator down.
        Path(EXAMPLE_FILE).write_bytes(pickle.dumps((drawn, timing)))
        await bench.run(lambda: claim.body(bench, **drawn), timing, claim.max_cycles)

    @hypothesis.seed(job.seed)
    @hypothesis.settings(
        max_examples=job.examples,
        deadline=None,
        database=None,
        phases=[Phase.generate, Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.fixed_dictionaries(claim.given(job.params)), timings if claim.stalls else st.just(Timing()))
    def search(drawn: dict[str, Any], timing: Timing) -> None:
        resume(run)(drawn, timing)

    try:
        if job.replay:
            await run(*pickle.loads(Path(job.replay).read_bytes()))
        else:
            await bridge(search)()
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
