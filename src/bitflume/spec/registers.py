"""Register maps in the `ap_ctrl_hs` layout. The register block and the host both read them."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from bitflume.spec.errors import ParameterError
from bitflume.spec.params import Params, param

ADDRESS_BITS = 12
CONTROL, GLOBAL_INTERRUPT_ENABLE, INTERRUPT_ENABLE, INTERRUPT_STATUS, FIRST_ARGUMENT = range(0, 0x14, 4)


class Control(IntEnum):
    """Bit positions in the register at `CONTROL`."""

    START = 0
    DONE = 1
    IDLE = 2
    READY = 3
    AUTO_RESTART = 7


@dataclass(frozen=True)
class Register:
    """A value that takes as many 32-bit words as it needs, the lowest first.

    A `late` one lies after all the others, so that adding it moved no offset that hosts already use.
    """

    name: str
    bits: int = 32
    late: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch("[a-z][a-z0-9_]*", self.name):
            raise ParameterError(f"{self.name!r} cannot name a register: use lower-case letters, digits and _")
        if self.bits < 1:
            raise ParameterError(f"register {self.name} needs at least one bit")

    @property
    def words(self) -> int:
        return -(-self.bits // 32)


@dataclass(frozen=True)
class RegisterMap:
    """The host writes `arguments` and reads `results`. They lie in that order, with no gaps."""

    arguments: tuple[Register, ...]
    results: tuple[Register, ...] = ()

    def __post_init__(self) -> None:
        names = [register.name for register in self.arguments + self.results]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ParameterError(f"two registers are named {repeated[0]}")
        if FIRST_ARGUMENT + 4 * sum(register.words for register in self.arguments + self.results) > 1 << ADDRESS_BITS:
            raise ParameterError(f"the registers do not fit in {1 << ADDRESS_BITS} bytes")

    @property
    def in_order(self) -> list[Register]:
        return sorted(self.arguments + self.results, key=lambda register: register.late)

    @cached_property
    def offsets(self) -> dict[str, range]:
        """The byte offsets of each register's words."""
        offsets, start = {}, FIRST_ARGUMENT
        for register in self.in_order:
            offsets[register.name] = range(start, start := start + 4 * register.words, 4)
        return offsets


@dataclass(frozen=True)
class RegisterParams(Params):
    arguments: tuple[int, ...] = param((64, 64, 32), "bits of each register that the host writes", range(1, 1025))
    results: tuple[int, ...] = param((32,), "bits of each register that the host only reads", range(1, 1025))

    def check(self) -> None:
        self.layout()

    def layout(self) -> RegisterMap:
        return RegisterMap(
            tuple(Register(f"argument_{index}", bits) for index, bits in enumerate(self.arguments)),
            tuple(Register(f"result_{index}", bits) for index, bits in enumerate(self.results)),
        )
