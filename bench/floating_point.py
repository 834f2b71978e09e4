"""Stages, area and clock of the bare floating-point operators, beside other open units measured with the same tools."""

import argparse

from tabulate import tabulate
from tqdm import tqdm

from bitflume.export import Design, elaborate
from bitflume.ip.fp.operators import HARDWARE
from bitflume.ip.hdl import bits, flag
from bitflume.spec.fp import FORMATS, Format
from bitflume.spec.operators import OPERATORS
from bitflume.spec.params import unknown
from bitflume.synthesis import area, clock

COLUMNS = ["Operator", "Format", "Unit", "Subnormals", "Stages", "LUT", "DSP", "ECP5 MHz"]
# Recorded, not measured by this script. Those with subnormals had few or no stages, and no retiming.
PEERS = [
    ("add", "f32", "zkf", "no", 10, 450, 0, 237),
    ("add", "f64", "zkf", "no", 10, 949, 0, 172),
    ("add", "f32", "FloPoCo", "no", 9, 380, 0, 153),
    ("add", "f64", "FloPoCo", "no", 12, 789, 0, 164),
    ("add", "f32", "HardFloat", "yes", 0, 824, 0, 31),
    ("add", "f64", "HardFloat", "yes", 0, 1990, 0, 26),
    ("multiply", "f32", "zkf", "no", 5, 161, 4, 179),
    ("multiply", "f64", "zkf", "no", 7, 474, 13, 169),
    ("multiply", "f32", "FloPoCo", "no", None, 69, 2, 144),
    ("multiply", "f64", "FloPoCo", "no", None, 729, 11, 80),
    ("multiply", "f32", "HardFloat", "yes", 0, 652, 2, 33),
    ("multiply", "f64", "HardFloat", "yes", 0, 1798, 12, 25),
    ("divide", "f32", "zkf", "no", 17, 1649, 0, 183),
    ("fma", "f32", "FPnew", "yes", 3, 1243, None, 43),
    ("fma", "f64", "FPnew", "yes", 3, 3012, None, 33),
]


def bare(name: str, fmt: Format) -> Design:
    """The operator with no handshakes round it."""
    operator = OPERATORS[name]
    operands = {port: bits(kind.width) for port, kind in zip("abc", operator.operand_types(fmt), strict=False)}
    ports = {"enable": flag(), **operands, "result": bits(operator.result_type(fmt).width), "fmt": fmt}
    return elaborate(f"bf_{name}", HARDWARE[name], ports)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=["add", "multiply"], help="default: add multiply")
    parser.add_argument("--seeds", type=int, default=3, choices=range(10), help="place-and-route runs; 0 for area only")
    parser.add_argument("--paths", action="store_true", help="print each critical path too")
    arguments = parser.parse_args()
    for name in set(arguments.operators) - set(OPERATORS):
        parser.error(unknown("operator", name, OPERATORS))

    rows: list[tuple[object, ...]] = []
    paths = []
    for name, dtype in tqdm([(name, dtype) for name in arguments.operators for dtype in FORMATS], disable=None):
        design, stages = bare(name, FORMATS[dtype]), OPERATORS[name].latency(FORMATS[dtype])
        size = area(design)
        timing = clock(design, range(1, arguments.seeds + 1)) if arguments.seeds else None
        rows.append((name, dtype, "bitflume", "yes", stages, size.lut, size.dsp, timing and int(timing.mhz)))
        rows += [peer for peer in PEERS if peer[:2] == (name, dtype)]
        if timing and arguments.paths:
            paths += ["", f"{name} {dtype}", *map(str, timing.path)]
    print(tabulate(rows, COLUMNS, "github"), *paths, sep="\n")


if __name__ == "__main__":
    main()
