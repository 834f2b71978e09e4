"""The cache for x. Its tags run far ahead of its data, so many misses are in flight and nothing is reordered."""

from myhdl import always, always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.linalg.spmv_csr.tags import steps_channel, tags
from bitflume.ip.stream.delay import delay, valid_chain
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.stream.landing import landing_depth
from bitflume.ip.stream.lanes import gather, split, vector_landing
from bitflume.ip.stream.ram import ram
from bitflume.ip.stream.register_slice import register_slice
from bitflume.spec.spmv_csr import CsrParams
from bitflume.spec.stream import BEAT_BITS

LOOKAHEAD = 128  # steps that the tags may lead by, which covers a round trip to HBM
_READ_LATENCY = 3


@module
def _copy(
    clk: Wire,
    fill: Wire,
    line: Wire,
    data: Wire,
    serve: Wire,
    place: Wire,
    clear: Wire,
    collides: Wire,
    element: Wire,
    params: CsrParams,
) -> Parts:
    """One lane's copy of the data. `element` follows `serve` by three cycles, and `clear` by one.

    The read is a cycle behind the write, so that a step can use the line that it fills. The next step must not fill
    a line that `collides` with that read.
    """
    offset = index_width(params.line_elements)
    reading, choosing = flag(), flag()
    address, position, late_position, words = like(line), bits(offset), bits(offset), bits(BEAT_BITS)
    choices = [like(element) for _ in range(params.line_elements)]
    memory = ram(clk, fill, line, data, reading, address, words, params.lines)

    @always_comb
    def compare() -> None:
        collides.next = reading and address == line

    @always(clk.posedge)
    def read() -> None:
        reading.next = serve
        address.next = place >> offset
        position.next = place
        choosing.next = reading
        late_position.next = position
        if choosing:
            element.next = choices[late_position]
        elif clear:
            element.next = 0

    return memory, split(words, choices), compare, read


@module
def _lines(
    clk: Wire, rst: Wire, s_axis: Channel, s_axis_x: Channel, m_axis: Channel, m_axis_faults: Channel, params: CsrParams
) -> Parts:
    """Follows the tags' steps, one a cycle. A lane that no step serves gives zero.

    An answer of the wrong length is a fault, and is stretched or cut to fit, so that later answers find their lines.
    """
    step, x, faults, lanes = s_axis, s_axis_x, m_axis_faults, params.lanes
    room, clear, able, fill, reserve, cut_short, skipping, misfit, misfitted = (flag() for _ in range(9))
    serves, collisions, completing = ([flag() for _ in range(count)] for count in (lanes, lanes, _READ_LATENCY))
    places = [bits(index_width(params.cache)) for _ in range(lanes)]
    elements, data = [bits(params.format.width) for _ in range(lanes)], like(m_axis.data)
    frame = Record(keep=lanes, last=bool)
    copies = [
        _copy(clk, fill, step.line, x.data, serve, place, clear, collides, element, params)
        for serve, place, collides, element in zip(serves, places, collisions, elements, strict=True)
    ]
    progress = valid_chain(clk, rst, reserve, completing)
    framing = [delay(clk, step.kept, frame.keep, _READ_LATENCY), delay(clk, step.last, frame.last, _READ_LATENCY)]
    queue = vector_landing(clk, rst, room, reserve, completing[-1], data, frame, m_axis, landing_depth(_READ_LATENCY))

    @always_comb
    def handshake() -> None:
        able.next = (
            step.valid and room and faults.ready and not skipping and not (step.fills and concat(*collisions) != 0)
        )
        step.ready.next = able and (not step.fills or cut_short or x.valid)
        x.ready.next = (able and step.fills and not cut_short) or (skipping and not rst)
        clear.next = completing[_READ_LATENCY - 1] or rst
        fill.next = step.ready and step.fills
        misfit.next = fill and not cut_short and (x.last != step.ends_fetch or not x.keep[0])
        reserve.next = step.ready and step.completes
        faults.valid.next = reserve and step.last
        faults.column.next = step.strayed
        faults.fetch.next = misfit or misfitted
        for lane in range(lanes):
            serves[lane].next = step.ready and step.serves[lane]

    @always(clk.posedge)
    def remember() -> None:
        if fill:
            cut_short.next = not step.ends_fetch and (cut_short or x.last)
            skipping.next = step.ends_fetch and not cut_short and not x.last
        elif x.valid and x.last:
            skipping.next = False
        misfitted.next = faults.fetch and not faults.valid
        if rst:
            cut_short.next = False
            skipping.next = False
            misfitted.next = False

    return split(step.places, places), copies, gather(elements, data), progress, framing, queue, handshake, remember


@module
def cache(
    clk: Wire,
    rst: Wire,
    s_axis_columns: Channel,
    s_axis_col_ind: Channel,
    m_axis_fetch: Channel,
    s_axis_x: Channel,
    m_axis: Channel,
    m_axis_faults: Channel,
    params: CsrParams,
) -> Parts:
    """Turns the vector col_ind into the vector x[col_ind], and gives a beat of faults for each job.

    Direct-mapped, in order, a beat a cycle while it hits. A line is replaced only when the data reaches the step
    that missed, so no earlier hit can lose it.
    """
    planned, due, fetch, faults = (
        steps_channel(params),
        steps_channel(params),
        clone(m_axis_fetch),
        clone(m_axis_faults),
    )
    front = tags(clk, rst, s_axis_columns, s_axis_col_ind, fetch, planned, params)
    fetches = register_slice(clk, rst, fetch, m_axis_fetch)
    lead = fifo(clk, rst, planned, due, LOOKAHEAD)
    back = _lines(clk, rst, due, s_axis_x, m_axis, faults, params)
    report = register_slice(clk, rst, faults, m_axis_faults)
    return front, fetches, lead, back, report
