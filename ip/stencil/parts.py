"""Small parts that several engines use."""

from collections.abc import Iterator
from typing import NamedTuple

from myhdl import always, always_comb, block, concat, modbv

from bitflume.ip.hdl import Member, Parts, Record, Wire, connect, fixed, flag, like
from bitflume.ip.stream.ram import ram
from bitflume.ip.wiring import any_of, tie
from bitflume.spec.dma import Fault


class Exchange(Record):
    """A record whose last field is the answer, and so flows the other way."""

    def members(self) -> Iterator[Member]:
        *question, answer = super().members()
        yield from (*question, answer._replace(backward=True))


def record(**wires: Wire) -> Record:
    """Of signals that exist already."""
    made = Record()
    vars(made).update(wires)
    return made


class Write(NamedTuple):
    valid: Wire
    address: Wire
    data: Wire


@block
def whichever(chosen: Wire, sources: list[tuple[Wire, Wire]], zero: bool = False) -> Parts:
    """The low bits of the one source whose flag is high. With none it is anything, unless it must be `zero`."""
    if not sources:
        return tie(chosen, 0)
    if len(sources) == 1 and not zero:
        return connect(chosen, sources[0][1])
    flags, values = [each for each, _ in sources], [each for _, each in sources]
    if not zero:
        flags = [fixed(True), *flags[1:]]
    width = len(chosen)

    @always_comb
    def multiplex() -> None:
        found = modbv(0)[width:]
        for index in range(len(flags)):
            if flags[index]:
                found[:] = values[index]
        chosen.next = found

    return multiplex


@block
def merged(one: Write, writes: list[Write]) -> Parts:
    """Several writers, of which at most one writes in any cycle."""
    return (
        any_of(one.valid, [each.valid for each in writes] or [fixed(False)]),
        whichever(one.address, [(each.valid, each.address) for each in writes]),
        whichever(one.data, [(each.valid, each.data) for each in writes]),
    )


@block
def register_file(clk: Wire, writes: list[Write], read: Wire, thread: Wire, value: Wire, threads: int) -> Parts:
    """One register for each thread."""
    one = Write(flag(), like(thread), like(value))
    return merged(one, writes), ram(clk, *one, read, thread, value, threads)


@block
def bus_faults(clk: Wire, rst: Wire, start: Wire, reads: list[Wire], writes: list[Wire], faults: Wire) -> Parts:
    """The job's `Fault`s, from flags that are high when the memory answers with an error."""
    read_flags, write_flags = [fixed(False), *reads], [fixed(False), *writes]

    @always(clk.posedge)
    def note() -> None:
        found = modbv(0)[len(faults) :]
        found[:] = (Fault.READ if concat(*read_flags) != 0 else 0) | (Fault.WRITE if concat(*write_flags) != 0 else 0)
        faults.next = 0 if start or rst else faults | found

    return note
