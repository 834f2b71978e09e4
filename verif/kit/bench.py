"""What a property sees of the simulation: the block, its channels, a scoreboard, the clock and reset."""

import itertools
import logging
import re
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.task import Task
from cocotb.triggers import ClockCycles, Event, First, RisingEdge, Timer
from cocotb_bus.scoreboard import Scoreboard

from bitflume.export import Port
from bitflume.export.handshakes import handshakes
from bitflume.models.stream.transport import Beat
from bitflume.spec.errors import InputError
from bitflume.verif.kit.beats import kept
from bitflume.verif.kit.channel import Channel, show
from bitflume.verif.kit.timing import Stalls, Timing

PERIOD_NS = 10


class Bench:
    def __init__(self, dut: Any, ports: Iterable[Port], params: Any) -> None:
        self.dut, self.params = dut, params
        self.failed, self.failure = Event(), ""
        self.kept: dict[str, Any] = {}
        self.tasks: list[Task[Any]] = []
        by_name = {port.name: port for port in ports}
        for port in by_name.values():
            if not port.is_output:
                dut[port.name].value = port.name == "rst"
        logging.getLogger("cocotb").setLevel(logging.WARNING)
        Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)
        self.channels = {
            each.label: Channel(dut, each.stem, list(each.fields), each.is_output, self.fail)
            for each in handshakes(by_name.values())
        }
        self.restart(Timing())
        # Static switchbox tracks have no handshake, and a bus with none may be undefined until it is due.
        flags = [name for name, port in by_name.items() if port.is_output and port.width == 1 and "_axi" not in name]
        if flags and "icarus" in cocotb.SIM_NAME.lower():
            cocotb.start_soon(self._watch(flags))

    async def _watch(self, flags: list[str]) -> None:
        while True:
            await RisingEdge(self.dut.clk)
            for name in flags:
                if str(self.dut.rst.value) == "0" and not self.dut[name].value.is_resolvable:
                    self.fail(f"{name} is undefined")

    def send(self, port: str, beats: Iterable[Beat]) -> None:
        """Queues beats for an input stream, and returns at once."""
        self.channels[port].driven = True
        self.channels[port].waiting.extend(beats)

    def expect(self, port: str, beats: Iterable[Beat]) -> None:
        """Queues what an output stream must carry. Only the fields given, and the bytes kept, are compared."""
        channel = self.channels[port]
        channel.driven = True
        if channel not in self.scoreboard.expected:
            due: list[Beat] = []

            def compare(beat: Beat) -> None:
                assert due, f"{show(beat)} came when nothing was due"
                wanted = kept(due.pop(0))
                got = {field: value for field, value in kept(beat).items() if field in wanted}
                assert got == wanted, (
                    f"beat {len(channel.beats) - 1} is\n  {show(got)}\nbut should be\n  {show(wanted)}"
                )

            self.scoreboard.add_interface(channel, due, compare_fn=compare)
        self.scoreboard.expected[channel].extend(beats)

    async def receive(self, port: str, count: int | None = None) -> list[Beat]:
        """The next `count` beats of an output stream; by default, those up to `last`."""
        channel = self.channels[port]
        channel.driven = True
        beats: list[Beat] = []
        while len(beats) < count if count is not None else not (beats and beats[-1]["last"]):
            await self.until(lambda: self.received.get(port, 0) < len(channel.beats))
            beats.append(channel.beats[self.received.get(port, 0)])
            self.received[port] = self.received.get(port, 0) + 1
        return beats

    async def drain(self, linger: int = 20) -> None:
        """Waits until all is sent and all that was expected has come, then `linger` cycles for stray beats."""
        await self.until(
            lambda: (
                not any(self.scoreboard.expected.values())
                and not any(channel.waiting or channel.offering for channel in self.channels.values())
            )
        )
        await self.wait(linger)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await RisingEdge(self.dut.clk)

    async def wait(self, cycles: int) -> None:
        await ClockCycles(self.dut.clk, cycles)

    async def out_of_reset(self) -> None:
        await self.until(lambda: str(self.dut.rst.value) == "0")

    async def reset(self) -> None:
        """A reset of one cycle, at a moment of the test's choice. It forgets all that was sent and expected."""
        await self._enter_reset(self.timing)
        await self.wait(1)
        self.dut.rst.value = 0
        await Timer(1, "ns")

    async def _enter_reset(self, timing: Timing) -> None:
        await RisingEdge(self.dut.clk)
        self.dut.rst.value = 1
        await Timer(1, "ns")
        self.restart(timing)

    def pauses(self) -> Iterator[bool]:
        """The next drawn stall pattern, for a cocotbext-axi model's `set_pause_generator`."""
        return next(self.stalls).pauses()

    def keep[T](self, name: str, make: Callable[[], T]) -> T:
        """Makes a bus model once, since it cannot be taken down between examples."""
        if name not in self.kept:
            self.kept[name] = make()
        return self.kept[name]

    def start(self, work: Coroutine[Any, Any, object]) -> Task[None]:
        """Runs `work` beside the property, until the example ends. If it raises, the example fails."""

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self.fail(f"{type(error).__name__}: {error}", error)

        self.tasks.append(cocotb.start_soon(guarded()))
        return self.tasks[-1]

    def fail(self, reason: str, cause: Exception | None = None) -> None:
        if not self.failed.is_set():
            self.failure, self.cause = reason, cause
            self.failed.set()

    def restart(self, timing: Timing) -> None:
        self.timing, self.stalls = timing, itertools.cycle(timing.stalls or [Stalls()])
        self.scoreboard = Scoreboard(self.dut)
        self.received: dict[str, int] = {}
        for channel in self.channels.values():
            channel.restart(next(self.stalls))

    async def run(
        self, body: Callable[[], Coroutine[Any, Any, None]], timing: Timing, max_cycles: int, spells: int = 1
    ) -> None:
        """Runs one example: perhaps a run that reset cuts short, then a whole one.

        That gets up to `spells` of `max_cycles`, for as long as beats move in each.
        """
        self.failed.clear()
        if timing.reset_after is not None:
            await self.attempt(body, timing, timing.reset_after)
        if hang := await self.attempt(body, timing, max_cycles, spells):
            raise AssertionError(f"not done after {max_cycles} cycles\n{hang}")

    async def attempt(
        self, body: Callable[[], Coroutine[Any, Any, None]], timing: Timing, cycles: int, spells: int = 1
    ) -> str:
        """Resets the block and runs `body`. If it is not done in time, returns the state of the channels."""
        await self._enter_reset(timing)
        if timing.starts_in_reset:
            await self.wait(1)
            task = self.start(body())
            await self.wait(2)
        else:
            await self.wait(1)
        self.dut.rst.value = 0
        if not timing.starts_in_reset:
            await Timer(1, "ns")
            task = self.start(body())
        for _ in range(spells):
            moved = [len(channel.beats) for channel in self.channels.values()]
            await First(task.complete, self.failed.wait(), Timer(cycles * PERIOD_NS, "ns"))
            if task.done() or self.failed.is_set() or moved == [len(each.beats) for each in self.channels.values()]:
                break
        hang = "" if task.done() else "\n".join(channel.state() for channel in self.channels.values())
        while self.tasks:
            self.tasks.pop().cancel()
        for channel in self.channels.values():
            channel.stop_scoring()  # the cycle before the next reset belongs to no example
        if self.failed.is_set():
            raise AssertionError(self.failure) from self.cause
        return hang


def attach(dut: Any, inputs: Iterable[str], outputs: Iterable[str]) -> Bench:
    """A bench on any design with `clk`, `rst` and these AXI4-Streams, such as `s_axis_x`. It starts the clock."""
    ports = [Port("clk", 1, False), Port("rst", 1, False)]
    for streams, is_output in ((inputs, False), (outputs, True)):
        for stream in streams:
            names = [name for name, _ in dut._items() if re.fullmatch(rf"{stream}_t[a-z]+", name)]
            if not {f"{stream}_tvalid", f"{stream}_tready"} <= set(names):
                raise InputError(f"{dut._name} has no stream {stream}: it needs {stream}_tvalid and {stream}_tready")
            ports += [Port(name, len(dut[name]), is_output != name.endswith("_tready")) for name in names]
    return Bench(dut, ports, None)
