"""An input array, from memory to a stream of words."""

from myhdl import always, always_comb, block

from bitflume.ip.axi.bus import Axi
from bitflume.ip.axi.dma_plan import command_channel, plan, span_channel
from bitflume.ip.axi.dma_read import load, read_stream
from bitflume.ip.hdl import (
    Channel,
    Memory,
    Parts,
    Record,
    Wire,
    bits,
    clone,
    fixed,
    flag,
    index_width,
    like,
    module,
    vector_stream,
)
from bitflume.ip.stencil.fence import box_check, last_byte, read_fence
from bitflume.ip.stencil.gearbox import regroup
from bitflume.ip.stencil.walk import Level, Place, locate, row_channel, walk
from bitflume.ip.stream.register_slice import register_slice
from bitflume.ip.wiring import pack, view, without
from bitflume.spec.dma import Fault
from bitflume.spec.stencil_engine import CELL_BITS, Array

BUFFER_BEATS = 128
_STOCK = 4


@module
def inlet(
    clk: Wire,
    rst: Wire,
    launch: Wire,
    running: Wire,
    size: list[Wire],
    halo: list[Wire],
    place: Place,
    m_axi: Axi,
    present: Wire,
    note: Record,
    word: Wire,
    progress: Record,
    array: Array,
    loops: tuple[Level, ...],
) -> Parts:
    """Reads ahead of the pipeline, each row from a fresh word. `word` follows its `note` by a cycle.

    Cells outside the buffer have no defined value. A buffer with no elements is not read, and gives zeros.
    """
    params, lead, repeats = array.dma(BUFFER_BEATS), array.lead, array.repeats
    rows, command = row_channel(len(size), loops), command_channel(params)
    planned, stream = span_channel(params, params.burst_beats), read_stream(params.width)
    wanted, spans, last = clone(planned), clone(planned), like(place.address)
    used, begin, stocked, spent = flag(), flag(), flag(), flag()
    # As narrow as a window allows, which keeps the products small.
    lag = [bits(max(len(each), abs(own).bit_length()) + 2) for each, own in zip(halo, lead, strict=True)]

    walker = walk(clk, rst, begin, size, halo, rows, loops)
    asked = view(rows, count=fixed(1, CELL_BITS)) if repeats else rows
    locator = locate(clk, rst, asked, place, lag, command, array.components, loops, params)
    planner = plan(clk, rst, command, planned, fixed(False), params, params.burst_beats)
    slicer = register_slice(clk, rst, planned, wanted)
    limit = last_byte(clk, place.address, place.count, last, params.element_bytes)
    fence = read_fence(clk, rst, place.address, last, wanted, spans, params)
    loader = load(clk, rst, spans, m_axi, stream, params)
    outside = flag() if array.checked else fixed(False)
    checker = (
        box_check(clk, rst, begin, size, place, last, outside, array.components, loops, params) if array.checked else []
    )
    words = without(stream, "user")
    cells, shaper = word, []
    if repeats:
        cells = bits(8 * params.element_bytes)
        shaper = pack(word, [cells] * (len(word) // len(cells)))
    elif len(word) < params.width:
        beats, words = words, vector_stream(len(word))
        shaper = regroup(clk, rst, beats, words, params.element_bytes)
    stock = _stock(clk, rst, used, words, stocked, spent, cells)

    @always_comb
    def wire() -> None:
        for axis in range(len(lag)):
            lag[axis].next = halo[axis] - lead[axis]
        begin.next = launch and used
        present.next = stocked or not used
        spent.next = note.valid and (not repeats or note.last) and used
        progress.busy.next = running
        progress.misaligned.next = place.address & (params.alignment - 1) != 0
        progress.fault.next = (stream.user & Fault.READ if stream.valid and stream.last else 0) | (
            Fault.ADDRESS if outside and not rst else 0
        )

    @always(clk.posedge)
    def register() -> None:
        used.next = place.count != 0

    return walker, locator, planner, slicer, limit, fence, checker, loader, shaper, stock, wire, register


@block
def _stock(clk: Wire, rst: Wire, used: Wire, words: Channel, stocked: Wire, spent: Wire, oldest: Wire) -> Parts:
    """A short queue, whose `oldest` word is read out in every cycle. So the handshake that takes a word from all inputs
    at once only moves counters, and reaches neither a wide register nor the DMA engine."""
    places = Memory(_STOCK, len(oldest), collides=False)
    head, tail, filled, push = bits(index_width(_STOCK)), bits(index_width(_STOCK)), bits(_STOCK), flag()

    @always_comb
    def handshake() -> None:
        words.ready.next = not filled[_STOCK - 1]
        push.next = words.valid and words.ready
        stocked.next = filled[0]

    @always(clk.posedge)
    def access() -> None:
        if push:
            places[tail].next = words.data[len(oldest) :]
        if not used:
            oldest.next = 0
        elif stocked:
            oldest.next = places[head]

    @always(clk.posedge)
    def count() -> None:
        if push:
            tail.next = tail + 1
        if spent:
            head.next = head + 1
        if push != spent:
            filled.next = filled << 1 | 1 if push else filled >> 1
        if rst:
            head.next = 0
            tail.next = 0
            filled.next = 0

    return handshake, access, count
