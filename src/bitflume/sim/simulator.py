"""A simulated card: one memory, buffers in it, and kernels that Verilator runs."""

import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from ctypes import CDLL, byref, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bitflume.platforms import Allocator, Card, Placement, load_card
from bitflume.sim.binding import RUNNING, CTraffic, library, settings, unsigned, words
from bitflume.sim.build import build_kernels
from bitflume.spec.errors import DeviceError, InputError

_CYCLES_BETWEEN_SIGNALS = 4096
"""Python sees Ctrl-C only between calls. This is under a second on a full card, and costs nothing on a small one."""


@dataclass(frozen=True)
class Traffic:
    """One direction of one port. Cycles count from the job's start, and are None if no beat moved."""

    bytes: int
    bursts: int
    first_cycle: int | None
    last_cycle: int | None

    @property
    def span_cycles(self) -> int:
        """From the first beat to the last, both included."""
        return 0 if self.first_cycle is None or self.last_cycle is None else self.last_cycle - self.first_cycle + 1


@dataclass(frozen=True)
class Counters:
    """One job, from start to done. `reads[k]` and `writes[k]` belong to m_axi_k."""

    cycles: int
    reads: tuple[Traffic, ...]
    writes: tuple[Traffic, ...]

    @property
    def bytes_read(self) -> int:
        return sum(traffic.bytes for traffic in self.reads)

    @property
    def bytes_written(self) -> int:
        return sum(traffic.bytes for traffic in self.writes)

    def read_span(self, ports: Iterable[int]) -> int | None:
        """From the first beat read on these ports to the last; None if there was none, or on a board."""
        ends = (cycle for port in ports for cycle in (self.reads[port].first_cycle, self.reads[port].last_cycle))
        times = [cycle for cycle in ends if cycle is not None]
        return max(times) - min(times) + 1 if times else None


class Hardware(ABC):
    """A card behind any implementation of device.h: the simulator's, or a board's."""

    def __init__(self, card: Card, calls: CDLL, options: str) -> None:
        self.card, self.calls = card, calls
        self.allocator = Allocator(self.card)
        self._device = c_void_p()
        calls.bf_open(os.fsencode(options), byref(self._device))
        self._close = weakref.finalize(self, calls.bf_close, self._device)

    @property
    def handle(self) -> c_void_p:
        """The `bf_device*`."""
        if not self._close.alive:
            raise InputError("the device is closed")
        return self._device

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def allocate(self, nbytes: int, channel: int = 0) -> "Buffer":
        """A buffer full of junk, in `channel` or as near it as there is room."""
        return Buffer(self, nbytes, channel)

    @abstractmethod
    def open_kernel(self, sources: Mapping[str, str], top: str, ports: Sequence[int]) -> "Kernel":
        """The kernel that this Verilog describes, reset. `ports[k]` is the card's port for m_axi_k."""


class Simulator(Hardware):
    """`seed` draws the junk in fresh memory, the registers' power-up state and the random stalls."""

    def __init__(self, card: Card | str | Path = "ideal", seed: int = 0) -> None:
        card = card if isinstance(card, Card) else load_card(card)
        super().__init__(card, library(), settings(card, seed))

    def open_kernel(self, sources: Mapping[str, str], top: str, ports: Sequence[int]) -> "Kernel":
        """Builds the Verilog unless it is cached."""
        [path] = build_kernels([(sources, top, len(ports))])
        return Kernel(self, path, ports)

    def inject_bus_error(self, address: int, nbytes: int, *, reads: bool = True, writes: bool = True) -> None:
        """Beats that overlap the range get SLVERR from now on. It replaces the last range; zero bytes ends it."""
        address, nbytes = unsigned(address, 64, "an address"), unsigned(nbytes, 64, "a size")
        self.calls.bf_sim_bus_error(self.handle, address, nbytes, reads, writes)

    def inject_stalls(self, probability: float) -> None:
        """Each AXI channel pauses in each cycle with this probability from now on."""
        self.calls.bf_sim_stalls(self.handle, probability)

    def inject_latency(self, cycles: int, ports: Iterable[int] = range(64)) -> None:
        """These ports of the card answer so many cycles later from now on."""
        mask = sum({1 << unsigned(port, 6, "a port") for port in ports})
        self.calls.bf_sim_latency(self.handle, unsigned(cycles, 64, "a number of cycles"), mask)

    def allow_quiet_work(self) -> None:
        """From now on a kernel whose ports are still has hung only once it is back in a state that it was in."""
        self.calls.bf_sim_quiet_work(self.handle, True)

    def set_hang_cycles(self, cycles: int) -> None:
        """A job has hung once no port has moved anything for this long: 100,000 cycles at first."""
        self.calls.bf_sim_hang_cycles(self.handle, unsigned(cycles, 64, "a number of cycles"))


class Buffer:
    """Lasts until it is freed or its device closes. Offsets are in bytes."""

    def __init__(self, device: Hardware, nbytes: int, channel: int) -> None:
        self.device = device
        self.placement: Placement = device.allocator.allocate(int(nbytes), int(channel))
        self.nbytes = self.placement.nbytes
        address = c_uint64()
        try:
            self.device.calls.bf_allocate(device.handle, self.nbytes, self.placement.channels[0], byref(address))
        except InputError:
            device.allocator.free(self.placement.address)
            raise
        self._address: int | None = address.value

    @property
    def address(self) -> int:
        if self._address is None:
            raise InputError("the buffer has been freed")
        return self._address

    def write(self, data: NDArray[Any], offset: int = 0) -> None:
        """Copies the array's bytes in, in C order."""
        data = np.ascontiguousarray(data)
        self.device.calls.bf_copy_in(
            self.device.handle, self._locate(offset, data.nbytes), data.ctypes.data, data.nbytes
        )

    def read(self, dtype: DTypeLike = np.uint8, count: int | None = None, offset: int = 0) -> NDArray[Any]:
        """Copies `count` elements out, or as many as the buffer holds."""
        size = np.dtype(dtype).itemsize
        count = (self.nbytes - offset) // size if count is None else count
        address = self._locate(offset, count * size)
        data = np.empty(count, dtype)
        self.device.calls.bf_copy_out(self.device.handle, address, data.ctypes.data, data.nbytes)
        return data

    def free(self) -> None:
        """Does nothing the second time, or once the device is closed."""
        if self._address is not None and self.device._close.alive:
            self.device.calls.bf_free(self.device.handle, self._address)
            self.device.allocator.free(self.placement.address)
        self._address = None

    def _locate(self, offset: int, nbytes: int) -> int:
        if not 0 <= offset <= offset + nbytes <= self.nbytes:
            raise InputError(f"{nbytes} bytes at offset {offset} do not fit a buffer of {self.nbytes}")
        return self.address + int(offset)


class Kernel:
    """Is clocked only during these calls. After a DeviceError it has been reset, its argument registers too."""

    def __init__(self, device: Hardware, path: Path | str, ports: Sequence[int]) -> None:
        self.device = device
        self.ports = tuple(ports)
        self._kernel = c_void_p()
        self.device.calls.bf_open_kernel(
            device.handle, os.fsencode(path), words(ports, "a port"), len(ports), byref(self._kernel)
        )

    @property
    def handle(self) -> c_void_p:
        """The `bf_kernel*`."""
        if not (self.device.handle and self._kernel):
            raise InputError("the kernel is closed")
        return self._kernel

    def close(self) -> None:
        if self.device._close.alive:
            self.device.calls.bf_close_kernel(self._kernel)
        self._kernel = c_void_p()

    def reset(self) -> None:
        self.device.calls.bf_reset(self.handle)

    def write(self, offset: int, value: int) -> None:
        self.write_many({offset: value})

    def write_many(self, registers: Mapping[int, int] | Iterable[tuple[int, int]]) -> None:
        """Writes 32-bit values to their offsets, in order."""
        pairs = list(registers.items() if isinstance(registers, Mapping) else registers)
        offsets = words((offset for offset, _ in pairs), "a register's offset")
        values = words((value for _, value in pairs), "a register's value")
        self.device.calls.bf_write_registers(self.handle, offsets, values, len(pairs))

    def read(self, offset: int) -> int:
        return self.read_many([offset])[0]

    def read_many(self, offsets: Iterable[int]) -> list[int]:
        checked = words(offsets, "a register's offset")
        values = (c_uint32 * len(checked))()
        self.device.calls.bf_read_registers(self.handle, checked, values, len(checked))
        return list(values)

    def start(self, buffers: Iterable[Buffer]) -> None:
        """Sets ap_start. The job may touch only these buffers."""
        addresses = []
        for buffer in buffers:
            if buffer.device is not self.device:
                raise InputError("a buffer of the job belongs to another device")
            addresses.append(buffer.address)
        self.device.calls.bf_start(self.handle, (c_uint64 * len(addresses))(*addresses), len(addresses))

    def wait(self, max_cycles: int) -> bool:
        """Clocks the kernel for up to `max_cycles`, and tells whether the job is done."""
        left = unsigned(max_cycles, 64, "max_cycles")
        while self.device.calls.bf_wait(self.handle, min(left, _CYCLES_BETWEEN_SIGNALS)) == RUNNING:
            left -= _CYCLES_BETWEEN_SIGNALS
            if left <= 0:
                return False
        return True

    def counters(self) -> Counters:
        """Of the running or last job."""
        cycles = c_uint64()
        reads, writes = ((CTraffic * len(self.ports))() for _ in range(2))
        self.device.calls.bf_counters(self.handle, byref(cycles), reads, writes)
        return Counters(cycles.value, tuple(map(_traffic, reads)), tuple(map(_traffic, writes)))

    def run(
        self, buffers: Iterable[Buffer], max_cycles: int = 2**62, progress: Callable[[int], object] | None = None
    ) -> Counters:
        """Starts a job and waits for it. Now and then `progress` is given the cycles waited, and may read registers."""
        unsigned(max_cycles, 64, "max_cycles")
        self.start(buffers)
        try:
            for waited in range(0, max_cycles, _CYCLES_BETWEEN_SIGNALS):
                if progress and waited:
                    progress(waited)
                if self.wait(min(_CYCLES_BETWEEN_SIGNALS, max_cycles - waited)):
                    return self.counters()
            raise DeviceError(f"the kernel was not done within {max_cycles} cycles")
        except BaseException:
            self.reset()
            raise


def _traffic(raw: CTraffic) -> Traffic:
    moved = raw.first_cycle >= 0
    return Traffic(raw.bytes, raw.bursts, raw.first_cycle if moved else None, raw.last_cycle if moved else None)
