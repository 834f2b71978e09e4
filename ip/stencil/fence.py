"""Keeps the engine's reads and writes inside their buffers, wherever its rows reach."""

from myhdl import always, always_comb, concat, modbv

from bitflume.ip.axi.dma_plan import command_channel, log2
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, fixed, flag, like, module
from bitflume.ip.stencil.walk import Level, Place, locate, row_channel, walk
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.ip.wiring import view
from bitflume.spec.dma import DmaParams, Fault


@module
def last_byte(clk: Wire, address: Wire, count: Wire, last: Wire, element_bytes: int) -> Parts:
    @always(clk.posedge)
    def add() -> None:
        last.next = address + (count << log2(element_bytes)) - 1

    return add


@module
def box_check(
    clk: Wire,
    rst: Wire,
    launch: Wire,
    size: list[Wire],
    place: Place,
    last: Wire,
    outside: Wire,
    components: int,
    loops: tuple[Level, ...],
    params: DmaParams,
) -> Parts:
    """Walks the box without its halo, ahead of the engine, and raises `outside` for each row that leaves its buffer."""
    rows, command = row_channel(len(size), loops), view(command_channel(params), ready=fixed(True))
    nothing, end, offered = [fixed(0, 2) for _ in size], like(last), flag()
    walker = walk(clk, rst, launch, size, nothing, rows, loops)
    locator = locate(clk, rst, rows, place, nothing, command, components, loops, params)
    measure = last_byte(clk, command.address, command.count, end, params.element_bytes)

    @always(clk.posedge)
    def compare() -> None:
        offered.next = command.valid
        outside.next = offered and (command.address < place.address or command.address > last or end > last) and not rst

    return walker, locator, measure, compare


@module
def read_fence(
    clk: Wire, rst: Wire, first: Wire, last: Wire, wanted: Channel, spans: Channel, params: DmaParams
) -> Parts:
    """A span that is not all between the bytes `first` and `last` goes beat by beat, and each beat that lies outside
    is replaced by the buffer's first. Latency 1, a span a cycle."""
    scale, top = log2(params.beat_bytes), params.lanes - 1
    held = clone(wanted)
    incoming, holding = wanted.payload, held.payload
    passed = [name for name in spans.fields if name not in ("beat", "len", "high", "last")]
    given, passed_on = [held.fields[name] for name in passed], [spans.fields[name] for name in passed]
    begins_inside, whole, ends, by_first, by_last = (flag() for _ in range(5))
    # No span crosses a multiple of the longest burst, so only the low bits of its beats differ.
    low_bits = log2(params.burst_beats)
    burst_scale = scale + low_bits

    @always_comb
    def offer() -> None:
        ends.next = whole or held.len == 0
        spans.valid.next = held.valid and not rst
        spans.beat.next = held.beat if begins_inside else first >> scale
        spans.len.next = held.len if whole else 0
        spans.high.next = held.high if ends else top
        spans.last.next = held.last and ends
        for field in range(len(given)):
            passed_on[field].next = given[field]
        wanted.ready.next = not held.valid or (spans.ready and ends)

    @always(clk.posedge)
    def step() -> None:
        if wanted.ready:
            held.valid.next = wanted.valid
            if wanted.valid:
                for field in range(len(incoming)):
                    holding[field].next = incoming[field]
                inside = bool(wanted.beat >= first >> scale and wanted.beat <= last >> scale)
                meets_last = bool(wanted.beat >> low_bits == last >> burst_scale)
                begins_inside.next = inside
                whole.next = inside and not (
                    meets_last and wanted.beat[low_bits:] + wanted.len > last[burst_scale:scale]
                )
                by_first.next = wanted.beat >> low_bits == first >> burst_scale
                by_last.next = meets_last
        elif spans.ready:
            following = modbv(held.beat + 1)[low_bits:]
            held.beat.next = concat(held.beat[:low_bits], following)
            held.len.next = held.len - 1
            held.low.next = 0
            if begins_inside:
                begins_inside.next = not (by_last and held.beat[low_bits:] == last[burst_scale:scale])
            else:
                begins_inside.next = by_first and following == first[burst_scale:scale]
        if rst:
            held.valid.next = False

    return offer, step


@module
def write_fence(
    clk: Wire,
    rst: Wire,
    first: Wire,
    last: Wire,
    stopping: Wire,
    bursting: Wire,
    marked: Channel,
    shares: Channel,
    params: DmaParams,
) -> Parts:
    """Each element of a `marked` share has a flag above it, and is written only if that is set. One that is set, but
    not between the bytes `first` and `last`, is dropped with the fault `ADDRESS`. Latency 3, a share a cycle.

    While `stopping` it drops all but the rest of the burst that has begun, if it is `bursting`.
    """
    lanes, size = params.lanes, params.element_bytes
    scale, element_scale, width = log2(params.beat_bytes), log2(size), 8 * size
    every_lane, top = (1 << lanes) - 1, lanes - 1
    fenced, chosen, allowed, takes, stores = clone(shares), bits(lanes), bits(lanes), flag(), flag()
    queue = landing(clk, rst, marked.ready, takes, fenced.valid, fenced.payload, shares, landing_depth(1))

    @always_comb
    def strobe() -> None:
        takes.next = marked.valid and marked.ready
        kept = modbv(0)[params.beat_bytes :]
        for lane in range(lanes):
            kept[size * (lane + 1) : size * lane] = (1 << size) - 1 if chosen[lane] and allowed[lane] else 0
        fenced.keep.next = kept
        fenced.fault.next = Fault.ADDRESS if stores and chosen & ~allowed != 0 else 0

    @always(clk.posedge)
    def take() -> None:
        fenced.valid.next = takes
        if marked.valid:
            flags = modbv(0)[lanes:]
            data = modbv(0)[params.width :]
            for lane in range(lanes):
                flags[lane] = marked.data[(width + 1) * lane + width]
                data[width * (lane + 1) : width * lane] = marked.data[(width + 1) * lane + width : (width + 1) * lane]
            fenced.data.next = data
            chosen.next = flags & every_lane << marked.low & every_lane >> (marked.high ^ top)
            inside = bool(marked.beat >= first >> scale and marked.beat <= last >> scale)
            at_end = bool(marked.beat == last >> scale)
            from_first = modbv(every_lane << first[scale:element_scale])[lanes:]
            to_last = modbv(every_lane >> (last[scale:element_scale] ^ top))[lanes:]
            allowed.next = (
                (every_lane if inside else 0)
                & (from_first if marked.beat == first >> scale else every_lane)
                & (to_last if at_end else every_lane)
            )
            stores.next = marked.stores
            passes = bool(marked.stores and inside and (bursting or not stopping))
            closes = bool(marked.closes or (at_end and not marked.joins))
            fenced.stores.next = passes
            fenced.closes.next = closes
            if marked.ready:
                bursting.next = passes and not closes
            fenced.beat.next = marked.beat
            fenced.low.next = marked.low
            fenced.high.next = marked.high
            fenced.joins.next = marked.joins
            fenced.finishes.next = marked.finishes
        if rst:
            bursting.next = False

    return queue, strobe, take
