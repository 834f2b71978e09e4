"""The twenty example kernels on contexts and as fixed datapaths: compile time, area and clock; and area against k."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from fabric_area import bare, fabric_area, fixed_area, fixed_graph, pipeline, total
from suite.watch import processor_seconds
from tabulate import tabulate

from bitflume.compiler.fabric import Context, design, map_kernel
from bitflume.compiler.opencl import read_kernels, read_opencl
from bitflume.spec.errors import InputError
from bitflume.spec.fabric_defaults import DEFAULT_HEADROOM
from bitflume.spec.nest import Routine
from bitflume.synthesis import clock

FILES = sorted((Path(__file__).parents[1] / "examples" / "opencl").glob("*.cl"))


def show(rows: Sequence[Sequence[object]], *headers: str) -> None:
    print(tabulate(rows, headers, "github", floatfmt=".3g"), end="\n\n")


def timed(work: Callable[[], object], repeats: int = 5) -> tuple[float, float]:
    """The median seconds on the wall, and of the processor with clang's included."""
    runs = []
    for _ in range(repeats):
        before = time.perf_counter(), processor_seconds()
        work()
        runs.append((time.perf_counter() - before[0], processor_seconds() - before[1]))
    return statistics.median(each[0] for each in runs), statistics.median(each[1] for each in runs)


def compile_times(homes: dict[Routine, Path], contexts: Sequence[Context]) -> None:
    def row(routine: Routine, path: Path) -> tuple[str, str, float, float, float, float]:
        wall, cpu = timed(lambda: map_kernel(read_opencl(path, routine.name), contexts).bitstream.to_bytes())
        _, fixed = timed(lambda: pipeline(fixed_graph(read_opencl(path, routine.name))), 1)
        mapped = map_kernel(routine, contexts)
        return routine.name, mapped.context.name, mapped.config_cycles, wall, cpu, fixed

    rows = [row(*each) for each in homes.items()]
    means = ("mean", "", *(statistics.mean(column) for column in list(zip(*rows, strict=True))[2:]))
    show([*rows, means], "Kernel", "Context", "Cycles to load", "To bitstream, s", "CPU s", "To fixed Verilog, CPU s")


def unseen(routines: Sequence[Routine]) -> None:
    misses = []
    for routine in routines:
        try:
            map_kernel(routine, design([each for each in routines if each is not routine]))
        except InputError:
            misses.append(routine.name)
    fitting = len(routines) - len(misses)
    print(f"{fitting} of {len(routines)} fit contexts made from the others; not", *misses, end="\n\n")


def areas(routines: Sequence[Routine], contexts: Sequence[Context]) -> None:
    fixed = {each.name: fixed_area(fixed_graph(each)) for each in routines}
    sizes = {each.name: fabric_area(each.fabric) for each in contexts}
    pairs = [(name, fixed[name], each.name, sizes[each.name]) for each in contexts for name in each.kernels]
    pairs.append(("all", total(fixed.values()), "all", total(sizes.values())))
    rows = [(kernel, a.lut, a.dsp, context, b.lut, b.dsp, b.bram, b.lut / a.lut) for kernel, a, context, b in pairs]
    show(rows, "Kernel", "Fixed LUT", "DSP", "Context", "LUT", "DSP", "BRAM", "LUTs, of fixed")


def estimates(routines: Sequence[Routine], ks: Sequence[int]) -> None:
    """Area against k with no synthesis, by the estimate that guides the design of contexts."""
    rows = []
    for headroom, k in itertools.product((DEFAULT_HEADROOM, 0), ks):
        shapes = [each.fabric for each in design(routines, k, headroom=headroom)]
        sizes = [each.estimated_luts for each in shapes]
        rows.append((k, headroom, sum(sizes), max(sizes), sum(each.core_luts for each in shapes)))
    show(rows, "k", "Headroom", "Estimated LUT", "Largest", "Cores alone")


def clocks(routines: Sequence[Routine], contexts: Sequence[Context], most_luts: int, seeds: range) -> None:
    """A context that is too large to place is stood in for by a fabric made for the kernel alone, if that is not."""
    rows = []
    for routine in routines:
        own = Context("alone", (), design([routine], headroom=0)[0].fabric)
        choices = [
            each for each in (map_kernel(routine, contexts).context, own) if each.fabric.estimated_luts <= most_luts
        ]
        for each in choices[:1]:
            fixed, flexible = (clock(one, seeds).mhz for one in (pipeline(fixed_graph(routine)), bare(each.fabric)))
            rows.append((routine.name, fixed, each.name, flexible, flexible / fixed))
    show(rows, "Kernel", "Fixed MHz", "Fabric", "MHz", "Ratio")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tables = ["time", "unseen", "estimate", "area", "clock"]
    parser.add_argument("tables", nargs="*", choices=tables, help="default: all")
    parser.add_argument("-k", type=int, nargs="+", default=[1, 2, 3, 5, 8], help="for the estimate")
    parser.add_argument("--kernels", nargs="+", help="those whose clock is measured (default: all)")
    parser.add_argument("--most-luts", type=int, default=20_000, help="of a fabric that is placed and routed")
    parser.add_argument("--seeds", type=int, default=3, choices=range(1, 10), help="place-and-route runs")
    arguments = parser.parse_args()
    tables = arguments.tables or tables
    homes = {routine: path for path in FILES for routine in read_kernels(path)}
    routines = list(homes)
    contexts = design(routines)
    if "time" in tables:
        compile_times(homes, contexts)
    if "unseen" in tables:
        unseen(routines)
    if "estimate" in tables:
        estimates(routines, arguments.k)
    if "area" in tables:
        areas(routines, contexts)
    if "clock" in tables:
        chosen = [each for each in routines if each.name in (arguments.kernels or [each.name])]
        clocks(chosen, contexts, arguments.most_luts, range(1, arguments.seeds + 1))


if __name__ == "__main__":
    main()
