"""Measures the area and clock of blocks, for their data sheets. Then run scripts/gen_sheets.py.

Figures are kept in docs/blocks/measured.json beside a hash of the Verilog, and measured again only when that changes.
"""

import dataclasses
import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from bitflume import synthesis
from bitflume.catalogue import BLOCKS, Block, find
from bitflume.export import Design, fingerprint
from bitflume.files import replacing
from bitflume.sim.outline import outline
from bitflume.vendor.prefix import renamed
from bitflume.verif.coverage import verilog

MEASURED = Path(__file__).parents[1] / "docs" / "blocks" / "measured.json"

# Settings for the clock, where the defaults overflow the ECP5 or take it over ten minutes to route.
SMALLER = {
    **dict.fromkeys(["axpy", "xpay", "vmul", "copy_kernel", "axpy_kernel"], "width=64"),
    **dict.fromkeys(["dot", "sum", "dot_partial", "stencil"], "lanes=1"),
    "satellites": "words=512",
    "spmv": "window=4096",
    "spmv_csr": "dtype=f32 lanes=2 cache=1024",
    "fft": "lanes=2 max_length=16",
    "fft_kernel": "lanes=2 max_length=16 tile=8 stripes=1",
    "pcg": "window=4096 cus=2 vector_lines=512",
}
# Those that are still too large are placed a module at a time. A block's name stands for that block's own figure.
PARTS = {
    **{f"{name}_kernel": f"{name} dma_read dma_write registers job" for name in ("xpay", "vmul", "mac", "satellites")},
    "dot_kernel": "dot dma_read registers job",
    "fft": "intake commutator stage reorder outlet",
    "fft_kernel": "fft dma_read dma_write registers plan schedule transpose job",
    "spmv_kernel": "spmv dma_read dma_write hbm_arbiter registers checksum job",
    "spmv_csr_kernel": "spmv_csr dma_read dma_write hbm_arbiter registers job",
    "spmv": "sequencer decoder router x_bank sum_bank outlet",
    "pcg": "dispatcher link supervise join_packets program_reader seal_check writer vector_file judge sequencer "
    "sum_bank",
}


def part(design: Design, name: str) -> Design:
    """Under a name of its own, so that blocks that share the module share the measurement."""
    modules, top = outline(design.sources), f"{design.top}__{name}"
    used = [top]
    for module in used:
        used += set(modules[module].children) - set(used)
    ports = tuple(verilog.ports(design.sources[f"{top}.v"]))
    sources = {file: text for file, text in design.sources.items() if file.removesuffix(".v") in used}
    return dataclasses.replace(renamed(Design(design.top, ports, sources), "bf", "part"), top=f"bf_part__{name}")


def clock(block: Block, paths: bool) -> dict[str, Any]:
    settings = SMALLER.get(block.name, "")
    design = block.export(block.params.parse(dict(each.split("=") for each in settings.split())))
    parts = {
        name: clock(find(name), paths)["mhz"] if name in BLOCKS else place(part(design, name), paths)
        for name in PARTS.get(block.name, "").split()
    }
    return {"mhz": min(parts.values()) if parts else place(design, paths), "settings": settings, "parts": parts}


def place(design: Design, paths: bool) -> int:
    found = synthesis.clock(design, seeds=[1])
    if paths:
        print(f"{design.top}: {found.mhz:.0f} MHz", *found.path, sep="\n    ", flush=True)
    return round(found.mhz)


def record(name: str, kind: str, figures: dict[str, Any]) -> None:
    measured = json.loads(MEASURED.read_text())
    measured.setdefault(name, {})[kind] = figures
    rows = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(measured.items())]
    with replacing(MEASURED) as draft:
        draft.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    print(name, figures, flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("blocks", nargs="*", default=BLOCKS, help="by default, all")
    parser.add_argument("--only", choices=["area", "clock"])
    parser.add_argument("--paths", action="store_true", help="print the critical paths")
    arguments = parser.parse_args()
    for block in map(find, arguments.blocks):
        design = block.export()
        stamp, known = {"verilog": fingerprint(design.sources)}, json.loads(MEASURED.read_text()).get(block.name, {})
        stale = {kind for kind in ("area", "clock") if known.get(kind, {}).get("verilog") != stamp["verilog"]}
        if "area" in stale and arguments.only != "clock":
            record(block.name, "area", stamp | dataclasses.asdict(synthesis.area(design)))
        if ("clock" in stale or arguments.paths) and arguments.only != "area":
            record(block.name, "clock", stamp | clock(block, arguments.paths))


if __name__ == "__main__":
    main()
