"""Sums segments left to right at a chunk a cycle, by working on as many at once as the adders have stages."""

from itertools import pairwise

from myhdl import always, always_comb

from bitflume.ip.fp.add import add
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.linalg.spmv_csr.rows import MARKS
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.stream.lanes import split
from bitflume.ip.stream.ram import ram
from bitflume.spec.operators import OPERATORS
from bitflume.spec.spmv_csr import CsrParams

_BACKLOG = 32  # whole segments that may wait for a slot


def sums_channel(params: CsrParams) -> Channel:
    return Channel(data=params.format.width, **MARKS)


@module
def _link(
    clk: Wire,
    store: Wire,
    tail: Wire,
    product: Wire,
    enables: list[Wire],
    address: Wire,
    before: Wire,
    after: Wire,
    params: CsrParams,
) -> Parts:
    """One lane's products and its adder. Reads `address` with `enables[0]`; adds that to `before` two cycles later."""
    stored, term = like(product), like(product)
    memory = ram(clk, store, tail, product, enables[0], address, stored, params.buffered_chunks)
    adder = add(clk, enables[2], before, term, after, params.format)

    @always(clk.posedge)
    def register() -> None:
        if enables[1]:
            term.next = stored

    return memory, register, adder


@module
def _results(
    clk: Wire, rst: Wire, write: Wire, tag: Wire, result: list[Wire], finished: Wire, taken: Wire, m_axis: Channel
) -> Parts:
    """Keeps results by `tag`, and hands them out in order. `finished` and `taken` count them, a bit wider than tags."""
    read, offering, address = flag(), flag(), like(tag)
    fields = [
        ram(clk, write, tag, incoming, read, address, outgoing, 1 << len(tag))
        for incoming, outgoing in zip(result, m_axis.payload, strict=True)
    ]

    @always_comb
    def handshake() -> None:
        address.next = taken
        read.next = taken != finished and (m_axis.ready or not offering)
        m_axis.valid.next = offering and not rst

    @always(clk.posedge)
    def count() -> None:
        offering.next = read or (offering and not m_axis.ready)
        if read:
            taken.next = taken + 1
        if rst:
            offering.next = False
            taken.next = 0

    return fields, handshake, count


@module
def ring(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel, params: CsrParams) -> Parts:
    """The sum of each segment, in order. In sequential order, a segment starts from the sum of its row so far.

    The lanes' adders form a chain, and its end feeds its start. Each cycle one slot of this ring comes round, and
    takes the next chunk of its segment or begins a new one. A segment begins only when all of it is in the buffer
    and its sum has a place, so the ring never stalls and the cycle in which each segment finishes is known.
    """
    lanes, slots, chunks = params.lanes, params.slots, params.buffered_chunks
    stages, position = OPERATORS["add"].latency(params.format), index_width(chunks)
    most = params.longest_segment // lanes + 1  # chunks in a segment
    time_bits = (most * slots + 8).bit_length() + 1

    arrived, waiting = (Channel(count=most.bit_length(), **MARKS) for _ in range(2))
    begun, running = (Channel(count=most.bit_length(), due=time_bits) for _ in range(2))
    slot = Record(address=position, further=most.bit_length(), tag=position - 1, **MARKS)
    returning, leaving = clone(slot), clone(slot)
    live = [flag() for _ in range(slots + 2)]  # whether there is a slot at each distance round the ring
    store, continues, restarts, resumes = flag(), flag(), flag(), flag()
    row_open, write, late_restarts, late_resumes = flag(), flag(), flag(), flag()
    tail, head, used, now, age = bits(position), bits(position), bits(position + 1), bits(time_bits), bits(time_bits)
    started, finished, taken, unread = (bits(position) for _ in range(4))
    products, sums = ([bits(params.format.width) for _ in range(count)] for count in (lanes, lanes + 1))
    addresses, carried = [slot.address, *(bits(position) for _ in range(lanes - 1))], like(sums[0])
    counters = [head, tail, used, now, started, finished]
    waits_for_row = params.order == "sequential"

    backlog, timetable = fifo(clk, rst, arrived, waiting, _BACKLOG), fifo(clk, rst, begun, running, chunks // 2)
    progress = valid_chain(clk, rst, live[0], live[1:])
    round_trip = [delay(clk, early, vars(returning)[name], slots - 1) for name, early in vars(slot).items()]
    way_out = [delay(clk, early, vars(leaving)[name], 2) for name, early in vars(returning).items()]
    skew = [delay(clk, addresses[lane], addresses[lane + 1], stages) for lane in range(lanes - 1)]
    links = [
        _link(clk, store, tail, products[lane], live[lane * stages :][:3], addresses[lane], before, after, params)
        for lane, (before, after) in enumerate(pairwise(sums))
    ]
    result = [sums[-1], *(vars(leaving)[name] for name in MARKS)]
    results = _results(clk, rst, write, leaving.tag, result, finished, taken, m_axis)

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = arrived.ready and not used[position]
        store.next = s_axis.valid and s_axis.ready
        arrived.valid.next = store and s_axis.ends
        arrived.closes.next = s_axis.closes
        arrived.last.next = s_axis.last
        arrived.real.next = s_axis.real
        continues.next = live[slots - 1] and returning.further != 0
        unread.next = started - taken
        waiting.ready.next = (
            not continues and not unread[position - 1] and not (waits_for_row and row_open and started != finished)
        )
        begun.valid.next = waiting.valid and waiting.ready
        begun.count.next = waiting.count
        begun.due.next = now + waiting.count * slots + 2
        age.next = now - running.due
        running.ready.next = running.valid and not age[time_bits - 1]
        write.next = live[slots + 1] and leaving.further == 0

    @always(clk.posedge)
    def schedule() -> None:
        live[0].next = continues or begun.valid
        restarts.next = not continues
        resumes.next = waits_for_row and row_open
        if continues:
            slot.address.next = returning.address + 1
            slot.further.next = returning.further - 1
            slot.tag.next = returning.tag
            slot.closes.next = returning.closes
            slot.last.next = returning.last
            slot.real.next = returning.real
        else:
            slot.address.next = head
            slot.further.next = waiting.count - 1
            slot.tag.next = started
            slot.closes.next = waiting.closes
            slot.last.next = waiting.last
            slot.real.next = waiting.real
        if begun.valid:
            head.next = head + waiting.count
            started.next = started + 1
            row_open.next = not waiting.closes
        if store:
            tail.next = tail + 1
            arrived.count.next = 1 if s_axis.ends else arrived.count + 1
        if running.ready:
            finished.next = finished + 1
        used.next = used + store - (running.count if running.ready else 0)
        now.next = now + 1
        if rst:
            live[0].next = False
            row_open.next = False
            arrived.count.next = 1
            for counter in counters:
                counter.next = 0

    @always(clk.posedge)
    def feed_back() -> None:
        late_restarts.next = restarts
        late_resumes.next = resumes
        if live[1]:
            sums[0].next = sums[lanes] if not late_restarts else carried if waits_for_row and late_resumes else 0
        if write and not leaving.closes:
            carried.next = sums[lanes]

    timing = backlog, timetable, progress, round_trip, way_out, skew
    return split(s_axis.data, products), timing, links, results, handshake, schedule, feed_back
