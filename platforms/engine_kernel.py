"""The shell of a kernel whose core drives its own AXI4 ports: only the registers and the job's handshake."""

import pkgutil

from myhdl import always, always_comb

from bitflume.export import Design, elaborate
from bitflume.ip.axi.bus import Axi, AxiLite
from bitflume.ip.axi.registers import register_wires, registers
from bitflume.ip.hdl import Parts, Wire, flag, module
from bitflume.ip.stencil.parts import record
from bitflume.platforms.kernel import export_kernel
from bitflume.spec.host import AnyKernel, EngineSpec
from bitflume.spec.registers import ADDRESS_BITS
from bitflume.spec.stream import BEAT_BITS

PORT_ID_BITS = 6


def export_any(spec: AnyKernel) -> Design:
    if not isinstance(spec, EngineSpec):
        return export_kernel(spec)
    ports = [Axi(BEAT_BITS, PORT_ID_BITS) for _ in range(spec.ports)]
    control = AxiLite(ADDRESS_BITS)
    return elaborate(spec.top, engine_kernel, {"s_axi_control": control, "m_axi": ports, "irq": flag(), "spec": spec})


@module
def engine_kernel(clk: Wire, rst: Wire, s_axi_control: AxiLite, m_axi: list[Axi], irq: Wire, spec: EngineSpec) -> Parts:
    """A core under `ap_ctrl_hs` control. Its arguments must hold still until the job is done."""
    layout = spec.layout
    wires, results = register_wires(layout.arguments), register_wires(layout.results)
    ap_start, ap_done, ap_idle, start, busy, running = (flag() for _ in range(6))
    control = registers(clk, rst, s_axi_control, ap_start, ap_done, ap_idle, ap_done, irq, wires, results, layout)
    arguments = record(**{each.name: wire for each, wire in zip(layout.arguments, wires, strict=True)})
    ports = {"start": start, "busy": busy, "arguments": arguments, "status": results[0], "m_axi": m_axi}
    if spec.results:
        ports["results"] = record(**{each.name: wire for each, wire in zip(spec.results, results[1:], strict=True)})
    core = pkgutil.resolve_name(spec.core)(clk=clk, rst=rst, **ports, params=spec.params)

    @always_comb
    def wire() -> None:
        start.next = ap_start and not running
        ap_idle.next = not busy
        ap_done.next = running and not busy

    @always(clk.posedge)
    def follow() -> None:
        running.next = (start or (running and busy)) and not rst

    return control, core, wire, follow
