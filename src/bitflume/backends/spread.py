"""Products on several compute units: of the `pcg` system, or copies of one kernel."""

import itertools

import numpy as np
from scipy.sparse import csr_array

from bitflume.backends.interface import Backend, Cost, Span, Storage, Vector
from bitflume.packer import Split
from bitflume.packer.assembly import in_memory
from bitflume.packer.division import strips
from bitflume.packer.programs import product_program
from bitflume.platforms.dot_kernel import dot_kernel
from bitflume.platforms.spmv_csr_kernel import spmv_csr_kernel
from bitflume.spec.dot import DotParams
from bitflume.spec.pcg import PcgParams
from bitflume.spec.spmv_csr import CsrParams
from bitflume.spec.stream import BEAT_BYTES

_LEAST_PIECE_BEATS = 512  # a shorter piece does not repay the job that adds the pieces up
_LEAST_STRIP = 1024  # non-zeros
_CSR_ROW = 3  # what a row costs beside its entries, in entries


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
            lines = self.system.read(cu, self.y_line, -(-part.rows // self.banks))
            y[self.split.division.rows(cu)] = lines[: part.rows]
        return y, Cost(self.matrix_bytes, job.cycles, job.stream_cycles)


class SpreadCsr:
    """Each copy of the CSR kernel has a strip of the rows, and x from their first column to their last."""

    def __init__(self, backend: Backend, matrix: csr_array, params: CsrParams, copies: int) -> None:
        self.backend, self.strips, spec = backend, [], spmv_csr_kernel(params)
        for copy, (top, bottom) in enumerate(itertools.pairwise(strips(matrix, copies, _CSR_ROW).bounds)):
            rows = matrix[top:bottom]
            left, right = (int(rows.indices.min()), int(rows.indices.max()) + 1) if rows.nnz else (0, 1)
            strip = csr_array((rows.data, rows.indices - left, rows.indptr), (bottom - top, right - left))
            y, x = (backend.allocate(int(size), copy * spec.ports + spec.writers[0].port) for size in strip.shape)
            self.strips.append((backend.load_csr(strip, params, copy), slice(left, right), x, y))

    @staticmethod
    def copies(backend: Backend, matrix: csr_array, params: CsrParams, cus: int) -> int:
        room = backend.free_ports // spmv_csr_kernel(params).ports
        return max(1, min(cus, room, matrix.shape[0], matrix.nnz // _LEAST_STRIP))

    def __call__(self, x: Vector) -> tuple[Vector, Cost]:
        costs = []
        with self.backend.side_by_side():
            for product, columns, x_there, y_there in self.strips:
                self.backend.write(x_there, x[columns])
                costs.append(product(x_there, y_there))
        sizes, *counts = zip(*costs, strict=True)
        longest = (max(filter(None, each), default=None) for each in counts)
        return np.concatenate([self.backend.read(y) for *_, y in self.strips]), Cost(sum(sizes), *longest)


def dot_piece(backend: Backend, params: DotParams, length: int, cus: int) -> int:
    """The elements for each copy of the dot kernel. Only `pairwise` keeps its bits when split, into whole subtrees."""
    copies = max(1, min(cus, backend.free_ports // dot_kernel(params).ports)) if params.order == "pairwise" else 1
    share = max(-(-length // copies), _LEAST_PIECE_BEATS * params.lanes)
    piece = 1 << (share - 1).bit_length()
    return piece if length >= piece + _LEAST_PIECE_BEATS * params.lanes else length


def spread_dot(backend: Backend, params: DotParams, x: Vector, y: Vector, piece: int) -> np.floating:
    """The first copy then adds up the pieces' sums, as a product with ones."""

    def on(copy: int, *vectors: Vector) -> np.floating:
        spans = []
        for port, values in enumerate(vectors, copy * len(vectors)):
            storage: Storage = backend.allocate(len(values), port)
            backend.write(storage, values)
            spans.append(Span(storage, len(values)))
        return backend.dot(params, spans[0], spans[1], copy)

    with backend.side_by_side():
        starts = enumerate(range(0, len(x), piece))
        sums = np.array([on(copy, x[start : start + piece], y[start : start + piece]) for copy, start in starts])
    return on(0, sums, np.ones_like(sums))
