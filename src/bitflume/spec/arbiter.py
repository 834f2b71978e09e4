"""Parameters of `hbm_arbiter`, and the names of its counters."""

from dataclasses import dataclass
from enum import IntEnum

from bitflume.spec.errors import ParameterError
from bitflume.spec.params import Params, param, powers_of_two

PAGE_BYTES = 4096
"""No AXI burst crosses a multiple of this."""

QUANTUM_BEATS = 16
"""What one unit of weight buys in each round."""

COUNTERS = ("read_beats", "read_stalls", "write_beats", "write_stalls")
_MAX_MASTERS = 32
_MAX_WRITE_ID_BITS = 2  # each ID costs each master a queue of answers


class BurstType(IntEnum):
    FIXED = 0
    INCR = 1
    WRAP = 2


class Response(IntEnum):
    OKAY = 0
    SLVERR = 2
    DECERR = 3


@dataclass(frozen=True)
class ArbiterParams(Params):
    masters: int = param(4, "AXI4 masters", range(1, _MAX_MASTERS + 1))
    ports: int = param(1, "ports to memory", range(1, 33))
    width: int = param(256, "bits of data", powers_of_two(16, 1024))
    read_only: tuple[int, ...] = param((), "masters that have no write channels", range(_MAX_MASTERS))
    write_only: tuple[int, ...] = param((), "masters that have no read channels", range(_MAX_MASTERS))
    policy: str = param("round_robin", "who is served next", ("round_robin", "weighted", "priority"))
    weights: tuple[int, ...] = param((), "each master's share of the beats, under the weighted policy", range(1, 65))
    address_bits: int = param(64, "bits of an address", range(20, 65))
    id_bits: int = param(4, "bits of a master's IDs", range(1, 17))
    port_id_bits: int = param(6, "bits of a port's IDs; each read in flight has its own", range(1, 9))
    base: int = param(0, "the address of the first channel")
    channels: int = param(32, "memory channels, dealt to the ports in runs of equal length", range(1, 65))
    channel_mib: int = param(512, "size of a channel", powers_of_two(1, 1 << 20))
    address_map: str = param("contiguous", "how addresses fall on channels", ("contiguous", "interleaved"))
    stripe_bytes: int = param(4096, "bytes before the next channel, when interleaved", powers_of_two(4, 1 << 20))
    burst_beats: int = param(16, "longest burst on a port", powers_of_two(2, 64))
    depth: int = param(256, "beats in each master's reorder buffer and write buffer", powers_of_two(16, 4096))
    counter_bits: int = param(32, "bits of each counter; 0 for none", range(65))
    direct: bool = param(False, "no buffers, splitting or map: for masters that never make the port wait")

    def check(self) -> None:
        for problem, found in self._problems().items():
            if found:
                raise ParameterError(problem)

    def _problems(self) -> dict[str, object]:
        limited = self.read_only + self.write_only
        id_bits = (self.masters - 1).bit_length() + self.id_bits * self.direct
        span = 1 << self.span_bits
        return {
            f"read_only and write_only name masters 0 to {self.masters - 1}, each at most once": (
                len(set(limited)) < len(limited) or max(limited, default=0) >= self.masters
            ),
            "weights need policy=weighted": self.weights and self.policy != "weighted",
            f"weights needs one number for each of the {self.masters} masters": (
                len(self.weights) not in (0, self.masters)
            ),
            f"port_id_bits must be at least {id_bits} for these masters": self.port_id_bits < id_bits,
            "direct needs ports=1, base=0 and address_map=contiguous": (
                self.direct and (self.ports > 1 or self.base or self.interleaved)
            ),
            f"{self.ports} ports need at least as many channels": self.ports > self.channels,
            "address_map=interleaved needs a power of two of channels": (
                self.interleaved and self.channels.bit_count() > 1
            ),
            f"stripe_bytes must hold two beats, {2 * self.beat_bytes} bytes": self.piece_beats < 2,
            f"depth must hold four bursts, {4 * self.piece_beats} beats": self.depth < 4 * self.piece_beats,
            f"base must be 0 or a positive multiple of {span:#x}": self.base < 0 or self.base % span,
            f"base, channels and channel_mib reach past address_bits={self.address_bits}": (
                not self.direct and self.base + span > 1 << self.address_bits
            ),
        }

    @property
    def interleaved(self) -> bool:
        return self.address_map == "interleaved"

    @property
    def beat_bytes(self) -> int:
        return self.width // 8

    @property
    def channel_bytes(self) -> int:
        return self.channel_mib << 20

    @property
    def reachable_bytes(self) -> int:
        """Of all channels. A `direct` arbiter has no map, so its addresses may be too short for them."""
        return min(self.channels * self.channel_bytes, 1 << self.address_bits)

    @property
    def span_bits(self) -> int:
        """The address bits that tell the bytes of all channels apart."""
        return (self.channels * self.channel_bytes - 1).bit_length()

    @property
    def piece_beats(self) -> int:
        """Bursts are cut wherever the address is a multiple of this many beats."""
        unbroken = min(self.stripe_bytes, PAGE_BYTES) if self.interleaved else PAGE_BYTES
        return min(self.burst_beats, unbroken // self.beat_bytes)

    @property
    def write_id_bits(self) -> int:
        """The low bits of a channel's number that go below the master's in a write's ID."""
        spare = self.port_id_bits - (self.masters - 1).bit_length()
        return min(_MAX_WRITE_ID_BITS, spare, (self.channels // self.ports).bit_length() - 1) * self.interleaved

    def weight(self, master: int) -> int:
        return self.weights[master] if self.weights else 1
