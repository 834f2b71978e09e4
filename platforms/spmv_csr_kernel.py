"""The plain-CSR SpMV unit between its DMA engines, on three ports so that it fits every card."""

from bitflume.spec.kernel import KernelSpec, Reader, Writer
from bitflume.spec.registers import Register
from bitflume.spec.spmv_csr import ERROR_BITS, INDEX_BITS, CsrParams


def spmv_csr_kernel(params: CsrParams) -> KernelSpec:
    """`col_ind` and `values` share the register `nnz`. The result `errors` holds the job's `CsrError`s."""
    index, size = INDEX_BITS // 8, params.format.width // 8
    return KernelSpec(
        "spmv_csr",
        "bitflume.ip.linalg.spmv_csr.core:spmv_csr_core",
        params,
        readers=(
            Reader("values", 0, size, count="nnz"),
            Reader("col_ind", 1, index, count="nnz"),
            Reader("row_ptr", 1, index, buffer_beats=32),
            Reader("x", 2, size, fetches=True, first_command=False),
        ),
        writers=(Writer("y", 2, size),),
        scalars=(Register("columns", INDEX_BITS),),
        results=(Register("errors", ERROR_BITS),),
    )
