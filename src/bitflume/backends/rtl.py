"""Runs the exported kernels in the Verilator harness, or on a board."""

import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from bitflume.backends.interface import Cost, Product, Span, Vector, ports_apart
from bitflume.board import Board
from bitflume.models.stream.checksum import checksum
from bitflume.packer import PackedMatrix
from bitflume.platforms import Card
from bitflume.platforms.dot_kernel import dot_kernel
from bitflume.platforms.graph_kernel import vector_kernel
from bitflume.platforms.pcg_kernel import pcg_kernel
from bitflume.platforms.spmv_csr_kernel import spmv_csr_kernel
from bitflume.platforms.spmv_kernel import fit_to_card, spmv_kernel
from bitflume.runtime import Kernel, View, deal_stripes
from bitflume.runtime.kernel import Allocation, Registers
from bitflume.runtime.pcg import PcgSystem
from bitflume.runtime.spmv_csr import CsrMatrix
from bitflume.sim import Counters, Hardware, Simulator
from bitflume.spec.dot import DotParams
from bitflume.spec.fp import FloatParams, Format
from bitflume.spec.kernel import KernelSpec
from bitflume.spec.pcg import PcgParams
from bitflume.spec.spmv import SpmvParams
from bitflume.spec.spmv_csr import CsrParams
from bitflume.spec.vector import VectorParams


class RtlBackend:
    def __init__(self, card: Card, fmt: Format, xclbin: str | Path | None = None) -> None:
        self.simulator: Hardware = Simulator(card) if xclbin is None else Board(card, xclbin)
        self.format = fmt
        self.kernels: dict[tuple[FloatParams, int], Kernel] = {}
        self.systems: dict[PcgParams, Registers] = {}
        self.cycles: int | None = 0
        self.bytes_moved = 0  # at the memory ports, by all jobs so far
        self.free_ports = ports_apart(card) if xclbin is None else 0  # an xclbin has one copy of each kernel
        self.start: int | None = None  # of the jobs that run side by side

    @contextmanager
    def side_by_side(self) -> Iterator[None]:
        self.start = self.cycles
        try:
            yield
        finally:
            self.start = None

    def close(self) -> None:
        self.simulator.close()

    def check_fits(self, sizes: Mapping[str, int]) -> None:
        self.simulator.allocator.check_fits(sizes)

    def allocate(self, length: int, channel: int) -> Allocation:
        return Allocation(self.simulator, length * self.format.width // 8, channel)

    def write(self, storage: Allocation, values: Vector) -> None:
        storage.buffer.write(values)

    def read(self, storage: Allocation) -> Vector:
        return storage.buffer.read(self.format.dtype)

    def map(self, params: VectorParams, result: Span, **inputs: Span | np.floating) -> None:
        arguments = {name: _view(value) if isinstance(value, Span) else value for name, value in inputs.items()}
        self.count(self.kernel(params).run(result=_view(result), **arguments).counters)

    def dot(self, params: DotParams, x: Span, y: Span, copy: int = 0) -> np.floating:
        results, counters = self.kernel(params, copy).run(x=_view(x), y=_view(y))
        self.count(counters)
        return np.array([results["value"]], self.format.bits_dtype).view(self.format.dtype)[0]

    def load_packed(self, packed: PackedMatrix) -> Product:
        params, ports = packed.params, fit_to_card(packed.params, self.simulator.card).matrix_ports
        stripes = []
        for channel, data in enumerate(deal_stripes(packed.beats, ports)):
            stripes.append(Allocation(self.simulator, len(data), channel))
            stripes[-1].buffer.write(data)
        first, expected = min(packed.shape[1], packed.first_lines * params.banks), checksum(packed.beats)

        def product(x: Allocation, y: Allocation) -> Cost:
            matrix = [stripe.buffer for stripe in stripes] if ports > 1 else stripes[0].buffer
            job = self.kernel(params).run(matrix=matrix, x=View(x.buffer, first), y=y.buffer, matrix_checksum=expected)
            return self.cost(job.counters, ports)

        return product

    def load_csr(self, matrix: csr_array, params: CsrParams, copy: int = 0) -> Product:
        kernel = self.kernel(params, copy)
        resident = CsrMatrix(self.simulator, kernel, matrix, first_port=copy * kernel.spec.ports)

        def product(x: Allocation, y: Allocation) -> Cost:
            return self.cost(resident.multiply(x.buffer, y.buffer), matrix_ports=2)

        weakref.finalize(product, resident.free)
        return product

    def open_system(self, params: PcgParams, active: int, lines: int) -> PcgSystem:
        if params not in self.systems:
            self.systems[params] = Registers(self.simulator, pcg_kernel(params))
        return PcgSystem(self.simulator, self.systems[params], params, active, lines, self.count)

    def kernel(self, params: FloatParams, copy: int = 0) -> Kernel:
        if (params, copy) not in self.kernels:
            spec = self.declaration(params)
            self.kernels[params, copy] = Kernel(self.simulator, spec, range(copy * spec.ports, (copy + 1) * spec.ports))
        return self.kernels[params, copy]

    def count(self, counters: Counters) -> None:
        so_far = self.cycles or 0
        self.cycles = max(so_far, (so_far if self.start is None else self.start) + counters.cycles)
        self.bytes_moved += counters.bytes_read + counters.bytes_written

    def cost(self, counters: Counters, matrix_ports: int) -> Cost:
        """The first `matrix_ports` ports read the matrix and nothing else."""
        self.count(counters)
        reads = counters.reads[:matrix_ports]
        return Cost(sum(port.bytes for port in reads), counters.cycles, counters.read_span(range(matrix_ports)))

    def declaration(self, params: FloatParams) -> KernelSpec:
        match params:
            case SpmvParams():
                return spmv_kernel(fit_to_card(params, self.simulator.card))
            case CsrParams():
                return spmv_csr_kernel(params)
            case DotParams():
                return dot_kernel(params)
        assert isinstance(params, VectorParams)
        return vector_kernel(params)


def _view(span: Span) -> View:
    return View(span.storage.buffer, span.length, span.first, span.step)
