"""One lane of the order `exact`: unrounded products, added into integers that are kept by exponent."""

from itertools import pairwise

from myhdl import always, always_comb, concat, modbv

from bitflume.ip.fp.multiply import wide_product
from bitflume.ip.fp.number import number, unpack
from bitflume.ip.fp.pipeline import bypass
from bitflume.ip.hdl import Parts, Record, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.stream.delay import valid_chain
from bitflume.ip.stream.ram import ram
from bitflume.spec.dot import LENGTH_BITS, WORD_BITS
from bitflume.spec.fp import Format
from bitflume.spec.operators import product_latency

OFFSET_BITS = index_width(WORD_BITS)  # the low bits of a term's place shift it; the others choose its bin
READ_LATENCY = 3  # from `clear` to `contents`


class Term(Record):
    """±magnitude × 2^place, in the units of a partial sum. `nan` overrides `infinite`."""

    def __init__(self, fmt: Format, vectors: int) -> None:
        magnitude = vectors * (fmt.fraction + 1)
        super().__init__(negative=bool, nan=bool, infinite=bool, place=fmt.exponent + 1, magnitude=magnitude)


def term_latency(fmt: Format, vectors: int) -> int:
    return 1 + (product_latency(fmt) if vectors == 2 else 0)


def bin_columns(term: Term) -> list[Wire]:
    """A bin, cut so that no carry runs far. Each column but the top one, which is signed, holds its carry out."""
    width = len(term.magnitude) + WORD_BITS + LENGTH_BITS + 1
    lower = (width - 1) // WORD_BITS
    top = max(width - lower * WORD_BITS, 8)  # carries on their way leave it up to 2 short, in each of 16 lanes
    return [*(bits(WORD_BITS + 1) for _ in range(lower)), bits(top)]


@module
def exact_term(clk: Wire, enables: list[Wire], factors: list[Wire], term: Term, fmt: Format) -> Parts:
    """The product of two words, or one word alone, with no rounding. A subnormal needs no normalising here."""
    numbers = [number(fmt) for _ in factors]
    x, y = numbers[0], numbers[-1]
    paired = len(factors) == 2
    early = clone(term) if paired else term
    significands = [like(x.significand), like(y.significand)] if paired else [term.magnitude]

    @always(clk.posedge)
    def classify() -> None:
        if enables[0]:
            early.infinite.next = x.infinite or y.infinite
            early.nan.next = (
                x.nan or y.nan or (x.infinite and y.significand == 0) or (y.infinite and x.significand == 0)
            )
            early.negative.next = x.sign != y.sign if paired else x.sign
            early.place.next = x.exponent + (y.exponent if paired else fmt.bias + fmt.fraction)
            for factor in range(len(factors)):
                significands[factor].next = numbers[factor].significand

    fields = [unpack(word, value, fmt) for word, value in zip(factors, numbers, strict=True)]
    if not paired:
        return fields, classify
    multiplier = wide_product(clk, enables[1:], significands[0], significands[1], term.magnitude)
    wait = bypass(clk, enables[1:], *([each.negative, each.nan, each.infinite, each.place] for each in (early, term)))
    return fields, classify, multiplier, wait


@module
def bins(clk: Wire, rst: Wire, enable: Wire, term: Term, clear: Wire, cleared_bin: Wire, contents: list[Wire]) -> Parts:
    """Adds a finite term into its bin, or gives out a bin and clears it. One or the other in every cycle.

    Bin b counts in units of 2^(32 b). A column's carry is stored with it, and enters the next column the next time
    that the bin is added to. The three latest results are not in the RAM yet, and are forwarded.
    """
    edges = [*range(0, len(contents) * WORD_BITS, WORD_BITS), (len(contents) - 1) * WORD_BITS + len(contents[-1])]
    columns = [slice(high, low) for low, high in pairwise(edges)]
    top = len(columns) - 1
    # An operation reads, fetches, adds and writes, a cycle each.
    stages = [flag() for _ in range(4)]
    reads, fetches, adds, writes = stages
    addresses = [like(cleared_bin) for _ in stages]
    negatives, clears = [term.negative, flag(), flag()], [clear, flag(), flag()]
    stored, fetched, old, total, written = (clone(contents) for _ in range(5))
    follows_by_1, follows_by_2, follows_by_3 = flag(), flag(), flag()
    coarse, fine = bits(len(term.magnitude) + WORD_BITS - 4), bits(2)
    aligned = bits(len(coarse) + 3)

    @always_comb
    def choose() -> None:
        reads.next = clear or (enable and not (term.nan or term.infinite))
        addresses[0].next = cleared_bin if clear else term.place[:OFFSET_BITS]
        for column in range(len(columns)):
            old[column].next = total[column] if follows_by_1 else fetched[column]

    @always(clk.posedge)
    def align() -> None:
        if reads:
            coarse.next = term.magnitude << (term.place[OFFSET_BITS:2] << 2)
            fine.next = term.place[2:]
        if fetches:
            aligned.next = (coarse << fine) ^ ((1 << len(aligned)) - 1 if negatives[1] else 0)

    @always(clk.posedge)
    def fetch() -> None:
        if reads:
            follows_by_2.next = adds and addresses[2] == addresses[0]
            follows_by_3.next = writes and addresses[3] == addresses[0]
        if fetches:
            follows_by_1.next = adds and addresses[2] == addresses[1]
            for column in range(len(columns)):
                fetched[column].next = (
                    total[column] if follows_by_2 else written[column] if follows_by_3 else stored[column]
                )
        if writes:
            for column in range(len(columns)):
                written[column].next = total[column]

    @always(clk.posedge)
    def accumulate() -> None:
        if adds:
            addend = modbv(concat(negatives[2], aligned).signed())[edges[-1] :]
            for column in range(len(columns)):
                carry = bool(old[column - 1][WORD_BITS] if column else negatives[2])
                if clears[2]:
                    contents[column].next = old[column]
                    total[column].next = 0
                else:
                    total[column].next = (
                        (old[column] if column == top else old[column][WORD_BITS:]) + addend[columns[column]] + carry
                    )

    chain = valid_chain(clk, rst, reads, stages[1:])
    marks = [
        bypass(clk, [stages[stage]], [taps[stage]], [taps[stage + 1]])
        for taps in (addresses, negatives, clears)
        for stage in range(len(taps) - 1)
    ]
    rams = [
        ram(clk, writes, addresses[3], new, reads, addresses[0], word, 1 << len(cleared_bin))
        for new, word in zip(total, stored, strict=True)
    ]
    return choose, chain, marks, align, rams, fetch, accumulate
