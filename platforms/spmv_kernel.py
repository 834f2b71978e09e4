"""The packed SpMV unit between its DMA engines: the matrix has one port to itself, and x and y share the other."""

from bitflume.spec.kernel import KernelSpec, Reader, Writer
from bitflume.spec.spmv import SpmvParams


def spmv_kernel(params: SpmvParams) -> KernelSpec:
    size = params.format.width // 8
    return KernelSpec(
        "spmv",
        "bitflume.ip.linalg.spmv.unit:spmv",
        params,
        readers=(Reader("matrix"), Reader("x", port=1, element_bytes=size, fetches=True)),
        writers=(Writer("y", port=1, element_bytes=size, flags_errors=True),),
    )
