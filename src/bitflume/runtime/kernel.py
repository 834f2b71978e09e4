"""Runs jobs on one kernel."""

import operator
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflume.runtime.designs import kernel_sources
from bitflume.runtime.status import compare_checksums, name_streams, require_success
from bitflume.sim import Buffer, Counters, Hardware
from bitflume.spec.errors import DeviceError, InputError
from bitflume.spec.host import AnyKernel
from bitflume.spec.kernel import STATUS, STRIPE_BYTES, KernelSpec, Transfer
from bitflume.spec.registers import Register
from bitflume.spec.stream import BEAT_BYTES

_PLAIN_SHAPE = {"stride": 1, "rows": 1, "pitch": 0}


class View(NamedTuple):
    """Element i of row r is element `offset + r * pitch + i * stride` of the buffer, for i below `count`.

    Fetches may reach from `offset` to the end of the buffer.
    """

    buffer: Buffer
    count: int  # type: ignore[assignment]  # hides tuple.count
    offset: int = 0
    stride: int = 1
    rows: int = 1
    pitch: int = 0


class Outcome(NamedTuple):
    results: dict[str, int]  # bit patterns
    counters: Counters


class Allocation:
    """A buffer that is freed when it is dropped."""

    def __init__(self, device: Hardware, nbytes: int, channel: int) -> None:
        self.buffer = device.allocate(nbytes, channel % device.card.channels)
        weakref.finalize(self, self.buffer.free)


class Registers:
    """A kernel, driven by the names of its registers. `ports[k]` is the card's port for `m_axi_k`; by default k."""

    def __init__(self, device: Hardware, spec: AnyKernel, ports: Sequence[int] | None = None) -> None:
        ports = range(spec.ports) if ports is None else ports
        if len(ports) != spec.ports:
            raise InputError(f"kernel {spec.name} has {spec.ports} ports, not {len(ports)}")
        self.hardware = device.open_kernel(kernel_sources(spec), spec.top, ports)
        self.spec, self._layout = spec, spec.layout
        self._result_offsets = [offset for each in spec.layout.results for offset in spec.layout.offsets[each.name]]
        self._held: dict[str, int] = {}

    def reset(self) -> None:
        self._held = {}
        self.hardware.reset()

    def close(self) -> None:
        self.hardware.close()

    def launch(
        self,
        values: Mapping[str, int],
        buffers: Sequence[Buffer],
        max_cycles: int = 2**62,
        progress: Callable[[int], object] | None = None,
    ) -> Outcome:
        """Writes the registers that changed, and runs one job. The results include `status`."""
        held, self._held = self._held, {}  # whatever interrupts the job resets the kernel, registers and all
        changed = [
            (offset, value >> 32 * word & 0xFFFFFFFF)
            for name, value in values.items()
            if held.get(name) != value
            for word, offset in enumerate(self._layout.offsets[name])
        ]
        if changed:
            self.hardware.write_many(changed)
        try:
            counters = self.hardware.run(buffers, max_cycles, progress)
        except DeviceError as error:
            raise DeviceError(name_streams(str(error), self.spec, values, self.hardware.counters())) from None
        results = self.results()
        self._held = {**held, **values}
        return Outcome(results, counters)

    def results(self) -> dict[str, int]:
        words = iter(self.hardware.read_many(self._result_offsets))
        return {each.name: sum(next(words) << 32 * word for word in range(each.words)) for each in self._layout.results}


class Kernel(Registers):
    """A kernel, driven by the names of its transfers and scalars."""

    spec: KernelSpec

    def __init__(self, device: Hardware, spec: KernelSpec, ports: Sequence[int] | None = None) -> None:
        super().__init__(device, spec, ports)
        # A scalar that is also a transfer's register takes its value from the view.
        filled = {register for transfer in spec.transfers for register in transfer.registers.values()}
        self._scalars = [scalar for scalar in spec.scalars if scalar not in filled]
        self._names = {each.name for each in spec.transfers} | {each.name for each in self._scalars}

    def run(
        self,
        max_cycles: int = 2**62,
        progress: Callable[[int], object] | None = None,
        /,
        **arguments: Buffer | View | list[Buffer] | int | np.generic,
    ) -> Outcome:
        """Runs one job, and raises `DeviceError` if it reports a fault.

        Each reader and writer takes a `View`, or a `Buffer` for all its whole elements; one with stripes takes a list
        of buffers, filled by `deal_stripes`. Each scalar takes an unsigned integer, or a NumPy float of its width.
        `<name>_checksum` may be given for a checked reader, whose vector must then have that checksum.
        """
        names = {each.name for each in self.spec.checksums.values()} & arguments.keys()
        checksums: dict[str, Any] = {name: arguments.pop(name) for name in names}
        results, counters = self.launch(*self._encode(arguments), max_cycles, progress)
        require_success(self.spec, results.pop(STATUS.name))
        compare_checksums(self.spec, results, checksums)
        return Outcome(results, counters)

    def _encode(self, arguments: dict[str, Any]) -> tuple[dict[str, int], list[Buffer]]:
        if arguments.keys() != self._names:
            wanted, given = (", ".join(sorted(names)) for names in (self._names, arguments))
            raise InputError(f"kernel {self.spec.name} takes {wanted}, but was given {given or 'nothing'}")
        values = {scalar.name: _pattern(scalar, arguments[scalar.name]) for scalar in self._scalars}
        buffers = []
        for transfer in self.spec.transfers:
            view = arguments[transfer.name]
            if isinstance(view, Buffer):
                view = View(view, view.nbytes // transfer.element_bytes)
            if len(transfer.ports) > 1:
                fields = _striped_command(transfer, view)
                buffers += view
            elif isinstance(view, View):
                fields = _command(transfer, view)
                buffers.append(view.buffer)
            else:
                raise InputError(f"{transfer.name} must be a Buffer or a View, not {type(view).__name__}")
            for field, register in transfer.registers.items():
                value = _fit(register, fields[field], signed=field in ("stride", "pitch"))
                if values.setdefault(register.name, value) != value:
                    raise InputError(f"{register.name} is {values[register.name]}, but {transfer.name} has {value}")
        return values, buffers


def deal_stripes(data: NDArray[Any], count: int) -> list[NDArray[np.uint8]]:
    """The contents of each buffer of a reader with `count` stripes."""
    flat = np.ascontiguousarray(data).reshape(-1).view(np.uint8)
    whole, rest = np.split(flat, [len(flat) - len(flat) % (count * STRIPE_BYTES)])
    rounds = whole.reshape(-1, count, STRIPE_BYTES)
    return [np.append(rounds[:, stripe], rest[stripe * STRIPE_BYTES :][:STRIPE_BYTES]) for stripe in range(count)]


def _striped_command(transfer: Transfer, buffers: Any) -> dict[str, int]:
    count = len(transfer.ports)
    if not (isinstance(buffers, list) and len(buffers) == count and all(isinstance(each, Buffer) for each in buffers)):
        raise InputError(f"{transfer.name} must be a list of {count} buffers, one for each stripe")
    addresses = {f"address_{stripe}": buffer.address for stripe, buffer in enumerate(buffers)}
    return addresses | {"count": sum(buffer.nbytes for buffer in buffers) // transfer.element_bytes}


def _command(transfer: Transfer, view: View) -> dict[str, int]:
    """The values for a transfer's registers, once the view is known to suit it and to lie within its buffer."""
    buffer, size = view.buffer, transfer.element_bytes
    try:
        count, offset, stride, rows, pitch = map(operator.index, view[1:])
    except TypeError:
        raise InputError(f"{transfer.name}'s view must hold whole numbers, not {view[1:]}") from None
    fields = {"count": count, "stride": stride, "rows": rows, "pitch": pitch}
    for field, plain in _PLAIN_SHAPE.items():
        if fields[field] != plain and field not in transfer.registers:
            raise InputError(f"{transfer.name} is {transfer.addressing}, so it cannot take {field}={fields[field]}")
    if count > 0 and rows > 0:
        across, down = (count - 1) * stride, (rows - 1) * pitch
        low, high = offset + min(across, 0) + min(down, 0), offset + max(across, 0) + max(down, 0)
    else:
        low, high = offset, offset - 1
    if low < 0 or (high + 1) * size > buffer.nbytes:
        raise InputError(f"{transfer.name} reaches elements {low} to {high} of a buffer of {buffer.nbytes // size}")
    if offset * size % transfer.dma.alignment:
        raise InputError(f"{transfer.name} must start on a multiple of {BEAT_BYTES} bytes, not at {offset * size}")
    fields["address"] = buffer.address + offset * size
    fields["beats"] = -((offset * size - buffer.nbytes) // BEAT_BYTES)
    return fields


def _pattern(scalar: Register, value: Any) -> int:
    if isinstance(value, np.floating) and 8 * value.itemsize == scalar.bits:
        return int.from_bytes(value.tobytes(), "little")
    if not isinstance(value, int | np.integer):
        raise InputError(f"{scalar.name} must be an integer or a NumPy float of {scalar.bits} bits, not {value!r}")
    return _fit(scalar, int(value), signed=False)


def _fit(register: Register, value: int, signed: bool) -> int:
    span = 1 << register.bits
    low = -span // 2 if signed else 0
    if not low <= value < low + span:
        raise InputError(f"{register.name} must be from {low} to {low + span - 1}, not {value}")
    return value % span
