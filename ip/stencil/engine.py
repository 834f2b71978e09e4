"""The memory engine: arrays in, a word of each a cycle to a pipeline that never stalls, and its results out."""

from dataclasses import replace
from typing import Any

from myhdl import always, always_comb, concat

from bitflume.ip.axi.bus import Axi
from bitflume.ip.axi.dma_plan import log2
from bitflume.ip.hdl import Parts, Record, Wire, bits, fixed, flag, module
from bitflume.ip.stencil.brake import brake, guard_port
from bitflume.ip.stencil.inlet import inlet
from bitflume.ip.stencil.outlet import Result, outlet
from bitflume.ip.stencil.walk import Beat, Place, levels, note_channel, row_channel, sequence, walk
from bitflume.ip.stream.landing import landing_depth
from bitflume.spec.dma import Fault
from bitflume.spec.stencil_engine import CELL_BITS, Layout

WRITE_BUFFER_BEATS = 32
_TRIM_CYCLES = 4  # a result waits this much longer than the pipeline takes


def pipeline_ports(layout: Layout) -> tuple[Beat, list[Wire], list[Result]]:
    """The `beat`, `words` and `results` of `engine`."""
    return (
        Beat(layout.rank, layout.depths),
        [bits(8 * each.element_bytes * each.components * layout.lanes) for each in layout.inputs],
        [Result(each.element_bytes, each.components * layout.lanes) for each in layout.outputs],
    )


def engine(
    clk: Wire,
    rst: Wire,
    start: Wire,
    ports: dict[str, Any],
    beat: Beat,
    words: list[Wire],
    results: list[Result],
    layout: Layout,
    halo: list[Wire] | None = None,
    bad: Wire = None,
) -> Parts:
    """`ports` are those that the shell gives the core of `layout.kernel`.

    In each cycle with `beat.valid` high the pipeline gets a word of every input. It must answer each, in order and at
    least a cycle later, with one of each of `results`.

    `halo` may lower the layout's at run time; along axis 0, by whole words. A job that is `bad` ends with a fault.
    """
    places = [
        Place(
            ports[f"{each.name}_address"],
            ports[f"{each.name}_count"],
            ports[f"{each.name}_offset"],
            [
                *([] if each.strided else [fixed(each.row_stride, each.row_stride.bit_length() + 1)]),
                *(ports[name] for name in layout.strides(each).values()),
            ],
        )
        for each in layout.arrays
    ]
    return _engine(
        clk,
        rst,
        start,
        fixed(False) if bad is None else bad,
        [ports[f"size_{axis}"] for axis in range(layout.rank)],
        halo or [fixed(each, max(1, each.bit_length())) for each in layout.halo],
        places,
        [ports[f"m_axi_{each.name}"] for each in layout.arrays],
        [ports[f"progress_{each.name}"] for each in layout.arrays],
        beat,
        words,
        results,
        layout,
    )


@module
def _engine(
    clk: Wire,
    rst: Wire,
    start: Wire,
    bad: Wire,
    size: list[Wire],
    halo: list[Wire],
    place: list[Place],
    m_axi: list[Axi],
    progress: list[Record],
    beat: Beat,
    words: list[Wire],
    results: list[Result],
    layout: Layout,
) -> Parts:
    """Reads, computes and writes at once. Every array walks the box by itself, so that inputs run ahead and outputs
    behind. A word enters the pipeline only when all inputs have it and all outputs have a place for its result.

    The job ends early once an array has strayed from its buffer.
    """
    lanes, loops = layout.lanes, levels(layout.halo, layout.tile)
    rows, notes = row_channel(layout.rank, loops), note_channel(lanes)
    started, launch, refused, feeding, running, take = (flag() for _ in range(6))
    skip = bits(len(halo[0]))
    awaited = [flag() for _ in layout.arrays]
    strayed, stopping, halted, clear = (flag() for _ in range(4))
    bursting, draining = ([flag() for _ in layout.outputs] for _ in range(2))
    on_the_bus, faults = [flag() for _ in m_axi], [each.fault for each in progress]
    note = Record()
    vars(note).update(notes.fields, valid=take)
    spare_lanes, depth = layout.halo[0] % lanes, landing_depth(1 + layout.latency + _TRIM_CYCLES)

    stopper = brake(clk, rst, strayed, bursting, [*on_the_bus, *draining], stopping, halted, clear)
    guarded = [guard_port(clk, rst, clear, *each) for each in zip(m_axi, on_the_bus, strict=True)]
    buses, guards = zip(*guarded, strict=True)
    walker = walk(clk, clear, launch, size, halo, rows, loops)
    sequencer = sequence(clk, clear, rows, skip, notes, beat)
    inlets = [
        inlet(
            *(clk, clear, launch, running, size, halo, place[k], buses[k], awaited[k], note, words[k], progress[k]),
            *(replace(each, name="", port=0, lead=each.lead or (0,) * layout.rank), loops),
        )
        for k, each in enumerate(layout.inputs)
    ]
    outlets = [
        outlet(
            *(clk, clear, launch, running, refused, stopping, in_burst, owing, size, place[k], awaited[k], note),
            *(result, buses[k], progress[k], spare_lanes, depth, loops, each.dma(WRITE_BUFFER_BEATS)),
        )
        for k, (each, result, in_burst, owing) in enumerate(
            zip(layout.outputs, results, bursting, draining, strict=True), len(layout.inputs)
        )
    ]

    @always_comb
    def issue() -> None:
        skip.next = halo[0] >> log2(lanes)
        notes.ready.next = concat(*awaited) == (1 << len(awaited)) - 1 and not halted and not rst
        take.next = notes.valid and notes.ready
        running.next = started or feeding or stopping

    @always_comb
    def gather_faults() -> None:
        found = False
        for array in range(len(faults)):
            found = found or faults[array] & Fault.ADDRESS != 0
        strayed.next = found

    @always(clk.posedge)
    def follow() -> None:
        empty = False
        for axis in range(len(size)):
            empty = empty or size[axis] == 0 or size[axis][CELL_BITS - 1]
        started.next = start and not rst
        launch.next = start and not empty and not bad and not rst
        refused.next = start and bad and not rst
        feeding.next = (launch or (feeding and not (take and notes.final))) and not clear and not rst

    return stopper, guards, walker, sequencer, inlets, outlets, issue, gather_faults, follow
