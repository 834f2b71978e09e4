from myhdl import always, always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, like, module
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.stream.ram import ram
from bitflume.ip.wiring import branch, pack, unpack, view, wipe


@module
def tag_table(
    clk: Wire,
    rst: Wire,
    free: Channel,
    lent: Record,
    beat: Record,
    owners: Wire,
    place: Wire,
    word: Wire,
    index_bits: int,
) -> Parts:
    """Lends IDs to one port's reads, and finds the master and the place of each beat that returns under one.

    Take a tag from `free` and describe its read in `lent`. Beats of different tags may come in any order, one a cycle.
    Latency 2. `owners` has the master's bit set, or none. A tag is free again after its last beat.
    """
    tags = 1 << len(free.tag)
    wiping, wiped_tag = flag(), like(free.tag)
    wiper = wipe(clk, rst, wiping, wiped_tag)
    returned, spare = Channel(tag=len(free.tag)), branch(free)
    free_tags = fifo(clk, rst, returned, view(spare, ready=free.ready), tags)

    held, read = clone(beat), clone(lent)
    noted, recalled = ([each.owner, each.place, each.id, each.final] for each in (lent, read))
    note, recall = bits(sum(map(len, noted))), bits(sum(map(len, noted)))
    notes = ram(clk, lent.valid, lent.tag, note, beat.valid, beat.tag, recall, tags)
    packing = pack(note, noted), unpack(recall, recalled)
    # A beat that follows one of its own tag is too early for the RAM, and takes its index from `following`.
    stored, index, next_index, following = (bits(index_bits) for _ in range(4))
    repeats, counts = flag(), flag()
    indices = ram(clk, counts, held.tag, next_index, beat.valid, beat.tag, stored, tags)

    @always_comb
    def look_up() -> None:
        free.valid.next = spare.valid and not wiping
        counts.next = held.valid or returned.valid
        returned.tag.next = held.tag
        index.next = following if repeats else stored
        next_index.next = 0 if returned.valid else index + 1

    @always(clk.posedge)
    def advance() -> None:
        held.valid.next = beat.valid and not rst
        held.tag.next = wiped_tag if wiping else beat.tag
        returned.valid.next = (wiping or (beat.valid and beat.last)) and not rst
        repeats.next = held.valid and held.tag == beat.tag
        if beat.valid:
            held.resp.next = beat.resp
            held.data.next = beat.data
        for master in range(len(owners)):
            owners.next[master] = held.valid and read.owner == master and not rst
        if held.valid:
            following.next = next_index
            place.next = read.place + index
            word.next = concat(read.id, read.final and returned.valid, held.resp, held.data)

    return wiper, free_tags, notes, packing, indices, look_up, advance
