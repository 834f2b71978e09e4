"""Graphs that exercise the datapath builder."""

from dataclasses import dataclass

import numpy as np

from bitflume.spec.fp import FORMATS, FloatParams, Format
from bitflume.spec.graph import Graph, apply, constant, scalar, vector
from bitflume.spec.params import param


def reused(fmt: Format) -> Graph:
    """`x` and `a` are each used over paths of three lengths, and outputs leave from every depth."""
    a, x, y = scalar("a", fmt), vector("x", fmt), vector("y", fmt)
    first = a * x
    return Graph.of([x, a, y], deep=(first + x) * a - x, shallow=first, wire=y)


def uniform(fmt: Format) -> Graph:
    """Scalars and constants meet before any vector does; one input is not used, and two outputs need none."""
    a, b, x, idle = scalar("a", fmt), scalar("b", fmt), vector("x", fmt), vector("idle", fmt)
    gain = 0.1 * a - b
    return Graph.of([a, b, x, idle], scaled=1 - gain * x, gain=gain, half=constant(0.5, fmt))


def mixed(_: Format) -> Graph:
    """Ports of three widths, and a flag that waits in a delay line."""
    x, y = vector("x", FORMATS["f32"]), vector("y", FORMATS["f64"])
    return Graph.of([x, y], square=x * x, sum=apply("to_f64", x) + y, positive=y > 0)


def generated(fmt: Format, seed: int) -> Graph:
    generator = np.random.default_rng(seed)
    inputs = [vector(f"x{n}", fmt) for n in range(generator.integers(1, 4))]
    inputs += [scalar(f"s{n}", fmt) for n in range(generator.integers(0, 3))]
    values = [*inputs, constant(generator.standard_normal(), fmt)]
    for _ in range(generator.integers(3, 7)):
        a, b = values[-generator.integers(1, 3)], values[generator.integers(len(values))]
        values.append([a + b, a - b, b - a, a * b][generator.integers(4)])
    return Graph.of(inputs, final=values[-1], other=values[generator.integers(len(values))])


@dataclass(frozen=True)
class Example(FloatParams):
    shape: str = param("generated", "a function of this file")
    seed: int = param(0, "of a generated graph")
    elements: int = param(1, "lanes")

    @property
    def graph(self) -> Graph:
        shapes = {"reused": reused, "uniform": uniform, "mixed": mixed}
        return shapes[self.shape](self.format) if self.shape in shapes else generated(self.format, self.seed)
