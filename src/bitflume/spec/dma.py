"""Parameters, commands and faults of the DMA engines."""

from dataclasses import dataclass
from enum import IntFlag

from bitflume.spec.arbiter import PAGE_BYTES
from bitflume.spec.errors import ParameterError
from bitflume.spec.params import Params, param, powers_of_two
from bitflume.spec.stream import BEAT_BITS

COUNT_BITS = 32
SHAPE_FIELDS = {"aligned": (), "contiguous": (), "strided": ("stride",), "tiled": ("stride", "rows", "pitch")}
"""What a command holds besides `address` and `count`. `stride` and `pitch` are signed, and count elements."""


class Fault(IntFlag):
    """Why a transfer or a job went wrong."""

    ADDRESS = 1
    READ = 2
    WRITE = 4
    SHORT = 8
    LONG = 16
    CORE = 32


@dataclass(frozen=True)
class DmaParams(Params):
    width: int = param(BEAT_BITS, "bits of data, on the bus and on the stream", powers_of_two(16, 1024))
    element_bytes: int = param(4, "the unit of counts and strides", powers_of_two(1, 128))
    addressing: str = param("tiled", "aligned to a beat, contiguous from any element, strided or tiled", SHAPE_FIELDS)
    address_bits: int = param(40, "bits of a command's address; the bus has 64", range(16, 65))
    burst_beats: int = param(8, "the longest burst", powers_of_two(1, 256))
    buffer_beats: int = param(128, "beats that its buffer holds", powers_of_two(4, 1 << 14))
    bursts: int = param(64, "bursts in flight", powers_of_two(2, 256))

    def check(self) -> None:
        if self.element_bytes > self.beat_bytes:
            raise ParameterError(f"element_bytes={self.element_bytes} is more than a beat of width={self.width}")
        if self.burst_beats * self.beat_bytes > PAGE_BYTES:
            raise ParameterError(f"burst_beats={self.burst_beats} at width={self.width} is more than 4 KB")
        if self.buffer_beats < 2 * self.burst_beats:
            raise ParameterError("buffer_beats must be at least twice burst_beats")

    @property
    def beat_bytes(self) -> int:
        return self.width // 8

    @property
    def lanes(self) -> int:
        return self.beat_bytes // self.element_bytes

    @property
    def alignment(self) -> int:
        """A command's address must be a multiple of this."""
        return self.beat_bytes if self.addressing == "aligned" else self.element_bytes

    @property
    def realigns(self) -> bool:
        """Whether an element may change lanes between memory and stream."""
        return self.alignment < self.beat_bytes

    @property
    def command_fields(self) -> dict[str, int]:
        return {"address": self.address_bits} | dict.fromkeys(("count", *SHAPE_FIELDS[self.addressing]), COUNT_BITS)
