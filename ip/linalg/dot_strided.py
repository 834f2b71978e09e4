"""The order `strided`: each lane adds into its partial sums in turn, so that no addition waits for another."""

from myhdl import always, always_comb

from bitflume.ip.fp.add import add
from bitflume.ip.fp.pipeline import bypass
from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.linalg import dot_pairwise
from bitflume.ip.linalg.dot_operands import Operands, term_latency, terms
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.ram import ram
from bitflume.ip.stream.register_slice import register_slice
from bitflume.spec.dot import SUMS_PER_LANE
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS

_FETCH = 2  # cycles to read a partial sum and to replace it by +0 if it is new


def _combining_lanes(lanes: int) -> int:
    """A quarter of the lanes, where they make a tree: that many adders combine the partial sums in 64 cycles."""
    return next((count for count in (4, 2) if lanes % (4 * count) == 0), 1)


def _sum_latency(fmt: Format, vectors: int) -> int:
    return max(term_latency(fmt, vectors), _FETCH) + OPERATORS["add"].latency(fmt)


def latency(fmt: Format, lanes: int, vectors: int, beats: int) -> int:
    """From the last beat to the result, at most, if nothing else is in the block."""
    narrow = _combining_lanes(lanes)
    steps = min(beats, SUMS_PER_LANE) * lanes // narrow
    return _sum_latency(fmt, vectors) + 2 + steps + dot_pairwise.latency(fmt, narrow, 1, steps)


@module
def strided(clk: Wire, rst: Wire, s_axis: Operands, m_axis: Channel, fmt: Format) -> Parts:
    """Adds term i to partial sum i mod (16 × lanes), from +0, and then sums those pairwise.

    A beat a cycle within a vector; the next one waits until the partial sums have been read. Results in order.
    """
    partials = Operands(fmt, _combining_lanes(len(s_axis.factors[0])), 1)
    registered = clone(partials)
    sums = _partial_sums(clk, rst, s_axis, partials, fmt)
    cut = register_slice(clk, rst, partials, registered)
    combine = dot_pairwise.pairwise(clk, rst, registered, m_axis, fmt)
    return sums, cut, combine


@module
def _partial_sums(clk: Wire, rst: Wire, s_axis: Operands, m_axis: Operands, fmt: Format) -> Parts:
    """Accumulates in a RAM, a slot for each beat in turn, then gives out the slots that the vector reached."""
    add_cycles = OPERATORS["add"].latency(fmt)
    assert _FETCH + add_cycles < SUMS_PER_LANE, "a slot must be written before its next turn"
    cycles, ahead = _sum_latency(fmt, len(s_axis.factors)), term_latency(fmt, len(s_axis.factors))
    stages = [flag() for _ in range(cycles + 1)]
    take, added = stages[0], stages[-1]
    fetch, fetched, adding = stages[-1 - add_cycles - _FETCH : -add_cycles]

    products, multipliers = terms(clk, take, s_axis.factors, fmt)
    addends = products if ahead else clone(products)
    stored, running, totals = clone(products), clone(products), clone(products)
    outgoing = m_axis.factors[0]
    groups = len(stored) // len(outgoing)
    choices = [stored[lane :: len(outgoing)] for lane in range(len(outgoing))]

    read_slot = bits(index_width(SUMS_PER_LANE))
    write_slot, final_slot, group = like(read_slot), like(read_slot), bits(index_width(groups))
    closed, last, reused, is_new, read = flag(), flag(), flag(), flag(), flag()
    draining, offering, final, drain = flag(), flag(), flag(), flag()

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = not closed and not rst
        take.next = s_axis.valid and not closed
        drain.next = draining and (not offering or (m_axis.ready and group == groups - 1))
        read.next = fetch or drain
        m_axis.valid.next = offering and not rst
        m_axis.last.next = final and group == groups - 1
        for lane in range(len(outgoing)):
            outgoing[lane].next = choices[lane][group]

    @always(clk.posedge)
    def start_sums() -> None:
        if fetched:
            for lane in range(len(running)):
                running[lane].next = 0 if is_new else stored[lane]

    @always(clk.posedge)
    def sequence() -> None:
        if take:
            closed.next = s_axis.last
            m_axis.error.next = s_axis.error
        if read:
            read_slot.next = read_slot + 1
        if fetch:
            is_new.next = not reused
            if not reused:
                final_slot.next = read_slot
                reused.next = read_slot == SUMS_PER_LANE - 1
        if added:
            write_slot.next = write_slot + 1
            if last:
                draining.next = True
                read_slot.next = 0
        if offering and m_axis.ready:
            group.next = group + 1
            offering.next = group != groups - 1
        if drain:
            group.next = 0
            offering.next = True
            final.next = read_slot == final_slot
            draining.next = read_slot != final_slot
        if rst or (offering and m_axis.ready and m_axis.last):
            closed.next = False
            reused.next = False
            draining.next = False
            offering.next = False
            read_slot.next = 0
            write_slot.next = 0

    chain = valid_chain(clk, rst, take, stages[1:])
    mark = delay(clk, s_axis.last, last, cycles)
    wait = [] if ahead else bypass(clk, stages[:_FETCH], products, addends)
    adders = [add(clk, adding, *words, fmt) for words in zip(running, addends, totals, strict=True)]
    slots = [
        ram(clk, added, write_slot, total, read, read_slot, word, SUMS_PER_LANE)
        for total, word in zip(totals, stored, strict=True)
    ]
    return handshake, sequence, chain, mark, multipliers, wait, start_sums, adders, slots
