"""A kernel with one of everything that the shell offers, and next to no core."""

from typing import Any

from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Wire, bits, connect, flag, module
from bitflume.runtime import Kernel, View
from bitflume.sim import Buffer, Simulator
from bitflume.spec.kernel import KernelSpec, Reader, Writer
from bitflume.spec.registers import Register

PROBE = KernelSpec(
    "probe",
    f"{__name__}:probe",
    readers=(
        Reader("source", port=0, element_bytes=8),
        Reader("gathered", port=2, element_bytes=8, addressing="tiled"),
        Reader("table", port=1, fetches=True),
    ),
    writers=(
        Writer("copy", port=1, element_bytes=8, flags_errors=True),
        Writer("scattered", port=0, element_bytes=8, addressing="strided"),
    ),
    scalars=(Register("lookups", 8), Register("first_beat"), Register("beats"), Register("spoil", 1)),
    results=(Register("total", 64),),
)


@module
def probe(
    clk: Wire,
    rst: Wire,
    start: Wire,
    s_axis_source: Channel,
    s_axis_gathered: Channel,
    s_axis_table: Channel,
    m_axis_copy: Channel,
    m_axis_scattered: Channel,
    m_axis_fetch: Channel,
    m_axis_total: Channel,
    lookups: Wire,
    first_beat: Wire,
    beats: Wire,
    spoil: Wire,
) -> Parts:
    """Copies `source` to `copy`, flagged if `spoil` is set, and `gathered` to `scattered`.

    It makes `lookups` fetches of `beats` beats, each a beat further on, and takes no data until it has made them all.
    `total` sums the lowest 64 bits of every beat of `table`.
    """
    to_ask, to_take, summing = bits(8), bits(9), flag()
    wires = []
    for source, target in ((s_axis_source, m_axis_copy), (s_axis_gathered, m_axis_scattered)):
        wires += [connect(vars(target)[name], vars(source)[name]) for name in (*source.fields, "valid")]
        wires.append(connect(source.ready, target.ready))

    @always_comb
    def offer() -> None:
        m_axis_copy.user.next = spoil != 0
        m_axis_fetch.valid.next = to_ask != 0
        m_axis_fetch.count.next = beats
        s_axis_table.ready.next = to_ask == 0
        m_axis_total.valid.next = summing and to_take == 0

    @always(clk.posedge)
    def count() -> None:
        if m_axis_fetch.valid and m_axis_fetch.ready:
            to_ask.next = to_ask - 1
            m_axis_fetch.start.next = m_axis_fetch.start + 1
        if s_axis_table.valid and s_axis_table.ready:
            to_take.next = to_take - s_axis_table.last
            if s_axis_table.keep[0]:
                m_axis_total.data.next = m_axis_total.data + s_axis_table.data[64:]
        if m_axis_total.valid and m_axis_total.ready:
            summing.next = False
        if start:
            to_ask.next = lookups
            to_take.next = lookups + 1
            summing.next = True
            m_axis_fetch.start.next = first_beat
            m_axis_total.data.next = 0
        if rst:
            to_ask.next = 0
            summing.next = False

    return wires, offer, count


def idle_arguments(buffer: Buffer) -> dict[str, Any]:
    """Those of a job that moves nothing."""
    return {each.name: View(buffer, 0) for each in PROBE.transfers} | {each.name: 0 for each in PROBE.scalars}


def copy_rate(card: str, nbytes: int, unaligned: bool) -> tuple[float, float]:
    """GB/s of a copy between two channels: read, from start to the last beat, and written, from start to done."""
    reader, writer = (PROBE.readers[1], PROBE.writers[1]) if unaligned else (PROBE.readers[0], PROBE.writers[0])
    with Simulator(card) as device:
        arguments = idle_arguments(device.allocate(64))
        for transfer, offset in ((reader, 3 * unaligned), (writer, 5 * unaligned)):
            buffer = device.allocate(nbytes + 64, device.card.channel_near(transfer.port))
            arguments[transfer.name] = View(buffer, nbytes // transfer.element_bytes, offset)
        counters = Kernel(device, PROBE).run(**arguments).counters
        peak = nbytes * device.card.kernel_mhz / 1000
        return peak / (counters.reads[reader.port].last_cycle or 1), peak / counters.cycles
