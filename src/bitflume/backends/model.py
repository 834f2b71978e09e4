"""Runs the bit-exact models on arrays. It needs no simulator."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from scipy.sparse import csr_array

from bitflume.backends.interface import Cost, Product, Span, Vector, ports_apart
from bitflume.models.datapath import evaluate
from bitflume.models.linalg.dot import dot
from bitflume.models.linalg.pcg import Pcg
from bitflume.models.linalg.spmv import Spmv
from bitflume.models.linalg.spmv_csr import spmv_csr
from bitflume.packer import PackedMatrix
from bitflume.platforms import Allocator, Card
from bitflume.spec.dot import DotParams
from bitflume.spec.fp import Format
from bitflume.spec.pcg import PcgParams
from bitflume.spec.spmv_csr import INDEX_BITS, CsrParams
from bitflume.spec.stream import BEAT_BYTES
from bitflume.spec.vector import VectorParams


class ModelBackend:
    cycles: int | None = None

    def __init__(self, card: Card, fmt: Format) -> None:
        self.card, self.format, self.free_ports = card, fmt, ports_apart(card)

    def side_by_side(self) -> AbstractContextManager[None]:
        return nullcontext()

    def close(self) -> None:
        pass

    def check_fits(self, sizes: Mapping[str, int]) -> None:
        Allocator(self.card).check_fits(sizes)

    def allocate(self, length: int, channel: int) -> Vector:
        return np.empty(length, self.format.dtype)

    def write(self, storage: Vector, values: Vector) -> None:
        storage[:] = values

    def read(self, storage: Vector) -> Vector:
        return storage.copy()

    def map(self, params: VectorParams, result: Span, **inputs: Span | np.floating) -> None:
        arrays = {name: _view(value) if isinstance(value, Span) else value for name, value in inputs.items()}
        _view(result)[:] = evaluate(params.graph, **arrays)["result"]

    def dot(self, params: DotParams, x: Span, y: Span, copy: int = 0) -> np.floating:
        return dot(_view(x), _view(y), params)

    def load_packed(self, packed: PackedMatrix) -> Product:
        model, cost = Spmv(packed.beats, packed.first_lines, packed.params), Cost(packed.nbytes)

        def product(x: Vector, y: Vector) -> Cost:
            y[:] = model(x)
            return cost

        return product

    def open_system(self, params: PcgParams, active: int, lines: int) -> Pcg:
        return Pcg(params, active, lines)

    def load_csr(self, matrix: csr_array, params: CsrParams, copy: int = 0) -> Product:
        sizes = [matrix.data.nbytes, *(count * INDEX_BITS // 8 for count in (matrix.nnz, len(matrix.indptr)))]
        cost = Cost(sum(size + -size % BEAT_BYTES for size in sizes))

        def product(x: Vector, y: Vector) -> Cost:
            y[:] = spmv_csr(matrix.indptr, matrix.indices, matrix.data, x, params)
            return cost

        return product


def _view(span: Span) -> Vector:
    if span.step == 0:
        return np.broadcast_to(span.storage[:1], span.length) if span.length else span.storage[:0]
    return span.storage[span.first :: span.step][: span.length]
