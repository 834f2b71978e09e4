"""Asks yosys which bits of a design are constant."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from bitflume.cache import cached
from bitflume.export import fingerprint
from bitflume.programs import find_program
from bitflume.sim.toolchain import run_tool
from bitflume.verif.coverage import verilog
from bitflume.verif.coverage.plan import Sources

_SCRIPT = """read_verilog design.v; hierarchy -top {top}; proc; setattr -set keep 1 w:* w:$* %d; flatten -noscopeinfo
opt -fine -keepdc; wreduce -keepdc; opt -fine -keepdc; delete c:* w:$*; write_json netlist.json"""


def constant_bits(designs: Iterable[Sources]) -> dict[tuple[str, str], int]:
    """By module and signal, a mask of the bits that are constant in every instance, in every one of `designs`."""
    varying: defaultdict[tuple[str, str], int] = defaultdict(int)
    for sources in designs:
        for module, signal, mask in json.loads(_varying(sources).read_text()):
            varying[module, signal] |= int(mask, 16)
    return {key: ~mask for key, mask in varying.items()}


def _varying(sources: Sources) -> Path:
    top = verilog.top_file(sources)

    def make(folder: Path) -> None:
        (folder / "design.v").write_text("".join(sources.values()))
        (folder / "script.ys").write_text(_SCRIPT.format(top=top.removesuffix(".v")))
        run_tool([find_program("yosys"), "-q", "script.ys"], folder)
        nets = json.loads((folder / "netlist.json").read_text())["modules"][top.removesuffix(".v")]["netnames"]
        signals = {file: verilog.signals(text) for file, text in sources.items()}
        rows = set()
        for path, file in verilog.instances(sources, top).items():
            for signal in signals[file]:
                net = nets.get(path + signal)
                mask = sum(1 << at for at, bit in enumerate(net["bits"]) if bit not in ("0", "1")) if net else -1
                rows.add((verilog.source_module(file), signal, hex(mask)))
        (folder / "varying.json").write_text(json.dumps(sorted(rows)))

    return cached("constants", [_SCRIPT, fingerprint(sources)], "varying.json", make)
