"""The dataflow IR: feed-forward arithmetic that `ip.datapath` builds and `models.datapath` interprets.

    alpha, x, y = scalar("alpha", F64), vector("x", F64), vector("y", F64)
    axpy = Graph.of([alpha, x, y], result=alpha * x + y)

Each operation is rounded as it is written. Nothing is fused or reordered.
"""

from bitflume.spec.graph.steps import Graph, GraphParams, Replicated, Step
from bitflume.spec.graph.values import (
    Constant,
    Input,
    Node,
    Operation,
    Value,
    apply,
    constant,
    convert,
    element_bytes,
    equal,
    operands_first,
    reinterpret,
    scalar,
    select,
    type_name,
    vector,
)

__all__ = [
    "Constant",
    "Graph",
    "GraphParams",
    "Input",
    "Node",
    "Operation",
    "Replicated",
    "Step",
    "Value",
    "apply",
    "constant",
    "convert",
    "element_bytes",
    "equal",
    "operands_first",
    "reinterpret",
    "scalar",
    "select",
    "type_name",
    "vector",
]
