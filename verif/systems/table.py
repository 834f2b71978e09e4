"""The systems, and the card that they are tried on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bitflume.platforms import load_card
from bitflume.sim import Buffer, Simulator
from bitflume.spec.dot import DotParams
from bitflume.spec.dsp import MacParams
from bitflume.spec.fft import FftKernelParams
from bitflume.spec.pcg import PcgParams
from bitflume.spec.satellites import SatelliteParams
from bitflume.spec.vector import AxpyParams, CopyParams, VmulParams, XpayParams
from bitflume.verif.systems import kernels, routines

TINY_PCG = PcgParams(window=256, cus=3, stripes=2, port_limit=5, vector_lines=32)
"""Its RAMs are so small that small matrices spill, and need several panels."""


class Scattered(Simulator):
    """A U55C with a terabyte of memory, over all of which it scatters buffers."""

    def __init__(self, seed: int = 0) -> None:
        card = load_card("u55c")
        super().__init__(replace(card, memory=replace(card.memory, channel_mib=(1 << 15) - 1)), seed)
        self.random = np.random.default_rng(seed)
        for channel in range(card.channels):
            super().allocate(int(self.random.integers(1 << 20)), channel)

    def allocate(self, nbytes: int, channel: int = 0) -> Buffer:
        return super().allocate(nbytes, int(self.random.integers(self.card.channels)))


class System(NamedTuple):
    """Its strings are regular expressions for the names of registers, and of the buffers that they point to.

    A kernel cannot tell that an address or one of its `extents` is wrong, since they say where its buffers lie.
    Any value of its `operands` makes a job, if a long one. Damage to the `checked` buffers must be found.
    """

    jobs: Callable[[Simulator, Any], kernels.Job]
    params: Any
    extents: str
    operands: str = ""
    checked: str = ""
    largest: int = 5000  # elements, that fill its counters and RAMs


_VECTOR: dict[str, Any] = {"extents": "count|.*_stride", "operands": "alpha"}
_PCG: dict[str, Any] = {"extents": "program_rounds|.*_lines", "operands": "threshold|limit", "checked": "program_.*"}
_WINDOWS: dict[str, Any] = {"extents": ".*_count", "operands": ".*"}  # a negative size is an empty box
_CSR = partial(kernels.products, layout="csr")
SYSTEMS = {
    "copy_kernel": System(kernels.vectors, CopyParams(), **_VECTOR),
    "axpy_kernel": System(kernels.vectors, AxpyParams(), **_VECTOR),
    "xpay_kernel": System(kernels.vectors, XpayParams(), **_VECTOR),
    "vmul_kernel": System(kernels.vectors, VmulParams(), **_VECTOR),
    "dot_kernel": System(kernels.dots, DotParams(), "count|.*_stride", largest=40_000),
    "fft_kernel": System(
        kernels.transforms, FftKernelParams(2, 16, 8), ".*_count", "inverse|transposed|weighted", largest=3000
    ),
    "mac_kernel": System(kernels.macs, MacParams(), "count", "shift", largest=40_000),
    "satellites_kernel": System(kernels.satellite_jobs, SatelliteParams(64), ".*_count", ".*", largest=2000),
    "spmv_kernel": System(kernels.products, PcgParams(), ".*_count|x_beats", checked="matrix", largest=70_000),
    "spmv_csr_kernel": System(_CSR, PcgParams(), "nnz|.*_count|x_beats", largest=40_000),
    "pcg": System(kernels.solves, TINY_PCG, **_PCG, largest=1500),
    "pcg_product": System(kernels.products, TINY_PCG, **_PCG, largest=1500),
    "stencil": System(routines.compiled, "stencil", **_WINDOWS),
    "lines": System(routines.compiled, "lines", ".*"),
    "threads": System(routines.compiled, "threads", ".*"),
    "fabric": System(routines.fabric, None, **_WINDOWS),
}
