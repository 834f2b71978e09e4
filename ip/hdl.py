"""The vocabulary that every block is written in: signals, bundles of them, and the `module` decorator."""

import copy
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

from myhdl import Signal, SignalType, always_comb, block, modbv
from myhdl._util import _flatten

type Wire = Any  # a MyHDL signal; MyHDL has no type stubs
type Parts = Any  # what a MyHDL block returns: processes, instances and lists of them
type Ports = dict[str, Any]  # a block's arguments by name, clock and reset aside


def bits(width: int) -> Wire:
    """An unsigned vector that wraps when it is assigned."""
    return Signal(modbv(0)[width:])


def flag() -> Wire:
    return Signal(False)


def like(signal: Wire) -> Wire:
    return flag() if isinstance(signal.val, bool) else bits(len(signal))


def index_width(count: int) -> int:
    """The bits that tell `count` things apart; at least one."""
    return max(1, (count - 1).bit_length())


class Fixed(SignalType):
    """A signal that never changes. Unlike MyHDL's `Constant`, it may be the only input of an `always_comb`."""


def fixed(value: int, width: int | None = None) -> Wire:
    """A constant to tie a port to: a flag, or a vector of `width` bits."""
    return Fixed(bool(value) if width is None else modbv(value)[width:])


class Memory(list[Wire]):
    """Words that export as a Verilog array, for synthesis to infer a RAM from. Any other list is separate wires.

    `collides=False` promises that no word is read in the cycle it is written, which spares bypass logic.
    """

    def __init__(self, depth: int, width: int, collides: bool = True) -> None:
        super().__init__(bits(width) for _ in range(depth))
        self.collides = collides


class Member(NamedTuple):
    name: str
    signal: Wire
    backward: bool  # flows against the bundle's direction, as `ready` does


class Bundle:
    """Signals that travel together. Its attributes are signals, bundles, lists of them, or plain values."""

    def members(self) -> Iterator[Member]:
        """Each signal under the name it has in Verilog, after the bundle's own name."""
        for name, value in vars(self).items():
            yield from members(name, value)

    def __getattr__(self, name: str) -> Wire:
        # Declared so that type checkers accept fields that are chosen at run time.
        raise AttributeError(f"{type(self).__name__} has no signal {name!r}")


class Record(Bundle):
    """Named signals that all flow one way. A field is a width, or `bool` for a flag."""

    def __init__(self, **fields: int | type[bool]) -> None:
        for name, width in fields.items():
            setattr(self, name, bits(width) if isinstance(width, int) else flag())


class Channel(Record):
    """Payload fields under a valid/ready handshake; on its own, an AXI4-Stream.

    A beat moves in a cycle where both are high. Valid never waits for ready, the payload holds while it is
    stalled, and both are low while `rst` is high.
    """

    def __init__(self, **fields: int | type[bool]) -> None:
        super().__init__(**fields, valid=bool, ready=bool)

    @property
    def fields(self) -> dict[str, Wire]:
        return {name: signal for name, signal in vars(self).items() if name not in ("valid", "ready")}

    @property
    def payload(self) -> list[Wire]:
        return list(self.fields.values())

    def members(self, prefix: str = "t") -> Iterator[Member]:
        for name, signal in vars(self).items():
            yield Member(prefix + name, signal, name == "ready")


def vector_stream(width: int, **extra: int | type[bool]) -> Channel:
    """A stream of vectors: `last` ends each, and `keep` marks the bytes of a partial last beat."""
    return Channel(data=width, keep=width // 8, last=bool, **extra)


def members(name: str, value: object) -> Iterator[Member]:
    """The signals in `value`, under flat names that begin with `name`."""
    if isinstance(value, SignalType):
        yield Member(name, value, False)
    elif isinstance(value, Bundle):
        for member in value.members():
            yield member._replace(name=f"{name}_{member.name}")
    elif isinstance(value, list | tuple) and not isinstance(value, Memory):
        for index, item in enumerate(value):
            yield from members(f"{name}_{index}", item)


def clone[T](value: T) -> T:
    """Fresh signals in the shape of a signal, bundle or list."""
    twin: Any = value
    if isinstance(value, SignalType):
        twin = like(value)
    elif isinstance(value, Bundle):
        twin = copy.copy(value)
        vars(twin).update({name: clone(item) for name, item in vars(value).items()})
    elif type(value) in (list, tuple):
        twin = type(twin)(clone(item) for item in twin)
    return twin


# The exporter sets this to receive each instantiation, in place of MyHDL, which would flatten it.
instantiate: ContextVar[Callable[..., Parts] | None] = ContextVar("instantiate", default=None)


def module[**P](function: Callable[P, Parts]) -> Callable[P, Parts]:
    """A MyHDL block that exports as a Verilog module, once for each distinct set of parameters and port widths.

    Arguments that hold signals are its ports; the rest are parameters and must be hashable.
    """

    @block
    @functools.wraps(function)
    def plain(*args: P.args, **kwargs: P.kwargs) -> Parts:
        parts = _flatten(function(*args, **kwargs))
        for part in parts:
            part.modctxt = True  # MyHDL would refuse those that a helper function made
        return parts

    @functools.wraps(function)
    def place(*args: P.args, **kwargs: P.kwargs) -> Parts:
        exporter = instantiate.get()
        if exporter is not None:
            return exporter(function, args, kwargs)
        instance = plain(*args, **kwargs)
        instance.modctxt = True  # MyHDL looks for the parent block in the frame that this wrapper took
        return instance

    return place


@block
def connect(target: Wire, source: Wire) -> Parts:
    """Drives `target` from `source`."""

    @always_comb
    def wire() -> None:
        target.next = source

    return wire
