"""The `pcg` system, as its hardware, its model and the host all see it. docs/pcg.md explains it."""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property

from bitflume.spec.checksum import CHECKSUM_BITS
from bitflume.spec.errors import ParameterError
from bitflume.spec.params import param, powers_of_two
from bitflume.spec.registers import Register
from bitflume.spec.spmv import Field, SpmvParams

MAX_CUS = 32
LINE_BITS = 27  # a line's number within a CU's buffer; in a fetch, the CU's number lies above it
ADDRESS_BITS = 40
FETCHES = 64  # runs of x that a CU may be owed: a whole halo, so that it arrives while the own block is multiplied
ACCUMULATORS = 9  # lines of sums that a dot product goes round; at least the adders' hazard
MAX_JUMPS = 63  # that a CU may take in a row with no iteration counted; more are taken for a circle
SEAL = Field(480, CHECKSUM_BITS)  # of a segment's first beat: the segment's checksum, taken with this field zero


class Op(IntEnum):
    NOP = 0
    JUMP = 1  # names the segment that follows this one
    SIGNAL = 2  # no CU touches memory again until all have signalled and their writes are complete
    PRODUCT = 3  # the next `beats` beats are a packed matrix
    MAP = 4  # factor × one operand, perhaps plus the other
    DOT = 5  # line i of the product is added to accumulator i mod ACCUMULATORS
    FOLD = 6  # gives out the accumulators


class Factor(IntEnum):
    FIRST = 0  # the first operand
    BETA = 1
    ONE = 2
    MINUS_ONE = 3
    ALPHA = 4
    MINUS_ALPHA = 5


class Keep(IntEnum):
    """Where on chip a result goes. First operands are read from U, and second ones from V or from memory."""

    NOWHERE = 0
    U = 1
    V = 2


class Send(IntEnum):
    NOWHERE = 0
    MEMORY = 1
    HUB = 2


class Purpose(IntEnum):
    """What the hub does with the sum of a packet."""

    CURVATURE = 0  # p·Ap; it answers with α
    WEIGHT = 1  # r·z
    FIRST_WEIGHT = 2  # the same, before the first iteration
    NORM = 3  # r·r; it answers with β, and whether to stop


class Outcome(IntEnum):
    RUNNING = 0
    CONVERGED = 1
    LIMIT = 2
    INDEFINITE = 3  # p·Ap < 0
    SINGULAR = 4  # p·Ap = 0
    OVERFLOW = 5


class Trouble(IntFlag):
    """The bits of `status`. The first three are those of the DMA engines."""

    ADDRESS = 1  # misaligned, or outside a buffer
    READ = 2
    WRITE = 4
    PROGRAM = 32  # a malformed instruction or matrix, CUs that wait for each other, or jumps in a circle
    DAMAGED = 64  # a segment does not match its seal


INSTRUCTION = {
    "op": Field(0, 3),
    "awaits": Field(3, 1),  # first waits for the hub's next answer
    "factor": Field(8, 3),
    "times_second": Field(11, 1),  # the factor multiplies the second operand, not the first
    "adds": Field(12, 1),
    "from_memory": Field(13, 1),  # the second operand, or all of a product's x
    "fresh": Field(14, 1),  # the accumulators start from +0
    "set": Field(15, 1),  # of accumulators
    "keep": Field(16, 2),
    "send": Field(18, 2),
    "purpose": Field(20, 2),
    "closes": Field(22, 1),  # no later CU adds to this packet
    "home": Field(24, 5),  # the CU whose buffer `second` lies in
    "count": Field(32, LINE_BITS),  # lines
    "first": Field(64, 16),
    "kept": Field(80, 16),
    "second": Field(96, LINE_BITS),  # in a product, the line in memory that fetches count from
    "sent": Field(128, LINE_BITS),
    "first_lines": Field(160, 16),  # of x, that a product takes unasked
    "beats": Field(192, 32),
    # A segment is a first round and a number of rounds. A round is a beat of each stripe.
    "start": Field(256, LINE_BITS),
    "rounds": Field(288, LINE_BITS),
    "stop_start": Field(320, LINE_BITS),  # where the hub has said stop
    "stop_rounds": Field(352, LINE_BITS),
}


@dataclass(frozen=True)
class PcgParams(SpmvParams):
    cus: int = param(1, "compute units", range(1, MAX_CUS + 1))
    stripes: int = param(2, "ports through which each CU reads its program", range(1, 5))
    port_limit: int = param(32, "the most m_axi ports; beyond it CUs share them", range(1, 33))
    vector_lines: int = param(4096, "512-bit lines in each of a CU's two vector RAMs", powers_of_two(32, 1 << 14))

    def check(self) -> None:
        super().check()
        if self.lines < 2 * ACCUMULATORS:
            raise ParameterError(f"window must hold {2 * ACCUMULATORS} lines of {self.banks} elements")
        if self.stripes > self.port_limit:
            raise ParameterError("stripes cannot exceed port_limit")

    @cached_property
    def spmv(self) -> SpmvParams:
        return SpmvParams(self.dtype, self.window, self.mixed)

    @property
    def vectors_apart(self) -> bool:
        """Whether there are ports enough for each CU's vectors to have their own, after those of its program."""
        return self.cus * (self.stripes + 1) <= self.port_limit

    @property
    def ports(self) -> int:
        return min(self.port_limit, self.cus * (self.stripes + self.vectors_apart))

    def program_port(self, cu: int, stripe: int) -> int:
        return (cu * (self.stripes + self.vectors_apart) + stripe) % self.port_limit

    def vector_port(self, cu: int) -> int:
        if self.vectors_apart:
            return self.program_port(cu, self.stripes)
        return self.program_port(cu, cu * self.stripes // self.port_limit % self.stripes)

    @property
    def history_port(self) -> int:
        return self.program_port(0, self.stripes - 1)

    @cached_property
    def buffers(self) -> dict[str, int]:
        """The register that holds each buffer's address, and the port that is its home."""
        homes = {"history": self.history_port}
        for cu in range(self.cus):
            homes[f"vectors_{cu}"] = self.vector_port(cu)
            homes |= {f"program_{cu}_{stripe}": self.program_port(cu, stripe) for stripe in range(self.stripes)}
        return homes

    @cached_property
    def arguments(self) -> tuple[Register, ...]:
        return (
            Register("active", MAX_CUS.bit_length()),  # CUs, from the first
            Register("entry", LINE_BITS),  # the round at which each program's first segment starts
            Register("limit"),  # iterations
            Register("threshold", self.format.width),  # r·r at which to stop
            Register("program_rounds", LINE_BITS),  # the sizes of the buffers
            Register("buffer_lines", LINE_BITS),
            Register("history_lines", LINE_BITS),
            *(Register(f"entry_rounds_{cu}", LINE_BITS) for cu in range(self.cus)),
            *(Register(f"{name}_address", ADDRESS_BITS) for name in self.buffers),
            Register("checked", 1, late=True),  # whether segments must match their seals
        )

    @cached_property
    def results(self) -> tuple[Register, ...]:
        """They may be read while the job runs."""
        return Register("outcome", 3), Register("iterations"), Register("norm", self.format.width)
