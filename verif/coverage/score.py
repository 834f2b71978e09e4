"""Holds what a block's tests hit against its plan and the targets."""

import itertools
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bitflume.spec.params import Params
from bitflume.verif.coverage import records
from bitflume.verif.coverage.constants import constant_bits
from bitflume.verif.coverage.plan import Plan, Still, Unreachable, is_run_of
from bitflume.verif.coverage.probes import label, port_covers

TARGETS = {"line": 0.95, "toggle": 0.90, "cover": 1.0}
_ARM = re.compile(r" (<\w+>(?: #\d+)?)$")


@dataclass(frozen=True)
class Share:
    hit: int
    total: int

    @property
    def fraction(self) -> float:
        return self.hit / self.total if self.total else 1.0

    def __str__(self) -> str:
        """Rounds down, so that a miss never looks like the target."""
        return f"{1000 * self.hit // self.total / 10}% of {self.total:,}" if self.total else "none"


class Score:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        designs = [plan.sources(each) for each in plan.configurations]
        runs = [
            {
                run: hits
                for run, hits in records.load(each).items()
                if any(is_run_of(run, t) for t in plan.tests.values())
            }
            for each in designs
        ]
        self.unmeasured = [describe(each) for each, found in zip(plan.configurations, runs, strict=True) if not found]
        self.idle_tests = [t for t in plan.tests.values() if not any(is_run_of(r, t) for each in runs for r in each)]
        self.points = records.union(hits for each in runs for hits in each.values())

        labelled = {key[2]: self.points.hit[key] for key in list(self.points.known) if key[0] == "cover"}
        for name in labelled:
            del self.points.known["cover", "", name]
        for cover in itertools.chain(plan.covers, *map(port_covers, designs)):
            self.points.add(("cover", cover.module, cover.name), 1, labelled.get(label(cover), 0))
        self.unplaced = [cover.name for cover in plan.covers if label(cover) not in labelled]

        self.raw = {kind: self.share(kind) for kind in TARGETS}
        self.constants = 0
        if self.raw["toggle"].fraction < TARGETS["toggle"] and not self.unmeasured:
            for (module, signal), mask in constant_bits(designs).items():
                self.constants += self._drop(("toggle", module, signal), mask).total
        self.excluded = [(each, self._exclude(each)) for each in plan.exclusions]

    def share(self, kind: str) -> Share:
        masks = [(known, self.points.hit[key]) for key, known in self.points.known.items() if key[0] == kind]
        return Share(
            sum((known & hit).bit_count() for known, hit in masks), sum(known.bit_count() for known, _ in masks)
        )

    def faults(self) -> list[str]:
        """Why the block does not pass."""
        return [
            *(f"no test has run on today's Verilog of: {each}" for each in self.unmeasured),
            *(f"{kind} is under {goal:.0%}" for kind, goal in TARGETS.items() if self.share(kind).fraction < goal),
        ]

    def doubts(self) -> Iterator[str]:
        yield from (f"no record of {test}" for test in self.idle_tests)
        yield from (f"cover point {name!r} is new, or no module has its signals" for name in self.unplaced)
        for exclusion, share in self.excluded:
            if share.hit or not share.total:
                yield f"{share.hit} of the {share.total} points excluded were hit: {exclusion.reason}"

    def unhit(self) -> Iterator[str]:
        """Lines of text. The modules with the most bits unhit come first."""
        toggles: defaultdict[str, defaultdict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        counts: Counter[str] = Counter()
        arms: defaultdict[str, list[str]] = defaultdict(list)
        for (kind, module, name), known in sorted(self.points.known.items()):
            missed = known & ~self.points.hit[kind, module, name]
            if missed and kind == "toggle":
                toggles[module][missed].append(name)
                counts[module] += missed.bit_count()
            elif missed:
                statement, arm = _ARM.split(name)[:2] if kind == "line" else (name, "")
                arms[f"{kind} {module}: {textwrap.shorten(statement, 160)}"].append(arm)
        yield from (" ".join([statement, *each]).rstrip() for statement, each in arms.items())
        for module, count in counts.most_common():
            groups = (f"{' '.join(names)} [{spans(mask)}]" for mask, names in toggles[module].items())
            yield f"toggle {module}, {count} bits: {'; '.join(groups)}"

    def _drop(self, key: tuple[str, str, str], mask: int) -> Share:
        mask &= self.points.known[key]
        self.points.known[key] ^= mask
        return Share((mask & self.points.hit[key]).bit_count(), mask.bit_count())

    def _exclude(self, exclusion: Still | Unreachable) -> Share:
        keys = [key for key in self.points.known if re.fullmatch(exclusion.module, key[1])]
        if isinstance(exclusion, Still):
            mask = -1 if exclusion.bits is None else sum(1 << bit for bit in exclusion.bits)
            shares = [self._drop(k, mask) for k in keys if k[0] == "toggle" and re.fullmatch(exclusion.signal, k[2])]
        else:
            shares = [self._drop(key, 1) for key in keys if key[0] != "toggle" and exclusion.text in key[2]]
        return Share(sum(each.hit for each in shares), sum(each.total for each in shares))


def spans(mask: int) -> str:
    """The set bits, as in "7:4,0"."""
    top = mask.bit_length() - 1
    runs = [(top - run.start(), top - run.end() + 1) for run in re.finditer("1+", f"{mask:b}")]
    return ",".join(f"{high}:{low}" if high > low else str(low) for high, low in runs)


def describe(configuration: object) -> str:
    params = getattr(configuration, "params", configuration)
    settings = params.settings() if isinstance(params, Params) else {"top": getattr(configuration, "top", "")}
    return " ".join(f"{key}={value}" for key, value in settings.items()) or "default"
