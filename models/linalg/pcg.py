"""What the `pcg` system does with well-formed programs: the same operations in the same order, without the clock."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflume.models.fp.values import canonical
from bitflume.models.linalg.dot import total
from bitflume.models.linalg.spmv import Beats, Spmv
from bitflume.spec.dot import DotParams
from bitflume.spec.pcg import ACCUMULATORS, INSTRUCTION, LINE_BITS, Factor, Keep, Op, Outcome, PcgParams, Purpose, Send

type Lines = NDArray[np.floating]


class Program:
    """One CU's program. Each segment is decoded once."""

    def __init__(self, beats: Beats, params: PcgParams) -> None:
        self.beats, self.params = beats, params
        self.segments: dict[tuple[int, int], list[SimpleNamespace]] = {}

    def segment(self, start: int, rounds: int) -> list[SimpleNamespace]:
        if (start, rounds) not in self.segments:
            self.segments[start, rounds] = list(self.decode(start * self.params.stripes, rounds * self.params.stripes))
        return self.segments[start, rounds]

    def decode(self, at: int, beats: int) -> Iterator[SimpleNamespace]:
        end = at + beats
        while at < end:
            word = int.from_bytes(self.beats[at].tobytes(), "little")
            now = SimpleNamespace(**{name: word >> low & (1 << size) - 1 for name, (low, size) in INSTRUCTION.items()})
            at += 1
            if now.op == Op.PRODUCT:
                now.matrix = Spmv(self.beats[at : at + now.beats], now.first_lines, self.params.spmv)
                at += now.beats
            yield now


class Job(NamedTuple):
    outcome: Outcome
    history: list[np.floating]  # r·r after each iteration
    cycles: int | None = None  # these two only the hardware knows
    stream_cycles: int | None = None


class Pcg:
    """`memory[cu]` holds the lines of a CU's buffer. The RAMs and scalars last from job to job."""

    def __init__(self, params: PcgParams, active: int, buffer_lines: int) -> None:
        self.params, self.number = params, np.dtype(params.format.dtype).type
        self.memory = np.zeros((active, buffer_lines, params.banks), self.number)
        self.rams = np.zeros((active, len(Keep), params.vector_lines, params.banks), self.number)
        self.sums = np.zeros((active, 2, ACCUMULATORS, params.banks), self.number)
        self.alpha = self.beta = self.weight = self.number(0)

    def write(self, cu: int, line: int, values: Lines) -> None:
        self.memory[cu, line:].ravel()[: len(values)] = values

    def read(self, cu: int, line: int, lines: int) -> Lines:
        return self.memory[cu, line : line + lines].flatten()

    def load(self, programs: Sequence[Beats]) -> list[Program]:
        return [Program(beats, self.params) for beats in programs]

    @np.errstate(all="ignore")
    def run(
        self,
        programs: Sequence[Program],
        entry: int | None = None,
        limit: int = 0,
        threshold: float = 0,
        progress: Callable[[int, float], object] | None = None,
    ) -> Job:
        self.outcome, self.opening, self.stop = Outcome.RUNNING, False, False
        self.history: list[np.floating] = []
        self.sent: list[deque[tuple[SimpleNamespace, Lines]]] = [deque() for _ in programs]
        units = [self.execute(cu, program, entry) for cu, program in enumerate(programs)]
        # Every CU meets the same barriers and answers, so each can run to its next in turn.
        while any([next(unit, False) for unit in units]) or self.sent[0]:  # noqa: C419  # all of them must advance
            while self.sent[0]:
                purpose = self.sent[0][0][0].purpose
                self.judge(purpose, self.gather(), limit, threshold)
                if progress and purpose == Purpose.NORM and self.history:
                    progress(len(self.history), float(self.history[-1]))
        return Job(self.outcome, self.history)

    def execute(self, cu: int, program: Program, entry: int | None) -> Iterator[bool]:
        segments = deque([(0, len(program.beats) // self.params.stripes) if entry is None else (entry, 1)])
        while segments:
            for now in program.segment(*segments.popleft()):
                if now.awaits or now.op == Op.SIGNAL:
                    yield True
                if now.op == Op.JUMP:
                    segments.append((now.stop_start, now.stop_rounds) if self.stop else (now.start, now.rounds))
                elif now.op == Op.DOT:
                    self.accumulate(self.sums[cu, now.set], self.arithmetic(cu, now), now.fresh)
                elif now.op == Op.FOLD:
                    self.deliver(cu, now, self.sums[cu, now.set, : now.count].copy())
                elif now.op == Op.MAP:
                    self.deliver(cu, now, self.arithmetic(cu, now))
                elif now.op == Op.PRODUCT:
                    self.deliver(cu, now, self.product(cu, now))

    def arithmetic(self, cu: int, now: SimpleNamespace) -> Lines:
        first = self.rams[cu, Keep.U, now.first : now.first + now.count]
        second = (self.memory[now.home] if now.from_memory else self.rams[cu, Keep.V])[now.second :][: now.count]
        factors = {Factor.FIRST: first, Factor.BETA: self.beta, Factor.ONE: 1, Factor.MINUS_ONE: -1}
        factors |= {Factor.ALPHA: self.alpha, Factor.MINUS_ALPHA: -self.alpha}
        multiplied, added = (second, first) if now.times_second else (first, second)
        products = factors[now.factor] * multiplied
        return products + added if now.adds else products

    def accumulate(self, sums: Lines, terms: Lines, fresh: bool) -> None:
        if fresh:
            sums[: len(terms)] = 0
        rounds = np.concatenate([sums, terms, np.zeros((-len(terms) % ACCUMULATORS, terms.shape[1]), terms.dtype)])
        sums[:] = np.add.accumulate(rounds.reshape(-1, *sums.shape))[-1]  # unlike `sum`, it promises its order

    def product(self, cu: int, now: SimpleNamespace) -> Lines:
        fetched = now.matrix.lines[now.first_lines :]
        source = self.memory[now.home, now.second :] if now.from_memory else self.rams[cu, Keep.U, now.first :]
        halo = self.memory[fetched >> LINE_BITS, now.second + (fetched & (1 << LINE_BITS) - 1)]
        return now.matrix.from_lines(np.concatenate([source[: now.first_lines], halo]))

    def deliver(self, cu: int, now: SimpleNamespace, lines: Lines) -> None:
        if now.keep != Keep.NOWHERE:
            self.rams[cu, now.keep, now.kept : now.kept + now.count] = lines
        if now.send == Send.MEMORY:
            self.memory[cu, now.sent : now.sent + now.count] = canonical(lines)
        elif now.send == Send.HUB:
            self.sent[cu].append((now, lines))

    def gather(self) -> np.floating:
        packet = []
        for queue in self.sent:
            now, lines = queue.popleft()
            packet.append(lines)
            if now.closes:
                break
        return total(np.concatenate(packet).ravel(), DotParams(self.params.dtype))

    def judge(self, purpose: int, value: np.floating, limit: int, threshold: float) -> None:
        self.conclude(Outcome.OVERFLOW, not np.isfinite(value))
        if purpose == Purpose.CURVATURE:
            self.conclude(Outcome.SINGULAR if value == 0 else Outcome.INDEFINITE, value <= 0)
            self.alpha = self.weight / value
            self.conclude(Outcome.OVERFLOW, not np.isfinite(self.alpha))
        elif purpose == Purpose.NORM:
            self.history += [value] * (not self.opening)
            self.conclude(Outcome.CONVERGED, value <= self.number(threshold) or self.weight == 0)
            self.conclude(Outcome.LIMIT, len(self.history) >= limit)
            self.stop = self.outcome != Outcome.RUNNING
        else:
            self.beta, self.weight = value / self.weight if purpose == Purpose.WEIGHT else self.number(0), value
            self.conclude(Outcome.OVERFLOW, not np.isfinite(self.beta))
        self.opening = purpose == Purpose.FIRST_WEIGHT

    def conclude(self, outcome: Outcome, reached: object) -> None:
        if reached and self.outcome == Outcome.RUNNING:
            self.outcome = outcome
