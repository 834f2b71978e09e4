"""Any dataflow graph as a kernel from memory to memory."""

from bitflume.spec.graph import Graph, Replicated, element_bytes
from bitflume.spec.kernel import KernelSpec, Reader, Writer
from bitflume.spec.registers import Register
from bitflume.spec.stream import BEAT_BYTES
from bitflume.spec.vector import VectorParams


def graph_kernel(name: str, graph: Graph, lanes: int | None = None, ports: int = 3) -> KernelSpec:
    """Takes each of the graph's inputs and outputs by name. By default its widest vector fills a beat.

    Vectors have a stride each and share the register `count`; they are dealt to the ports in turn, inputs first.
    An output may be the very elements of an input, but must not overlap one otherwise.
    """
    kinds = [(each.name, each.type) for each in graph.vectors] + list(graph.output_types.items())
    sizes = [element_bytes(kind) for _, kind in kinds]
    shapes = [(kinds[index][0], index % ports, size, "strided", "count") for index, size in enumerate(sizes)]
    return KernelSpec(
        name,
        "bitflume.ip.datapath_core:datapath_core",
        Replicated(graph, BEAT_BYTES // max(sizes) if lanes is None else lanes),
        readers=tuple(Reader(*shape) for shape in shapes[: len(graph.vectors)]),
        writers=tuple(Writer(*shape) for shape in shapes[len(graph.vectors) :]),
        scalars=tuple(Register(each.name, 8 * element_bytes(each.type)) for each in graph.scalars),
    )


def vector_kernel(params: VectorParams) -> KernelSpec:
    """`copy`, `axpy`, `xpay` or `vmul`. The strides of `x` and `y` are BLAS's incX and incY."""
    return graph_kernel(params.kernel, params.graph, params.elements)
