"""The order `exact`: every lane sums into integers of its own, which are added up and rounded at the end."""

from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, index_width, module, vector_stream
from bitflume.ip.linalg import dot_bins, dot_words
from bitflume.ip.linalg.dot_operands import Operands
from bitflume.ip.stream import fifo
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.spec.dot import WORD_BITS, Flag, partial_words
from bitflume.spec.fp import Format


def _digit_latency(lanes: int) -> int:
    return dot_bins.READ_LATENCY + dot_words.sum_latency(lanes) + 1


def latency(fmt: Format, lanes: int, vectors: int) -> int:
    """From the last beat to the result, at most, if nothing else is in the block."""
    sweep = dot_bins.term_latency(fmt, vectors) + 1 + partial_words(fmt) + _digit_latency(lanes) + 1
    return sweep + fifo.LATENCY + dot_words.ROUND_LATENCY


@module
def exact(clk: Wire, rst: Wire, s_axis: Operands, m_axis: Channel, fmt: Format) -> Parts:
    """Sums each vector's unrounded terms and rounds once. Results in order."""
    words = vector_stream(WORD_BITS)
    summer = partial_sum(clk, rst, s_axis, words, fmt)
    rounder = dot_words.round_partial(clk, rst, words, m_axis, fmt)
    return summer, rounder


@module
def partial_sum(clk: Wire, rst: Wire, s_axis: Operands, m_axis: Channel, fmt: Format) -> Parts:
    """Gives each vector's exact sum as words. A beat a cycle within a vector.

    After the last beat the bins are swept from the lowest, a cycle each, and the next vector waits for that. Reset
    starts a sweep too, whose words are dropped.
    """
    vectors, lanes = len(s_axis.factors), len(s_axis.factors[0])
    terms = [dot_bins.Term(fmt, vectors) for _ in range(lanes)]
    contents = [dot_bins.bin_columns(term) for term in terms]
    beat_stages = [flag() for _ in range(dot_bins.term_latency(fmt, vectors) + 1)]
    step_stages = [flag() for _ in range(_digit_latency(lanes) + 1)]
    take, termed, step, stepped = beat_stages[0], beat_stages[-1], step_stages[0], step_stages[-1]
    position = bits(index_width(partial_words(fmt) + 1))
    swept_bin = bits(len(terms[0].place) - dot_bins.OFFSET_BITS)
    digit, flags = bits(WORD_BITS + 2 + index_width(lanes * len(contents[0]))), bits(len(Flag))
    closed, last_term, sweeping, wanted, final_step, final_digit = (flag() for _ in range(6))
    room, reserve, emit = flag(), flag(), flag()

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = not closed and not rst
        take.next = s_axis.valid and not closed
        reserve.next = step and wanted
        swept_bin.next = position  # past the top it wraps round to bins that are now zero
        final_step.next = position == partial_words(fmt)
        step.next = sweeping and room
        emit.next = stepped and wanted

    @always(clk.posedge)
    def sequence() -> None:
        if take:
            closed.next = s_axis.last
        if termed and last_term:
            sweeping.next = True
        if step:
            position.next = 0 if final_step else position + 1
            sweeping.next = not final_step
        if stepped and final_digit:
            closed.next = False
            wanted.next = True
        if rst:
            closed.next = True
            sweeping.next = True
            wanted.next = False
            position.next = 0

    @always(clk.posedge)
    def note_flags() -> None:
        seen = flags[len(flags) :]
        if termed:
            for lane in range(lanes):
                if terms[lane].nan:
                    seen[Flag.NAN] = True
                elif terms[lane].infinite and terms[lane].negative:
                    seen[Flag.MINUS_INFINITY] = True
                elif terms[lane].infinite:
                    seen[Flag.PLUS_INFINITY] = True
        if take and s_axis.error:
            seen[Flag.ERROR] = True
        flags.next = 0 if stepped and final_digit else seen

    chains = [valid_chain(clk, rst, stages[0], stages[1:]) for stages in (beat_stages, step_stages)]
    marks = [
        delay(clk, s_axis.last, last_term, len(beat_stages) - 1),
        delay(clk, final_step, final_digit, len(step_stages) - 1),
    ]
    multipliers = [
        dot_bins.exact_term(clk, beat_stages[:-1], [vector[lane] for vector in s_axis.factors], term, fmt)
        for lane, term in enumerate(terms)
    ]
    banks = [dot_bins.bins(clk, rst, termed, terms[lane], step, swept_bin, contents[lane]) for lane in range(lanes)]
    columns = [list(column) for column in zip(*contents, strict=True)]
    overlap = _overlap_bins(clk, step_stages[dot_bins.READ_LATENCY : -1], columns, digit)
    words = dot_words.carry_into_words(
        clk, rst, room, reserve, emit, digit, final_digit, flags, m_axis, len(step_stages) - 1
    )
    return handshake, sequence, note_flags, chains, marks, multipliers, banks, overlap, words


@module
def _overlap_bins(clk: Wire, enables: list[Wire], columns: list[list[Wire]], digit: Wire) -> Parts:
    """Given the lanes' bins from the lowest up, gives digit d: the sum of column c of bin d − c, over c and lanes."""
    sums = [bits(len(column[0]) + index_width(len(column))) for column in columns[:-1]] + [clone(columns[-1][0])]
    pending = [digit, *(clone(digit) for _ in columns[1:])]
    trees = [dot_words.integer_sum(clk, enables[:-1], *each) for each in zip(columns, sums, strict=True)]

    @always(clk.posedge)
    def shift() -> None:
        if enables[-1]:
            for column in range(len(columns) - 1):
                pending[column].next = pending[column + 1] + sums[column]
            pending[-1].next = sums[-1].signed()

    return trees, shift
