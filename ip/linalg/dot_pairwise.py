"""The order `pairwise`: a tree of adders across the lanes, and one more adder for all the levels above it."""

from myhdl import always, always_comb

from bitflume.ip.fp.add import add
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.linalg.dot_operands import Operands, negative_zero, term_latency, terms
from bitflume.ip.stream import fifo
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.ip.stream.ram import ram
from bitflume.spec.dot import LENGTH_BITS
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS


def _lap(fmt: Format) -> int:
    """Cycles for a node to climb one level above the lanes."""
    return OPERATORS["add"].latency(fmt) + 1


def _lane_latency(fmt: Format, lanes: int, vectors: int) -> int:
    return term_latency(fmt, vectors) + (lanes.bit_length() - 1) * OPERATORS["add"].latency(fmt)


def latency(fmt: Format, lanes: int, vectors: int, beats: int) -> int:
    """From the last beat to the result, if that beat finds the shared adder free."""
    return _lane_latency(fmt, lanes, vectors) + 1 + index_width(beats) * _lap(fmt) + 2 * fifo.LATENCY


@module
def pairwise(clk: Wire, rst: Wire, s_axis: Operands, m_axis: Channel, fmt: Format) -> Parts:
    """Sums each vector's terms in a binary tree over their index. A beat a cycle, results in order."""
    pairs = Channel(left=fmt.width, right=fmt.width, last=bool, error=bool)
    lower = _lane_levels(clk, rst, s_axis, pairs, fmt)
    upper = _upper_levels(clk, rst, pairs, m_axis, fmt)
    return lower, upper


@module
def _lane_levels(clk: Wire, rst: Wire, s_axis: Operands, m_axis: Channel, fmt: Format) -> Parts:
    """Sums each beat, and queues the sums two by two. An odd one out is paired with −0."""
    cycles = _lane_latency(fmt, len(s_axis.factors[0]), len(s_axis.factors))
    stages = [flag() for _ in range(cycles + 1)]
    take, odd, closes, reserve, arrive = stages[0], flag(), flag(), flag(), flag()
    summed, closed = stages[-1], flag()
    pair = Record(left=fmt.width, right=fmt.width, last=bool, error=bool)
    last, error, has_left = flag(), flag(), flag()
    padding = negative_zero(fmt)

    nodes, multipliers = terms(clk, take, s_axis.factors, fmt)
    adders = []
    for enable in stages[term_latency(fmt, len(s_axis.factors)) : -1 : OPERATORS["add"].latency(fmt)]:
        lefts, rights, nodes = nodes[::2], nodes[1::2], clone(nodes[::2])
        adders += [add(clk, enable, *words, fmt) for words in zip(lefts, rights, nodes, strict=True)]
    [total] = nodes

    @always_comb
    def admit() -> None:
        take.next = s_axis.valid and s_axis.ready
        closes.next = odd or s_axis.last
        reserve.next = take and closes
        closed.next = has_left or last

    @always(clk.posedge)
    def pair_up() -> None:
        if take:
            odd.next = not closes
        if summed:
            pair.left.next = pair.right if has_left else padding
            pair.right.next = total
            pair.last.next = last
            pair.error.next = error
            has_left.next = not closed
        arrive.next = summed and closed
        if rst:
            odd.next = False
            has_left.next = False
            arrive.next = False

    chain = valid_chain(clk, rst, take, stages[1:]) if cycles else []
    marks = [delay(clk, s_axis.last, last, cycles), delay(clk, s_axis.error, error, cycles)]
    payload = list(vars(pair).values())
    queue = landing(clk, rst, s_axis.ready, reserve, arrive, payload, m_axis, landing_depth(cycles + 1))
    return admit, chain, marks, multipliers, adders, pair_up, queue


@module
def _upper_levels(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel, fmt: Format) -> Parts:
    """Adds each pair, and sends the sums round the same adder until each vector has one.

    A left node waits in a RAM, a word for each level, until its right one leaves the adder; a left node that ends
    its vector goes round with −0. Such sums go before new pairs, so nothing in the loop ever stalls, and each level
    keeps its order. n beats need about n additions, so one adder keeps up. A root that is ready before that of an
    earlier vector goes round with −0 too, until its ticket is served.
    """
    lap = _lap(fmt)
    level_bits = index_width(LENGTH_BITS)
    # Describes the sum: as it enters the adder, a cycle before it leaves, and as it leaves.
    entering = Record(index=LENGTH_BITS, level=level_bits, ticket=index_width(lap + 1), last=bool, error=bool)
    nearing, leaving = clone(entering), clone(entering)
    stages = [flag() for _ in range(lap - 1)]
    issued, nears = stages[0], stages[-1]
    left, right, total, parked, just_parked = (bits(fmt.width) for _ in range(5))
    next_index, next_ticket, serving = like(entering.index), like(entering.ticket), like(entering.ticket)
    climbs, parks, finishes, follows = flag(), flag(), flag(), flag()
    room, take, reserve = flag(), flag(), flag()
    padding = negative_zero(fmt)

    @always_comb
    def admit() -> None:
        s_axis.ready.next = room and not climbs
        take.next = s_axis.valid and s_axis.ready
        reserve.next = take and s_axis.last

    @always(clk.posedge)
    def issue() -> None:
        if climbs:
            left.next = padding if not leaving.index[0] else just_parked if follows else parked
            right.next = total
            entering.index.next = leaving.index >> 1
            entering.level.next = leaving.level + 1
            entering.ticket.next = leaving.ticket
            entering.last.next = leaving.last
            entering.error.next = leaving.error
        elif s_axis.valid:
            left.next = s_axis.left
            right.next = s_axis.right
            entering.index.next = next_index
            entering.level.next = 0
            entering.ticket.next = next_ticket
            entering.last.next = s_axis.last
            entering.error.next = s_axis.error
        issued.next = (climbs or take) and not rst
        if take:
            next_index.next = next_index + 1
        if reserve or rst:
            next_index.next = 0
            next_ticket.next = 0 if rst else next_ticket + 1

    @always(clk.posedge)
    def route() -> None:
        climbs.next = False
        parks.next = False
        finishes.next = False
        if nears and not rst:
            if nearing.last and nearing.index == 0 and nearing.ticket == serving:
                finishes.next = True
                serving.next = serving + 1
            elif nearing.last or nearing.index[0]:
                climbs.next = True
            else:
                parks.next = True
            follows.next = parks and leaving.level == nearing.level  # too soon for the RAM
        if parks:
            just_parked.next = total
        if rst:
            serving.next = 0

    adder = add(clk, issued, left, right, total, fmt)
    chain = valid_chain(clk, rst, issued, stages[1:])
    tags = [
        [delay(clk, early, near, lap - 2), delay(clk, near, late, 1)]
        for early, near, late in zip(*(vars(tag).values() for tag in (entering, nearing, leaving)), strict=True)
    ]
    waiting = ram(clk, parks, leaving.level, total, nears, nearing.level, parked, 1 << level_bits)
    results = landing(clk, rst, room, reserve, finishes, [total, leaving.error], m_axis, landing_depth(lap))
    return admit, issue, adder, chain, tags, route, waiting, results
