from bitflume.ip.hdl import Channel, Parts, Ports, Wire, module, vector_stream
from bitflume.ip.linalg.dot import reduction, result_stream
from bitflume.spec.dot import DotParams


@module
def dot_sum(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel, params: DotParams) -> Parts:
    """The sum of each vector: the bits and the rate of `dot` with y all ones, sooner and with no multipliers.

    In the order `pairwise` it also merges: cut a vector into pieces of 2^k elements, the last perhaps shorter, and
    the sum of their results is the result of the whole. Results come in order, and `tuser` stays low.
    """
    return reduction(clk, rst, [s_axis], m_axis, params)


def ports(params: DotParams) -> Ports:
    return {"s_axis": vector_stream(params.width), "m_axis": result_stream(params.format), "params": params}
