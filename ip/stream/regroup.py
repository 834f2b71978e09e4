import math

from myhdl import always, always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Wire, bits, clone, flag, index_width, like, module
from bitflume.ip.stream.register_slice import register_slice


@module
def regroup(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel) -> Parts:
    """Carries the same vectors on a narrower stream whose width does not divide the other's, as `resize`'s must.

    Each beat out is a window on the latest beat in and the end of the one before. Latency 2, a beat a cycle on the
    narrow side, in order.
    """
    size = len(m_axis.keep)
    unit = math.gcd(len(s_axis.keep), size)  # in bytes; the window moves by whole units
    step, beat = size // unit, len(s_axis.keep) // unit
    assert 1 < step < beat
    data, keep = like(s_axis.data), like(s_axis.keep)
    older_data, older_keep = bits(8 * (size - unit)), bits(size - unit)
    position, reach = bits(index_width(beat)), bits(size + 1)
    last, offering, passes_end = flag(), flag(), flag()
    window = clone(m_axis)

    @always_comb
    def select() -> None:
        window.data.next = concat(data, older_data) >> position * (8 * unit)
        reach.next = concat(keep, older_keep) >> position * unit
        passes_end.next = position >= beat - step

    @always_comb
    def offer() -> None:
        window.valid.next = offering and not rst
        window.keep.next = reach[size:]
        window.last.next = last and not reach[size]
        s_axis.ready.next = (not offering or (window.ready and (not reach[size] if last else passes_end))) and not rst

    @always(clk.posedge)
    def slide() -> None:
        if offering and window.ready:
            position.next = position + step - (beat if passes_end else 0)
            if passes_end:
                older_data.next = data[: len(data) - len(older_data)]
                older_keep.next = keep[: len(keep) - len(older_keep)]
                keep.next = 0  # an empty beat follows the last, to flush it
            if window.last:
                position.next = step - 1
        if s_axis.ready:
            offering.next = s_axis.valid
            if s_axis.valid:
                data.next = s_axis.data
                keep.next = s_axis.keep
                last.next = s_axis.last
        if rst:
            offering.next = False
            position.next = step - 1

    return select, offer, slide, register_slice(clk, rst, window, m_axis)
