"""Writes each block's figures and test plan as one page of Markdown."""

from collections.abc import Iterator

from tabulate import tabulate

from bitflume.verif.coverage.plan import Still
from bitflume.verif.coverage.score import Score, Share, describe, spans

_HEAD = """# Coverage and test plans

Counted in simulation by Verilator. [The method](assurance.md#coverage) says what a point is. This command runs the
tests, writes this page, and fails if a block is under 95% of its lines or 90% of its toggles, or misses a cover point:

```sh
./run python -m bitflume.verif.coverage --run --page docs/coverage.md
```

A raw figure is before exclusions, and is given where there are any.
"""


def page(scores: list[Score]) -> str:
    columns = ["Block", "Lines", "Raw", "Toggles", "Raw", "Cover points", "Passes"]
    table = _table([_row(score) for score in scores], columns)
    return "\n".join([_HEAD, table, *(line for score in scores for line in _section(score))])


def _table(rows: list[list[str]], columns: list[str]) -> str:
    return tabulate(rows, columns, tablefmt="github", disable_numparse=True) + "\n"


def _row(score: Score) -> list[str]:
    name, covers = score.plan.block, score.share("cover")
    excluded = score.raw["cover"].total - covers.total
    figures = []
    for kind in ("line", "toggle"):
        figures += [str(score.share(kind)), str(score.raw[kind]) * (score.raw[kind] != score.share(kind))]
    figures.append(f"{covers.hit} of {covers.total}" + f"; {excluded} excluded" * bool(excluded))
    return [f"[`{name}`](#{name})", *figures, "**no**" if score.faults() else "yes"]


def _section(score: Score) -> Iterator[str]:
    plan = score.plan
    yield f"## {plan.block}\n"
    yield f"Measured on {'; '.join(f'`{describe(each)}`' for each in plan.configurations)}.\n"
    yield from (f"- {claim}: {_link(test)}" for claim, test in plan.tests.items())
    if plan.covers:
        yield f"\nCover points, besides those of its ports: {'; '.join(dict.fromkeys(c.name for c in plan.covers))}."
    if excluded := list(_exclusions(score)):
        yield "\nExcluded:\n"
        yield from excluded
    if score.faults():
        yield f"\n**It does not pass:** {'; '.join(score.faults())}."
    yield ""


def _link(test: str) -> str:
    file, _, name = test.partition("::")
    return f"[`{name or file}`](../{file})"


def _exclusions(score: Score) -> Iterator[str]:
    if score.constants:
        yield f"- {score.constants:,} bits that yosys reduces to constants."
    for exclusion, share in score.excluded:
        if isinstance(exclusion, Still):
            bits = f", bits {spans(sum(1 << bit for bit in exclusion.bits))}" if exclusion.bits else ""
            yield _excluded(share, "bit", f"`{exclusion.signal}`{bits}", exclusion.module, exclusion.reason)
        else:
            yield _excluded(share, "point", f"`{exclusion.text}`", exclusion.module, exclusion.reason)


def _excluded(share: Share, unit: str, what: str, module: str, reason: str) -> str:
    return f"- {share.total:,} {unit}{'s' * (share.total != 1)}, at {what} in `{module}`: {reason.removesuffix('.')}."
