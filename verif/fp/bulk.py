"""Runs millions of operands through the exported operators, in Verilator driven from C++."""

import ctypes
import functools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from myhdl import always_comb, block

from bitflume.export import elaborate
from bitflume.ip.fp.operators import HARDWARE
from bitflume.ip.hdl import Parts, Wire, bits, connect, flag, index_width, module
from bitflume.sim.build import build_library
from bitflume.sim.wrapper import WRAPPER
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS
from bitflume.verif.fp.patterns import Patterns, three_rows


@block
def _socket(clk: Wire, enable: Wire, choice: Wire, words: list[Wire], result: Wire, name: str, fmt: Format) -> Parts:
    operands = [bits(kind.width) for kind in OPERATORS[name].operand_types(fmt)]
    place, chosen = list(OPERATORS).index(name), flag()

    @always_comb
    def choose() -> None:
        chosen.next = enable and choice == place

    wires = [connect(operand, word) for operand, word in zip(operands, words, strict=False)]
    return choose, wires, HARDWARE[name](clk, chosen, *operands, result, fmt)


@module
def _bank(clk: Wire, enable: Wire, choice: Wire, a: Wire, b: Wire, c: Wire, result: Wire, fmt: Format) -> Parts:
    """Every operator, so that one build serves them all."""
    results = [bits(operator.result_type(fmt).width) for operator in OPERATORS.values()]
    sockets = [_socket(clk, enable, choice, [a, b, c], *each, fmt) for each in zip(results, OPERATORS, strict=True)]

    @always_comb
    def select() -> None:
        result.next = results[choice]

    return sockets, select


@functools.cache
def _library(fmt: Format) -> ctypes.CDLL:
    words = {name: bits(64) for name in ("a", "b", "c", "result")}
    ports = {"enable": flag(), "choice": bits(index_width(len(OPERATORS))), **words, "fmt": fmt}
    sources = dict(elaborate(WRAPPER, _bank, ports).sources)
    top = sources.pop(f"{WRAPPER}.v")
    return build(sources, top)


def build(sources: Mapping[str, str], bank: str) -> ctypes.CDLL:
    """`bank` is a module named `WRAPPER` with the ports of `_bank`."""
    return ctypes.CDLL(str(build_library("operators", sources, bank, Path(__file__).with_suffix(".cpp"))))


def run(library: ctypes.CDLL, choice: int, latency: int, operands: list[Patterns]) -> Patterns:
    rows = three_rows(operands)
    results = np.empty_like(rows[0])
    library.run(choice, latency, len(results), rows.ctypes, results.ctypes)
    return results


def simulate(name: str, fmt: Format, operands: list[Patterns]) -> Patterns:
    return run(_library(fmt), list(OPERATORS).index(name), OPERATORS[name].latency(fmt), operands)
