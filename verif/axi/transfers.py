"""Commands to draw, and cocotbext-axi's RAM to run them against."""

import zlib
from typing import Any

from cocotbext.axi import AxiRamRead, AxiRamWrite, AxiReadBus, AxiWriteBus
from hypothesis import strategies as st

from bitflume.models.axi.dma import Command, places
from bitflume.models.axi.hbm_arbiter import Burst, Memory
from bitflume.spec.arbiter import PAGE_BYTES
from bitflume.spec.dma import COUNT_BITS, DmaParams
from bitflume.verif.kit import Beat, Bench

TILED = DmaParams(width=32, element_bytes=1, burst_beats=4, buffer_beats=8, bursts=4)
ALIGNED = DmaParams(width=64, element_bytes=2, addressing="aligned", burst_beats=4, buffer_beats=16, bursts=16)
CONTIGUOUS = DmaParams(width=128, element_bytes=2, addressing="contiguous", burst_beats=4, buffer_beats=16, bursts=16)
ONE_LANE = DmaParams(width=16, element_bytes=2, addressing="strided", burst_beats=1, buffer_beats=4, bursts=2)
CONFIGS = [TILED, ALIGNED, CONTIGUOUS, ONE_LANE]


def commands(params: DmaParams) -> st.SearchStrategy[Command]:
    """They crowd around a 4 KB boundary, past which nearly every address bit changes. A few are misaligned."""
    boundary = 1 << params.address_bits - 1
    reach = min(4 * params.lanes, boundary // 2 // params.alignment)
    aligned = st.integers(-reach, reach).map(lambda step: boundary + step * params.alignment)
    shape = {
        "address": st.builds(int.__add__, aligned, st.sampled_from([0] * 9 + [1, params.alignment // 2])),
        "count": st.integers(0, 3) | st.integers(0, 10 * params.lanes),
        "stride": st.just(1) | st.integers(-3, 3) | st.sampled_from([-PAGE_BYTES, (1 << 31) - 1]),
        "rows": st.integers(1, 2) | st.integers(0, 4),
        "pitch": st.integers(-40, 40) | st.just(-1 << 31),
    }
    return st.tuples(*(shape[field] for field in params.command_fields)).map(lambda fields: Command(*fields))


def command_beat(command: Command) -> Beat:
    return {field: value % (1 << COUNT_BITS) for field, value in command._asdict().items()} | {
        "address": command.address
    }


def fresh_memory(params: DmaParams, broken: int | None = None) -> Memory:
    """Every beat differs from its neighbours. One in five is faulty, unless `broken` is None."""

    def faulty(address: int) -> bool:
        return address // params.beat_bytes % 5 == broken

    def initial(address: int) -> int:
        junk = zlib.crc32(address.to_bytes(8)) ** (params.beat_bytes // 2)
        return 0 if faulty(address) else junk // 7 % (1 << params.width)  # the RAM answers an error with zeros

    return Memory(initial, faulty)


class _ReadRam(AxiRamRead):
    async def _read(self, address: int, length: int) -> bytes:
        data, response = self.contents.read(address)
        if response:
            raise OSError("a faulty beat")
        return data.to_bytes(length, "little")


class _WriteRam(AxiRamWrite):
    async def _write(self, address: int, data: bytes) -> None:
        lane = address % self.byte_lanes
        if self.contents.write(
            address - lane, int.from_bytes(data, "little") << 8 * lane, (1 << len(data)) - 1 << lane
        ):
            raise OSError("a faulty beat")


def attach_ram(bench: Bench, contents: Memory) -> Any:
    """cocotbext-axi's RAM on `m_axi`, with drawn stalls. Its words and its faults are those of `contents`."""
    reads = "m_axi_ar" in bench.channels
    kind, bus = (_ReadRam, AxiReadBus) if reads else (_WriteRam, AxiWriteBus)
    ram = bench.keep("ram", lambda: kind(bus.from_prefix(bench.dut, "m_axi"), bench.dut.clk, bench.dut.rst, size=1))
    ram.contents = contents
    ram.log.disabled = True
    for name in ("ar", "r") if reads else ("aw", "w", "b"):
        getattr(ram, f"{name}_channel").set_pause_generator(bench.pauses())
    return ram


def bursts(bench: Bench, channel: str) -> list[tuple[int, int]]:
    """The address and beats of each burst so far."""
    return [(beat["addr"], beat["len"] + 1) for beat in bench.channels[channel].beats]


def check_bursts(bench: Bench, channel: str, given: list[Command]) -> None:
    """Bursts are short, stay in a page, and touch only beats that hold a byte of some command."""
    params = bench.params
    allowed = {place - place % params.beat_bytes for command in given for place in places(command, params)}
    for request in bench.channels[channel].beats:
        addresses = Burst(**request).addresses()
        assert len(addresses) <= params.burst_beats and addresses[0] // PAGE_BYTES == addresses[-1] // PAGE_BYTES
        assert allowed.issuperset(addresses), f"{request} reaches outside the commands"
