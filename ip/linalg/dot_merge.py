from myhdl import always, always_comb, concat, modbv

from bitflume.ip.hdl import Channel, Parts, Ports, Wire, bits, clone, flag, index_width, module, vector_stream
from bitflume.ip.linalg import dot_words
from bitflume.ip.linalg.dot import result_stream
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.spec.dot import WORD_BITS, Flag, MergeParams
from bitflume.spec.fp import Format


@module
def dot_merge(clk: Wire, rst: Wire, s_axis: list[Channel], m_axis: Channel, fmt: Format) -> Parts:
    """Adds one exact partial sum from each input and rounds once, so it does not matter how the terms were shared.

    A word of every input a cycle; the result follows the last ones within 45 cycles, in order. `tuser` reports a
    partial sum of the wrong length, or one from vectors of unequal length, and the result is then NaN.
    """
    words = vector_stream(WORD_BITS)
    adder = _add_partials(clk, rst, s_axis, words)
    rounder = dot_words.round_partial(clk, rst, words, m_axis, fmt)
    return adder, rounder


@module
def _add_partials(clk: Wire, rst: Wire, s_axis: list[Channel], m_axis: Channel) -> Parts:
    """An input that ends early waits while the others are drained."""
    words, valids = [each.data for each in s_axis], [each.valid for each in s_axis]
    lasts, readies = [each.last for each in s_axis], [each.ready for each in s_axis]
    every = (1 << len(s_axis)) - 1
    cycles = dot_words.sum_latency(len(s_axis))
    stages = [flag() for _ in range(cycles + 1)]
    take, room, ends, last, uneven = stages[0], flag(), flag(), flag(), flag()
    digit, flags = bits(WORD_BITS + index_width(len(s_axis)) + 1), bits(len(Flag))
    late_flags = clone(flags)

    @always_comb
    def handshake() -> None:
        take.next = room and concat(*valids) == every
        ends.next = concat(*lasts) == every
        for way in range(len(readies)):
            readies[way].next = take and (ends or not lasts[way])

    @always(clk.posedge)
    def gather_flags() -> None:
        if take:
            seen = modbv(uneven << Flag.ERROR)[len(flags) :]
            for way in range(len(words)):
                seen[:] = seen | words[way][len(flags) :]
            flags.next = seen
            uneven.next = not ends and concat(*lasts) != 0
        if rst:
            uneven.next = False

    chain = valid_chain(clk, rst, take, stages[1:])
    marks = [delay(clk, ends, last, cycles), delay(clk, flags, late_flags, cycles - 1)]
    tree = dot_words.integer_sum(clk, stages[:-1], words, digit)
    carries = dot_words.carry_into_words(clk, rst, room, take, stages[-1], digit, last, late_flags, m_axis, cycles)
    return handshake, gather_flags, chain, marks, tree, carries


def ports(params: MergeParams) -> Ports:
    partials = [vector_stream(WORD_BITS) for _ in range(params.ways)]
    return {"s_axis": partials, "m_axis": result_stream(params.format), "fmt": params.format}
