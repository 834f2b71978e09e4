"""Between a beat and the elements that lie side by side in it, the first lowest."""

import copy

from myhdl import always_comb, block, concat

from bitflume.ip.hdl import Channel, Parts, Record, Wire, fixed, flag, like, module
from bitflume.ip.stream.landing import landing


@block
def split(whole: Wire, element: list[Wire]) -> Parts:
    """Each element takes the low bits of an equal share of `whole`."""
    pitch, width = len(whole) // len(element), len(element[0])

    @always_comb
    def wire() -> None:
        for lane in range(len(element)):
            element[lane].next = whole[lane * pitch + width : lane * pitch]

    return wire


@block
def gather(elements: list[Wire], whole: Wire) -> Parts:
    """Each element fills an equal share of `whole`, with zeros above it."""
    spare = len(whole) // len(elements) - len(elements[0])
    pieces = [piece for each in elements for piece in ([each, fixed(0, spare)] if spare else [each])]

    @always_comb
    def wire() -> None:
        whole.next = concat(*reversed(pieces))

    return wire


@module
def vector_landing(
    clk: Wire,
    rst: Wire,
    room: Wire,
    reserve: Wire,
    arrive: Wire,
    data: Wire,
    frame: Record,
    m_axis: Channel,
    depth: int,
) -> Parts:
    """A `landing` for vectors. `frame` has the fields of `m_axis` but `data`, and its `keep` has a bit an element."""
    lanes, size = len(frame.keep), len(m_axis.keep) // len(frame.keep)
    landed = copy.copy(m_axis)
    vars(landed)["keep"] = like(frame.keep)
    payload = [data if name == "data" else vars(frame)[name] for name in m_axis.fields]
    queue = landing(clk, rst, room, reserve, arrive, payload, landed, depth)
    kept = [flag() for _ in range(lanes)]
    return queue, split(landed.keep, kept), gather([each for each in kept for _ in range(size)], m_axis.keep)
