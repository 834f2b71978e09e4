"""Scores a block's tests by the mutants that they kill.

A test module takes part by naming blocks and configurations: `MUTATED = {"dot": [PAIRWISE, STRIDED]}`. A mutant of a
configuration faces that module's properties of that configuration, with the examples that pytest gives them.
"""

import importlib
import json
import math
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from types import ModuleType
from typing import cast

from bitflume.catalogue import BLOCKS, find
from bitflume.files import cache_folder, digest, replacing
from bitflume.spec.graph import GraphParams
from bitflume.spec.params import Params
from bitflume.verif.mutation import operators, simulation
from bitflume.verif.mutation.equivalence import Prover
from bitflume.verif.mutation.influence import without_influence
from bitflume.verif.mutation.netlist import Mutant, Netlist
from bitflume.verif.mutation.trial import Trial

_HERE = Path(__file__).parent


class Fate(StrEnum):
    KILLED = "killed"
    PROVED = "proved"  # to be equivalent
    ARGUED = "argued"  # to be equivalent, in equivalent/BLOCK.toml
    SURVIVED = "survived"


@dataclass(frozen=True)
class Verdict:
    params: Params
    mutant: Mutant
    fate: Fate
    why: str


@dataclass(frozen=True)
class Effort:
    mutants: int = 150  # shared evenly among a block's configurations
    seed: int = 4
    proof_seconds: int = 2  # for each module that a proof tries
    again: bool = False  # trust the kills of earlier runs on the same Verilog
    only: str = ""  # part of the names of the tests to run


def subjects() -> dict[str, list[ModuleType]]:
    """The test modules that name each block, in the catalogue's order."""
    paths = [path for path in sorted(_HERE.parent.rglob("test_*.py")) if "\nMUTATED = " in path.read_text()]
    names = [".".join(path.with_suffix("").relative_to(_HERE.parent).parts) for path in paths]
    modules = [importlib.import_module(f"bitflume.verif.{name}") for name in names]
    return {block: named for block in BLOCKS if (named := [each for each in modules if block in each.MUTATED])}


def score(block: str, modules: list[ModuleType], effort: Effort) -> Iterator[Verdict]:
    configs = dict.fromkeys(params for module in modules for params in module.MUTATED[block])
    for params in configs:
        netlist = Netlist(find(block).export(params))
        mutants = netlist.sample(math.ceil(effort.mutants / len(configs)), effort.seed)
        tests = [test for module in modules for test in _tests(module, block, params) if effort.only in test]
        yield from _judge(block, params, netlist, mutants, tests, effort)


def _tests(module: ModuleType, block: str, params: Params) -> Iterator[str]:
    for name, member in vars(module).items():
        if (claim := getattr(member, "property", None)) and params in claim.configs:
            tested = find(claim.block) if isinstance(claim.block, str) else claim.block
            if tested.export(params) == find(block).export(params):
                yield f"{module.__name__}:{name}"


def _judge(
    block: str, params: Params, netlist: Netlist, mutants: list[Mutant], tests: list[str], effort: Effort
) -> Iterator[Verdict]:
    """The cheapest judge goes first. What each finds is remembered at once, by the Verilog and the mutant's name."""
    path = cache_folder("mutation") / f"{block}-{digest(netlist.lines)}.json"
    memory = json.loads(path.read_text()) if path.exists() else {"killed": {}, "proved": [], "tried": {}}
    killed, proved, tried = memory["killed"], memory["proved"], memory["tried"]

    def remember() -> None:
        with replacing(path) as draft:
            draft.write_text(json.dumps(memory, indent=1))

    def alive() -> list[int]:
        return [place for place, each in enumerate(mutants, 1) if each.name not in killed and each.name not in proved]

    def note(kills: dict[int, str]) -> None:
        killed.update({mutants[place - 1].name: why for place, why in kills.items()})
        remember()

    def compare_with_softfloat(batches: int) -> None:
        if block.startswith("fp_") and effort.only in "softfloat":
            note(operators.kills(netlist, verilog, cast(GraphParams, params).graph, alive(), batches))

    if not effort.again:
        killed.clear()
    verilog, prover = netlist.verilog(mutants), Prover(netlist, mutants, effort.proof_seconds)
    compare_with_softfloat(1)
    if tests and alive():
        note(simulation.kills(netlist.design, verilog, Trial(tests, params, netlist.design.ports, alive())))
    if effort.proof_seconds and alive():
        idle = {each.name for each in without_influence(netlist, mutants)}
        assert idle.isdisjoint(killed), f"tests kill mutants that were proved equivalent: {idle & killed.keys()}"
        proved += sorted(idle.difference(proved))
        remember()
    for mutant in (mutants[place - 1] for place in alive()):
        if tried.get(mutant.name, 0) < effort.proof_seconds:
            proved += [mutant.name] * prover.proves(mutant)
            tried[mutant.name] = effort.proof_seconds
            remember()
    compare_with_softfloat(5)  # few are left by now

    arguments = _arguments(block)
    for mutant in mutants:
        name = mutant.name
        if name in killed:
            yield Verdict(params, mutant, Fate.KILLED, killed[name])
        elif name in proved:
            yield Verdict(params, mutant, Fate.PROVED, "")
        else:
            yield Verdict(params, mutant, Fate.ARGUED if name in arguments else Fate.SURVIVED, arguments.get(name, ""))


def _arguments(block: str) -> dict[str, str]:
    """Why no legal input reveals a mutant, by its name."""
    path = _HERE / "equivalent" / f"{block}.toml"
    entries = tomllib.loads(path.read_text())["equivalent"] if path.exists() else []
    return {name: entry["reason"] for entry in entries for name in entry["mutants"]}
