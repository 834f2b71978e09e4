"""The shell that makes a kernel of a streaming core: registers, DMA engines and arbiters, from one `KernelSpec`."""

import importlib
import inspect
from typing import Any

from myhdl import always, always_comb, block, concat

from bitflume.export import Design, elaborate
from bitflume.ip.axi.bus import READ, WRITE, Axi, AxiLite
from bitflume.ip.axi.registers import register_wires, registers
from bitflume.ip.axi.sharing import share
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, module
from bitflume.ip.stream.checksum import checksum
from bitflume.platforms.stripes import stripes
from bitflume.platforms.transfers import FAULT_BITS, Progress, core_ports, transfer_engine
from bitflume.spec.dma import Fault
from bitflume.spec.kernel import CULPRIT_SHIFT, KernelSpec
from bitflume.spec.registers import ADDRESS_BITS
from bitflume.spec.stream import BEAT_BITS

_PORT_ID_BITS = 6


def export_kernel(spec: KernelSpec) -> Design:
    ports = [Axi(BEAT_BITS, _PORT_ID_BITS) for _ in range(spec.ports)]
    control = AxiLite(ADDRESS_BITS)
    return elaborate(spec.top, kernel, {"s_axi_control": control, "m_axi": ports, "irq": flag(), "spec": spec})


@module
def kernel(clk: Wire, rst: Wire, s_axi_control: AxiLite, m_axi: list[Axi], irq: Wire, spec: KernelSpec) -> Parts:
    """A streaming core between DMA engines, under `ap_ctrl_hs` control.

    A job is done once every vector has been read to its end, every write is acknowledged and every result is in its
    register. One with a misaligned address is done at once. `status` is zero, or tells what went wrong and where.
    """
    layout = spec.layout
    arguments, outputs = register_wires(layout.arguments), register_wires(layout.results)
    named = {each.name: wire for each, wire in zip(layout.arguments + layout.results, arguments + outputs, strict=True)}
    ap_start, ap_done, ap_idle, start = (flag() for _ in range(4))
    control = registers(clk, rst, s_axi_control, ap_start, ap_done, ap_idle, ap_done, irq, arguments, outputs, layout)

    streams: dict[str, Any] = {}
    engines, progress = [], []
    buses, arbiters = _connect_memory(clk, rst, spec, m_axi)
    striping = []
    for transfer in spec.transfers:
        own, state = core_ports(transfer), Progress()
        fields = {field: named[register.name] for field, register in transfer.registers.items()}
        progress.append(state)
        if transfer.by_core:
            streams |= {f"m_axi_{transfer.name}": buses[transfer.name], f"progress_{transfer.name}": state}
            streams |= {register.name: named[register.name] for register in transfer.registers.values()}
            continue
        if len(transfer.ports) > 1:
            buffers = [fields.pop(f"address_{stripe}") for stripe in range(len(transfer.ports))]
            fields["address"], buses[transfer.name] = clone(buffers[0]), Axi(BEAT_BITS, writes=False)
            halves = [m_axi[port].only(READ) for port in transfer.ports]
            striping.append(stripes(clk, rst, buffers, fields["address"], buses[transfer.name], halves))
        engines.append(
            transfer_engine(clk, rst, start, fields, buses[transfer.name], list(own.values()), state, transfer)
        )
        streams |= own

    results = {f"m_axis_{each.name}": Channel(data=each.bits) for each in spec.results}
    awaited = [flag() for _ in results]
    caught = [named[each.name] for each in spec.results]
    catchers = [_catch(clk, rst, start, *each) for each in zip(results.values(), caught, awaited, strict=True)]
    checks = [_check(clk, rst, streams[f"s_axis_{name}"], named[each.name]) for name, each in spec.checksums.items()]
    job = _job(clk, rst, ap_start, ap_done, ap_idle, start, progress, awaited, outputs[0])

    source, _, function = spec.core.partition(":")
    make_core = getattr(importlib.import_module(source), function)
    ports: dict[str, Any] = streams | results | {each.name: named[each.name] for each in spec.scalars}
    if "start" in inspect.signature(make_core).parameters:
        ports["start"] = start
    if spec.params is not None:
        ports["params"] = spec.params
    core = make_core(clk=clk, rst=rst, **ports)
    return control, engines, arbiters, striping, catchers, checks, job, core


def _connect_memory(clk: Wire, rst: Wire, spec: KernelSpec, m_axi: list[Axi]) -> tuple[dict[str, Axi], list[Parts]]:
    """Each transfer's bus. One that has a half of a port to itself is wired straight to it, which costs no cycle."""
    buses: dict[str, Axi] = {}
    parts = []
    for index, port in enumerate(m_axi):
        for transfers, reads in ((spec.readers, True), (spec.writers, False)):
            names = [transfer.name for transfer in transfers if index in transfer.ports]
            half = port.only(READ if reads else WRITE)
            masters = [Axi(BEAT_BITS, reads=reads, writes=not reads) for _ in names]
            buses |= dict(zip(names, [half] if len(names) == 1 else masters, strict=True))
            if len(names) != 1:
                parts.append(share(clk, rst, masters, half))
    return buses, parts


@block
def _check(clk: Wire, rst: Wire, stream: Channel, result: Wire) -> Parts:
    moves = flag()

    @always_comb
    def watch() -> None:
        moves.next = stream.valid and stream.ready

    return watch, checksum(clk, rst, moves, stream.data, stream.last, result, flag())


@module
def _catch(clk: Wire, rst: Wire, start: Wire, s_axis: Channel, result: Wire, awaited: Wire) -> Parts:
    @always_comb
    def accept() -> None:
        s_axis.ready.next = awaited and not rst

    @always(clk.posedge)
    def store() -> None:
        awaited.next = start or (awaited and not s_axis.valid)
        if awaited and s_axis.valid:
            result.next = s_axis.data
        if rst:
            awaited.next = False
            result.next = 0

    return accept, store


@module
def _job(
    clk: Wire,
    rst: Wire,
    ap_start: Wire,
    ap_done: Wire,
    ap_idle: Wire,
    start: Wire,
    engine: list[Progress],
    awaited: list[Wire],
    status: Wire,
) -> Parts:
    """Starts the engines, waits for them and gathers their faults, which outlast an automatic restart."""
    busy = [each.busy for each in engine] + awaited
    misaligned, faults = [each.misaligned for each in engine], [each.fault for each in engine]
    running, refused, restarting, launching = flag(), flag(), flag(), flag()
    found, culprits = bits(FAULT_BITS), bits(len(engine))

    @always_comb
    def wire() -> None:
        launching.next = ap_start and not running
        start.next = launching and not refused
        ap_idle.next = concat(*busy) == 0
        ap_done.next = running and ap_idle
        status.next = culprits << CULPRIT_SHIFT | found

    @always(clk.posedge)
    def follow() -> None:
        refused.next = concat(*misaligned) != 0
        running.next = (launching or (running and not ap_idle)) and not rst
        restarting.next = ap_done
        now = found[FAULT_BITS:]
        where = culprits[len(faults) :]
        if launching and not restarting:
            now[:] = 0
            where[:] = 0
        if launching and refused:
            now[:] = now | Fault.ADDRESS
            where[:] = where | concat(*reversed(misaligned))
        for index in range(len(faults)):
            if faults[index] != 0:
                now[:] = now | faults[index]
                where[:] = where | 1 << index
        found.next = 0 if rst else now
        culprits.next = 0 if rst else where

    return wire, follow
