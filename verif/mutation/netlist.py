"""Samples mutants of exported Verilog with yosys, and puts them all in one netlist behind an input that picks one."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bitflume.export import Design
from bitflume.files import digest
from bitflume.synthesis.tools import yosys

SELECT, SELECT_BITS = "mutant", 12


@dataclass(frozen=True)
class Mutant:
    """One bit of one cell's port is tied, inverted, or inverted by another bit, in every instance of `module`."""

    name: str
    module: str
    source: str
    command: str


class Netlist:
    def __init__(self, design: Design) -> None:
        self.design = design
        # Without comments, so that rewording a docstring does not change the sample.
        lines = (line.partition("//")[0].rstrip() for text in design.sources.values() for line in text.splitlines())
        self.lines = [line for line in lines if line]

    def run(self, commands: Sequence[str], product: str, **files: str) -> str:
        return yosys("\n".join(self.lines), [f"prep -top {self.design.top}", *commands], product, **files)

    @cached_property
    def modules(self) -> dict[str, Any]:
        return json.loads(self.run(["write_json design.json"], "design.json"))["modules"]

    def sample(self, count: int, seed: int) -> list[Mutant]:
        """yosys spreads them over modules, statements, wires and bits. A larger count extends a smaller one."""
        commands = self.run([f"mutate -list {3 * count} -seed {seed} -o list"], "list").splitlines()
        return list(itertools.islice(self._mutants(commands), count))

    def _mutants(self, commands: list[str]) -> Iterator[Mutant]:
        for command in commands:
            options = dict(re.findall(r" -(\w+) (\S+)", command))
            module, port, bit, mode = options["module"], options["port"], int(options["portbit"]), options["mode"]
            cell = self.modules[module]["cells"][options["cell"]]
            changes_nothing = (mode, cell["connections"][port][bit]) in (("const0", "0"), ("const1", "1"))
            if changes_nothing or not _carries_logic(cell["type"], port):
                continue
            kind = cell["type"] if cell["type"].startswith("$") else options["cell"]
            change = mode + (f"[{options['ctrlbit']}]" if "ctrlbit" in options else "")
            name = f"{module.rpartition('__')[2]} {kind}.{port}[{bit}] {change} {self._mark(module, options['cell'])}"
            yield Mutant(name, module, self._source(module, cell), re.sub(r" -(src|wire|wirebit) \S+", "", command))

    def _mark(self, module: str, cell: str) -> str:
        """Tells a cell from any other, and changes only with its own module. yosys numbers the whole design's cells."""
        start = self.lines.index(f"module {module} (")
        text = "".join(self.lines[start : self.lines.index("endmodule", start)]).replace(self.design.top, "")
        cells = sorted(self.modules[module]["cells"], key=lambda name: (name.rpartition("$")[2].zfill(9), name))
        return digest([text, str(cells.index(cell))])[:4]

    def _source(self, module: str, cell: dict[str, Any]) -> str:
        """The named wires at the cell, and its line of Verilog."""
        nets = {bit: name for name, net in self.modules[module]["netnames"].items() for bit in net["bits"]}
        ports = cell["connections"].items() if cell["type"].startswith("$") else []
        wires = {port: next((nets[bit] for bit in bits if isinstance(bit, int)), "$") for port, bits in ports}
        named = "".join(f"{port}={wire} " for port, wire in wires.items() if wire[0] != "$" and port != "CLK")
        place = re.search(r":(\d+)\.", cell["attributes"].get("src", ""))
        return named + (f"in `{self.lines[int(place[1]) - 1].strip()[:160]}`" if place else "")

    def verilog(self, mutants: Sequence[Mutant]) -> str:
        return self.run([*changes(mutants), "opt_clean", "write_verilog -noattr mutants.v"], "mutants.v")


def changes(mutants: Sequence[Mutant]) -> list[str]:
    """Commands that add the input `SELECT`, which is 0 for the original, or a mutant's place, counted from 1."""
    return [f"{each.command} -ctrl {SELECT} {SELECT_BITS} {place}" for place, each in enumerate(mutants, 1)]


def _carries_logic(kind: str, port: str) -> bool:
    """Not a clock, nor a pin that yosys gives every memory and that the Verilog does not have."""
    return port.endswith(("ADDR", "DATA", "WR_EN")) if kind.startswith("$mem") else port.lower() != "clk"
