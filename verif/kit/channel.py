"""Watches one valid/ready channel of the block under test, and drives it when a test uses it."""

from collections import deque
from collections.abc import Callable
from typing import Any

from cocotb.triggers import RisingEdge
from cocotb_bus.monitors import BusMonitor

from bitflume.models.stream.transport import Beat
from bitflume.verif.kit.timing import Stalls


class Channel(BusMonitor):
    """Holds the block to the handshake rules that `bitflume.ip.hdl.Channel` states, and to having no X."""

    def __init__(self, dut: Any, stem: str, fields: list[str], is_output: bool, fail: Callable[[str], None]) -> None:
        self._signals = {field: stem + field for field in (*fields, "valid", "ready")}
        self.label = stem.removesuffix("_t")
        self.fields, self.is_output, self.fail = fields, is_output, fail
        self.driven = False  # by the kit; otherwise by a bus model, or by nobody
        self.restart(Stalls())
        super().__init__(dut, None, dut.clk)
        self.name = self.label

    def restart(self, stalls: Stalls) -> None:
        self.stalls, self.pauses = stalls, stalls.pauses()
        self.waiting: deque[Beat] = deque()  # to be sent
        self.beats: list[Beat] = []  # all that moved
        self.cycles: list[int] = []  # when they moved
        self.stalled: Beat | None = None
        self.cycle = 0
        self.offering = False
        self.stop_scoring()
        if self.driven:
            (self.bus.ready if self.is_output else self.bus.valid).value = 0

    def stop_scoring(self) -> None:
        self._callbacks = [self.beats.append]

    def state(self) -> str:
        levels = f"valid={self.bus.valid.value} ready={self.bus.ready.value}"
        return f"{self.label}: {levels}, {len(self.beats)} beats moved, {len(self.waiting)} left to send"

    async def _monitor_recv(self) -> None:
        edge = RisingEdge(self.clock)
        while True:
            await edge
            self.cycle += 1
            valid, ready = str(self.bus.valid.value), str(self.bus.ready.value)
            try:
                self.check(valid, ready)
            except AssertionError as error:
                self.fail(f"{self.label}, cycle {self.cycle}: {error}")
            if self.driven:
                self.drive(valid == "1", ready == "1")

    def check(self, valid: str, ready: str) -> None:
        name, level = ("valid", valid) if self.is_output else ("ready", ready)
        assert level in "01", f"{name} is {level}"
        held, self.stalled = self.stalled, None
        if str(self.entity.rst.value) == "1":
            assert level == "0", f"{name} is high during reset"
            return
        if valid != "1":
            assert held is None, "valid fell before ready"
        elif self.is_output or ready == "1":
            beat = self.sample()
            assert held in (None, beat), f"the payload changed while stalled, from {show(held)} to {show(beat)}"
            if ready == "1":
                self.cycles.append(self.cycle)
                self._recv(beat)
            else:
                self.stalled = beat

    def sample(self) -> Beat:
        beat = {}
        for field in self.fields:
            digits = str(getattr(self.bus, field).value)
            try:
                beat[field] = int(digits, 2)
            except ValueError:
                raise AssertionError(f"{field} is undefined while valid: {digits}") from None
        return beat

    def drive(self, valid: bool, ready: bool) -> None:
        paused = next(self.pauses)
        if self.is_output:
            self.bus.ready.value = not paused and (valid or not self.stalls.waits_for_valid)
        elif not self.offering or (valid and ready):
            self.offering = bool(self.waiting) and not paused
            self.bus.valid.value = self.offering
            beat = self.waiting.popleft() if self.offering else None
            for field in self.fields:
                signal = getattr(self.bus, field)
                # Between beats the payload is junk, which the block must ignore.
                signal.value = beat[field] if beat else (1 << len(signal)) // (3 if self.cycle & 2 else 2)


def show(beat: Beat | None) -> str:
    return "nothing" if beat is None else " ".join(f"{field}={value:#x}" for field, value in beat.items())
