import math
from itertools import pairwise

from bitflume.ip.hdl import Channel, Parts, Wire, module, vector_stream
from bitflume.ip.linalg.dot import dot, result_stream
from bitflume.ip.stream.resize import resize
from bitflume.spec.dot import DotParams


@module
def dot_core(
    clk: Wire, rst: Wire, s_axis_x: Channel, s_axis_y: Channel, m_axis_value: Channel, params: DotParams
) -> Parts:
    """`dot` behind memory ports of another width, for a kernel whose vectors cannot differ in length.

    The streams pass through the greatest width that divides both, which limits the rate.
    """
    resizers, fitted = [], []
    for port in (s_axis_x, s_axis_y):
        widths = list(dict.fromkeys([len(port.data), math.gcd(len(port.data), params.width), params.width]))
        streams = [port, *map(vector_stream, widths[1:])]
        resizers += [resize(clk, rst, *ends) for ends in pairwise(streams)]
        fitted.append(streams[-1])
    results = result_stream(params.format)
    vars(results).update(vars(m_axis_value))
    product = dot(clk, rst, fitted[0], fitted[1], results, params)
    return resizers, product
