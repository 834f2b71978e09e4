"""Fits a streaming block to what the kernel shell offers: whole beats, and registers."""

from myhdl import always, always_comb

from bitflume.ip.hdl import Channel, Parts, Wire, connect, flag, module, vector_stream
from bitflume.ip.stream.resize import resize


@module
def once(clk: Wire, rst: Wire, start: Wire, value: Wire, m_axis: Channel) -> Parts:
    """Offers `value` as one beat after each `start`. It must hold until that is taken."""
    offering = flag()

    @always_comb
    def offer() -> None:
        m_axis.valid.next = offering and not rst

    @always(clk.posedge)
    def remember() -> None:
        offering.next = (start or (offering and not m_axis.ready)) and not rst

    return connect(m_axis.data, value), offer, remember


def from_shell(clk: Wire, rst: Wire, s_axis: Channel, width: int) -> tuple[Channel, Parts]:
    """The vectors of `s_axis` at `width` bits, and the parts, if any, that change them."""
    if width == len(s_axis.data):
        return s_axis, []
    fitted = vector_stream(width)
    return fitted, resize(clk, rst, s_axis, fitted)


def to_shell(clk: Wire, rst: Wire, m_axis: Channel, width: int) -> tuple[Channel, Parts]:
    """A stream of `width` bits that leads to `m_axis`, and the parts, if any, between them."""
    if width == len(m_axis.data):
        return m_axis, []
    fitted = vector_stream(width)
    return fitted, resize(clk, rst, fitted, m_axis)
