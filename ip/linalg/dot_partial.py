from bitflume.ip.hdl import Channel, Parts, Ports, Wire, module, vector_stream
from bitflume.ip.linalg.dot_exact import partial_sum
from bitflume.ip.linalg.dot_operands import Operands, operands
from bitflume.spec.dot import WORD_BITS, LaneParams


@module
def dot_partial(
    clk: Wire, rst: Wire, s_axis_x: Channel, s_axis_y: Channel, m_axis: Channel, params: LaneParams
) -> Parts:
    """The exact dot product of each pair of vectors, not yet rounded, for `dot_merge` to add to others.

    Each is a vector of 32-bit words: a two's-complement integer from its lowest word (19 words in f32, 133 in f64),
    then the flags for NaN, +inf, -inf and unequal lengths. A beat a cycle within a vector; its words start within
    20 cycles, and the next vector waits for them. In order.
    """
    beats = Operands(params.format, params.lanes, 2)
    front = operands(clk, rst, [s_axis_x, s_axis_y], beats, params.format)
    summer = partial_sum(clk, rst, beats, m_axis, params.format)
    return front, summer


def ports(params: LaneParams) -> Ports:
    x, y = vector_stream(params.width), vector_stream(params.width)
    return {"s_axis_x": x, "s_axis_y": y, "m_axis": vector_stream(WORD_BITS), "params": params}
