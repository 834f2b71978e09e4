from myhdl import always, block, concat

from bitflume.ip.axi.bus import Axi
from bitflume.ip.hdl import Parts, Record, Wire, flag, module
from bitflume.ip.wiring import tie


@block
def traffic_counters(clk: Wire, rst: Wire, bus: Axi, counts: Record) -> Parts:
    """The beats that one master has moved each way since reset, and the cycles in which it was kept waiting."""
    read_beats = _counter(clk, rst, bus, ["r"], counts.read_beats, moves=True)
    read_stalls = _counter(clk, rst, bus, ["ar"], counts.read_stalls, moves=False)
    write_beats = _counter(clk, rst, bus, ["w"], counts.write_beats, moves=True)
    write_stalls = _counter(clk, rst, bus, ["aw", "w"], counts.write_stalls, moves=False)
    return read_beats, read_stalls, write_beats, write_stalls


@block
def _counter(clk: Wire, rst: Wire, bus: Axi, names: list[str], total: Wire, moves: bool) -> Parts:
    channels = [getattr(bus, name) for name in names if hasattr(bus, name)]
    valids, readies = [each.valid for each in channels], [each.ready for each in channels]
    return count(clk, rst, valids, readies, total, moves) if channels else tie(total, 0)


@module
def count(clk: Wire, rst: Wire, valids: list[Wire], readies: list[Wire], total: Wire, moves: bool) -> Parts:
    """The cycles in which a valid channel `moves`, or else in which one waits. It is a cycle behind, and wraps."""
    seen = flag()

    @always(clk.posedge)
    def add() -> None:
        seen.next = concat(*valids) & (concat(*readies) if moves else ~concat(*readies)) != 0
        if seen:
            total.next = total + 1
        if rst:
            seen.next = False
            total.next = 0

    return add
