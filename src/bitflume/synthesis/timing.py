"""Clock rate on an ECP5, placed and routed by nextpnr. It ranks designs and finds long paths; cards are faster."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bitflume.export import Design
from bitflume.spec.errors import InputError
from bitflume.synthesis.tools import NEXTPNR, output_of, yosys

_SHELL = "registered"
_PLACE_AND_ROUTE = [
    *("--85k", "--speed", "8", "--package", "CABGA756", "--out-of-context", "--freq", "200", "--timing-allow-fail"),
    *("--quiet", "--json", "netlist.json", "--report", "report.json"),
]


class Hop(NamedTuple):
    ns: float
    kind: str  # clk-to-q, logic, routing or setup
    name: str  # the net, or a register near the logic

    def __str__(self) -> str:
        return f"{self.ns:5.2f} ns  {self.kind:8}  {self.name}"


@dataclass(frozen=True)
class Clock:
    mhz: float
    path: tuple[Hop, ...]  # the critical one, from register to register


def clock(design: Design, seeds: Sequence[int] = (1, 2, 3)) -> Clock:
    """The median run of those with `seeds`, with a register on every port."""
    if not seeds:
        raise InputError("place and route needs at least one seed")
    verilog = "\n".join([*design.sources.values(), _shell(design)])
    netlist = yosys(verilog, [f"synth_ecp5 -top {_SHELL} -json netlist.json"], "netlist.json")
    runs = sorted((_place_and_route(netlist, seed) for seed in seeds), key=lambda run: run.mhz)
    return runs[(len(runs) - 1) // 2]


def _shell(design: Design) -> str:
    ports = [port for port in design.ports if port.name != "clk"]
    outer = [f"{'output reg' if port.is_output else 'input'} [{port.width - 1}:0] outer_{port.name}" for port in ports]
    lines = [f"module {_SHELL} ({', '.join(['input clk', *outer])});"]
    for port in ports:
        target, source = (f"outer_{port.name}", port.name)[:: 1 if port.is_output else -1]
        lines.append(f"{'wire' if port.is_output else 'reg'} [{port.width - 1}:0] {port.name};")
        lines.append(f"always @(posedge clk) {target} <= {source};")
    connections = ", ".join(f".{port.name}({port.name})" for port in design.ports)
    return "\n".join([*lines, f"{design.top} u ({connections});", "endmodule", ""])


def _place_and_route(netlist: str, seed: int) -> Clock:
    arguments = [*_PLACE_AND_ROUTE, "--seed", str(seed)]
    report = json.loads(output_of(NEXTPNR, arguments, {"netlist.json": netlist}, "report.json"))
    [rate] = report["fmax"].values()
    [path] = (each["path"] for each in report["critical_paths"] if "<async>" not in (each["from"], each["to"]))
    return Clock(rate["achieved"], tuple(_hop(step) for step in path if step["delay"]))


def _hop(step: dict[str, Any]) -> Hop:
    """yosys names logic after a register nearby, then after every cell on the way; the register is enough."""
    name = step.get("net") or step["to"]["cell"]
    return Hop(step["delay"], step["type"], name.partition("_TRELLIS_FF")[0])
