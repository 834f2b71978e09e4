"""Synthetic masters on a card's timing model, with no kernel and no data."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, fields

from bitflume.platforms import Card
from bitflume.sim.binding import library, unsigned
from bitflume.sim.simulator import Simulator


@dataclass(frozen=True)
class Master:
    """`bf_master` of cpp/simulator.h. Addresses and sizes are in bytes; a stride of 0 draws addresses at random."""

    base: int
    span: int
    stride: int
    port: int = 0
    writes: bool = False
    bursts: int = 4000
    burst_bytes: int = 1024
    ids: int = 1
    outstanding: int = 64
    gap_cycles: int = 0
    interleave: int = 1
    stalled: bool = False


@dataclass(frozen=True)
class Measurement:
    """A master that never finished has a rate of zero. Latency is in kernel cycles."""

    gb_per_s: float
    median_latency: float
    reordered: int


_BITS = {field.name: 64 if field.name in ("base", "span", "stride") else 32 for field in fields(Master)}


class _CMaster(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint64 if bits == 64 else ctypes.c_uint32) for name, bits in _BITS.items()]


def measure(card: Card, masters: Sequence[Master], beat_bytes: int = 64) -> list[Measurement]:
    """Runs the masters together, at the card's kernel clock."""
    given = (_CMaster * len(masters))(
        *(
            _CMaster(*(unsigned(getattr(master, name), bits, name) for name, bits in _BITS.items()))
            for master in masters
        )
    )
    results = (ctypes.c_double * 3 * len(masters))()
    with Simulator(card) as device:
        library().bf_sim_measure(device.handle, beat_bytes, given, results, len(masters))
    return [
        Measurement(master.bursts * master.burst_bytes / cycles * card.kernel_mhz / 1000, latency, int(reordered))
        for master, (cycles, latency, reordered) in zip(masters, results, strict=True)
    ]
