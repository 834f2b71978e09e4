from bitflume.ip.hdl import Channel, Parts, Ports, Wire, module, vector_stream
from bitflume.ip.linalg.dot import dot, result_stream
from bitflume.ip.stream.adapters import from_shell
from bitflume.ip.stream.regroup import regroup
from bitflume.spec.dot import DotParams
from bitflume.spec.stream import BEAT_BITS


@module
def dot_core(
    clk: Wire, rst: Wire, s_axis_x: Channel, s_axis_y: Channel, m_axis_value: Channel, params: DotParams
) -> Parts:
    """`dot` behind memory ports of another width, for a kernel whose vectors cannot differ in length.

    It runs at the rate of the narrower of the two.
    """
    resizers, fitted = [], []
    whole_beats = -(-params.width // BEAT_BITS) * BEAT_BITS
    for port in (s_axis_x, s_axis_y):
        if whole_beats % params.width:
            wide, widener = from_shell(clk, rst, port, whole_beats)
            stream = vector_stream(params.width)
            parts = [widener, regroup(clk, rst, wide, stream)]
        else:
            stream, parts = from_shell(clk, rst, port, params.width)
        fitted.append(stream)
        resizers.append(parts)
    results = result_stream(params.format)
    vars(results).update(vars(m_axis_value))
    product = dot(clk, rst, fitted[0], fitted[1], results, params)
    return resizers, product


def ports(params: DotParams) -> Ports:
    x, y = vector_stream(BEAT_BITS), vector_stream(BEAT_BITS)
    return {"s_axis_x": x, "s_axis_y": y, "m_axis_value": Channel(data=params.format.width), "params": params}
