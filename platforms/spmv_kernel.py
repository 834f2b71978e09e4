"""The packed SpMV unit between its DMA engines: the matrix has the first ports, and x and y share the last."""

from bitflume.platforms.card import Card
from bitflume.spec.kernel import KernelSpec, Reader, Writer
from bitflume.spec.spmv import SpmvKernelParams, SpmvParams
from bitflume.spec.stream import BEAT_BYTES


def fit_to_card(params: SpmvParams, card: Card) -> SpmvKernelParams:
    """A real port gives less than the beat a cycle that the unit takes, so the matrix gets two where there are some."""
    starved = card.port_gb_per_s < BEAT_BYTES * card.kernel_mhz / 1000
    return SpmvKernelParams(params.dtype, params.window, params.mixed, 2 if starved and card.ports > 2 else 1)


def spmv_kernel(params: SpmvKernelParams) -> KernelSpec:
    size, ports = params.format.width // 8, params.matrix_ports
    return KernelSpec(
        "spmv",
        "bitflume.ip.linalg.spmv.unit:spmv",
        SpmvParams(params.dtype, params.window, params.mixed),
        readers=(
            Reader("matrix", stripes=ports, burst_beats=8 * ports, buffer_beats=128 * ports, checked=True),
            Reader("x", ports, size, fetches=True),
        ),
        writers=(Writer("y", ports, size, flags_errors=True),),
    )
