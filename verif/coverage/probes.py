"""Adds cover statements to a copy of the exported Verilog. They only watch, and every line keeps its number."""

import re
from collections.abc import Iterator

from bitflume.export import fingerprint
from bitflume.export.handshakes import handshakes
from bitflume.files import digest
from bitflume.verif.coverage import verilog
from bitflume.verif.coverage.plan import TOP, Cover, Plan, Sources, all_plans

VERILATOR_OPTIONS = (
    *("--coverage-line", "--coverage-toggle", "--coverage-user"),
    *("--coverage-max-width", "65536"),  # or it would pass over every bus of more than 256 bits
    *("--x-initial", "0"),  # or the way from a random power-up into reset would count as toggling
)
MARK = "design_"
_MEMORY = re.compile(r"^.*reg .*\[0:\d+\];", re.MULTILINE)
_NAME = re.compile(r"(?<![\w$'.])[A-Za-z_]\w*")


def plan_of(sources: Sources) -> Plan | None:
    """The plan that measures this very Verilog."""
    top, identity = verilog.top_file(sources).removesuffix(".v"), fingerprint(sources)
    for plan in all_plans().values():
        if any(plan.top(each) == top and fingerprint(plan.sources(each)) == identity for each in plan.configurations):
            return plan
    return None


def label(cover: Cover) -> str:
    """Changes with the expression, so that a hit of an earlier one does not count."""
    return f"cover_{digest([cover.module, cover.expression])}"


def port_covers(sources: Sources) -> Iterator[Cover]:
    """What every block must meet at its ports. AXI4 ports share their points; `registers` has those of control."""
    ports = verilog.ports(sources[verilog.top_file(sources)])
    offers, packets = [], []
    for channel in handshakes(port for port in ports if not port.name.startswith("s_axi_control")):
        name, stem = re.sub(r"(_axi)_\d+", r"\1", channel.label), channel.stem
        moves = f"{stem}valid && {stem}ready"
        yield Cover(f"{name} moves", TOP, moves)
        if channel.is_output:
            yield Cover(f"{name} is stalled", TOP, f"{stem}valid && !{stem}ready")
        if "last" in channel.fields:
            yield Cover(f"{name} moves back to back", TOP, f"{moves} && $past({moves})")
            packets.append(f"{stem}valid && !{stem}last")
        offers.append(f"{stem}valid")
    if offers:
        name = "reset in mid-packet" if packets else "reset with a beat on offer"
        yield Cover(name, TOP, f"rst && $past(!rst && ({' || '.join(packets or offers)}))")


def instrument(plan: Plan, sources: Sources) -> dict[str, str]:
    covers = {label(cover): cover for cover in (*plan.covers, *port_covers(sources))}
    # This names the design in the file that Verilator writes.
    covers[MARK + fingerprint(sources)] = Cover("", TOP, "1")
    copy = {}
    for file, text in sources.items():
        signals = verilog.signals(text)
        form = "{}: cover property (@(posedge clk) {});\n" if "clk" in signals else "always_comb {}: cover ({});\n"
        statements = [
            form.format(name, cover.expression)
            for name, cover in covers.items()
            if cover.module == verilog.source_module(file) and signals.issuperset(_NAME.findall(cover.expression))
        ]
        body = _MEMORY.sub(r"/*verilator coverage_off*/ \g<0> /*verilator coverage_on*/", text)
        copy[file] = body.removesuffix("endmodule\n") + "".join(statements) + "endmodule\n"
    return copy
