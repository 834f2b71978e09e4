from bitflume.ip.hdl import Channel, Parts, Wire, module
from bitflume.ip.linalg.spmv_csr.unit import spmv_csr
from bitflume.ip.stream.adapters import from_shell, once, to_shell
from bitflume.spec.spmv_csr import INDEX_BITS, CsrParams


@module
def spmv_csr_core(
    clk: Wire,
    rst: Wire,
    start: Wire,
    columns: Wire,
    s_axis_row_ptr: Channel,
    s_axis_col_ind: Channel,
    s_axis_values: Channel,
    m_axis_fetch: Channel,
    s_axis_x: Channel,
    m_axis_y: Channel,
    m_axis_errors: Channel,
    params: CsrParams,
) -> Parts:
    """`spmv_csr` as the core of a kernel: `columns` comes from a register, and vectors come and go in whole beats."""
    job = Channel(data=INDEX_BITS)
    offer = once(clk, rst, start, columns, job)
    row_ptr, row_ptr_resize = from_shell(clk, rst, s_axis_row_ptr, INDEX_BITS)
    col_ind, col_ind_resize = from_shell(clk, rst, s_axis_col_ind, params.lanes * INDEX_BITS)
    values, values_resize = from_shell(clk, rst, s_axis_values, params.lanes * params.format.width)
    y, y_resize = to_shell(clk, rst, m_axis_y, params.format.width)
    unit = spmv_csr(clk, rst, job, row_ptr, col_ind, values, m_axis_fetch, s_axis_x, y, m_axis_errors, params)
    return offer, row_ptr_resize, col_ind_resize, values_resize, y_resize, unit
