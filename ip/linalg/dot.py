from myhdl import block

from bitflume.ip.hdl import Channel, Parts, Ports, Wire, module, vector_stream
from bitflume.ip.linalg import dot_exact, dot_pairwise, dot_sequential, dot_strided
from bitflume.ip.linalg.dot_operands import Operands, operands
from bitflume.ip.stream.resize import resize
from bitflume.spec.dot import DotParams
from bitflume.spec.fp import Format

_REDUCTIONS = {
    "sequential": dot_sequential.sequential,
    "strided": dot_strided.strided,
    "pairwise": dot_pairwise.pairwise,
    "exact": dot_exact.exact,
}


def latency(params: DotParams, length: int, vectors: int = 2) -> int:
    """The most cycles from the last beat to the result, for a lone job with no stalls. `vectors` is 1 for a sum."""
    fmt, lanes = params.format, params.lanes
    beats = max(1, -(-length // lanes))
    match params.order:
        case "sequential":  # up to three elements, and then the last beat's own, are still to be added
            return 2 + (lanes + 2) * dot_sequential.interval(fmt) + dot_sequential.latency(fmt, vectors)
        case "strided":
            return 1 + dot_strided.latency(fmt, lanes, vectors, beats)
        case "pairwise":
            return 1 + dot_pairwise.latency(fmt, lanes, vectors, beats)
    return 1 + dot_exact.latency(fmt, lanes, vectors)


def result_stream(fmt: Format) -> Channel:
    """One beat for each vector. `user` reports an error, and `data` is then NaN."""
    return Channel(data=fmt.width, user=bool)


@module
def dot(clk: Wire, rst: Wire, s_axis_x: Channel, s_axis_y: Channel, m_axis: Channel, params: DotParams) -> Parts:
    """The dot product of each pair of vectors, summed in the chosen order; +0 for empty ones.

    Results come in order, and their bits depend on no stall. If the two lengths differ, both vectors are consumed
    and the result is NaN with `tuser` high. `sequential` takes an element every 7 cycles, and the other orders a beat
    a cycle. The latency depends on the order and the length: see `bitflume.ip.linalg.dot.latency`.
    """
    return reduction(clk, rst, [s_axis_x, s_axis_y], m_axis, params)


@block
def reduction(clk: Wire, rst: Wire, s_axis: list[Channel], m_axis: Channel, params: DotParams) -> Parts:
    """Of one vector's elements, or two vectors' products."""
    fmt, lanes, narrowers = params.format, params.lanes, []
    if params.order == "sequential":
        wide, s_axis, lanes = s_axis, [vector_stream(fmt.width) for _ in s_axis], 1
        narrowers = [resize(clk, rst, *streams) for streams in zip(wide, s_axis, strict=True)]
    beats = Operands(fmt, lanes, len(s_axis))
    front = operands(clk, rst, s_axis, beats, fmt)
    summer = _REDUCTIONS[params.order](clk, rst, beats, m_axis, fmt)
    return narrowers, front, summer


def ports(params: DotParams) -> Ports:
    x, y = vector_stream(params.width), vector_stream(params.width)
    return {"s_axis_x": x, "s_axis_y": y, "m_axis": result_stream(params.format), "params": params}
