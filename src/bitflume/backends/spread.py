"""A product on several compute units of the `pcg` system."""

import numpy as np

from bitflume.backends.interface import Backend, Cost, Vector
from bitflume.packer import Split
from bitflume.packer.assembly import in_memory
from bitflume.packer.programs import product_program
from bitflume.spec.pcg import PcgParams
from bitflume.spec.stream import BEAT_BYTES


class SpreadProduct:
    """Each CU has the elements of x that it needs, and then its rows of y, in a channel of its own."""

    def __init__(self, backend: Backend, params: PcgParams, split: Split) -> None:
        self.split, self.banks = split, params.banks
        self.y_line = max(held.lines for held in split.holdings)
        y_lines = max(part.rows for part in split.parts) // self.banks + 1
        programs = [product_program(cu, part, in_memory(self.y_line), params) for cu, part in enumerate(split.parts)]
        self.matrix_bytes = sum(map(len, programs)) * BEAT_BYTES
        self.system = backend.open_system(params, len(programs), self.y_line + y_lines)
        self.programs = self.system.load(programs)

    def __call__(self, x: Vector) -> tuple[Vector, Cost]:
        for cu, held in enumerate(self.split.holdings):
            self.system.write(cu, 0, held.spread(x))
        job = self.system.run(self.programs)
        y = np.empty(len(self.split.division.numbering), x.dtype)
        for cu, part in enumerate(self.split.parts):
            y[self.split.division.rows(cu)] = self.system.read(cu, self.y_line, -(-part.rows // self.banks))[
                : part.rows
            ]
        return y, Cost(self.matrix_bytes, job.cycles, job.stream_cycles)
