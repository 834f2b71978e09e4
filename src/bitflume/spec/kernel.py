"""The one declaration of a kernel. `bitflume.platforms.kernel` builds it, and `bitflume.runtime` runs it."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

from bitflume.spec.checksum import CHECKSUM_BITS
from bitflume.spec.dma import COUNT_BITS, DmaParams
from bitflume.spec.errors import ParameterError
from bitflume.spec.registers import Register, RegisterMap
from bitflume.spec.stream import BEAT_BYTES

FETCHES_QUEUED = 16
STRIPE_BYTES = 1024  # a page of HBM
STATUS = Register("status")
"""The job's `Fault`s, and from `CULPRIT_SHIFT` up a bit for each of `KernelSpec.transfers` that had one."""
CULPRIT_SHIFT = 8


@dataclass(frozen=True)
class Transfer:
    """One DMA engine of a kernel, on `m_axi_<port>`. It moves one vector a job.

    Its registers are `<name>_address`, `<name>_count` and whatever else `addressing` adds to a command. Transfers
    that name the same `count` share that register, so that their lengths cannot differ; a scalar may have that name
    too. The other fields are those of `DmaParams`.

    With `by_core` the engine is the core's own, and its registers describe a whole buffer. In place of a stream the
    core is given those registers, the bus `m_axi_<name>`, and a `Progress` to drive, `progress_<name>`.
    """

    name: str
    port: int = 0
    element_bytes: int = BEAT_BYTES
    addressing: str = "aligned"
    count: str = ""
    burst_beats: int = 8
    buffer_beats: int = 128
    by_core: bool = False

    @cached_property
    def dma(self) -> DmaParams:
        return DmaParams(
            element_bytes=self.element_bytes,
            addressing=self.addressing,
            burst_beats=self.burst_beats,
            buffer_beats=self.buffer_beats,
        )

    @property
    def ports(self) -> range:
        return range(self.port, self.port + 1)

    @cached_property
    def registers(self) -> dict[str, Register]:
        """By the command field that each one fills."""
        shared = {"count": self.count}
        fields = self.dma.command_fields.items()
        return {field: Register(shared.get(field) or f"{self.name}_{field}", bits) for field, bits in fields}


@dataclass(frozen=True)
class Reader(Transfer):
    """Feeds the core's `s_axis_<name>`, a `vector_stream`.

    With `fetches`, each beat of the core's `m_axis_fetch = Channel(start=32, count=32)` asks for one more vector, in
    beats from the reader's address. One that ends past the register `<name>_beats` gives an empty vector and a
    fault. Without `first_command`, there are only those vectors.

    With several `stripes` it has as many ports, from `port` up, and as many buffers, at `<name>_address_<k>`, each on
    a 4 KB boundary. The vector is dealt to them in turn, `STRIPE_BYTES` at a time.

    With `checked`, the result `<name>_checksum` holds `spec.checksum` of the vector, whose elements are whole beats.
    """

    fetches: bool = False
    first_command: bool = True
    stripes: int = 1
    checked: bool = False

    @property
    def ports(self) -> range:
        return range(self.port, self.port + self.stripes)

    @cached_property
    def registers(self) -> dict[str, Register]:
        registers = super().registers
        if not self.first_command:
            del registers["count"]
        if self.stripes > 1:
            width = registers.pop("address").bits
            registers |= {f"address_{k}": Register(f"{self.name}_address_{k}", width) for k in range(self.stripes)}
        if self.fetches:  # narrow enough that the elements of any fetch fit a command's count
            registers["beats"] = Register(f"{self.name}_beats", COUNT_BITS + 1 - self.dma.lanes.bit_length())
        return registers


@dataclass(frozen=True)
class Writer(Transfer):
    """Stores the core's `m_axis_<name>`, a `vector_stream`.

    With `flags_errors` that has a flag `user` too, which on the last beat marks a bad job.
    """

    buffer_beats: int = 32
    flags_errors: bool = False


@dataclass(frozen=True)
class KernelSpec:
    """A streaming core, and all that lies between it and the host.

    `core` is `"package.module:function"`. The shell calls it with keywords: `clk`, `rst`, the streams of `readers`
    and `writers`, a vector for each of `scalars` under its own name, `m_axis_<name> = Channel(data=bits)` for each of
    `results`, and `params` unless that is None. If it has a parameter `start`, that is high in a job's first cycle.
    It may be a plain function that takes `**ports` and arranges them for a module.

    In each job, even a bad one, the core must take every vector to its end, and give one vector to each writer and
    one beat to each result. `params` must be a value whose `repr` is whole, such as a frozen dataclass.
    """

    name: str
    core: str
    params: Hashable = None
    readers: tuple[Reader, ...] = ()
    writers: tuple[Writer, ...] = ()
    scalars: tuple[Register, ...] = ()
    results: tuple[Register, ...] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w+", self.name, re.ASCII):
            raise ParameterError(f"{self.name!r} cannot name a kernel: use letters, digits and _")
        if not re.fullmatch(r"[\w.]+:\w+", self.core):
            raise ParameterError(f"core must be 'package.module:function', not {self.core!r}")
        if not 1 <= len(self.transfers) <= STATUS.bits - CULPRIT_SHIFT:
            raise ParameterError(f"a kernel has 1 to {STATUS.bits - CULPRIT_SHIFT} readers and writers")
        if not self.writers and not self.results:
            raise ParameterError("a kernel needs a writer or a result")
        if not all(0 <= port < 32 for transfer in self.transfers for port in transfer.ports):
            raise ParameterError("a kernel's ports are numbered 0 to 31")
        names = [each.name for each in self.transfers] + [each.name for each in self.scalars + self.results]
        if taken := {name for name in names if names.count(name) > 1 or name in _RESERVED}:
            raise ParameterError(f"the name {min(taken)} is taken")
        if sum(reader.fetches for reader in self.readers) > 1:
            raise ParameterError("only one reader can serve fetches")
        for reader in self.readers:
            if reader.fetches and reader.addressing != "aligned":
                raise ParameterError(f"reader {reader.name} serves fetches, so its addressing must be 'aligned'")
            if not reader.fetches and not reader.first_command:
                raise ParameterError(f"reader {reader.name} has neither a first command nor fetches")
            if reader.checked and (reader.fetches or reader.element_bytes != BEAT_BYTES):
                raise ParameterError(f"reader {reader.name} is checked, so it must read one vector of whole beats")
            if reader.stripes not in (1, 2, 4):
                raise ParameterError(f"reader {reader.name} can have 1, 2 or 4 stripes, not {reader.stripes}")
            shares = sum(port in reader.ports for other in self.readers for port in other.ports) > reader.stripes
            if reader.stripes > 1 and (shares or reader.fetches or reader.addressing != "aligned"):
                raise ParameterError(
                    f"reader {reader.name} has stripes, so it must be aligned, alone on its ports and without fetches"
                )
        _ = self.layout

    @property
    def top(self) -> str:
        return f"bf_{self.name}_kernel"

    @property
    def transfers(self) -> tuple[Transfer, ...]:
        return (*self.readers, *self.writers)

    @property
    def ports(self) -> int:
        """How many `m_axi` ports it has."""
        return max(transfer.ports.stop for transfer in self.transfers)

    @property
    def checksums(self) -> dict[str, Register]:
        """By their readers' names."""
        return {each.name: Register(f"{each.name}_checksum", CHECKSUM_BITS) for each in self.readers if each.checked}

    @cached_property
    def layout(self) -> RegisterMap:
        commands = [register for transfer in self.transfers for register in transfer.registers.values()]
        results = (STATUS, *self.results, *self.checksums.values())
        return RegisterMap(tuple(dict.fromkeys([*commands, *self.scalars])), results)


_RESERVED = ("clk", "rst", "start", "params", "fetch")
