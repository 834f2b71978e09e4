"""Scores a block's tests by the mutants that they kill.

A test module takes part by naming blocks and configurations: `MUTATED = {"dot": [PAIRWISE, STRIDED]}`. A mutant of a
configuration faces that module's properties of that configuration, with the examples that pytest gives them.
"""

import importlib
import json
import math
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from bitflume.catalogue import find
from bitflume.files import cache_folder, digest, replacing
from bitflume.spec.params import Params
from bitflume.verif.mutation.equivalence import Prover
from bitflume.verif.mutation.netlist import Mutant, Netlist
from bitflume.verif.mutation.simulation import kills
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
    mutants: int = 120  # shared evenly among a block's configurations
    seed: int = 1
    proof_seconds: int = 2  # for each module that a proof tries
    again: bool = False  # trust the kills of earlier runs on the same Verilog
    only: str = ""  # part of the names of the tests to run


def subjects() -> dict[str, dict[Params, list[str]]]:
    """The tests, as `module:function`, of each configuration of each block."""
    found: dict[str, dict[Params, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(_HERE.parent.rglob("test_*.py")):
        if "\nMUTATED = " in path.read_text():
            name = ".".join(["bitflume", *path.with_suffix("").relative_to(_HERE.parents[1]).parts])
            members = vars(importlib.import_module(name))
            claims = {test: each.property for test, each in members.items() if hasattr(each, "property")}
            for block, configs in members["MUTATED"].items():
                for params in configs:
                    suited = (
                        test for test, claim in claims.items() if claim.block == block and params in claim.configs
                    )
                    found[block][params] += [f"{name}:{test}" for test in suited]
    return found


def score(block: str, tests: dict[Params, list[str]], effort: Effort) -> Iterator[Verdict]:
    for params, names in tests.items():
        netlist = Netlist(find(block).export(params))
        mutants = netlist.sample(math.ceil(effort.mutants / len(tests)), effort.seed)
        yield from _judge(block, params, netlist, mutants, [name for name in names if effort.only in name], effort)


def _judge(
    block: str, params: Params, netlist: Netlist, mutants: list[Mutant], tests: list[str], effort: Effort
) -> Iterator[Verdict]:
    path = cache_folder("mutation") / f"{block}-{digest(netlist.lines)}.json"
    memory = json.loads(path.read_text()) if path.exists() else {"killed": {}, "proved": [], "tried": {}}
    killed, proved, tried = memory["killed"], memory["proved"], memory["tried"]

    def remember() -> None:
        with replacing(path) as draft:
            draft.write_text(json.dumps(memory, indent=1))

    if not effort.again:
        killed.clear()
    alive = [place for place, each in enumerate(mutants, 1) if each.name not in killed and each.name not in proved]
    if alive and tests:
        found = kills(netlist.design, netlist.verilog(mutants), Trial(tests, params, netlist.design.ports, alive))
        killed |= {mutants[place - 1].name: why for place, why in found.items()}
        remember()

    prover, arguments = Prover(netlist, mutants, effort.proof_seconds), _arguments(block)
    for mutant in mutants:
        name = mutant.name
        if name not in killed and name not in proved and tried.get(name, 0) < effort.proof_seconds:
            proved += [name] * prover.proves(mutant)
            tried[name] = effort.proof_seconds
            remember()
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
