"""What the DMA engines do to memory. A command names bytes, in order; a vector is those bytes, packed."""

from typing import NamedTuple

from bitflume.models.axi.hbm_arbiter import Memory
from bitflume.spec.dma import DmaParams, Fault


class Command(NamedTuple):
    address: int
    count: int  # type: ignore[assignment]  # hides tuple.count
    stride: int = 1
    rows: int = 1
    pitch: int = 0


def places(command: Command, params: DmaParams) -> list[int]:
    """The address of each byte of the vector; none if the command is refused."""
    if command.address % params.alignment:
        return []
    size = params.element_bytes
    return [
        (command.address + (row * command.pitch + column * command.stride) * size + byte) % (1 << params.address_bits)
        for row in range(command.rows if command.count else 0)
        for column in range(command.count)
        for byte in range(size)
    ]


def read(command: Command, memory: Memory, params: DmaParams) -> tuple[bytes, Fault]:
    fault, vector = _refusal(command, params), bytearray()
    for place in places(command, params):
        lane = place % params.beat_bytes
        data, response = memory.read(place - lane)
        vector.append(data >> 8 * lane & 0xFF)
        if response:
            fault |= Fault.READ
    return bytes(vector), fault


def write(command: Command, vector: bytes, memory: Memory, params: DmaParams) -> Fault:
    fault, targets = _refusal(command, params), places(command, params)
    if len(vector) != len(targets):
        fault |= Fault.SHORT if len(vector) < len(targets) else Fault.LONG
    for place, byte in zip(targets, vector, strict=False):
        lane = place % params.beat_bytes
        if memory.write(place - lane, byte << 8 * lane, 1 << lane):
            fault |= Fault.WRITE
    return fault


def _refusal(command: Command, params: DmaParams) -> Fault:
    return Fault.ADDRESS if command.address % params.alignment else Fault(0)
