"""From any AXI4 burst to pieces that a port can take."""

from myhdl import always, always_comb, block, concat

from bitflume.ip.hdl import Channel, Parts, Wire, bits, fixed, flag, index_width, module
from bitflume.spec.arbiter import PAGE_BYTES, ArbiterParams, BurstType

PAGE_BITS = index_width(PAGE_BYTES)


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
    beat_bits, piece_bits = index_width(params.beat_bytes), len(piece.len)
    piece_mask = params.piece_beats - 1
    whole, increments, wraps, forbidden, unmapped = flag(), flag(), flag(), flag(), flag()
    start, end, wrap_mask = bits(piece_bits), bits(9), bits(PAGE_BITS)

    @always_comb
    def decode() -> None:
        increments.next = burst.burst == BurstType.INCR
        wraps.next = burst.burst == BurstType.WRAP
        whole.next = increments and burst.size == beat_bits
        start.next = burst.addr[beat_bits + piece_bits : beat_bits]
        end.next = start + burst.len
        wrap_mask.next = (burst.len[4:] << burst.size) & ((16 << beat_bits) - 1)
        forbidden.next = (
            (beat_bits < 7 and burst.size > beat_bits)
            or burst.burst == 3
            or (wraps and not (burst.len == 1 or burst.len == 3 or burst.len == 7 or burst.len == 15))
        )
        unmapped.next = (burst.addr >> params.span_bits != params.base >> params.span_bits) or (
            params.channels.bit_count() > 1 and burst.addr[params.span_bits :] >= params.channels * params.channel_bytes
        )

    busy, is_whole, advance = flag(), flag(), flag()
    page, offset, stepped = bits(params.span_bits - PAGE_BITS), bits(PAGE_BITS), bits(PAGE_BITS + 1)
    covered, moving = bits(beat_bits + piece_bits), bits(PAGE_BITS)  # the address bits within a step, and that step
    sent, more, final_len = bits(8), bits(8), bits(piece_bits)
    mapping = _address_map(page, offset, piece.beat, port, params)

    @always_comb
    def handshake() -> None:
        advance.next = piece.ready or not busy
        burst.ready.next = (not busy or (piece.ready and piece.final)) and not rst
        piece.valid.next = busy
        stepped.next = (offset | covered) + 1

    @always(clk.posedge)
    def cut() -> None:
        if not busy or (piece.ready and piece.final):
            busy.next = burst.valid
            page.next = burst.addr[params.span_bits : PAGE_BITS]
            piece.id.next = burst.id
            is_whole.next = whole
            covered.next = (1 << len(covered)) - 1 if whole else ((1 << burst.size) - 1) & (params.beat_bytes - 1)
            moving.next = PAGE_BYTES - 1 if increments else wrap_mask if wraps else 0
            more.next = end[:piece_bits] if whole else burst.len
            final_len.next = end[piece_bits:] if whole else 0
        if advance:
            if not busy or piece.final:
                offset.next = burst.addr[PAGE_BITS:]
                sent.next = 1
                piece.refused.next = unmapped or forbidden
                piece.final.next = burst.len[:piece_bits] == 0 and (
                    burst.len[piece_bits:] <= piece_mask ^ start if whole else burst.len[piece_bits:] == 0
                )
                piece.len.next = (
                    0 if not whole else burst.len[piece_bits:] if end[:piece_bits] == 0 else piece_mask ^ start
                )
            else:
                offset.next = (stepped[PAGE_BITS:] & moving) | (offset & ~moving)
                sent.next = sent + 1
                piece.refused.next = piece.refused or (stepped[PAGE_BITS] and moving[PAGE_BITS - 1])
                piece.final.next = sent == more
                piece.len.next = final_len if sent == more else piece_mask if is_whole else 0
        if rst:
            busy.next = False

    return decode, mapping, handshake, cut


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
