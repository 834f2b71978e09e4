"""The host program IR: what a scheduled routine asks of the host. Python runs it, and it is printed as C.

The host only counts, compares and copies; all arithmetic on data is the device's. A call goes:

1. Give each scalar argument's name its value on entry, and run `sizing`.
2. Give `length(name)` the value `count` for each `Storage`, unless the caller's array is known to have another.
3. Allocate each `Storage`, and copy in the arguments and tables.
4. Run `body`, and copy out the arguments that the routine writes.
"""

import functools
import hashlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from bitflume.spec.index import ONE, ZERO, Index
from bitflume.spec.kernel import STATUS, KernelSpec
from bitflume.spec.nest import NOWHERE, Place, Routine
from bitflume.spec.operators import Type
from bitflume.spec.registers import Register, RegisterMap

FAULT_SHIFT = 8


@dataclass(frozen=True)
class EngineSpec:
    """A kernel whose core drives its AXI4 ports itself.

    `core` is `"package.module:function"`, called with `clk`, `rst`, `start` (high in a job's first cycle), `busy` (high
    from the next until the job is done), `arguments` (a `Record`), `status` (32 bits), `m_axi` (a list) and `params`.
    The low byte of `status` holds the `Fault`s of `spec.dma`; above it, k + 1 stands for the launch's `faults[k]`.
    """

    name: str
    core: str
    params: Hashable
    arguments: tuple[Register, ...]
    ports: int
    results: tuple[Register, ...] = ()  # if there are any, the core also drives the `Record` named `results`
    pointers: tuple[tuple[str, int], ...] = field(default=(), repr=False)  # for Vitis: address registers, with ports

    @functools.cached_property
    def top(self) -> str:
        return f"bf_{self.name}_{hashlib.sha256(repr(self.params).encode()).hexdigest()[:8]}_kernel"

    @functools.cached_property
    def layout(self) -> RegisterMap:
        return RegisterMap(self.arguments, (STATUS, *self.results))


type AnyKernel = KernelSpec | EngineSpec


@dataclass(frozen=True)
class Spread:
    """An array in one piece for each of `channels`, dealt out a plane at a time.

    Seen as [plane, planes, the rest], its element (e, k, n) lies at e + plane × (k ÷ P + n × depth) in piece
    (first + k) mod P, where P counts the channels and depth is planes ÷ P, rounded up.
    """

    plane: Index
    planes: Index
    channels: tuple[int, ...]
    first: Index = ZERO  # from 0 to P − 1


@dataclass(frozen=True)
class Storage:
    """Device memory for an array or a written scalar of the routine, or for a temporary that no variable names."""

    name: str
    type: Type
    count: Index | None  # never negative, but allocate one element at least; None if only the caller can know it
    channel: int = 0
    spread: Spread | None = None


def length(name: str) -> Index:
    """The elements that a `Storage` holds in this call."""
    return Index.of(f"{name}__length")


@dataclass(frozen=True)
class Address:
    """The byte address of an element, which may lie outside the storage."""

    storage: str
    offset: Index = ZERO
    piece: int = 0  # of a storage that is spread; the offset is within it


@dataclass(frozen=True)
class Bits:
    """The bits of a scalar: as the device now holds them if it has a `Storage`, and otherwise as it was passed.

    Of an array, those of the element at `offset`, which must exist.
    """

    scalar: str
    offset: Index = ZERO


type Argument = Index | Address | Bits


@dataclass(frozen=True)
class Check:
    """Refuses the call if `condition` is 0."""

    condition: Index
    reason: str
    place: Place = NOWHERE


@dataclass(frozen=True)
class Launch:
    """One job, run to its end. The job may touch every `Storage`. An `Index` wraps round to its register's width.

    Port k of the kernel is port k of the card. Compute units that work side by side are parts of one kernel, since
    only then does the memory model make them contend.
    """

    kernel: AnyKernel
    registers: tuple[tuple[str, Argument], ...]  # those left out do not matter
    faults: tuple[tuple[Place, str], ...] = ()  # why the call is refused, if an `EngineSpec` reports one
    place: Place = field(default=NOWHERE, compare=False)


@dataclass(frozen=True)
class Let:
    """Gives a name a 64-bit value until the call ends or another `Let` does; the value may use the old one."""

    name: str
    value: Index


@dataclass(frozen=True)
class For:
    """As `spec.nest.Loop`. The bounds are worked out once."""

    variable: str
    first: Index
    last: Index
    step: int
    body: tuple["Step", ...]


@dataclass(frozen=True)
class When:
    condition: Index
    body: tuple["Step", ...]
    otherwise: tuple["Step", ...] = ()


@dataclass(frozen=True)
class Read:
    """Gives the name of an integer scalar or flag the value that its `Storage` now holds."""

    scalar: str


@dataclass(frozen=True)
class Repeat:
    """Runs `body` for as long as `condition` is not 0."""

    condition: Index
    body: tuple["Step", ...]


type Step = Launch | Check | Let | Read | For | When | Repeat


def walk(body: Sequence[Step]) -> Iterator[Step]:
    """Every step, in the order written."""
    for each in body:
        yield each
        if isinstance(each, For | When | Repeat):
            yield from walk(each.body + (each.otherwise if isinstance(each, When) else ()))


def with_launches(body: Sequence[Step], change: Callable[[Launch], Sequence[Step]]) -> tuple[Step, ...]:
    """With the steps that `change` gives in place of each launch."""

    def changed(step: Step) -> Sequence[Step]:
        if isinstance(step, When):
            step = replace(step, otherwise=with_launches(step.otherwise, change))
        if isinstance(step, For | When | Repeat):
            return [replace(step, body=with_launches(step.body, change))]
        return change(step) if isinstance(step, Launch) else [step]

    return tuple(each for step in body for each in changed(step))


@dataclass(frozen=True)
class Offer:
    """What an engine would do for a nest. Where `condition` is 0 at run time, the general engine runs it instead."""

    steps: tuple[Step, ...]
    condition: Index = ONE
    temporaries: tuple[Storage, ...] = ()  # those of one name are shared, at the greatest count


@dataclass(frozen=True)
class HostProgram:
    routine: Routine
    sizing: tuple[Step, ...]  # launches nothing
    storage: tuple[Storage, ...]
    body: tuple[Step, ...]
    cus: int = 1

    @functools.cached_property
    def kernels(self) -> tuple[AnyKernel, ...]:
        """Each has a `top` of its own."""
        return tuple(dict.fromkeys(each.kernel for each in walk(self.body) if isinstance(each, Launch)))
