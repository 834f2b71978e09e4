"""A whole solve as the `pcg` system meets it: the contents of its buffers, and the values of its registers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bitflume.models.linalg.pcg import Job, Pcg
from bitflume.packer import Split
from bitflume.packer.images import job_registers, stripe_images
from bitflume.packer.programs import Entry
from bitflume.solver.cards import Cards
from bitflume.solver.problem import Problem
from bitflume.solver.recurrence import Recurrence
from bitflume.spec.pcg import PcgParams


@dataclass(frozen=True)
class SolveImages:
    """One job, from x = 0. Row i of x ends as element `places[i, 1]` of `vectors_<places[i, 0]>`, times 2^`shift`."""

    buffers: dict[str, NDArray[np.generic]]
    registers: dict[str, int]  # all but the buffers' addresses
    places: NDArray[np.uint32]
    shift: int
    b_norm: float  # as scaled


class ModelledSolve:
    """Sets a problem up on the model back end, whose memory is then the image."""

    def __init__(self, problem: Problem, params: PcgParams, split: Split, rtol: float, limit: int) -> None:
        self.recurrence = recurrence = Recurrence(problem, params, split, Cards(None))
        assert isinstance(recurrence.system, Pcg)
        self.model, b = recurrence.system, problem.scaled(problem.b)
        recurrence.assign(b=b, r=b, x=np.zeros_like(b), m=problem.m)
        b_norm = math.ldexp(problem.b_norm, problem.shift)
        self.limit, self.threshold = limit, (rtol * b_norm) ** 2

        beats, lines = [each.beats for each in recurrence.programs], recurrence.layout.lines
        programs = dict(stripe_images(beats, params))
        registers = job_registers(params, [len(each) for each in beats], lines, Entry.START, limit, self.threshold)
        history = np.zeros(registers["history_lines"] * params.banks, problem.dtype)
        places = np.empty((len(b), 2), np.uint32)
        for cu, held in enumerate(split.holdings):
            places[held.own, 0] = cu
            places[held.own, 1] = recurrence.layout.memory("x").line * params.banks + np.arange(len(held.own))
        buffers = programs | self.vectors() | {"history": history}
        self.images = SolveImages(buffers, registers, places, -problem.shift, b_norm)

    def vectors(self) -> dict[str, NDArray[np.generic]]:
        return {f"vectors_{cu}": lines.flatten() for cu, lines in enumerate(self.model.memory)}

    def run(self) -> Job:
        """`vectors` then gives what the job leaves in memory."""
        return self.model.run(self.recurrence.programs, Entry.START, self.limit, self.threshold)
