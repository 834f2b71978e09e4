"""Proves with ABC that a mutant cannot be told from the original, whatever the inputs and the power-up state.

The proof starts at the mutated module, whose outputs must be the same in every cycle. If they are not, each module that
uses it is tried in its place. At the top, reset comes in the first cycle and only what is `observed` must be the same.
An arithmetic operator is unrolled instead: from any state, the result of one operation must be the same when it is due.
"""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bitflume.cache import cached
from bitflume.export import Design
from bitflume.programs import find_program
from bitflume.sim.toolchain import run_tool
from bitflume.verif.mutation.netlist import SELECT, SELECT_BITS, Mutant, Netlist
from bitflume.verif.mutation.observed import observed

_MOST_GATES = 80_000
_OBSERVER = "observer"
# Each register's first value, and whatever Verilog leaves undefined, becomes an input, which the two circuits share.
_TO_GATES = (
    "proc; flatten; opt_clean; memory_collect; memory_map; setundef -undriven -anyseq; opt -fast -keepdc -nodffe "
    "-nosdff; techmap; setundef -anyseq; opt_clean; dffunmap; aigmap; opt_clean; write_aiger -zinit -map map design.aig"
)


class Prover:
    def __init__(self, netlist: Netlist, mutants: Sequence[Mutant], seconds: int) -> None:
        self.netlist, self.mutants, self.seconds = netlist, mutants, seconds
        self.verilog = netlist.verilog(mutants)

    def proves(self, mutant: Mutant) -> bool:
        return self._is_hidden(mutant.module, self.mutants.index(mutant) + 1)

    def _is_hidden(self, module: str, choice: int) -> bool:
        if self._gates(module) > _MOST_GATES and not self._stages(module):
            return False
        if not self._is_in_small_operator(module) and self._is_same(module, choice):
            return True
        users = self._users(module)
        return bool(users) and all(self._is_hidden(user, choice) for user in users)

    def _users(self, module: str) -> list[str]:
        modules = self.netlist.modules.items()
        return [name for name, each in modules if any(cell["type"] == module for cell in each["cells"].values())]

    def _is_in_small_operator(self, module: str) -> bool:
        """Then it is quicker to go straight to that."""
        users = self._users(module)
        return bool(users) and all(
            self._gates(user) < _MOST_GATES if self._stages(user) else self._is_in_small_operator(user)
            for user in users
        )

    def _stages(self, module: str) -> int:
        """An arithmetic operator's latency, from the chain that delays its `enable`; 0 for any other module."""
        ports, chain = self.netlist.modules[module]["ports"], self.netlist.modules[module]["cells"].get("u_chain")
        if not chain or set(ports) - set("abc") != {"clk", "enable", "result"}:
            return 0
        return 1 + sum(port.startswith("late") for port in chain["connections"])

    def _gates(self, module: str) -> int:
        """Roughly."""
        total = 0
        for cell in self.netlist.modules[module]["cells"].values():
            widths = {port: len(bits) for port, bits in cell["connections"].items()}
            if cell["type"] in self.netlist.modules:
                total += self._gates(cell["type"])
            elif cell["type"] == "$mem_v2":
                total += 8 * int(cell["parameters"]["SIZE"], 2) * int(cell["parameters"]["WIDTH"], 2)
            else:
                total += 8 * widths["A"] * widths["B"] if cell["type"] == "$mul" else sum(widths.values())
        return total

    def _is_same(self, module: str, choice: int) -> bool:
        circuit = self._circuit(module)
        with tempfile.TemporaryDirectory(prefix="bitflume-") as scratch:
            for name, value in (("original", 0), ("mutant", choice)):
                Path(scratch, f"{name}.blif").write_text(_choosing(circuit, value))
            stages = self._stages(module)
            search = f"frames -i -F {stages + 1}; orpos; &get; &cec -m" if stages else "dprove"
            script = f"miter original.blif mutant.blif; {search}"
            # ABC does not always heed a limit of its own, which also counts the time spent waiting for a core.
            command = ["prlimit", f"--cpu={self.seconds}", _abc(), "-c", script]
            log = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False).stdout
        return "Networks are equivalent" in log

    def _circuit(self, module: str) -> str:
        """As BLIF, with the inputs that choose a mutant named `SELECT` and a bit's number."""
        verilog, top = self.verilog, module
        if module == self.netlist.design.top:
            verilog, top = verilog + _observer(self.netlist.design), _OBSERVER
        elif stages := self._stages(module):
            verilog, top = verilog + _one_operation(module, self.netlist.modules[module]["ports"], stages), _OBSERVER

        def make(folder: Path) -> None:
            (folder / "design.v").write_text(verilog)
            script = f"read_verilog -defer design.v; hierarchy -top {top}; {_TO_GATES}"
            run_tool([find_program("yosys"), "-q", "-q", "-p", script], folder)
            run_tool([_abc(), "-c", "read_aiger design.aig; write_blif gates.blif"], folder)
            circuit = (folder / "gates.blif").read_text().replace("\\\n", "")
            inputs = circuit.partition(".inputs")[2].partition("\n")[0].split()
            places = re.findall(rf"^input (\d+) (\d+) {SELECT}$", (folder / "map").read_text(), re.MULTILINE)
            names = {inputs[int(place)]: f"{SELECT}{bit}" for place, bit in places}
            (folder / "design.blif").write_text(re.sub(r"\bpi\d+", lambda name: names.get(name[0], name[0]), circuit))

        return cached("mutant-gates", [verilog, top, _TO_GATES], "design.blif", make).read_text()


def _abc() -> str:
    return find_program("yosys-abc", part_of="yosys")


def _choosing(circuit: str, choice: int) -> str:
    for bit in range(SELECT_BITS):
        constant = f".names {SELECT}{bit}\n" + " 1\n" * (choice >> bit & 1)
        circuit = re.sub(rf" {SELECT}{bit}\b", "", circuit, count=1).replace("\n.end", f"\n{constant}.end")
    return circuit


def _observer(design: Design) -> str:
    expression, width = observed(design.ports)
    nets = {port: f"wire [{port.width - 1}:0] {port.name}" for port in design.ports}
    inputs = "".join(f"input {net}, " for port, net in nets.items() if not port.is_output)
    outputs = "".join(f"{net};\n" for port, net in nets.items() if port.is_output)
    connections = "".join(f".{port.name}({port.name}{' | first' * (port.name == 'rst')}), " for port in design.ports)
    return f"""
module {_OBSERVER} ({inputs}input wire [{SELECT_BITS - 1}:0] {SELECT}, output wire [{width - 1}:0] seen);
{outputs}reg first = 1;
always @(posedge clk) first <= 0;
{design.top} block ({connections}.{SELECT}({SELECT}));
assign seen = first ? 0 : {expression};
endmodule
"""


def _one_operation(module: str, ports: dict[str, Any], stages: int) -> str:
    nets = {name: f"[{len(port['bits']) - 1}:0] {name}" for name, port in ports.items()}
    inputs = "".join(f"input {net}, " for name, net in nets.items() if name != "result")
    connections = "".join(f".{name}({name}{' | begun[0]' * (name == 'enable')}), " for name in ports)
    return f"""
module {_OBSERVER} ({inputs}input [{SELECT_BITS - 1}:0] {SELECT}, output [{len(ports["result"]["bits"]) - 1}:0] seen);
wire {nets["result"]};
reg [{stages}:0] begun = 1;
always @(posedge clk) begun <= begun << 1;
{module} operator ({connections}.{SELECT}({SELECT}));
assign seen = begun[{stages}] ? result : 0;
endmodule
"""
