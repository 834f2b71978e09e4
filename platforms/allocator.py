"""Decides which channel each buffer goes to, and refuses what the card cannot hold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bitflume.platforms.card import Card
from bitflume.spec.arbiter import PAGE_BYTES
from bitflume.spec.errors import InputError


@dataclass(frozen=True)
class Placement:
    address: int
    nbytes: int
    channels: range


def size_text(nbytes: int) -> str:
    for shift, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if nbytes >> shift:
            return f"{nbytes / (1 << shift):.4g} {unit}"
    return f"{nbytes} bytes"


def _footprint(nbytes: int) -> int:
    """Whole pages, and one even for an empty buffer, so that each buffer has its own address."""
    if nbytes < 0:
        raise InputError(f"a buffer cannot hold {nbytes} bytes")
    return max(1, -(-nbytes // PAGE_BYTES)) * PAGE_BYTES


class Allocator:
    """The map of a card's memory. Within a channel a buffer takes the lowest room, as `bf_allocate` does."""

    def __init__(self, card: Card) -> None:
        self.card = card
        self._ends: dict[int, int] = {}

    @property
    def free_bytes(self) -> int:
        return self.card.capacity_bytes - sum(end - start for start, end in self._ends.items())

    def allocate(self, nbytes: int, channel: int = 0) -> Placement:
        """Places a buffer in `channel`, or else in the nearest with room, or else across neighbours."""
        if not 0 <= channel < self.card.channels:
            raise InputError(f"{self.card.name} has channels 0 to {self.card.channels - 1}, not {channel}")
        size = _footprint(nbytes)
        best = min(self._candidates(nbytes), key=lambda place: self._cost(place, channel), default=None)
        if best is None:
            largest = max(end - start for start, end in self._gaps())
            raise InputError(
                f"a buffer of {size_text(nbytes)} does not fit on {self.card.name}: {self._room()}, "
                f"and the largest free run is {size_text(largest)}"
            )
        self._ends[best.address] = best.address + size
        return best

    def free(self, address: int) -> None:
        if self._ends.pop(address, None) is None:
            raise InputError(f"no buffer starts at {address:#x}")

    def check_fits(self, buffers: Mapping[str, int | tuple[int, int]]) -> None:
        """Refuses buffers that could not all be allocated now, in this order. Allocates nothing.

        Each name maps to a size in bytes, or to a size and the preferred channel.
        """
        requests = {name: size if isinstance(size, tuple) else (size, 0) for name, size in buffers.items()}
        trial = Allocator(self.card)
        trial._ends = dict(self._ends)
        needed = sum(_footprint(nbytes) for nbytes, _ in requests.values())
        if needed <= self.free_bytes:
            for name, request in requests.items():
                try:
                    trial.allocate(*request)
                except InputError as error:
                    raise InputError(f"{name}: {error}") from error
            return
        by_size = sorted(requests, key=lambda name: -requests[name][0])
        sizes = [f"{name} {size_text(requests[name][0])}" for name in by_size[:8]]
        if by_size[8:]:
            sizes.append(f"{len(by_size[8:])} more")
        raise InputError(
            f"the problem is too large for {self.card.name}: it needs {size_text(needed)} ({', '.join(sizes)}), "
            f"and {self._room()}"
        )

    def _room(self) -> str:
        return f"{size_text(self.free_bytes)} of {size_text(self.card.capacity_bytes)} are free"

    def _gaps(self) -> Iterator[tuple[int, int]]:
        starts = sorted(self._ends)
        return zip([0, *map(self._ends.__getitem__, starts)], [*starts, self.card.capacity_bytes], strict=True)

    def _candidates(self, nbytes: int) -> Iterator[Placement]:
        """Each gap's start, and each start of a channel within it, that has room behind it."""
        size, step = _footprint(nbytes), self.card.channel_bytes
        for start, end in self._gaps():
            while start + size <= end:
                yield Placement(start, nbytes, range(start // step, (start + size - 1) // step + 1))
                start += step - start % step

    def _cost(self, place: Placement, channel: int) -> tuple[int, ...]:
        """A change of channel stalls a stream, and lateral links are shared, so both count before distance."""
        crossbar = self.card.switch.size if self.card.switch else self.card.channels
        first, last = place.channels[0], place.channels[-1]
        splits_needlessly = first != last and place.nbytes <= self.card.channel_bytes
        hops = max(abs(end // crossbar - channel // crossbar) for end in (first, last))
        return splits_needlessly, hops, abs(first - channel) + abs(last - channel), abs(first - channel), place.address
