"""Moves elements between the lanes that they have in memory and those that they have in a packed stream."""

from myhdl import always, always_comb, block, concat, modbv

from bitflume.ip.axi.dma_plan import log2
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, like, module
from bitflume.spec.dma import DmaParams


@module
def rotate(clk: Wire, enable: Wire, data: Wire, amount: Wire, rotated: Wire) -> Parts:
    """Lane `amount` of `data` becomes lane 0 of `rotated`, a cycle later. Each bit of `enable` loads an equal part."""
    width = len(data)
    lane, part = width >> len(amount), width // len(enable)

    @always(clk.posedge)
    def turn() -> None:
        if enable != 0:
            turned = data[width:]
            for step in range(len(amount)):
                if amount[step]:
                    turned[:] = concat(turned[lane << step :], turned[width : lane << step])
            for index in range(len(enable)):
                if enable[index]:
                    rotated.next[part * (index + 1) : part * index] = turned[part * (index + 1) : part * index]

    return turn


@block
def splice(spliced: Wire, choice: Wire, chosen: Wire, others: Wire) -> Parts:
    """The lanes of `chosen` that have their bit set in `choice`, and the rest of `others`."""
    width = len(spliced) // len(choice)
    lanes = [bits(width) for _ in range(len(choice))]

    @always_comb
    def wire() -> None:
        for lane in range(len(lanes)):
            lanes[lane].next = (
                chosen[width * (lane + 1) : width * lane] if choice[lane] else others[width * (lane + 1) : width * lane]
            )
        spliced.next = concat(*reversed(lanes))

    return wire


@module
def pack(clk: Wire, rst: Wire, pieces: Channel, m_axis: Channel, params: DmaParams) -> Parts:
    """Packs lanes `low` to `high` of each piece into a vector. Latency 2, a piece a cycle.

    A vector whose last piece spills into another beat takes a cycle more.
    """
    lanes, lane_bits, scale = params.lanes, log2(params.lanes), log2(params.element_bytes)
    every_byte = (1 << params.beat_bytes) - 1
    advance, has_piece, has_turned, last, ends, spills = (flag() for _ in range(6))
    filled, start, amount = bits(lane_bits), bits(lane_bits), bits(lane_bits)
    total, reach = bits(lane_bits + 1), bits(lane_bits + 1)
    data, turned, waiting, user = like(pieces.data), like(pieces.data), like(pieces.data), clone(pieces.user)
    waiting_lanes, turning = bits(lanes), bits(1)
    rotator = rotate(clk, turning, data, amount, turned)
    merged = splice(m_axis.data, waiting_lanes, waiting, turned)

    @always_comb
    def handshake() -> None:
        m_axis.valid.next = has_turned and (reach[lane_bits] or ends) and not rst
        m_axis.last.next = ends and not spills
        m_axis.keep.next = every_byte if reach[lane_bits] else every_byte ^ every_byte << (reach[lane_bits:] << scale)
        advance.next = not m_axis.valid or (m_axis.ready and not spills)
        turning.next = advance and has_piece
        pieces.ready.next = advance

    @always(clk.posedge)
    def take() -> None:
        if advance:
            has_piece.next = pieces.valid
            if pieces.valid:
                after = modbv(0 if pieces.empty else filled + pieces.high - pieces.low + 1)[lane_bits + 1 :]
                data.next = pieces.data
                amount.next = pieces.low - filled
                start.next = filled
                total.next = after
                last.next = pieces.last
                user.next = pieces.user
                filled.next = 0 if pieces.last else after
        if rst:
            has_piece.next = False
            filled.next = 0

    @always(clk.posedge)
    def give() -> None:
        if advance:
            if has_turned:
                waiting.next = turned if reach[lane_bits] else m_axis.data
            has_turned.next = has_piece
            if has_piece:
                waiting_lanes.next = (1 << start) - 1
                reach.next = total
                ends.next = last
                spills.next = last and total > lanes
                m_axis.user.next = user
        elif m_axis.ready:
            waiting_lanes.next = 0
            reach.next = reach[lane_bits:]
            spills.next = False
        if rst:
            has_turned.next = False

    return rotator, merged, handshake, take, give
