"""The order `pairwise`: a tree of adders across the lanes, and one more adder for all the levels above it."""

from itertools import batched, chain

from myhdl import always, always_comb

from bitflume.ip.datapath import pipeline
from bitflume.ip.fp.add import add
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.linalg.dot_operands import Operands, negative_zero
from bitflume.ip.stream import fifo
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.ip.stream.ram import ram
from bitflume.spec.dot import LENGTH_BITS
from bitflume.spec.fp import Format
from bitflume.spec.graph import Graph, vector
from bitflume.spec.operators import OPERATORS


def _lap(fmt: Format) -> int:
    """Cycles for a node to climb one level above the lanes."""
    return OPERATORS["add"].latency(fmt) + 1


def _beat_sum(fmt: Format, lanes: int, vectors: int) -> Graph:
    factors = [[vector(f"{name}{lane}", fmt) for lane in range(lanes)] for name in "xy"[:vectors]]
    nodes = [x * y for x, y in zip(*factors, strict=True)] if vectors == 2 else factors[0]
    while len(nodes) > 1:
        nodes = [left + right for left, right in batched(nodes, 2)]
    return Graph.of([*chain(*factors)], total=nodes[0])


def latency(fmt: Format, lanes: int, vectors: int, beats: int) -> int:
    """From the last beat to the result, at most, if nothing else is in the block."""
    levels = index_width(beats)
    queueing = _lap(fmt) + levels  # each node that is on its way or parked may go before the last pair
    return _beat_sum(fmt, lanes, vectors).latency + 1 + queueing + levels * _lap(fmt) + 2 * fifo.LATENCY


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
    graph = _beat_sum(fmt, len(s_axis.factors[0]), len(s_axis.factors))
    take, odd, closes, reserve = flag(), flag(), flag(), flag()
    total, summed, last, error = bits(fmt.width), flag(), flag(), flag()
    pair = Record(left=fmt.width, right=fmt.width, last=bool, error=bool)
    has_left, closed, arrive = flag(), flag(), flag()
    padding = negative_zero(fmt)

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

    tree = pipeline(clk, rst, take, [*chain(*s_axis.factors)], summed, [total], graph, 1)
    marks = [delay(clk, s_axis.last, last, graph.latency), delay(clk, s_axis.error, error, graph.latency)]
    payload = list(vars(pair).values())
    queue = landing(clk, rst, s_axis.ready, reserve, arrive, payload, m_axis, landing_depth(graph.latency + 1))
    return admit, tree, marks, pair_up, queue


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
    valids = valid_chain(clk, rst, issued, stages[1:])
    tags = [
        [delay(clk, early, near, lap - 2), delay(clk, near, late, 1)]
        for early, near, late in zip(*(vars(tag).values() for tag in (entering, nearing, leaving)), strict=True)
    ]
    waiting = ram(clk, parks, leaving.level, total, nears, nearing.level, parked, 1 << level_bits)
    results = landing(clk, rst, room, reserve, finishes, [total, leaving.error], m_axis, landing_depth(lap))
    return admit, issue, adder, valids, tags, route, waiting, results
