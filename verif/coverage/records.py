"""Keeps what each test hit, under the identity of the Verilog, so that separate runs add up and none goes stale."""

import functools
import json
import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from bitflume.export import fingerprint
from bitflume.files import cache_folder, digest, replacing
from bitflume.verif.coverage import verilog
from bitflume.verif.coverage.plan import Sources
from bitflume.verif.coverage.probes import MARK

# Every bit starts at 0, so one that has fallen has also risen.
_FALL = re.compile(r"\x02v_toggle/(\w+)\x01o\x02(\w+)(?:\[(\d+)\])?:1->0\x01[^']*' (\d)")
_LINE = re.compile(
    r"\x01l\x02(\d+)\x01n\x02(\d+)\x01t\x02\w+\x01page\x02v_(?:line|branch)/(\w+)\x01o\x02(\w+)[^']*' (\d)"
)
_COVER = re.compile(r"\x02v_user/\w+\x01o\x02(\w+)[^']*' (\d)")

type Masks = defaultdict[tuple[str, str, str], int]
"""By kind, module and name. A signal has a bit for each of its own; a line or a cover point has one."""


@dataclass
class Points:
    known: Masks = field(default_factory=lambda: defaultdict(int))
    hit: Masks = field(default_factory=lambda: defaultdict(int))

    def add(self, key: tuple[str, str, str], known: int, hit: int) -> None:
        self.known[key] |= known
        self.hit[key] |= hit

    def __ior__(self, other: Self) -> Self:
        for key, known in other.known.items():
            self.add(key, known, other.hit[key])
        return self


def parse(text: str, sources: Sources) -> Points:
    """From the text of a file that Verilator wrote."""
    points, source_module = Points(), functools.cache(verilog.source_module)
    for module, signal, bit, count in _FALL.findall(text):
        if f"{module}.v" in sources and signal != "clk" and not signal.startswith("_"):
            mask = 1 << int(bit or 0)
            points.add(("toggle", source_module(module), signal), mask, mask * (count != "0"))
    lines = {file.removesuffix(".v"): each.splitlines() for file, each in sources.items()}
    repeats: Counter[tuple[str, str]] = Counter()
    found = [(int(line), int(column), module, arm, count) for line, column, module, arm, count in _LINE.findall(text)]
    for line, _, module, branch, count in sorted(found):
        if line < len(lines.get(module, ())):  # the rest is the harness, or a cover statement
            name = f"{_statement(lines[module], line)} <{branch}>"
            repeats[module, name] += 1
            name += f" #{repeats[module, name]}" * (repeats[module, name] > 1)
            points.add(("line", source_module(module), name), 1, count != "0")
    for name, count in _COVER.findall(text):
        points.add(("cover", "", name), 1, count != "0")
    return points


def _statement(lines: list[str], number: int) -> str:
    """A line's name: its process and its text. The widths of numbers go, since they follow the parameters."""
    start = next(line for line in reversed(lines[:number]) if line[:1].isalpha())
    process = start.partition("begin: ")[2]
    return f"{process}: " * bool(process) + re.sub(r"\d+'", "'", lines[number - 1].strip())


def store(test: str, files: Iterable[Path], designs: Mapping[str, Sources]) -> None:
    """Replaces what an earlier run of `test` left. `designs` has the Verilog that it may have run, by identity."""
    merged: defaultdict[str, Points] = defaultdict(Points)
    for file in files:
        text = file.read_text()
        [identity] = re.findall(rf"\x01o\x02{MARK}(\w+)", text)
        merged[identity] |= parse(text, designs[identity])
    for identity, points in merged.items():
        rows = [[*key, hex(known), hex(points.hit[key])] for key, known in points.known.items()]
        with replacing(cache_folder("coverage", identity) / f"{digest([test])}.json") as draft:
            draft.write_text(json.dumps({"test": test, "points": rows}))


def load(sources: Sources) -> dict[str, Points]:
    """What each test hit in this Verilog."""
    runs: defaultdict[str, Points] = defaultdict(Points)
    for file in cache_folder("coverage", fingerprint(sources)).glob("*.json"):
        record = json.loads(file.read_text())
        for kind, module, name, known, hit in record["points"]:
            runs[record["test"]].add((kind, module, name), int(known, 16), int(hit, 16))
    return runs


def union(many: Iterable[Points]) -> Points:
    return functools.reduce(operator.ior, many, Points())
