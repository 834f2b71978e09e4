"""Reads one vector through several ports, each from a buffer of its own, to get the sum of their rates."""

from myhdl import always_comb, block, concat

from bitflume.ip.axi.bus import Axi
from bitflume.ip.axi.hbm_arbiter import hbm_arbiter
from bitflume.ip.hdl import Parts, Wire, clone, index_width, like, module
from bitflume.ip.wiring import view
from bitflume.spec.arbiter import PAGE_BYTES, ArbiterParams
from bitflume.spec.kernel import STRIPE_BYTES
from bitflume.spec.stream import BEAT_BITS

_BUFFER_MIB = 1 << 16  # the room that each buffer has in the arbiter's map
_PAGE_BITS = index_width(PAGE_BYTES)


@module
def stripes(clk: Wire, rst: Wire, buffers: list[Wire], origin: Wire, s_axi: Axi, m_axi: list[Axi]) -> Parts:
    """The reader on `s_axi` starts at `origin`, and sees the stripes of `buffers` in turn as one run of addresses.

    `origin` is zero; or misaligned, so that the job is refused, if a buffer does not start on a 4 KB boundary.
    """
    params = ArbiterParams(
        masters=1,
        ports=len(m_axi),
        width=BEAT_BITS,
        read_only=(0,),
        id_bits=len(s_axi.ar.id),
        port_id_bits=len(m_axi[0].ar.id),
        channels=len(m_axi),
        channel_mib=_BUFFER_MIB,
        address_map="interleaved",
        stripe_bytes=STRIPE_BYTES,
        counter_bits=0,
    )
    mapped = clone(m_axi)
    for inner, port in zip(mapped, m_axi, strict=True):
        inner.ar, inner.r = view(port.ar, addr=like(port.ar.addr)), port.r
    arbiter = hbm_arbiter(clk, rst, [s_axi], mapped, params)
    moves = [_move(inner.ar.addr, base, port.ar.addr) for inner, base, port in zip(mapped, buffers, m_axi, strict=True)]

    within_pages = sum((PAGE_BYTES - 1) << index * len(origin) for index in range(len(buffers)))

    @always_comb
    def check() -> None:
        origin.next = concat(*buffers) & within_pages != 0

    return arbiter, moves, check


@block
def _move(mapped: Wire, buffer: Wire, address: Wire) -> Parts:
    offset_bits = index_width(_BUFFER_MIB << 20)

    @always_comb
    def add() -> None:
        address.next = (buffer[:_PAGE_BITS] + mapped[offset_bits:_PAGE_BITS]) << _PAGE_BITS | mapped[_PAGE_BITS:]

    return add
