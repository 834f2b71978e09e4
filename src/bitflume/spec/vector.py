"""The vector kernels, as dataflow graphs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from bitflume.spec.fp import FloatParams, Format
from bitflume.spec.graph import Graph, scalar, vector
from bitflume.spec.params import param, powers_of_two
from bitflume.spec.stream import BEAT_BITS


def copy(fmt: Format) -> Graph:
    x = vector("x", fmt)
    return Graph.of([x], result=x)


def axpy(fmt: Format) -> Graph:
    alpha, x, y = scalar("alpha", fmt), vector("x", fmt), vector("y", fmt)
    return Graph.of([alpha, x, y], result=alpha * x + y)


def xpay(fmt: Format) -> Graph:
    alpha, x, y = scalar("alpha", fmt), vector("x", fmt), vector("y", fmt)
    return Graph.of([alpha, x, y], result=x + alpha * y)


def vmul(fmt: Format) -> Graph:
    x, y = vector("x", fmt), vector("y", fmt)
    return Graph.of([x, y], result=x * y)


GRAPHS: dict[str, Callable[[Format], Graph]] = {each.__name__: each for each in (copy, axpy, xpay, vmul)}


@dataclass(frozen=True)
class VectorParams(FloatParams):
    width: int = param(BEAT_BITS, "bits of each vector's tdata", powers_of_two(64, 1024))
    kernel: ClassVar[str]

    @cached_property
    def graph(self) -> Graph:
        return GRAPHS[self.kernel](self.format)

    @property
    def elements(self) -> int:
        return self.width // self.format.width


class CopyParams(VectorParams):
    kernel = "copy"


class AxpyParams(VectorParams):
    kernel = "axpy"


class XpayParams(VectorParams):
    kernel = "xpay"


class VmulParams(VectorParams):
    kernel = "vmul"
