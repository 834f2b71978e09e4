"""Lets an engine see the pieces of an array as one run of addresses, as `spec.slabs` lays down."""

import copy
import pkgutil

from myhdl import always, always_comb, concat

from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, fixed, flag, index_width, module
from bitflume.ip.stencil.parts import record
from bitflume.ip.stream.register_slice import register_slice
from bitflume.ip.wiring import pack, unpack
from bitflume.spec.arbiter import PAGE_BYTES
from bitflume.spec.slabs import ARRAY_BITS, POINTER_BITS, Pieced

_PAGE_BITS = index_width(PAGE_BYTES)


@module
def pieced(
    clk: Wire, rst: Wire, start: Wire, busy: Wire, arguments: Record, status: Wire, m_axi: list[Axi], params: Pieced
) -> Parts:
    """The engine is told that its k-th array starts at k × 2³⁴, and each address that it sends is translated."""
    whole, named = params.whole, vars(arguments)
    arrays = [name for name, _ in whole.pointers]
    widths = {each.name: each.bits for each in whole.arguments}
    starts = {name: fixed(number << ARRAY_BITS, widths[name]) for number, name in enumerate(arrays)}
    seen = record(**{name: (named | starts)[name] for name in widths})
    pages = [named[f"{name}_pages"] for name in arrays]
    buffers = [named[f"{name}_{piece}"] for name in arrays for piece in range(params.pieces)]
    inner, parts = [copy.copy(port) for port in m_axi], []
    for early, late in zip(inner, m_axi, strict=True):
        early.ar, early.aw = clone(late.ar), clone(late.aw)
        parts += [translate(clk, rst, pages, buffers, *pair) for pair in ((early.ar, late.ar), (early.aw, late.aw))]
    return parts, pkgutil.resolve_name(whole.core)(clk, rst, start, busy, seen, status, inner, whole.params)


@module
def translate(clk: Wire, rst: Wire, pages: list[Wire], buffers: list[Wire], s_axi: Channel, m_axi: Channel) -> Parts:
    """Finds a burst's piece by long division, a bit a cycle. No burst crosses a page, and so none crosses pieces.

    Latency 3 more than the bits of a piece's number, a burst a cycle, in order.
    """
    pieces, array_bits = len(buffers) // len(pages), index_width(len(pages))
    digits, page_bits = index_width(pieces), ARRAY_BITS - _PAGE_BITS
    # Padded, so that any number picks something.
    sizes = [pages[array % len(pages)] for array in range(1 << array_bits)]
    starts = [buffers[a % len(pages) * pieces + k % pieces] for a in range(len(sizes)) for k in range(1 << digits)]

    found, within = clone(m_axi), bits(_PAGE_BITS)
    others = [name for name in s_axi.fields if name != "addr"]
    entering = [within, *(s_axi.fields[name] for name in others)]
    leaving = [bits(_PAGE_BITS), *(found.fields[name] for name in others)]
    offset, stages = leaving[0], range(digits + 2)
    valid, carried = [flag() for _ in stages], [bits(sum(map(len, entering))) for _ in range(len(stages) + 1)]
    page, size = [bits(page_bits) for _ in stages], [bits(page_bits + 1) for _ in stages[:-2]]
    place, buffer = [bits(array_bits + digits) for _ in stages[:-1]], bits(POINTER_BITS - _PAGE_BITS)
    array = bits(array_bits)

    @always_comb
    def wire() -> None:
        s_axi.ready.next = found.ready
        array.next = s_axi.addr >> ARRAY_BITS
        within.next = s_axi.addr
        found.valid.next = valid[-1]
        found.addr.next = concat(buffer, offset) + (page[-1] << _PAGE_BITS)

    @always(clk.posedge)
    def divide() -> None:
        if found.ready:
            valid[0].next = s_axi.valid
            page[0].next = s_axi.addr >> _PAGE_BITS
            place[0].next = array << digits
            size[0].next = sizes[array]
            for step in range(digits):
                beyond = bool(page[step] >> digits - 1 - step >= size[step])
                page[step + 1].next = page[step] - (size[step] << digits - 1 - step) if beyond else page[step]
                place[step + 1].next = place[step] | (1 << digits - 1 - step if beyond else 0)
            buffer.next = starts[place[-1]] >> _PAGE_BITS
            page[-1].next = page[-2]
            for step in range(1, digits):
                size[step].next = size[step - 1]
            for step in range(1, len(valid)):
                valid[step].next = valid[step - 1]
            for step in range(len(valid)):
                carried[step + 1].next = carried[step]
        if rst:
            for step in range(len(valid)):
                valid[step].next = False

    packing = pack(carried[0], entering), unpack(carried[-1], leaving)
    return wire, divide, packing, register_slice(clk, rst, found, m_axi)
