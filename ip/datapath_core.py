"""`datapath` as the core of a kernel."""

from typing import Any

from bitflume.ip.datapath import Streams, datapath, word
from bitflume.ip.hdl import Channel, Parts, Wire, module
from bitflume.ip.stream.adapters import from_shell, once, to_shell
from bitflume.spec.graph import Replicated


def datapath_core(clk: Wire, rst: Wire, start: Wire, params: Replicated, **ports: Any) -> Parts:
    """Groups the shell's ports, whose names depend on the graph."""
    graph = params.graph
    scalars = [ports[each.name] for each in graph.scalars]
    inputs = Streams({each.name: ports[f"s_axis_{each.name}"] for each in graph.vectors})
    outputs = Streams({name: ports[f"m_axis_{name}"] for name in graph.output_types})
    return _core(clk, rst, start, scalars, inputs, outputs, params)


@module
def _core(
    clk: Wire, rst: Wire, start: Wire, scalars: list[Wire], s_axis: Streams, m_axis: Streams, params: Replicated
) -> Parts:
    """A datapath whose scalars come from registers, and whose vectors come and go in whole beats."""
    graph, lanes = params.graph, params.elements
    held = {each.name: Channel(data=len(value)) for each, value in zip(graph.scalars, scalars, strict=True)}
    offers = [once(clk, rst, start, value, channel) for value, channel in zip(scalars, held.values(), strict=True)]
    inputs, outputs, resizers = dict(held), {}, []
    for each in graph.vectors:
        inputs[each.name], parts = from_shell(clk, rst, s_axis[each.name], len(word(each.type, lanes)))
        resizers.append(parts)
    for name, kind in graph.output_types.items():
        outputs[name], parts = to_shell(clk, rst, m_axis[name], len(word(kind, lanes)))
        resizers.append(parts)
    arithmetic = datapath(clk, rst, Streams(inputs), Streams(outputs), graph, lanes)
    return offers, resizers, arithmetic
