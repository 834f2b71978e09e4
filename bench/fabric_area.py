"""A kernel as a fixed datapath and a context as Verilog, and the area of each.

Both leave out the memory engine, and both have the host work out what is the same for every work-item.
"""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple

from bitflume.compiler.fabric.passes import passes, plan
from bitflume.export import Design, elaborate
from bitflume.ip import datapath
from bitflume.ip.fabric import fabric
from bitflume.ip.hdl import flag
from bitflume.spec.cores import STANDARD
from bitflume.spec.fabric import Fabric
from bitflume.spec.fp import Format
from bitflume.spec.graph import Constant, Graph, Input, Operation, Value, scalar, vector
from bitflume.spec.nest import Routine
from bitflume.synthesis import Area, area

SHIFT_LUT_CYCLES = 32


def total(areas: Iterable[Area]) -> Area:
    return Area(*map(sum, zip(*map(astuple, areas), strict=True)))


def fixed_graph(routine: Routine) -> Graph:
    [work] = passes(plan(routine, STANDARD))
    graph, values = work.block.graph, list[Value]()
    for place, step in enumerate(graph.steps):
        if place in work.uniform and not isinstance(step.node, Constant):
            values.append(scalar(f"s{place}", step.node.type))
        else:
            values.append(Value(step.node, tuple(values[each] for each in step.operands)))
    used = {each for at, step in enumerate(graph.steps) if at not in work.uniform for each in step.operands}
    inputs = [values[place] for place in sorted(used) if isinstance(values[place].node, Input)]
    return Graph.of(inputs, **{name: values[place] for name, place in graph.outputs})


def pipeline(graph: Graph) -> Design:
    ports = {"enable": flag(), "valid": flag(), "graph": graph, "lanes": 1}
    ports["inputs"] = [datapath.word(each.type) for each in graph.inputs]
    ports["outputs"] = [datapath.word(kind) for kind in graph.output_types.values()]
    return elaborate("bf_fixed", datapath.pipeline, ports)


def fixed_area(graph: Graph) -> Area:
    """Integer graphs are mapped whole. Others are summed: each operator with its constants, and the delay lines."""
    if not any(isinstance(step.node.type, Format) for step in graph.steps):
        return area(pipeline(graph), whole=True)
    parts, needed = [], [{cycle} for cycle in graph.ready]
    for step, cycle in zip(graph.steps, graph.ready, strict=True):
        if isinstance(step.node, Operation):
            nodes = [graph.steps[each].node for each in step.operands]
            own = [Value(n) if isinstance(n, Constant) else vector("abc"[at], n.type) for at, n in enumerate(nodes)]
            alone = Graph.of([each for each in own if isinstance(each.node, Input)], y=Value(step.node, tuple(own)))
            parts.append(area(pipeline(alone), whole=True))
            for each, node in zip(step.operands, nodes, strict=True):
                if not (isinstance(node, Constant) or (isinstance(node, Input) and node.is_scalar)):
                    needed[each].add(cycle - step.node.latency)
    for step, cycles in zip(graph.steps, map(sorted, needed), strict=True):
        gaps = [late - early for early, late in itertools.pairwise(cycles)]
        luts = step.node.type.width * sum(-(-gap // SHIFT_LUT_CYCLES) for gap in gaps if gap > 2)
        parts.append(Area(luts, 0, 0, 0, 0))
    return total(parts)


def bare(shape: Fabric) -> Design:
    return elaborate("bf_fabric", fabric.fabric, fabric.ports(shape))


@functools.cache
def fabric_area(shape: Fabric) -> Area:
    """Summed over the top's modules. Each distinct one is mapped once, whichever contexts it is in."""
    sources = {file.removesuffix(".v"): text for file, text in bare(shape).sources.items()}

    def children(name: str) -> list[str]:
        return [each for each in re.findall(r"^(\w+) \w+ \($", sources[name], re.MULTILINE) if each in sources]

    def family(name: str) -> list[str]:
        return list(dict.fromkeys([*(each for child in children(name) for each in family(child)), name]))

    parts = []
    for child, count in Counter(children("bf_fabric")).items():
        names = {name: f"part_{place}" for place, name in enumerate(family(child))}
        text = re.sub(r"^//.*\n", "", "\n".join(sources[name] for name in names), flags=re.MULTILINE)
        text = "".join(names.get(word, word) for word in re.split(r"(bf_fabric__\w+)", text))
        parts += [area(Design(names[child], (), {"part.v": text}), whole=True)] * count
    return total(parts)
