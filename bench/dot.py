"""Measures each order of the dot product: its error against the condition number, its cycles, and its area.

    ./run python bench/dot.py [--plot docs/dot.png]     # the table of costs, and the plot
    ./run python bench/dot.py --clocks                  # place and route on an ECP5
    ./run python bench/dot.py --model                   # the model's speed on this machine

Cycles, and the errors in the plot, come from simulating the exported kernel on the platform `ideal`.
"""

import argparse
import timeit
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from tabulate import tabulate
from tqdm import tqdm

from bitflume.catalogue import find
from bitflume.models.linalg import dot as model
from bitflume.platforms.dot_kernel import dot_kernel
from bitflume.runtime import Kernel, View
from bitflume.sim import Simulator
from bitflume.spec.dot import ORDERS, DotParams
from bitflume.spec.fp import FORMATS
from bitflume.synthesis import Area, area, clock
from bitflume.tolerance import error_bound, magnitude
from bitflume.verif.linalg.dot_cases import Pair, ill_conditioned

SHORT, LONG = 4096, 1 << 18  # elements
TRIALS = 80


@dataclass(frozen=True)
class Trial:
    pair: Pair
    exact: Fraction
    size: float  # Σ|xᵢyᵢ|

    @property
    def condition(self) -> float:
        return self.size / abs(self.exact)


@dataclass(frozen=True)
class Measurement:
    params: DotParams
    area: Area
    short_cycles: int
    long_cycles: int
    errors: list[float]  # relative, for each trial


def make_trials(dtype: str) -> list[Trial]:
    fmt, generator = FORMATS[dtype], np.random.default_rng(0)
    trials = []
    for bits in np.linspace(0, fmt.fraction + 10, TRIALS):
        x, y = ill_conditioned(fmt, SHORT, bits, generator)
        trials.append(Trial((x, y), model.partial(x, y, fmt).value, float(magnitude(x, y))))
    return trials


def run(device: Simulator, kernel: Kernel, *vectors: NDArray[np.floating]) -> tuple[float, int]:
    views = {}
    for channel, (name, vector) in enumerate(zip("xy", vectors, strict=True)):
        views[name] = View(device.allocate(vector.nbytes, channel), len(vector))
        views[name].buffer.write(vector)
    outcome = kernel.run(**views)
    value = np.array(outcome.results["value"], f"<u{vectors[0].itemsize}").view(vectors[0].dtype)
    return float(value), outcome.counters.cycles


def measure(params: DotParams, trials: list[Trial]) -> Measurement:
    with Simulator("ideal") as device:
        kernel = Kernel(device, dot_kernel(params))
        generator = np.random.default_rng(0)
        short, long = (
            run(device, kernel, *generator.standard_normal((2, length)).astype(params.format.dtype))[1]
            for length in (SHORT, LONG)
        )
        errors = [float(abs(Fraction(run(device, kernel, *each.pair)[0]) / each.exact - 1)) for each in trials]
    return Measurement(params, area(find("dot").export(params)), short, long, errors)


def plot(trials: dict[str, list[Trial]], measurements: list[Measurement], path: Path) -> None:
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    rows = figure.subplots(len(trials), 3, width_ratios=[3, 1, 1])
    colours = [f"C{index}" for index in range(len(ORDERS))]
    for (errors, cycles, luts), (dtype, cases) in zip(rows, trials.items(), strict=True):
        own = [each for each in measurements if each.params.dtype == dtype]
        conditions = np.array([case.condition for case in cases])
        span = np.geomspace(conditions.min(), conditions.max())
        for each, colour in zip(own, colours, strict=True):
            order = each.params.order
            errors.loglog(conditions, each.errors, "o", color=colour, markersize=3.5, label=order)
            bound = error_bound(SHORT, np.ones_like(span) if order == "exact" else span, dtype, order)
            errors.loglog(span, bound, color=colour, linewidth=1)
        errors.set(xlabel="condition number Σ|xᵢyᵢ| / |Σxᵢyᵢ|", ylabel="relative error")
        errors.set_ylim(np.finfo(FORMATS[dtype].dtype).eps / 300, 30)
        errors.set_title(f"{dtype}, {SHORT:,} elements: results (dots) and bounds (lines)")
        errors.legend(loc="center right")
        costs = [
            (cycles, "cycles", [each.short_cycles for each in own]),
            (luts, "LUTs", [each.area.lut for each in own]),
        ]
        for axes, title, values in costs:
            axes.bar_label(axes.barh(ORDERS, values, color=colours), fmt="{:,.0f}", padding=3)
            axes.set(title=f"{title}, {own[0].params.lanes} lanes", xlim=(0, 1.5 * max(values)), xticks=[])
            axes.invert_yaxis()
    figure.savefig(path, dpi=90)


def costs(plot_path: Path | None) -> str:
    trials = {dtype: make_trials(dtype) for dtype in ("f64", "f32")}
    configs = [DotParams(dtype, 0, order) for dtype in trials for order in ORDERS]
    measurements = [measure(params, trials[params.dtype]) for params in tqdm(configs)]
    if plot_path:
        plot(trials, measurements, plot_path)
    rows = [
        {
            "dtype": each.params.dtype,
            "order": each.params.order,
            f"cycles, {SHORT:,}": each.short_cycles,
            f"cycles, {LONG:,}": each.long_cycles,
            "of a beat a cycle": f"{LONG / each.params.lanes / each.long_cycles:.1%}",
            **{name.upper(): getattr(each.area, name) for name in ("lut", "ff", "dsp", "bram")},
        }
        for each in measurements
    ]
    return tabulate(rows, "keys", "github", intfmt=",")


def clocks() -> str:
    results = {order: clock(find("dot").export(DotParams("f64", 2, order)), seeds=[1]) for order in tqdm(ORDERS)}
    rows = [(order, round(result.mhz), result.path[1].name) for order, result in results.items()]
    return tabulate(rows, ["f64, 2 lanes", "MHz", "the critical path starts at"], "github")


def model_speed() -> str:
    def milliseconds(length: int, order: str) -> float:
        x, y = np.random.default_rng(0).standard_normal((2, length))
        return 1e3 * min(timeit.repeat(partial(model.dot, x, y, DotParams(order=order)), number=1, repeat=9))

    lengths = (SHORT, 10_000_000)
    rows = [(order, *(milliseconds(length, order) for length in lengths)) for order in ORDERS]
    return tabulate(rows, ["f64", *(f"ms, {length:,}" for length in lengths)], "github", floatfmt=".3g")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--plot", type=Path, metavar="FILE")
    choice.add_argument("--clocks", action="store_true")
    choice.add_argument("--model", action="store_true")
    arguments = parser.parse_args()
    print(clocks() if arguments.clocks else model_speed() if arguments.model else costs(arguments.plot))
