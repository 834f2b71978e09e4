from myhdl import always, always_comb, block

from bitflume.ip.hdl import Channel, Memory, Parts, Record, Wire, bits, flag, index_width, module
from bitflume.ip.stream.ram import ram
from bitflume.ip.wiring import credit
from bitflume.spec.arbiter import ArbiterParams


def place_bits(params: ArbiterParams) -> int:
    """A place is a word of the buffer, under one more bit that tells this lap from the last."""
    return index_width(params.depth) + 1


def word_bits(params: ArbiterParams) -> int:
    """From the top: ID, last, response, data."""
    return params.id_bits + 3 + params.width


@module
def reorder_buffer(
    clk: Wire,
    rst: Wire,
    length: Wire,
    reserve: Wire,
    room: Wire,
    place: Wire,
    arrival: Record,
    wiped: Record,
    r: Channel,
    params: ArbiterParams,
) -> Parts:
    """One master's read data: a ring that is reserved in order, filled in any order, and drained in order.

    While there is `room`, `reserve` takes `length` + 1 words from `place` on. An arrival never waits. A beat leaves
    3 cycles after it and all before it have arrived, a beat a cycle. `wiped` clears its marks after reset.
    """
    depth, width, lap = params.depth, params.width, place_bits(params) - 1
    spare, freed = bits(lap + 1), flag()
    space = credit(clk, rst, reserve, length, freed, spare, depth - params.piece_beats)
    wiping, wiped_row = wiped.active, wiped.row

    # Even and odd words are marked in separate banks, so that each has two cycles to look up its next mark.
    odd, even_next, odd_next = flag(), bits(lap), bits(lap)
    even_here, odd_here = flag(), flag()
    even_marks = _marks(clk, wiping, wiped_row, arrival, 0, even_next, even_here)
    odd_marks = _marks(clk, wiping, wiped_row, arrival, 1, odd_next, odd_here)

    pop, offering, head, slot, word = flag(), flag(), bits(lap), bits(lap), bits(word_bits(params))
    words = ram(clk, arrival.valid, slot, arrival.word, pop, head, word, depth)

    @always_comb
    def offer() -> None:
        room.next = not spare[lap] and not wiping
        slot.next = arrival.place[lap:]
        head.next = odd_next[lap - 1 :] << 1 | odd
        pop.next = (odd_here if odd else even_here) and (r.ready or not offering)
        r.valid.next = offering and not rst
        r.data.next = word[width:]
        r.resp.next = word[width + 2 : width]
        r.last.next = word[width + 2]
        r.id.next = word[: width + 3]

    @always(clk.posedge)
    def advance() -> None:
        if reserve:
            place.next = place + length + 1
        if pop:
            odd.next = not odd
            odd_next.next = even_next
            even_next.next = odd_next + 1
        freed.next = pop
        offering.next = pop or (offering and not r.ready)
        if rst:
            place.next = 0
        if wiping:
            odd.next = False
            even_next.next = 0
            odd_next.next = 0
        if wiping or rst:
            offering.next = False
            freed.next = False

    return space, even_marks, odd_marks, words, offer, advance


@block
def _marks(clk: Wire, wiping: Wire, wiped_row: Wire, arrival: Record, bank: int, wanted: Wire, here: Wire) -> Parts:
    """The lap in which each word of one bank last arrived."""
    rows = len(wiped_row)
    laps, row = Memory(1 << rows, 1), bits(rows)

    @always_comb
    def aim() -> None:
        row.next = wiped_row if wiping else arrival.place[rows + 1 : 1]

    @always(clk.posedge)
    def mark() -> None:
        if wiping or (arrival.valid and arrival.place[0] == bank):
            laps[row].next = wiping or arrival.place[rows + 1]
        here.next = not wiping and laps[wanted[rows:]] == wanted[rows]

    return aim, mark
