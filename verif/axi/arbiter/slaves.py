"""Memories to put behind the arbiter's ports."""

import itertools
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

from cocotbext.axi import AxiBus, AxiRam

from bitflume.models.axi.hbm_arbiter import Burst, Memory
from bitflume.models.stream.transport import Beat
from bitflume.verif.kit.bench import Bench


def outside_rams(bench: Bench, contents: dict[int, int]) -> AxiRam:
    """cocotbext-axi's RAM on every port, all with the same contents. Returns the first."""

    def make() -> list[AxiRam]:
        rams: list[AxiRam] = []
        for port in range(bench.params.ports):
            bus = AxiBus.from_prefix(bench.dut, f"m_axi_{port}")
            shared = rams[0].mem if rams else None
            rams.append(AxiRam(bus, bench.dut.clk, bench.dut.rst, size=1 << bench.params.address_bits, mem=shared))
        return rams

    rams = bench.keep("rams", make)
    for ram in rams:
        writes, reads = ram.write_if, ram.read_if
        for channel in (writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel):
            channel.set_pause_generator(bench.pauses())
    for address, data in contents.items():
        rams[0].write(address, data.to_bytes(bench.params.beat_bytes, "little"))
    return rams[0]


def hold_back(bench: Bench, name: str, held: Callable[[], object]) -> None:
    """Keeps a channel that the kit drives paused while `held()`, on top of its drawn stalls."""
    channel = bench.channels[name]
    channel.pauses = (paused or bool(held()) for paused in channel.pauses)


class Slave:
    """Takes any number of bursts and serves their IDs in random order, a beat at a time.

    A write reaches memory only with its response. Nothing is answered until it is `latency` cycles old.
    """

    def __init__(self, bench: Bench, port: int, memory: Memory, seed: int = 0, latency: int = 0) -> None:
        self.bench, self.memory, self.latency = bench, memory, latency
        self.name, self.random = f"m_axi_{port}_", random.Random(seed)
        absent: Any = SimpleNamespace(beats=(), waiting=())  # where no master reads, or none writes
        self.ar, self.r, self.aw, self.w, self.b = (
            bench.channels.get(self.name + name, absent) for name in ("ar", "r", "aw", "w", "b")
        )
        for channel in (self.ar, self.aw, self.w):
            channel.driven = True
        self.reads: defaultdict[int, deque[tuple[int, Beat]]] = defaultdict(deque)
        self.writes: defaultdict[int, deque[tuple[int, list[tuple[int, Beat]]]]] = defaultdict(deque)
        self.reads_taken = self.writes_taken = self.beats_taken = 0
        self.task = bench.start(self.serve())

    def wait_for_data(self) -> None:
        """Takes a write's address only once its data has been offered, as AXI allows."""

        def has_no_data() -> bool:
            return not self.w.stalled and len(self.w.beats) <= _beats(self.aw.beats)

        if f"{self.name}aw" in self.bench.channels:
            hold_back(self.bench, self.aw.label, has_no_data)

    def one_at_a_time(self) -> None:
        """Takes nothing else until the read or write that it has taken is over."""

        def busy() -> bool:
            return len(self.r.beats) < _beats(self.ar.beats) or len(self.b.beats) < len(self.aw.beats)

        hold_back(self.bench, self.ar.label, lambda: busy() or self.ar.cycle % 4 != 0)
        hold_back(self.bench, self.aw.label, lambda: busy() or self.aw.cycle % 4 != 2)
        hold_back(self.bench, self.w.label, lambda: len(self.w.beats) >= _beats(self.aw.beats))

    async def serve(self) -> None:
        for now in itertools.count():
            await self.bench.wait(1)
            self.take_reads(now + self.latency)
            self.take_writes(now + self.latency)
            if len(self.r.waiting) < 2 and (due := self.due(self.reads, now)):
                self.bench.send(self.r.label, [self.reads[self.random.choice(due)].popleft()[1]])
            if not self.b.waiting and (due := self.due(self.writes, now)):
                chosen = self.random.choice(due)
                _, beats = self.writes[chosen].popleft()
                worst = max(self.memory.write(address, beat["data"], beat["strb"]) for address, beat in beats)
                self.bench.send(self.b.label, [{"id": chosen, "resp": int(worst)}])

    @staticmethod
    def due[T](queues: dict[int, deque[tuple[int, T]]], now: int) -> list[int]:
        for drained in [each for each, queue in queues.items() if not queue]:
            del queues[drained]
        return [each for each, queue in queues.items() if queue[0][0] <= now]

    def addresses(self, burst: Burst) -> Iterator[int]:
        beat_bytes = len(self.bench.dut[self.name + ("rdata" if self.ar.beats else "wdata")]) // 8
        return (address - address % beat_bytes for address in burst.addresses())

    def take_reads(self, due: int) -> None:
        for request in self.ar.beats[self.reads_taken :]:
            burst = Burst(**request)
            for index, (data, resp) in enumerate(map(self.memory.read, self.addresses(burst))):
                beat = {"id": burst.id, "data": data, "resp": int(resp), "last": int(index == burst.len)}
                self.reads[burst.id].append((due, beat))
            self.reads_taken += 1

    def take_writes(self, due: int) -> None:
        for request in self.aw.beats[self.writes_taken :]:
            burst = Burst(**request)
            beats = self.w.beats[self.beats_taken : self.beats_taken + burst.len + 1]
            if len(beats) <= burst.len:
                return
            assert [beat["last"] for beat in beats] == [0] * burst.len + [1], f"WLAST is misplaced in {burst}"
            self.writes[burst.id].append((due, list(zip(self.addresses(burst), beats, strict=True))))
            self.writes_taken += 1
            self.beats_taken += len(beats)


def _beats(requests: Iterable[Beat]) -> int:
    return sum(request["len"] + 1 for request in requests)
