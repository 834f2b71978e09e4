"""The address side of both DMA engines: commands become runs of neighbouring elements, and runs become spans."""

from myhdl import always, always_comb, block, modbv

from bitflume.ip.hdl import Channel, Parts, Wire, bits, flag, index_width, module
from bitflume.spec.arbiter import BurstType
from bitflume.spec.dma import COUNT_BITS, DmaParams


def log2(power_of_two: int) -> int:
    return power_of_two.bit_length() - 1


def fetch_channel() -> Channel:
    """A core asks its reader for a vector: `count` beats, from beat `start`."""
    return Channel(start=COUNT_BITS, count=COUNT_BITS)


def command_channel(params: DmaParams) -> Channel:
    return Channel(**params.command_fields)


def span_channel(params: DmaParams, beats: int) -> Channel:
    """Up to `beats` beats of memory: `len` + 1 from number `beat` on, from lane `low` of the first to lane `high` of
    the last. A command that moves nothing, or is `refused` for its address, gives one span that is `empty`.
    A strided element `joins` the next, which is then `joined`, if both lie in one beat and can share its transfer."""
    lane = index_width(params.lanes)
    return Channel(
        beat=params.address_bits - log2(params.beat_bytes),
        len=index_width(beats),
        low=lane,
        high=lane,
        empty=bool,
        refused=bool,
        joins=bool,
        joined=bool,
        ends_run=bool,
        last=bool,
    )


@module
def plan(clk: Wire, rst: Wire, command: Channel, spans: Channel, cancel: Wire, params: DmaParams, beats: int) -> Parts:
    """Cuts commands at each multiple of `beats` beats, and so at 4 KB. A span a cycle, from one command to the next.

    `cancel`, raised while a span is offered and not taken, drops it and the rest of its command.
    """
    runs = Channel(address=params.address_bits, count=COUNT_BITS, empty=bool, joins=bool, last=bool)
    more_runs, cancel_runs = flag(), flag()
    splitter = _split(clk, rst, runs, spans, cancel, more_runs, params, beats)
    if "stride" not in command.fields:
        return splitter, _whole(command, runs)

    @always_comb
    def pass_on() -> None:
        cancel_runs.next = cancel and more_runs

    return splitter, pass_on, _walk(clk, rst, command, runs, cancel_runs, params)


@block
def _whole(command: Channel, runs: Channel) -> Parts:
    @always_comb
    def wire() -> None:
        runs.valid.next = command.valid
        runs.address.next = command.address
        runs.count.next = command.count
        runs.empty.next = command.count == 0
        runs.joins.next = False
        runs.last.next = True
        command.ready.next = runs.ready

    return wire


@module
def _walk(clk: Wire, rst: Wire, command: Channel, runs: Channel, cancel: Wire, params: DmaParams) -> Parts:
    """A row whose stride is one is a run; otherwise each element is."""
    tiled, scale, lane_bits = "rows" in command.fields, log2(params.element_bytes), log2(params.lanes)
    rows, row_pitch = command.fields.get("rows"), command.fields.get("pitch")
    busy, row_ends, last_row, one_run, close = (flag() for _ in range(5))
    next_lane = bits(lane_bits + 1)
    stride, pitch, columns, columns_left, rows_left = (bits(COUNT_BITS) for _ in range(5))
    row_address = bits(params.address_bits)

    @always_comb
    def handshake() -> None:
        runs.valid.next = busy
        next_lane.next = (runs.address >> scale & params.lanes - 1) + stride
        runs.joins.next = close and not next_lane[lane_bits] and not row_ends and not runs.empty
        runs.last.next = runs.empty or (row_ends and (not tiled or last_row))
        command.ready.next = (not busy or (runs.ready and runs.last)) and not rst

    @always(clk.posedge)
    def step() -> None:
        if command.ready:
            busy.next = command.valid
            if command.valid:
                misaligned = bool(command.address & (params.alignment - 1) != 0)
                runs.address.next = command.address
                runs.count.next = command.count if command.stride == 1 else 1
                runs.empty.next = command.count == 0 or misaligned
                row_ends.next = command.stride == 1 or command.count == 1
                stride.next = command.stride
                upper = command.stride[COUNT_BITS:lane_bits]
                close.next = (upper == 0 and command.stride != 0) or upper == (1 << COUNT_BITS - lane_bits) - 1
                columns_left.next = command.count
                if tiled:
                    runs.empty.next = command.count == 0 or misaligned or rows == 0
                    one_run.next = command.stride == 1 or command.count == 1
                    last_row.next = rows == 1
                    row_address.next = command.address
                    pitch.next = row_pitch
                    columns.next = command.count
                    rows_left.next = rows
        elif runs.ready:
            if tiled and row_ends:
                runs.address.next = row_address + (pitch.signed() << scale)
                row_address.next = row_address + (pitch.signed() << scale)
                columns_left.next = columns
                row_ends.next = one_run
                rows_left.next = rows_left - 1
                last_row.next = rows_left == 2
            else:
                runs.address.next = runs.address + (stride.signed() << scale)
                columns_left.next = columns_left - 1
                row_ends.next = columns_left == 2
        if rst or cancel:
            busy.next = False

    return handshake, step


@module
def _split(
    clk: Wire, rst: Wire, runs: Channel, spans: Channel, cancel: Wire, more_runs: Wire, params: DmaParams, beats: int
) -> Parts:
    lanes, granule = params.lanes, params.lanes * beats
    granule_bits, lane_bits, scale = log2(granule), log2(lanes), log2(params.element_bytes)
    offset_mask = granule - (1 if params.realigns else lanes)
    busy = flag()
    granules_left, stop = bits(COUNT_BITS + 1 - granule_bits), bits(index_width(granule))

    @always_comb
    def offer() -> None:
        spans.valid.next = busy and not rst
        spans.last.next = spans.ends_run and not more_runs
        spans.len.next = (stop >> lane_bits if spans.ends_run else beats - 1) - (spans.beat & (beats - 1))
        spans.high.next = stop & (lanes - 1) if spans.ends_run else lanes - 1
        runs.ready.next = (not busy or (spans.ready and spans.ends_run)) and not rst

    @always(clk.posedge)
    def step() -> None:
        if runs.ready:
            busy.next = runs.valid
            if runs.valid:
                offset = modbv((runs.address >> scale) & offset_mask)[granule_bits + 1 :]
                end = modbv(offset + runs.count - 1)[COUNT_BITS + 1 :]
                refused = bool(runs.address & (params.alignment - 1) != 0)
                short = bool(runs.count >> granule_bits + 1 == 0 and offset + runs.count[granule_bits + 1 :] <= granule)
                spans.beat.next = runs.address >> scale + lane_bits
                spans.low.next = offset & (lanes - 1)
                spans.refused.next = refused
                spans.empty.next = runs.empty or refused
                spans.ends_run.next = runs.empty or refused or short
                spans.joins.next = runs.joins
                spans.joined.next = spans.joins
                more_runs.next = not runs.last
                granules_left.next = end >> granule_bits
                stop.next = end & (granule - 1)
        elif spans.ready:
            spans.beat.next = (spans.beat | (beats - 1)) + 1
            spans.low.next = 0
            spans.ends_run.next = granules_left == 1
            granules_left.next = granules_left - 1
        if rst or cancel:
            busy.next = False
            spans.joins.next = False

    return offer, step


@block
def address_burst(request: Channel, beat: Wire, length: Wire, params: DmaParams) -> Parts:
    """Fills the payload of AR or AW. One ID keeps the answers in order."""
    size = log2(params.beat_bytes)

    @always_comb
    def wire() -> None:
        request.id.next = 0
        request.addr.next = beat << size
        request.len.next = length
        request.size.next = size
        request.burst.next = BurstType.INCR

    return wire
