from myhdl import always, always_comb

from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, fixed, flag, index_width, like, module
from bitflume.ip.linalg.pcg.links import line_channel, request_channel
from bitflume.ip.linalg.pcg.transfers import reader
from bitflume.ip.stream.checksum import checksum
from bitflume.ip.stream.fork import fork
from bitflume.ip.stream.register_slice import register_slice
from bitflume.spec.pcg import SEAL


@module
def program_reader(
    clk: Wire,
    rst: Wire,
    halted: Wire,
    s_axis_segment: Channel,
    bases: list[Wire],
    rounds: Wire,
    m_axi: list[Axi],
    m_axis: Channel,
    status: list[Record],
) -> Parts:
    """Reads segments of a program whose beats are dealt to several buffers in turn, each behind a port of its own."""
    requests, stripes = [request_channel() for _ in bases], [line_channel() for _ in bases]
    merged, turn = line_channel(), bits(index_width(len(bases)))
    valids, readies, lines = ([getattr(each, name) for each in stripes] for name in ("valid", "ready", "data"))
    final, final_last = len(bases) - 1, stripes[-1].last

    asking = fork(clk, halted, s_axis_segment, requests)
    readers = [
        reader(clk, rst, halted, request, [base], fixed(1, 1), rounds, bus, stripe, state)
        for request, base, bus, stripe, state in zip(requests, bases, m_axi, stripes, status, strict=True)
    ]
    output = register_slice(clk, halted, merged, m_axis)

    @always_comb
    def merge() -> None:
        merged.valid.next = valids[turn]
        merged.data.next = lines[turn]
        merged.last.next = turn == final and final_last
        for stripe in range(len(readies)):
            readies[stripe].next = merged.ready and turn == stripe

    @always(clk.posedge)
    def rotate() -> None:
        if merged.valid and merged.ready:
            turn.next = 0 if turn == final else turn + 1
        if halted:
            turn.next = 0

    return asking, readers, output, merge, rotate


@module
def seal_check(clk: Wire, rst: Wire, valid: Wire, ready: Wire, data: Wire, last: Wire, damaged: Wire) -> Parts:
    """Raises `damaged` three cycles after a segment that does not match its seal, which is before its last instruction
    can have ended. The next segment must not begin within two cycles, and the dispatcher takes three.
    """
    moves, opening, unsealed = flag(), flag(), like(data)
    seal, found, ended, due = bits(SEAL.width), bits(SEAL.width), flag(), flag()
    summer = checksum(clk, rst, moves, unsealed, last, found, flag())

    @always_comb
    def watch() -> None:
        moves.next = valid and ready
        unsealed.next = data[SEAL.start :] if opening else data

    @always(clk.posedge)
    def compare() -> None:
        if moves:
            opening.next = last
            if opening:
                seal.next = data[SEAL.bounds]
        ended.next = moves and last and not rst
        due.next = ended and not rst
        damaged.next = due and found != seal and not rst
        if rst:
            opening.next = True

    return summer, watch, compare
