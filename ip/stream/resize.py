from myhdl import always, always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Ports, Wire, bits, flag, index_width, module, vector_stream
from bitflume.ip.stream.register_slice import register_slice
from bitflume.spec.stream import ResizeParams


@module
def resize(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel) -> Parts:
    """Carries the same vectors on a stream that is a whole number of times wider or narrower.

    Latency 1 from the last byte of an output beat, a beat a cycle on the narrow side, in order.
    """
    if len(s_axis.data) == len(m_axis.data):
        return register_slice(clk, rst, s_axis, m_axis)
    return (_widen if len(s_axis.data) < len(m_axis.data) else _narrow)(clk, rst, s_axis, m_axis)


@module
def _widen(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel) -> Parts:
    ratio = len(m_axis.data) // len(s_axis.data)
    pieces = [bits(len(s_axis.data)) for _ in range(ratio)]
    keeps = [bits(len(s_axis.keep)) for _ in range(ratio)]
    position, offering = bits(index_width(ratio)), flag()

    @always_comb
    def offer() -> None:
        s_axis.ready.next = (m_axis.ready or not offering) and not rst
        m_axis.valid.next = offering and not rst
        m_axis.data.next = concat(*reversed(pieces))
        m_axis.keep.next = concat(*reversed(keeps))

    @always(clk.posedge)
    def gather() -> None:
        if m_axis.ready:
            offering.next = False
        if s_axis.valid and s_axis.ready:
            for piece in range(ratio):
                # The first piece goes everywhere, so that no byte of a short vector is undefined.
                if position == piece or position == 0:
                    pieces[piece].next = s_axis.data
                    keeps[piece].next = s_axis.keep if position == piece else 0
            m_axis.last.next = s_axis.last
            position.next = position + 1
            if s_axis.last or position == ratio - 1:
                offering.next = True
                position.next = 0
        if rst:
            offering.next = False
            position.next = 0

    return offer, gather


@module
def _narrow(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel) -> Parts:
    width, size = len(m_axis.data), len(m_axis.keep)
    data, keep = bits(len(s_axis.data)), bits(len(s_axis.keep))
    last, offering = flag(), flag()

    @always_comb
    def offer() -> None:
        s_axis.ready.next = (not offering or (m_axis.ready and not keep[size])) and not rst
        m_axis.valid.next = offering and not rst
        m_axis.data.next = data[width:]
        m_axis.keep.next = keep[size:]
        m_axis.last.next = last and not keep[size]

    @always(clk.posedge)
    def shift() -> None:
        if s_axis.ready:
            offering.next = s_axis.valid
            if s_axis.valid:
                data.next = s_axis.data
                keep.next = s_axis.keep
                last.next = s_axis.last
        elif m_axis.ready:
            data.next = data >> width
            keep.next = keep >> size
        if rst:
            offering.next = False

    return offer, shift


def ports(params: ResizeParams) -> Ports:
    return {"s_axis": vector_stream(params.in_width), "m_axis": vector_stream(params.out_width)}
