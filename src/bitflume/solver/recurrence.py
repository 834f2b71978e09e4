"""The PCG recurrence on the `pcg` system. On one card the host only starts it; between cards it also carries data."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.models.linalg.pcg import Job
from bitflume.packer import Split
from bitflume.packer.programs import Entry, Layout, residual_program, solver_program
from bitflume.solver.cards import Cards
from bitflume.solver.problem import Problem
from bitflume.spec.errors import InputError
from bitflume.spec.pcg import Outcome, PcgParams
from bitflume.spec.stream import BEAT_BYTES

type Vector = NDArray[np.floating]
type Progress = Callable[[int, float], object] | None  # iterations, and r·r

_LONGEST_JOB = 1 << 20  # iterations, which bounds the history's buffer


class Recurrence:
    """`split` is what `problem.pack` gave."""

    def __init__(self, problem: Problem, params: PcgParams, split: Split, cards: Cards) -> None:
        self.problem, self.split, self.cards, backend = problem, split, cards, problem.device.backend
        self.layout = layout = Layout(split.holdings, split.division, params)
        self.cus = range(len(split.parts))
        exported = split.division.exported[split.recipe.local]
        programs = [solver_program(cu, split.parts[cu], int(exported[cu]), layout) for cu in self.cus]
        sizes = {"the packed matrix": max(each.nbytes for each in programs), "the vectors": layout.lines * BEAT_BYTES}
        backend.check_fits({name: size * len(programs) for name, size in sizes.items()})
        self.system = backend.open_system(params, len(programs), layout.lines)
        self.programs = self.system.load(programs)
        self.halo = cards.halo(split)
        self.history: list[float] = []  # r·r after each iteration

    def assign(self, **vectors: Vector) -> None:
        for name, values in vectors.items():
            for cu, held in enumerate(self.split.holdings):
                self.system.write(cu, self.layout.memory(name).line, held.spread(values))

    def x(self) -> Vector:
        own = np.concatenate([self.own("x", cu, len(held.own)) for cu, held in enumerate(self.split.holdings)])
        x = np.empty(len(self.problem.b), own.dtype)
        x[self.split.division.numbering] = self.cards.concatenate(own)
        return x

    def own(self, name: str, cu: int, rows: int) -> Vector:
        return self.system.read(cu, self.layout.memory(name).line, -(-rows // self.layout.params.banks))[:rows]

    def take_true_residual(self) -> None:
        if self.layout.hosted:
            self.exchange_halos("x")
        self.system.run(self.residual_programs)

    @cached_property
    def residual_programs(self) -> Any:
        parts = self.problem.as_given(self.split)
        return self.system.load([residual_program(cu, part, self.layout) for cu, part in enumerate(parts)])

    def iterate(self, limit: int, threshold: float, progress: Progress, pause: Callable[[], object] | None) -> None:
        """Starts afresh from r, and runs until r·r ≤ `threshold` or for `limit` iterations. x is in memory at the end,
        and whenever `pause` is called, which is after each iteration."""
        end, entry, outcome = len(self.history) + limit, Entry.START, Outcome.LIMIT
        while outcome == Outcome.LIMIT and len(self.history) < end:
            before = len(self.history)
            count = min(end - before, 1 if pause or self.layout.hosted else _LONGEST_JOB)

            def report(iterations: int, norm: float, before: int = before) -> None:
                if progress:
                    progress(before + iterations, norm)

            if self.layout.hosted:
                job = self.step_together(entry, threshold, report)
            else:
                job = self.checked(self.system.run(self.programs, entry, count, threshold, progress and report))
            self.history += map(float, job.history)
            entry, outcome = Entry.ITERATE, job.outcome
            if self.layout.hosted and (pause or outcome != Outcome.LIMIT or len(self.history) == end):
                self.system.run(self.programs, Entry.FINISH)
            if pause and job.history:
                pause()

    def step_together(self, entry: Entry, threshold: float, progress: Progress) -> Job:
        """One iteration on several cards. Each hub gets the same sums, so all decide alike."""
        run = self.system.run
        if entry == Entry.START:
            run(self.programs, Entry.START)
            self.exchange_sums(2)
            if (job := self.checked(run(self.programs, Entry.OPEN, 1, threshold))).outcome != Outcome.RUNNING:
                return job
        self.exchange_halos("p")
        run(self.programs, Entry.ITERATE)
        self.exchange_sums(1)
        self.checked(run(self.programs, Entry.UPDATE))
        self.exchange_sums(2)
        return self.checked(run(self.programs, Entry.TURN, 1, threshold, progress))

    def exchange_sums(self, sets: int) -> None:
        layout, lines = self.layout, self.layout.sum_lines[self.split.recipe.local.start :]
        own = [
            np.concatenate([self.system.read(cu, layout.sums(k).line, lines[cu]) for cu in self.cus])
            for k in range(sets)
        ]
        self.system.write(0, layout.all_sums(0).line, self.cards.concatenate(np.array(own)).ravel())

    def exchange_halos(self, name: str) -> None:
        exported = self.split.division.exported[self.split.recipe.local]
        ghosts = self.halo([self.own(name, cu, exported[cu]) for cu in self.cus])
        for cu, (held, values) in enumerate(zip(self.split.holdings, ghosts, strict=True)):
            self.system.write(cu, self.layout.memory(name).line + held.own_lines, values)

    def checked(self, job: Job) -> Job:
        iteration, dtype = len(self.history) + max(1, len(job.history)), self.problem.device.dtype
        if job.outcome in (Outcome.INDEFINITE, Outcome.SINGULAR):
            rounded = " with its values rounded to f32" if self.layout.params.mixed else ""
            raise InputError(
                f"the matrix is not positive definite in {dtype}{rounded}, as CG needs: iteration {iteration} found a "
                f"direction p with p·Ap {'= 0' if job.outcome == Outcome.SINGULAR else '< 0'}"
            )
        if job.outcome == Outcome.OVERFLOW:
            raise InputError(
                f"the solve overflowed {dtype} in iteration {iteration}: "
                "the matrix is singular, or too badly scaled for this precision"
            )
        return job
