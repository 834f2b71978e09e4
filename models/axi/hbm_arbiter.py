"""What `hbm_arbiter` does to bursts, and the order in which it grants them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bitflume.spec.arbiter import PAGE_BYTES, QUANTUM_BEATS, ArbiterParams, BurstType, Response


class Burst(NamedTuple):
    """An AR or AW payload."""

    id: int
    addr: int
    len: int
    size: int
    burst: int = BurstType.INCR

    def addresses(self) -> list[int]:
        """Of each beat, rounded down to the size of the transfer."""
        step = 1 << self.size
        first, total = self.addr - self.addr % step, step * (self.len + 1)
        if self.burst == BurstType.FIXED:
            return [first] * (self.len + 1)
        if self.burst == BurstType.WRAP:
            return [first - first % total + (first + moved) % total for moved in range(0, total, step)]
        return list(range(first, first + total, step))


class Target(NamedTuple):
    """Where a beat goes: a port, and the address of a whole beat there."""

    port: int
    address: int


@dataclass
class Memory:
    """What lies behind the ports, in whole beats. A `faulty` beat is answered with SLVERR, and is not written."""

    initial: Callable[[int], int]
    faulty: Callable[[int], bool] = lambda address: False
    written: dict[int, int] = field(default_factory=dict)

    def read(self, address: int) -> tuple[int, Response]:
        return self.written.get(address, self.initial(address)), Response(Response.SLVERR * self.faulty(address))

    def write(self, address: int, data: int, strb: int) -> Response:
        old, response = self.read(address)
        mask = sum(0xFF << 8 * lane for lane in range(strb.bit_length()) if strb >> lane & 1)
        if response == Response.OKAY:
            self.written[address] = old & ~mask | data & mask
        return response


def locate(address: int, params: ArbiterParams) -> Target | None:
    """None where the map has nothing."""
    address -= address % params.beat_bytes
    if params.direct:
        return Target(0, address)
    channel, offset = divmod(address - params.base, params.channel_bytes)
    if not 0 <= channel < params.channels:
        return None
    if params.interleaved:
        stripe, within = divmod(address - params.base, params.stripe_bytes)
        row, channel = divmod(stripe, params.channels)
        offset = row * params.stripe_bytes + within
    return Target(channel * params.ports // params.channels, params.base + channel * params.channel_bytes + offset)


def targets(burst: Burst, params: ArbiterParams) -> list[Target | None]:
    """For each beat; None if it is refused."""
    wraps_badly = burst.burst == BurstType.WRAP and burst.len not in (1, 3, 7, 15)
    if wraps_badly or burst.burst not in BurstType or 1 << burst.size > params.beat_bytes:
        return [None] * (burst.len + 1)
    page = burst.addr // PAGE_BYTES
    return [locate(address, params) if address // PAGE_BYTES == page else None for address in burst.addresses()]


def pieces(burst: Burst, params: ArbiterParams) -> Iterator[tuple[Target, int]]:
    """The bursts that buffered ports are given for `burst`: where each starts, and its beats."""
    joins = burst.burst == BurstType.INCR and 1 << burst.size == params.beat_bytes
    runs: list[list[Target]] = []
    for target in filter(None, targets(burst, params)):
        if not (runs and joins and target.address // params.beat_bytes % params.piece_beats):
            runs.append([])
        runs[-1].append(target)
    return ((run[0], len(run)) for run in runs)


def read(burst: Burst, memory: Memory, params: ArbiterParams) -> list[dict[str, int]]:
    """The R beats."""
    answers = [memory.read(target.address) if target else (0, Response.DECERR) for target in targets(burst, params)]
    return [
        {"id": burst.id, "data": data, "resp": resp, "last": index == burst.len}
        for index, (data, resp) in enumerate(answers)
    ]


def write(burst: Burst, beats: Sequence[Mapping[str, int]], memory: Memory, params: ArbiterParams) -> dict[str, int]:
    """The B beat."""
    answers = [
        memory.write(target.address, beat["data"], beat["strb"]) if target else Response.DECERR
        for target, beat in zip(targets(burst, params), beats, strict=True)
    ]
    return {"id": burst.id, "resp": max(answers)}


class Scheduler:
    """One direction of one port."""

    def __init__(self, policy: str, weights: Sequence[int]) -> None:
        self.policy = policy
        self.pay = [QUANTUM_BEATS * weight for weight in weights]
        self.beats_left = list(self.pay)
        self.last = len(weights) - 1

    def decide(self, requests: Mapping[int, int]) -> int | None:
        """One cycle with no grant standing. `requests` gives the beats that each waiting master asks for."""
        eligible = [master for master in requests if self.policy != "weighted" or self.beats_left[master] > 0]
        if not eligible:
            if requests:
                self.beats_left = [
                    left + pay * (left <= 0) for left, pay in zip(self.beats_left, self.pay, strict=True)
                ]
            return None
        first = 0 if self.policy == "priority" else self.last + 1
        self.last = min(eligible, key=lambda master: (master - first) % len(self.pay))
        self.beats_left[self.last] -= requests[self.last]
        return self.last
