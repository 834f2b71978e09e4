"""From any AXI4 burst to pieces that a port can take."""

from myhdl import always, always_comb, block, concat

from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, fixed, flag, index_width, like, module
from bitflume.spec.arbiter import PAGE_BYTES, ArbiterParams, BurstType

PAGE_BITS = index_width(PAGE_BYTES)
_WRAP_BITS = 4  # a WRAP burst has at most 16 beats


def pieces(params: ArbiterParams) -> Channel:
    """`len` + 1 whole beats from `beat`, counted from the base. `final` ends a burst; no port sees a `refused` one."""
    beat = params.span_bits - index_width(params.beat_bytes)
    return Channel(beat=beat, len=index_width(params.piece_beats), id=params.id_bits, final=bool, refused=bool)


@module
def splitter(clk: Wire, rst: Wire, burst: Channel, piece: Channel, port: Wire, params: ArbiterParams) -> Parts:
    """Cuts a full-width INCR burst at multiples of `piece_beats`, and any other into its single beats.

    Pieces outside the map are refused, and so are those of a burst that AXI forbids. Latency 1, in order.
    `piece` must be ready only while it is valid.
    """
    kind = Record(whole=bool, increments=bool, wrap_mask=_WRAP_BITS, refused=bool)
    held = clone(kind)
    page, offset, overruns = bits(params.span_bits - PAGE_BITS), bits(PAGE_BITS), flag()
    busy, loads, advance = flag(), flag(), flag()
    decoder = _decode(burst, kind, params)
    addresses = _addresses(clk, advance, loads, burst, held, offset, overruns, params)
    lengths = _lengths(clk, advance, loads, burst, kind.whole, held.whole, piece, params)
    mapping = _address_map(page, offset, piece.beat, port, params)

    @always_comb
    def handshake() -> None:
        advance.next = piece.ready or not busy
        loads.next = piece.final or not busy
        burst.ready.next = advance and loads and not rst
        piece.valid.next = busy
        piece.refused.next = held.refused

    @always(clk.posedge)
    def hold() -> None:
        if advance and loads:
            busy.next = burst.valid
            page.next = burst.addr[params.span_bits : PAGE_BITS]
            piece.id.next = burst.id
            held.whole.next = kind.whole
            held.increments.next = kind.increments
            held.wrap_mask.next = kind.wrap_mask
        if advance:
            held.refused.next = kind.refused if loads else held.refused or overruns
        if rst:
            busy.next = False

    return decoder, addresses, lengths, mapping, handshake, hold


@block
def _decode(burst: Channel, kind: Record, params: ArbiterParams) -> Parts:
    """`wrap_mask` has those of the low bits of a beat's number that change during the burst."""
    beat_bits, span_bits = index_width(params.beat_bytes), params.span_bits
    wraps, wrapping, forbidden, unmapped = flag(), bits(_WRAP_BITS), flag(), flag()

    @always_comb
    def decode() -> None:
        kind.increments.next = burst.burst == BurstType.INCR
        kind.whole.next = kind.increments and burst.size == beat_bits
        wraps.next = burst.burst == BurstType.WRAP
        wrapping.next = concat(burst.len[_WRAP_BITS:1], True) << burst.size >> beat_bits
        kind.wrap_mask.next = (1 << _WRAP_BITS) - 1 if kind.increments else wrapping if wraps else 0
        forbidden.next = (
            (beat_bits < 7 and burst.size > beat_bits)
            or burst.burst == 3
            or (wraps and not (burst.len == 1 or burst.len == 3 or burst.len == 7 or burst.len == 15))
        )
        unmapped.next = burst.addr >> span_bits != params.base >> span_bits or (
            params.channels.bit_count() > 1 and burst.addr[span_bits:] >= params.channels * params.channel_bytes
        )
        kind.refused.next = forbidden or unmapped

    return decode


@block
def _addresses(
    clk: Wire, advance: Wire, loads: Wire, burst: Channel, kind: Record, offset: Wire, over: Wire, params: ArbiterParams
) -> Parts:
    """Each piece's `offset` in its page; the next is `over` the page's end. Bits within a beat only make carries."""
    beat_bits, lanes = index_width(params.beat_bytes), params.beat_bytes - 1
    whole_piece = params.piece_beats * params.beat_bytes - 1
    above_wrap = PAGE_BYTES - (params.beat_bytes << _WRAP_BITS)
    size, within_step, moving, stepped = like(burst.size), bits(PAGE_BITS), bits(PAGE_BITS), bits(PAGE_BITS + 1)

    @always_comb
    def add() -> None:
        within_step.next = (lanes ^ (lanes << size & lanes)) | (whole_piece - lanes if kind.whole else 0)
        moving.next = (above_wrap if kind.increments else 0) | kind.wrap_mask << beat_bits | lanes
        stepped.next = (offset | within_step) + 1
        over.next = stepped[PAGE_BITS] and kind.increments

    @always(clk.posedge)
    def step() -> None:
        if advance:
            offset.next = burst.addr[PAGE_BITS:] if loads else (stepped[PAGE_BITS:] & moving) | (offset & ~moving)
        if advance and loads:
            size.next = burst.size

    return add, step


@block
def _lengths(
    clk: Wire,
    advance: Wire,
    loads: Wire,
    burst: Channel,
    whole: Wire,
    was_whole: Wire,
    piece: Channel,
    params: ArbiterParams,
) -> Parts:
    """Each piece's `len` and `final`. `upcoming` counts towards the burst's `len`, in beats or in whole pieces."""
    beat_bits, low = index_width(params.beat_bytes), len(piece.len)
    start, end, final_len = bits(low), bits(low + 1), bits(low)
    length, upcoming, is_alone, ends_next = like(burst.len), like(burst.len), flag(), flag()

    @always_comb
    def compare() -> None:
        start.next = burst.addr[beat_bits + low : beat_bits]
        end.next = start + burst.len[low:]
        is_alone.next = burst.len >> low == 0 and (not end[low] if whole else burst.len[low:] == 0)
        ends_next.next = upcoming >> low == length >> low and (was_whole or upcoming[low:] == length[low:])

    @always(clk.posedge)
    def step() -> None:
        if advance and loads:
            length.next = burst.len
            final_len.next = end[low:]
            # An unaligned start can add a piece, which is not counted.
            upcoming.next = (whole and not end[low]) << low | 1
            piece.final.next = is_alone
            piece.len.next = burst.len[low:] if is_alone else ~start
        elif advance:
            upcoming.next = upcoming + (was_whole << low | (not was_whole))
            piece.final.next = ends_next
            piece.len.next = final_len if ends_next else params.piece_beats - 1
        if advance and not (whole if loads else was_whole):
            piece.len.next = 0

    return compare, step


@block
def _address_map(page: Wire, offset: Wire, beat: Wire, port: Wire, params: ArbiterParams) -> Parts:
    """When interleaved, the bits just above a stripe name the channel, and move to the top."""
    beat_bits, stripe_bits = index_width(params.beat_bytes), index_width(params.stripe_bytes)
    channel_bits = (params.channels - 1).bit_length()
    above = stripe_bits + channel_bits
    address, mapped, channel = bits(params.span_bits), bits(params.span_bits), bits(max(channel_bits, 1))
    port_of = [fixed(each * params.ports // params.channels, len(port)) for each in range(params.channels)]

    @always_comb
    def place() -> None:
        address.next = concat(page, offset)
        if params.interleaved and channel_bits > 0 and above < params.span_bits:
            mapped.next = concat(address[above:stripe_bits], address[len(address) : above], address[stripe_bits:])
        else:
            mapped.next = address
        beat.next = mapped[:beat_bits]
        if params.ports > 1:
            channel.next = mapped[: params.span_bits - channel_bits]
            port.next = port_of[channel]
        else:
            port.next = 0

    return place


@block
def burst_of(piece: Channel, burst: Channel, params: ArbiterParams) -> Parts:
    """Drives all of an AR or AW payload but its ID."""
    beat_bits = index_width(params.beat_bytes)

    @always_comb
    def spell() -> None:
        burst.addr.next = params.base | (piece.beat << beat_bits)
        burst.len.next = piece.len
        burst.size.next = beat_bits
        burst.burst.next = BurstType.INCR

    return spell
