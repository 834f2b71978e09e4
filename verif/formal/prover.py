"""Proves a claim about exported Verilog: yosys turns both into a circuit, and ABC searches its states."""

import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from bitflume.catalogue import find
from bitflume.export import Design
from bitflume.export.handshakes import handshakes
from bitflume.files import cache_folder, replacing
from bitflume.programs import find_program
from bitflume.sim.toolchain import run_tool
from bitflume.spec.errors import ToolError
from bitflume.spec.params import Params
from bitflume.verif.formal.parts import PARTS

_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(_HERE / "claims"), undefined=jinja2.StrictUndefined)
_COVER_CYCLES = 40
_MOST_SECONDS = 500  # a search for an invariant may never end

# A cover point is reachable if the assertion that it never happens fails.
_DENY = (
    "module \\$cover (input A, EN); \\$assert _TECHMAP_REPLACE_ (.A(n), .EN(EN)); \\$_NOT_ g (.A(A), .Y(n)); endmodule"
)
# Whatever Verilog leaves undefined, and every register with no initial value, is the prover's to choose.
_SCRIPT = """
read_verilog design.v
read_verilog -formal -sv harness.sv
hierarchy -top harness; proc -norom; flatten; memory_collect; memory_map -formal; opt_clean
async2sync; chformal -lower; chformal -assert -remove {others}
setundef -undriven -anyseq; opt_expr; opt -fast -keepdc -nodffe -nosdff; wreduce
techmap; setundef -anyseq; opt_expr; opt_clean; dffunmap; formalff -clk2ff; design -save whole
chformal -cover -remove; aigmap; opt_clean; write_rtlil rules.il
write_aiger -zinit -no-startoffset -ywmap rules.json rules.aig
design -load whole; chformal -assert -remove; techmap -map deny.v
aigmap; opt_clean; write_aiger -zinit -no-startoffset -ywmap covers.json covers.aig
"""


@dataclass(frozen=True)
class Claim:
    """`template` names a file in `claims/`, which also gets `settings`. With no `cycles`, it is for all time.

    `block` is in the catalogue or in `PARTS`. The block's rules are proved if they match a glob in `only` and none in
    `without`. The others are not assumed either.
    """

    block: str
    params: Params
    template: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    cycles: int | None = None
    only: tuple[str, ...] = ("*",)
    without: tuple[str, ...] = ()

    def design(self) -> Design:
        return PARTS[self.block](self.params) if self.block in PARTS else find(self.block).export(self.params)


@dataclass(frozen=True)
class Verdict:
    broken: str  # the first rule that fails and its cycle, or nothing
    unreached: tuple[str, ...]  # cover points; any may mean that the assumptions are too strong
    rules: int
    covers: int


def prove(claim: Claim, design: Design | None = None) -> Verdict:
    """`design` stands in for the block's own export."""
    design = design or claim.design()
    harness = _TEMPLATES.get_template("harness.sv.j2").render(
        design=design,
        channels=handshakes(design.ports),
        claim=claim.template or claim.block,
        params=claim.params,
        **claim.settings,
    )
    library = [(_HERE / "rules" / f"{name}.sv").read_text() for name in ("common", "stream", "axi")]
    files = {"design.v": "\n".join(design.sources.values()), "harness.sv": "\n".join([*library, harness])}
    others = ["c:*", *(f"c:{glob} %d" for glob in claim.only), *(f"c:{glob}" for glob in claim.without)]
    script = _SCRIPT.format(others=" ".join(others))
    with tempfile.TemporaryDirectory(prefix="bitflume-") as scratch:
        folder = Path(scratch)
        for name, text in (files | {"deny.v": _DENY, "circuit.ys": script}).items():
            (folder / name).write_text(text, "utf-8")
        run_tool([find_program("yosys"), "-q", "-q", "circuit.ys"], folder)
        rules, covers = (_names(folder / f"{kind}.json") for kind in ("rules", "covers"))

        search = f"bmc3 -F {claim.cycles}" if claim.cycles else f"scorr; pdr -q -T {_MOST_SECONDS}"
        log = _abc(folder, "rules", f"{search}; write_cex -a failure.aiw")
        if failure := re.search(r"Output (\d+) of miter .* was asserted in frame (\d+)", log):
            broken = f"{rules[int(failure[1])]} fails in cycle {failure[2]}. Waveform: {_waveform(folder, design)}"
            return Verdict(broken, (), len(rules), len(covers))
        if not re.search(
            rf"Property proved|No output asserted in {claim.cycles} frames|Explored all reachable states", log
        ):
            raise ToolError(f"ABC reached no verdict:\n{log}")

        log = _abc(folder, "covers", f"bmc3 -a -x -F {claim.cycles or _COVER_CYCLES}")
        reached = {int(output) for output in re.findall(r"Output +(\d+) was asserted", log)}
        return Verdict("", tuple(name for k, name in enumerate(covers) if k not in reached), len(rules), len(covers))


def _names(path: Path) -> list[str]:
    return [".".join(part.lstrip("\\") for part in parts) for parts in json.loads(path.read_text())["asserts"]]


def _waveform(folder: Path, design: Design) -> Path:
    path = cache_folder("failures") / f"{design.top}-proof.vcd"
    convert = ["aiw2yw", "failure.aiw", "rules.json", "failure.yw"]
    run_tool([find_program("yosys-witness", part_of="yosys"), *convert], folder)
    replay = "read_rtlil rules.il; sim -hdlname -r failure.yw -vcd failure.vcd"
    run_tool([find_program("yosys"), "-q", "-q", "-p", replay], folder)
    with replacing(path) as draft:
        shutil.copy(folder / "failure.vcd", draft)
    return path


def _abc(folder: Path, circuit: str, search: str) -> str:
    command = [find_program("yosys-abc", part_of="yosys"), "-c", f"read_aiger {circuit}.aig; fold; strash; {search}"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False).stdout
