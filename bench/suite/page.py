"""The tables of docs/benchmarks.md and its picture, from the recorded results."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tabulate import tabulate

type Record = dict[str, Any]
type Row = dict[str, Record]  # by size

SIZES = ("tiny", "usual", "large")
_MOST_GROWTH = 2  # in time or memory for each unit of work, from the usual input to the large one
_GAPS, _GAPS_A_FEATURE, _SLOWEST_EXPORTS = 15, 2, 5
_NOTICEABLE = {"processor_seconds": 0.25, "peak_mb": 20}  # less than this, for a large input, is too noisy to compare
# For each feature on the card: its heading, and what it counts.
_ON_CARD = {
    "spmv": ("Packed products", "Non-zeros"),
    "spmv-csr": ("CSR products", "Non-zeros"),
    "solve": ("Solves", "Non-zeros"),
    "dot": ("Dot products", "Elements"),
    "vector": ("Vector kernels", "Elements"),
    "stencil": ("Stencil functions", "Cells"),
    "fortran": ("Compiled Fortran", "Updates"),
    "opencl-engine": ("OpenCL on an engine", "Pixels"),
    "opencl-fabric": ("OpenCL on a fabric", "Pixels"),
    "fft": ("Fourier transforms", "Samples"),
    "dsp": ("Satellites", "Products or chips"),
}


class Gap(NamedTuple):
    factor: float
    record: Record
    against: str


def gaps(results: dict[str, Any]) -> list[Gap]:
    """The worst of each input's usual and large sizes, whatever the interface; the widest first."""
    worst: dict[tuple[str, str], Gap] = {}
    for row in _rows(results["cases"]).values():
        for gap in sorted(_gaps_of(row), key=lambda gap: gap.factor):
            key = gap.record["feature"], gap.record["input"]
            if gap.factor > (worst[key].factor if key in worst else 1):
                worst[key] = gap
    return sorted(worst.values(), key=lambda gap: -gap.factor)


def _gaps_of(row: Row) -> Iterator[Gap]:
    for record in (row[size] for size in SIZES[1:] if size in row):
        if record["cycles"]:
            yield Gap(record["cycles"] / record["roofline"], record, "the roofline's cycles")
        if record["target_seconds"]:
            yield Gap(_seconds(record) / record["target_seconds"], record, "the target's time")
    for key, name in (("processor_seconds", "time"), ("peak_mb", "memory")):
        if (growth := _growth(row, key)) > _MOST_GROWTH:
            yield Gap(growth, row["large"], f"linear {name}")


def _growth(row: Row, key: str) -> float:
    """0 if it cannot be told."""
    if not {"usual", "large"} <= row.keys() or row["large"][key] < _NOTICEABLE[key]:
        return 0
    usual, large = row["usual"], row["large"]
    return large[key] / large["work"] * usual["work"] / max(usual[key], _NOTICEABLE[key] / 10)


def _seconds(record: Record) -> float:
    return record["seconds"] or record["processor_seconds"]


def _rows(records: Iterable[Record]) -> dict[tuple[str, str, str], Row]:
    rows: dict[tuple[str, str, str], Row] = defaultdict(dict)
    for record in records:
        if not record["error"]:
            rows[record["feature"], record["input"], record["interface"]][record["size"]] = record
    return rows


def _largest(row: Row) -> Record:
    return row[max(row, key=SIZES.index)]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" if value >= 1 else f"{value:#.2g}"


def _table(headers: list[str], rows: Iterable[list[str]]) -> str:
    """Without padding, so that a new figure changes one line."""
    text = tabulate(rows, headers, "github", disable_numparse=True)
    return re.sub(r"-{4,}", "---", re.sub(" +", " ", text))


def _by_size(row: Row, cell: Callable[[Record], str]) -> list[str]:
    return [cell(row[size]) if size in row else "" for size in SIZES]


def gap_table(results: dict[str, Any]) -> str:
    shown, features = [], Counter[str]()
    for gap in gaps(results):
        features[gap.record["feature"]] += 1
        if features[gap.record["feature"]] <= _GAPS_A_FEATURE:
            shown.append(gap)
    rows = [
        [str(rank), *(gap.record[key] for key in ("feature", "input", "size")), f"{gap.factor:.1f} × {gap.against}"]
        for rank, gap in enumerate(shown[:_GAPS], 1)
    ]
    return _table(["", "Feature", "Input", "Size", "Takes"], rows)


def _card_tables(results: dict[str, Any]) -> str:
    def rate(record: Record) -> str:
        return f"{_figure(record['work'] / record['cycles'])} ({record['roofline'] / record['cycles']:.0%})"

    def line(name: str, interface: str, row: Row) -> list[str]:
        last = _largest(row)
        speed_up = last["peer_seconds"] * results["kernel_mhz"] * 1e6 / last["cycles"]
        host = (_figure(last[key]) for key in ("processor_seconds", "peak_mb"))
        return [name, interface, *_by_size(row, rate), _figure(speed_up), *host]

    parts = []
    for feature, (heading, unit) in _ON_CARD.items():
        if rows := {key[1:]: row for key, row in _rows(results["cases"]).items() if key[0] == feature}:
            peer = _largest(next(iter(rows.values())))["peer"]
            headers = [f"{unit} a cycle", "Through", *SIZES, f"Over {peer}", "Seconds", "MB"]
            parts += [f"### {heading}", _table(headers, (line(*key, row) for key, row in rows.items()))]
    return "\n\n".join(parts)


def _host_table(results: dict[str, Any]) -> str:
    rows = {key: row for key, row in _rows(results["cases"]).items() if key[0] not in _ON_CARD or _has_target(row)}
    blocks = [key for key in rows if key[0] == "export" and "," not in key[1]]
    quick = sorted(blocks, key=lambda key: -_seconds(_largest(rows[key])))[_SLOWEST_EXPORTS:]

    def line(key: tuple[str, str, str], row: Row) -> list[str]:
        last = _largest(row)
        target = _figure(last["target_seconds"]) if last["target_seconds"] else ""
        return [*key, *_by_size(row, lambda record: _figure(_seconds(record))), target, _figure(last["peak_mb"])]

    headers = ["Seconds", "Input", "Through", *SIZES, "Target", "MB"]
    return _table(headers, (line(key, row) for key, row in rows.items() if key not in quick))


def _has_target(row: Row) -> bool:
    return bool(_largest(row)["target_seconds"])


def _growth_table(results: dict[str, Any]) -> str:
    rows, lines = _rows(results["cases"]), []
    for key, name in (("processor_seconds", "Time"), ("peak_mb", "Memory")):
        growths = sorted((growth, case) for case, row in rows.items() if (growth := _growth(row, key)))
        if growths:
            (middle, _), (most, case) = growths[len(growths) // 2], growths[-1]
            lines.append([name, str(len(growths)), f"{middle:.2f}", f"{most:.2f}", ": ".join(case[:2])])
    return _table(["", "Inputs compared", "Median", "Most", "On"], lines)


def _build_table(results: dict[str, Any]) -> str:
    builds = [each for each in results["cases"] if each["build_seconds"]]
    rows = ([each["feature"], each["input"], f"{each['build_seconds']:.0f}"] for each in builds)
    return _table(["First needed by", "Input", "Processor seconds"], rows)


def _summary(results: dict[str, Any]) -> str:
    cases = results["cases"]
    minutes, wrong = sum(each["all_seconds"] for each in cases) / 60, sum(bool(each["error"]) for each in cases)
    return (
        f"The {len(cases)} cases took {minutes:.1f} minutes of processor time, builds aside, on {results['host']}. "
        + (f"{wrong} failed, and are left out." if wrong else "Every result was right.")
    )


_PARTS = {
    "summary": _summary,
    "gaps": gap_table,
    "card": _card_tables,
    "host": _host_table,
    "growth": _growth_table,
    "builds": _build_table,
}


def filled(page: str, results: dict[str, Any]) -> str:
    """Writes each part between its `<!-- name -->` and the next `<!-- end -->`."""
    pattern = rf"(<!-- ({'|'.join(_PARTS)}) -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda found: f"{found[1]}{_PARTS[found[2]](results)}\n{found[3]}", page, flags=re.DOTALL)


def draw(results: dict[str, Any], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.5), layout="constrained")
    share, speed = figure.subplots(1, 2, sharey=True)
    for step, size in enumerate(SIZES):
        cases = [each for each in results["cases"] if each["size"] == size and each["cycles"]]
        places = [list(_ON_CARD).index(each["feature"]) + (step - 1) / 4 for each in cases]
        share.plot([100 * each["roofline"] / each["cycles"] for each in cases], places, "o", markersize=4, label=size)
        gains = [each["peer_seconds"] * results["kernel_mhz"] * 1e6 / each["cycles"] for each in cases]
        speed.semilogx(gains, places, "o", markersize=4)
    share.set_yticks(range(len(_ON_CARD)), [heading for heading, _ in _ON_CARD.values()])
    share.set(xlabel="% of the roofline, counted in simulation", xlim=(0, None), ylim=(len(_ON_CARD) - 0.5, -0.5))
    speed.set(xlabel=f"speed over one core of the host, projected at {results['kernel_mhz']:g} MHz")
    speed.axvline(1, color="grey", linestyle=":")
    for axes in (share, speed):
        axes.hlines([each + 0.5 for each in range(len(_ON_CARD))], 0, 1, "0.9", transform=axes.get_yaxis_transform())
    figure.legend(loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=90)
