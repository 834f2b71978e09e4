"""A kernel of tireless masters around `hbm_arbiter`, to measure its rates on the harness's memory model."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntFlag

from myhdl import always, always_comb, block, modbv

from bitflume.export import elaborate
from bitflume.ip.axi import hbm_arbiter
from bitflume.ip.axi.bus import Axi, AxiLite
from bitflume.ip.axi.registers import register_wires, registers
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, fixed, flag, index_width, module
from bitflume.sim import Buffer, Simulator
from bitflume.spec.arbiter import ArbiterParams, BurstType
from bitflume.spec.registers import ADDRESS_BITS, Register, RegisterMap

_SETTINGS = {"base": 64, "mask": 32, "len": 8, "jobs": 8}
_WARM_UP_CYCLES = 5_000


class Job(IntFlag):
    """What one master does."""

    READS = 1
    WRITES = 2
    SCATTERS = 4  # random addresses, not sequential ones
    LEAVES_DATA = 8
    LEAVES_RESPONSES = 16
    WITHHOLDS_DATA = 32  # after its first beat


def _layout(masters: int) -> RegisterMap:
    return RegisterMap(
        tuple(Register(f"{name}_{master}", width) for master in range(masters) for name, width in _SETTINGS.items()),
        tuple(Register(f"{name}_{master}") for master in range(masters) for name in ("read_beats", "write_beats")),
    )


@module
def load_kernel(clk: Wire, rst: Wire, s_axi_control: AxiLite, m_axi: list[Axi], params: ArbiterParams) -> Parts:
    """Runs from its start until it is reset. Its results are the arbiter's counters."""
    layout, ports = _layout(params.masters), hbm_arbiter.ports(params)
    arguments, running, irq, never = register_wires(layout.arguments), flag(), flag(), fixed(False)
    results = [total for counts in ports["counters"] for total in (counts.read_beats, counts.write_beats)]
    control = registers(clk, rst, s_axi_control, running, never, never, never, irq, arguments, results, layout)
    settings, wires = [Record() for _ in ports["s_axi"]], iter(arguments)
    for own in settings:
        vars(own).update({name: next(wires) for name in _SETTINGS})
    masters = [master(clk, rst, running, own, bus) for own, bus in zip(settings, ports["s_axi"], strict=True)]
    arbiter = hbm_arbiter.hbm_arbiter(clk, rst, ports["s_axi"], m_axi, params, ports["counters"])
    return control, masters, arbiter


@module
def master(clk: Wire, rst: Wire, running: Wire, settings: Record, bus: Axi) -> Parts:
    """Always has another burst to offer, under one ID, at `base` plus an offset within `mask`."""
    reads = _addresses(clk, rst, running, settings, Job.READS, bus.ar, len(bus.r.data) // 8)
    writes = _addresses(clk, rst, running, settings, Job.WRITES, bus.aw, len(bus.w.strb))
    beat, begun = bits(8), flag()

    @always_comb
    def offer() -> None:
        bus.r.ready.next = settings.jobs & Job.LEAVES_DATA == 0
        bus.b.ready.next = settings.jobs & Job.LEAVES_RESPONSES == 0
        bus.w.valid.next = bus.aw.valid and not (begun and settings.jobs & Job.WITHHOLDS_DATA != 0)
        bus.w.data.next = beat
        bus.w.strb.next = (1 << len(bus.w.strb)) - 1
        bus.w.last.next = beat == settings.len

    @always(clk.posedge)
    def count() -> None:
        if bus.w.valid and bus.w.ready:
            beat.next = 0 if bus.w.last else beat + 1
            begun.next = True
        if rst:
            beat.next = 0
            begun.next = False

    return reads, writes, offer, count


@block
def _addresses(clk: Wire, rst: Wire, running: Wire, settings: Record, job: Job, out: Channel, size: int) -> Parts:
    offset = bits(32)

    @always_comb
    def offer() -> None:
        out.valid.next = running and settings.jobs & job != 0
        out.id.next = 0
        out.addr.next = settings.base + (offset & settings.mask)
        out.len.next = settings.len
        out.size.next = index_width(size)
        out.burst.next = BurstType.INCR

    @always(clk.posedge)
    def step() -> None:
        if rst:
            offset.next = 1
        elif out.valid and out.ready:
            shuffled = modbv(offset ^ offset << 13)[32:]  # Marsaglia's xorshift
            shuffled[:] = shuffled ^ shuffled >> 17
            shuffled[:] = shuffled ^ shuffled << 5
            offset.next = shuffled if settings.jobs & Job.SCATTERS != 0 else offset + (settings.len + 1) * size

    return offer, step


@dataclass(frozen=True)
class Rates:
    """Projected at the card's kernel clock."""

    gb_per_s: float  # as the harness counts it at the ports
    beats: dict[int, int]  # as the arbiter counts them, for each master

    def share_error(self, params: ArbiterParams) -> float:
        """The largest relative difference between a master's beats and what its weight is due."""
        per_weight = sum(self.beats.values()) / sum(map(params.weight, self.beats))
        return max(abs(beats / (per_weight * params.weight(master)) - 1) for master, beats in self.beats.items())


class Load:
    def __init__(self, device: Simulator, params: ArbiterParams) -> None:
        ports = {"s_axi_control": AxiLite(ADDRESS_BITS), "m_axi": hbm_arbiter.ports(params)["m_axi"], "params": params}
        design = elaborate("bf_arbiter_load", load_kernel, ports)
        self.kernel = device.open_kernel(design.sources, design.top, range(params.ports))
        self.params, self.offsets, self.mhz = params, _layout(params.masters).offsets, device.card.kernel_mhz

    def measure(self, buffer: Buffer, jobs: Mapping[int, Job], burst_bytes: int = 1024, cycles: int = 60_000) -> Rates:
        """The masters in `jobs` share `buffer`, whose size is a power of two, in equal parts."""
        part = buffer.nbytes >> (len(jobs) - 1).bit_length()
        length = burst_bytes // self.params.beat_bytes - 1
        for index, (master, job) in enumerate(jobs.items()):
            for name, value in zip(
                _SETTINGS, (buffer.address + index * part, part - burst_bytes, length, job), strict=True
            ):
                words = enumerate(self.offsets[f"{name}_{master}"])
                self.kernel.write_many({offset: value >> 32 * word & 0xFFFFFFFF for word, offset in words})
        self.kernel.start([buffer])
        (start, bytes_before, before), (end, bytes_after, after) = (
            self.after(span) for span in (_WARM_UP_CYCLES, cycles)
        )
        self.kernel.reset()
        gb_per_s = (bytes_after - bytes_before) / (end - start) * self.mhz / 1000
        return Rates(gb_per_s, {master: after[master] - before[master] for master in jobs})

    def after(self, cycles: int) -> tuple[int, int, list[int]]:
        self.kernel.wait(cycles)
        totals = self.kernel.counters()
        beats = [
            sum(self.kernel.read(self.offsets[f"{name}_{master}"][0]) for name in ("read_beats", "write_beats"))
            for master in range(self.params.masters)
        ]
        return totals.cycles, totals.bytes_read + totals.bytes_written, beats
