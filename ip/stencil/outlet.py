"""An output array, from the pipeline's results to memory."""

from myhdl import always, always_comb, block, concat

from bitflume.ip.axi.bus import Axi
from bitflume.ip.axi.dma_deal import deal, share_channel
from bitflume.ip.axi.dma_plan import command_channel, plan, span_channel
from bitflume.ip.axi.dma_write import status_channel, store
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, fixed, flag, like, module
from bitflume.ip.stencil.fence import last_byte, write_fence
from bitflume.ip.stencil.gearbox import regroup
from bitflume.ip.stencil.walk import Level, Place, locate, note_channel, row_channel, walk
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.stream.landing import landing
from bitflume.ip.wiring import view
from bitflume.spec.dma import DmaParams, Fault


class Result(Record):
    """A word of results, of which those with their bit set in `mask` are to be stored."""

    def __init__(self, element_bytes: int, lanes: int) -> None:
        super().__init__(valid=bool, data=8 * element_bytes * lanes, mask=lanes)


@module
def outlet(
    clk: Wire,
    rst: Wire,
    launch: Wire,
    running: Wire,
    refused: Wire,
    stopping: Wire,
    bursting: Wire,
    working: Wire,
    size: list[Wire],
    place: Place,
    room: Wire,
    note: Record,
    result: Result,
    m_axi: Axi,
    progress: Record,
    spare_lanes: int,
    depth: int,
    loops: tuple[Level, ...],
    params: DmaParams,
) -> Parts:
    """Takes a `note` for each word that enters the pipeline, while there is `room`, and later its `result`.

    It drops the halo, which ends `spare_lanes` into a word, and writes the rest. A buffer with no elements is not
    written. It is `working` while it waits for a result, or has one on its way to the port.
    """
    lanes, components = len(result.mask), len(result.mask) // len(note.cells)
    landed, notes = Channel(data=len(result.data), mask=lanes), note_channel(len(note.cells))
    words, beats = (
        Channel(data=(8 * params.element_bytes + 1) * count, keep=params.element_bytes * count, last=bool)
        for count in (lanes, params.lanes)
    )
    rows, command, status = row_channel(len(size), loops), command_channel(params), status_channel()
    spans = span_channel(params, 1)
    shares = share_channel(spans, params)
    marked = view(clone(shares), data=like(beats.data))
    last, cancel, used, begin, draining, walking = like(place.address), flag(), flag(), flag(), flag(), flag()
    owed = bits((params.bursts + 16).bit_length())
    nothing = [fixed(0, 2) for _ in size]

    results = landing(clk, rst, room, note.valid, result.valid, [result.data, result.mask], landed, depth)
    noting = fifo(clk, rst, view(clone(notes), **vars(note)), notes, depth)
    trimmer = _trim(clk, rst, used, landed, notes, words, spare_lanes * components)
    widener = regroup(clk, rst, words, beats, params.element_bytes)
    walker = walk(clk, rst, begin, size, nothing, rows, loops)
    locator = locate(clk, rst, rows, place, nothing, command, components, loops, params)
    planner = plan(clk, rst, command, spans, cancel, params, 1)
    dealer = deal(clk, rst, spans, cancel, beats, marked, params)
    limit = last_byte(clk, place.address, place.count, last, params.element_bytes)
    fence = write_fence(clk, rst, place.address, last, stopping, bursting, marked, shares, params)
    storer = store(clk, rst, shares, m_axi, status, params)

    @always_comb
    def report() -> None:
        begin.next = launch and used
        status.ready.next = True
        progress.busy.next = running or ((draining or walking or owed != 0) and not rst)
        progress.misaligned.next = place.address & (params.alignment - 1) != 0
        working.next = notes.valid or shares.valid
        # A status waits for the end of its row, and takes a masked cell for a short vector.
        progress.fault.next = (
            (shares.fault if shares.valid else 0)
            | (status.fault & Fault.WRITE if status.valid else 0)
            | (Fault.CORE if refused else 0)
        )

    @always(clk.posedge)
    def follow() -> None:
        asked = bool(rows.valid and rows.ready)
        used.next = place.count != 0
        draining.next = (launch or (draining and not (notes.valid and notes.ready and notes.final))) and not rst
        walking.next = (begin or (walking and not (asked and rows.last))) and not rst
        owed.next = 0 if rst else owed + asked - status.valid

    parts = results, noting, trimmer, widener, walker, locator, planner, dealer, limit, fence, storer
    return parts, report, follow


@block
def _trim(clk: Wire, rst: Wire, used: Wire, landed: Channel, notes: Channel, words: Channel, spare: int) -> Parts:
    """Rows without their halo, each element with its mask bit above it, and zero if that is clear."""
    lanes = len(landed.mask)
    cell_of = [lane * len(notes.cells) // lanes for lane in range(lanes)]
    width, size = len(landed.data) // lanes, len(words.keep) // lanes
    arriving, held = ([bits(width + 1) for _ in range(lanes)] for _ in range(2))
    held_cells, holding, held_last, arrived, takes = like(notes.cells), flag(), flag(), flag(), flag()
    leaving, kept = [bits(width + 1) for _ in range(lanes)], [bits(size) for _ in range(lanes)]

    @always_comb
    def mark() -> None:
        for lane in range(lanes):
            arriving[lane].next = (
                concat(True, landed.data[width * (lane + 1) : width * lane])
                if landed.mask[lane] and notes.cells[cell_of[lane]]
                else 0
            )
        arrived.next = landed.valid and notes.valid

    @always_comb
    def join() -> None:
        for lane in range(lanes - spare):
            leaving[lane].next = held[lane + spare]
            kept[lane].next = (1 << size) - 1 if held_cells[cell_of[lane + spare]] else 0
        for lane in range(spare):
            leaving[lanes - spare + lane].next = 0 if held_last else arriving[lane]
            kept[lanes - spare + lane].next = (1 << size) - 1 if not held_last and notes.cells[cell_of[lane]] else 0
        words.data.next = concat(*reversed(leaving))
        words.keep.next = concat(*reversed(kept))
        words.last.next = held_last or not notes.cells[cell_of[spare]]
        words.valid.next = holding and (held_last or arrived) and not rst
        takes.next = arrived and (words.ready or not holding)
        landed.ready.next = takes
        notes.ready.next = takes

    @always(clk.posedge)
    def hold() -> None:
        if takes:
            for lane in range(lanes):
                held[lane].next = arriving[lane]
            held_cells.next = notes.cells
            held_last.next = notes.last
            holding.next = used and notes.cells[cell_of[spare]]
        elif words.valid and words.ready:
            holding.next = False
        if rst:
            holding.next = False

    return mark, join, hold
