"""The simulator's side: runs a block's properties on each mutant, in forks of a simulation that has not yet begun.

Python drives few cycles a second. So each property runs once on the original while a tape records the ports, and the
tape is played to each mutant. If the outputs are the same the property would pass. If not, it is run to find out.
"""

import bisect
import gc
import importlib
import os
import pickle
import resource
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import First, RisingEdge, Timer

from bitflume.export import Port
from bitflume.spec.params import Params
from bitflume.verif.kit.bench import PERIOD_NS, Bench
from bitflume.verif.kit.examples import Example, explore
from bitflume.verif.kit.property import Property

TRIAL_FILE, KILLS_FILE = "trial.pickle", "kills.pickle"
_MOST_SECONDS = 600  # as for any test


@dataclass(frozen=True)
class Trial:
    tests: list[str]  # as module:function
    params: Params
    ports: tuple[Port, ...]
    mutants: list[int]


@dataclass(frozen=True)
class Run:
    ends: list[int]  # the cycle in which each example that passed was over
    failure: str = ""


@cocotb.test()
async def judge(dut: Any) -> None:
    trial: Trial = pickle.loads(Path(TRIAL_FILE).read_bytes())
    kills: dict[int, str] = {}
    for test in trial.tests:
        if alive := [mutant for mutant in trial.mutants if mutant not in kills]:
            module, _, name = test.partition(":")
            claim = getattr(importlib.import_module(module), name).property
            kills |= {mutant: f"{name}: {why}" for mutant, why in (await _kills(dut, trial, claim, alive)).items()}
    Path(KILLS_FILE).write_bytes(pickle.dumps(kills))


async def _kills(dut: Any, trial: Trial, claim: Property, mutants: list[int]) -> dict[int, str]:
    examples: list[Example] = []
    explore(claim, trial.params, claim.examples, 0, lambda *example: examples.append(example))
    gc.freeze()  # or each fork would copy every page that the collector visits

    async def run(mutant: int, limited: list[tuple[Example, int]]) -> Run:
        return await _forked(partial(_run, dut, trial, claim, mutant, limited)) or Run([], "the simulator stopped")

    original = await run(0, [(example, claim.max_cycles) for example in examples])
    assert not original.failure, f"{claim.body.__name__} fails before any mutation: {original.failure}"
    ends = original.ends
    assert await _forked(partial(_play, dut, 0, ends[-1])) == ends[-1], "the original does not repeat itself"
    limits = [min(claim.max_cycles, 3 * (end - start) + 1000) for start, end in zip([0, *ends], ends, strict=False)]
    limited, kills = list(zip(examples, limits, strict=True)), {}
    for mutant in mutants:
        alike = await _forked(partial(_play, dut, mutant, ends[-1])) or 0
        if alike < ends[-1]:
            first = bisect.bisect(ends, alike)
            failure = first and (await run(mutant, [limited[first]])).failure
            if failure := failure or (await run(mutant, limited)).failure:
                kills[mutant] = failure.splitlines()[0]
    return kills


async def _forked[T](work: Callable[[], Coroutine[Any, Any, T]]) -> T | None:
    """The result of `work` in a copy of the simulator, or nothing if that dies."""
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            answer = pipe.read()
        os.waitpid(child, 0)
        return pickle.loads(answer) if answer else None
    try:
        resource.setrlimit(resource.RLIMIT_CPU, (_MOST_SECONDS, _MOST_SECONDS))
        os.write(writer, pickle.dumps(await work()))
    finally:
        os._exit(0)


async def _start(dut: Any, mutant: int, plays: bool) -> None:
    dut.tape_mutant.value, dut.tape_plays.value, dut.clk.value = mutant, plays, 0
    for level in (0, 1, 0):
        dut.tape_start.value = level
        await Timer(1, "ns")


async def _play(dut: Any, mutant: int, cycles: int) -> int:
    """For how many cycles the mutant does as the original did."""
    await _start(dut, mutant, plays=True)
    Clock(dut.clk, PERIOD_NS, "ns", impl="gpi").start(start_high=False)
    await First(RisingEdge(dut.tape_differs), Timer(cycles * PERIOD_NS, "ns"))
    return int(dut.tape_cycle.value)


async def _run(dut: Any, trial: Trial, claim: Property, mutant: int, limited: list[tuple[Example, int]]) -> Run:
    await _start(dut, mutant, plays=False)
    bench, ends = Bench(dut, trial.ports, trial.params), list[int]()
    for (drawn, timing), cycles in limited:
        try:
            await bench.run(partial(claim.body, bench, **drawn), timing, cycles)
        except AssertionError as error:
            return Run(ends, str(error) or "an assertion fails")
        ends.append(int(dut.tape_cycle.value))
    return Run(ends)
