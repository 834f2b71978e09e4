"""What a back end offers. Both give the same bits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bitflume.models.linalg.pcg import Job
from bitflume.packer import PackedMatrix
from bitflume.platforms import Card
from bitflume.spec.dot import DotParams
from bitflume.spec.pcg import PcgParams
from bitflume.spec.spmv_csr import CsrParams
from bitflume.spec.vector import VectorParams

type Storage = Any  # a back end's own kind of vector, freed when it is dropped
type Vector = NDArray[np.floating]


class Span(NamedTuple):
    """`length` elements of a vector, `step` apart. As in BLAS, a negative step walks them from the far end."""

    storage: Storage
    length: int
    step: int = 1

    @property
    def first(self) -> int:
        return max(0, -self.step * (self.length - 1)) if self.length else 0


class Cost(NamedTuple):
    """Of one product. Cycles are counted at the ports of the simulated Verilog, and are None on the model."""

    matrix_bytes: int
    cycles: int | None = None
    stream_cycles: int | None = None


type Product = Callable[[Storage, Storage], Cost]  # (x, y)


class System(Protocol):
    """The `pcg` system, with a buffer of vectors for each active CU. Places in a buffer count lines."""

    def write(self, cu: int, line: int, values: Vector) -> None: ...

    def read(self, cu: int, line: int, lines: int) -> Vector: ...

    def load(self, programs: Sequence[NDArray[np.uint64]]) -> Any: ...

    def run(
        self,
        programs: Any,
        entry: int | None = None,
        limit: int = 0,
        threshold: float = 0,
        progress: Callable[[int, float], object] | None = None,
    ) -> Job: ...


class Backend(Protocol):
    """A `copy` is one of several instances of a kernel, each on the ports after those of the last."""

    cycles: int | None  # of all jobs so far
    free_ports: int  # those that copies may use, each with a channel of its own

    def side_by_side(self) -> AbstractContextManager[None]:
        """The jobs in it run on different copies, and take as long as the longest."""

    def close(self) -> None: ...

    def check_fits(self, sizes: Mapping[str, int]) -> None: ...

    def allocate(self, length: int, channel: int) -> Storage: ...

    def write(self, storage: Storage, values: Vector) -> None: ...

    def read(self, storage: Storage) -> Vector: ...

    def map(self, params: VectorParams, result: Span, **inputs: Span | np.floating) -> None: ...

    def dot(self, params: DotParams, x: Span, y: Span, copy: int = 0) -> np.floating: ...

    def load_packed(self, packed: PackedMatrix) -> Product: ...

    def open_system(self, params: PcgParams, active: int, lines: int) -> System: ...

    def load_csr(self, matrix: csr_array, params: CsrParams, copy: int = 0) -> Product: ...


def ports_apart(card: Card) -> int:
    """0 where ports share a channel, since kernels are timed apart and would there slow each other."""
    return card.ports if card.channels >= card.ports else 0
