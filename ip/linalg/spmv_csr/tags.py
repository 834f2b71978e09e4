"""The front half of the cache for x: it decides what hits, and asks for what does not."""

from myhdl import always, always_comb, concat, modbv

from bitflume.ip.hdl import Channel, Parts, Wire, bits, flag, index_width, like, module
from bitflume.ip.stream.ram import ram
from bitflume.spec.spmv_csr import INDEX_BITS, CsrParams


def steps_channel(params: CsrParams) -> Channel:
    """What the tags tell the data to do, in order.

    With `fills`, the next beat of x goes to `line`. Then each lane in `serves` reads its part of `places`. With
    `completes`, all lanes have their element, and a beat goes out. `strayed` tells of a bad column so far in the job.
    """
    return Channel(
        fills=bool,
        ends_fetch=bool,
        line=index_width(params.lines),
        serves=params.lanes,
        places=params.lanes * index_width(params.cache),
        completes=bool,
        kept=params.lanes,
        last=bool,
        strayed=bool,
    )


@module
def tags(
    clk: Wire,
    rst: Wire,
    s_axis_columns: Channel,
    s_axis_col_ind: Channel,
    m_axis_fetch: Channel,
    m_axis_steps: Channel,
    params: CsrParams,
) -> Parts:
    """Looks up a beat of columns a cycle, and takes one more cycle for each line that they miss.

    A job begins by filling every line that x can reach, in one fetch. That leaves nothing stale, so tags need no
    valid bit, and an x that fits never misses. A column out of range is looked up nowhere. Both outputs
    are offered only when both are ready, so each must lead into a queue.
    """
    lanes, offset, place = params.lanes, index_width(params.line_elements), index_width(params.cache)
    source, fetch, steps = s_axis_col_ind, m_axis_fetch, m_axis_steps
    columns, wanted = bits(INDEX_BITS - 1), [bits(INDEX_BITS - 1) for _ in range(lanes)]
    places = [bits(place) for _ in range(lanes)]
    incoming = [bits(place - offset) for _ in range(lanes)]
    stored = [bits(INDEX_BITS - 1 - place) for _ in range(lanes)]
    idle, sizing, warming, reading, holding, missed, free, go, advance, fill, fetch_due = (flag() for _ in range(11))
    pending, missing, serves = bits(lanes), bits(lanes), bits(lanes)
    line, filled = bits(INDEX_BITS - 1 - offset), bits(INDEX_BITS - 1 - offset)
    warm_lines, warmed, new_tag = bits(place - offset + 1), bits(place - offset), like(stored[0])
    copies = [
        ram(clk, fill, steps.line, new_tag, advance, *lane, params.lines) for lane in zip(incoming, stored, strict=True)
    ]

    @always_comb
    def choose() -> None:
        line.next = warmed
        for lane in range(lanes - 1, -1, -1):
            if holding and pending[lane]:
                line.next = wanted[lane] >> offset

    @always_comb
    def compare() -> None:
        found = modbv(0)[lanes:]
        for lane in range(lanes):
            if missed:
                found[lane] = wanted[lane] >> offset == line
            elif wanted[lane][place:offset] == filled[place - offset :]:  # its tag may have been read while written
                found[lane] = wanted[lane] >> offset == filled
            else:
                found[lane] = wanted[lane] >> place == stored[lane]
        serves.next = pending & found
        missing.next = pending & ~found

    @always_comb
    def handshake() -> None:
        free.next = steps.ready and fetch.ready
        go.next = (warming or holding) and free
        fill.next = go and steps.fills
        steps.valid.next = go
        steps.fills.next = warming or missed
        steps.ends_fetch.next = missed or warmed + 1 == warm_lines
        steps.line.next = line
        steps.serves.next = serves
        steps.places.next = concat(*reversed(places))
        steps.completes.next = holding and missing == 0
        new_tag.next = line >> place - offset
        fetch.valid.next = go and (missed or fetch_due)
        fetch.start.next = line
        fetch.count.next = warm_lines if warming else 1
        s_axis_columns.ready.next = idle and not rst
        source.ready.next = reading and (not holding or (free and missing == 0)) and not rst
        advance.next = source.valid and source.ready
        for lane in range(lanes):
            places[lane].next = wanted[lane]
            incoming[lane].next = source.data[lane * INDEX_BITS + place : lane * INDEX_BITS + offset]

    @always(clk.posedge)
    def sequence() -> None:
        sizing.next = idle and s_axis_columns.valid
        if idle and s_axis_columns.valid:
            columns.next = -1 if s_axis_columns.data[INDEX_BITS - 1] else s_axis_columns.data
            idle.next = False
        if sizing:
            warm_lines.next = (
                params.lines if columns >= params.cache else (columns + params.line_elements - 1) >> offset
            )
            warmed.next = 0
            steps.strayed.next = False
            fetch_due.next = columns != 0
            warming.next = columns != 0
            reading.next = columns == 0
        if fill:
            filled.next = line
            fetch_due.next = False
        if go and warming:
            warmed.next = warmed + 1
            warming.next = not steps.ends_fetch
            reading.next = steps.ends_fetch
        if go and holding:
            pending.next = missing
            missed.next = missing != 0
            holding.next = missing != 0
            idle.next = missing == 0 and steps.last
        if advance:
            for lane in range(lanes):
                column = source.data[(lane + 1) * INDEX_BITS : lane * INDEX_BITS]
                kept = bool(source.keep[(lane + 1) * INDEX_BITS // 8 - 1])
                wanted[lane].next = column
                pending.next[lane] = kept and column < columns
                steps.kept.next[lane] = kept
                if kept and column >= columns:
                    steps.strayed.next = True
            steps.last.next = source.last
            reading.next = not source.last
            holding.next = True
        if rst:
            idle.next = True
            sizing.next = False
            warming.next = False
            reading.next = False
            holding.next = False
            missed.next = False
            pending.next = 0

    return copies, choose, compare, handshake, sequence
