"""The interpreter of dataflow graphs, and so the model of every block that `ip.datapath` builds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitflume.models.operators import compute
from bitflume.spec.errors import InputError
from bitflume.spec.graph import Constant, Graph, Input, Operation


def evaluate(graph: Graph, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
    """Each output by name, element by element, given an array for each vector and a number for each scalar."""
    arrays = _checked(graph, inputs)
    values: list[NDArray[Any]] = []
    for step in graph.steps:
        match step.node:
            case Input(name=name):
                values.append(arrays[name])
            case Constant():
                values.append(step.node.array)
            case Operation():
                values.append(compute(step.node, *(values[each] for each in step.operands)))
    shape = arrays[graph.vectors[0].name].shape
    return {name: np.broadcast_to(values[place], shape).copy() for name, place in graph.outputs}


def _checked(graph: Graph, inputs: dict[str, ArrayLike]) -> dict[str, NDArray[Any]]:
    names = [each.name for each in graph.inputs]
    if set(inputs) != set(names):
        raise InputError(f"the inputs must be {', '.join(names)}, not {', '.join(inputs) or 'none'}")
    arrays = {each.name: np.array(inputs[each.name], each.type.dtype, copy=None, ndmin=1) for each in graph.inputs}
    for each in graph.scalars:
        if arrays[each.name].shape != (1,):
            raise InputError(f"{each.name} must be a single number")
    if len({arrays[each.name].shape for each in graph.vectors}) > 1:
        shapes = ", ".join(f"{each.name} is {arrays[each.name].shape}" for each in graph.vectors)
        raise InputError(f"the vectors differ in shape: {shapes}")
    return arrays
