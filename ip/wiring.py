"""Small pieces that blocks are joined with."""

import copy
import itertools

from myhdl import always, always_comb, block, concat

from bitflume.ip.hdl import Channel, Parts, Wire, bits, connect, fixed, flag, module


def view(channel: Channel, **replaced: Wire) -> Channel:
    """The same signals, but for those given, which are replaced or added."""
    seen = copy.copy(channel)
    vars(seen).update(replaced)
    return seen


def branch(channel: Channel, **replaced: Wire) -> Channel:
    """A view with a handshake of its own."""
    return view(channel, valid=flag(), ready=flag(), **replaced)


def without(channel: Channel, field: str) -> Channel:
    rest = view(channel)
    delattr(rest, field)
    return rest


def handshake_of(channel: Channel) -> Channel:
    return view(Channel(), valid=channel.valid, ready=channel.ready)


def widths(channel: Channel) -> dict[str, int | type[bool]]:
    return {name: bool if isinstance(field.val, bool) else len(field) for name, field in channel.fields.items()}


@block
def tie(signal: Wire, value: int) -> Parts:
    return connect(signal, fixed(value, None if isinstance(signal.val, bool) else len(signal)))


@block
def select(chosen: Wire, choices: list[Wire], index: Wire) -> Parts:
    @always_comb
    def multiplex() -> None:
        chosen.next = choices[index]

    return multiplex


@block
def any_of(result: Wire, flags: list[Wire]) -> Parts:
    @always_comb
    def gather() -> None:
        result.next = concat(*flags) != 0

    return gather


@block
def pack(word: Wire, fields: list[Wire]) -> Parts:
    """Sets fields side by side, the first lowest, so that they share one RAM."""

    @always_comb
    def wire() -> None:
        word.next = concat(*reversed(fields))

    return wire


@block
def unpack(word: Wire, fields: list[Wire]) -> Parts:
    lows = [0, *itertools.accumulate(map(len, fields))]

    @always_comb
    def wire() -> None:
        for index in range(len(fields)):
            fields[index].next = word[lows[index + 1] : lows[index]]

    return wire


@module
def credit(clk: Wire, rst: Wire, spend: Wire, length: Wire, refund: Wire, balance: Wire, start: int) -> Parts:
    """A two's complement count of beats: `spend` takes a burst of `length` + 1, and `refund` gives one beat back."""
    width = len(balance)
    debit, total = bits(width), bits(width + 1)

    @always_comb
    def add() -> None:
        debit.next = (1 << width) - 1 ^ length if spend else 0
        total.next = concat(balance, True) + concat(debit, refund)  # the refund is the adder's carry in

    @always(clk.posedge)
    def keep() -> None:
        balance.next = start if rst else total[:1]

    return add, keep


@module
def wipe(clk: Wire, rst: Wire, wiping: Wire, row: Wire) -> Parts:
    """Runs `row` once through all its values after reset, to clear a RAM."""

    @always(clk.posedge)
    def step() -> None:
        if wiping:
            row.next = row + 1
        if row == (1 << len(row)) - 1:
            wiping.next = False
        if rst:
            wiping.next = True
            row.next = 0

    return step
