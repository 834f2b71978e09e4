"""Reads row_ptr, and cuts the vector of products where rows end."""

from myhdl import always, always_comb, concat, modbv

from bitflume.ip.hdl import Channel, Parts, Wire, bits, flag, index_width, module
from bitflume.ip.stream.lanes import gather, split
from bitflume.spec.spmv_csr import INDEX_BITS, CsrParams

# What travels with a segment until its sum is out: it ends a row, or the job, and the job has rows at all.
MARKS: dict[str, int | type[bool]] = {"closes": bool, "last": bool, "real": bool}


def lengths_channel() -> Channel:
    """A job of no rows has one beat that is not `real`. `disordered` tells of a bad pointer so far in the job."""
    return Channel(length=INDEX_BITS - 1, last=bool, real=bool, disordered=bool)


def chunks_channel(params: CsrParams) -> Channel:
    """The products that one beat gives to one segment. Other lanes hold −0, which changes no sum."""
    return Channel(data=params.lanes * params.format.width, ends=bool, **MARKS)


@module
def row_lengths(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel) -> Parts:
    """Differences of row_ptr, one a cycle. A row that ends before it starts is taken as empty."""
    previous, started, offering = bits(INDEX_BITS - 1), flag(), flag()

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = (m_axis.ready or not offering) and not rst
        m_axis.valid.next = offering and not rst

    @always(clk.posedge)
    def subtract() -> None:
        if m_axis.ready:
            offering.next = False
        if s_axis.valid and s_axis.ready:
            pointer = s_axis.data[INDEX_BITS - 1 :]
            missing = bool(s_axis.data[INDEX_BITS - 1] or not s_axis.keep[INDEX_BITS // 8 - 1])
            if started:
                m_axis.length.next = 0 if missing or pointer < previous else pointer - previous
                m_axis.disordered.next = m_axis.disordered or missing or pointer < previous
            else:
                m_axis.length.next = 0
                m_axis.disordered.next = missing or pointer != 0
            m_axis.real.next = started
            m_axis.last.next = s_axis.last
            offering.next = started or s_axis.last
            started.next = not s_axis.last
            previous.next = pointer
        if rst:
            started.next = False
            offering.next = False

    return handshake, subtract


@module
def cutter(
    clk: Wire,
    rst: Wire,
    s_axis_lengths: Channel,
    s_axis_products: Channel,
    s_axis_faults: Channel,
    m_axis: Channel,
    m_axis_errors: Channel,
    params: CsrParams,
) -> Parts:
    """Gives a chunk a cycle: a beat of products goes out once for each segment that has a share of it.

    Every row gets at least one chunk. Once the products have run out, rows end at once, however long they claim to
    be; products left after the last row are dropped. Then the job's errors go out.
    """
    rows, products, faults, errors = s_axis_lengths, s_axis_products, s_axis_faults, m_axis_errors
    lanes, width, longest = params.lanes, params.format.width, params.longest_segment
    incoming, outgoing = ([bits(width) for _ in range(lanes)] for _ in range(2))
    left, quota = bits(INDEX_BITS - 1), bits(longest.bit_length())  # products, until the row and the segment end
    start, share = bits(index_width(lanes)), bits(lanes.bit_length())
    cutting, draining, exhausted, offering, last, real, disordered, mismatch = (flag() for _ in range(8))
    cut, row_fits, segment_fits, closes, ends = (flag() for _ in range(5))

    @always_comb
    def handshake() -> None:
        segment_fits.next = quota <= lanes - start
        row_fits.next = left <= lanes - start and left <= quota
        share.next = left if row_fits else quota if segment_fits else lanes - start
        closes.next = row_fits or exhausted
        ends.next = closes or segment_fits
        cut.next = cutting and (products.valid or exhausted) and (m_axis.ready or not offering)
        products.ready.next = (draining or (cut and start + share == lanes)) and not exhausted
        rows.ready.next = not draining and (not cutting or (cut and closes and not last))
        m_axis.valid.next = offering and not rst
        errors.valid.next = draining and exhausted and faults.valid
        errors.data.next = concat(faults.fetch, faults.column, mismatch and not disordered, disordered)
        faults.ready.next = errors.valid and errors.ready

    @always(clk.posedge)
    def advance() -> None:
        kept = modbv(0)[lanes:]
        for lane in range(lanes):
            kept[lane] = products.keep[lane * width // 8] and not exhausted
        if m_axis.ready:
            offering.next = False
        if cut:
            for lane in range(lanes):
                outgoing[lane].next = 1 << width - 1
                if start <= lane and lane < start + share:
                    if kept[lane]:
                        outgoing[lane].next = incoming[lane]
                    else:
                        mismatch.next = True
            m_axis.ends.next = ends
            m_axis.closes.next = closes
            m_axis.last.next = closes and last
            m_axis.real.next = real
            offering.next = True
            start.next = start + share
            left.next = left - share
            quota.next = longest if ends else quota - share
            cutting.next = not closes
            draining.next = closes and last
        if rows.valid and rows.ready:
            left.next = rows.length
            last.next = rows.last
            real.next = rows.real
            disordered.next = rows.disordered
            cutting.next = True
        if products.valid and products.ready:
            exhausted.next = products.last
            if products.user or (draining and (kept >> start != 0 or not products.last)):
                mismatch.next = True
        if faults.ready or rst:
            start.next = 0
            quota.next = longest
            draining.next = False
            exhausted.next = False
            mismatch.next = False
        if rst:
            cutting.next = False
            offering.next = False

    return split(products.data, incoming), gather(outgoing, m_axis.data), handshake, advance
