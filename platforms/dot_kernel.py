"""The dot product between two strided readers, on a port each."""

from bitflume.spec.dot import DotParams
from bitflume.spec.kernel import KernelSpec, Reader
from bitflume.spec.registers import Register


def dot_kernel(params: DotParams) -> KernelSpec:
    """Takes `x` and `y`, which share the register `count`; the result `value` is a bit pattern."""
    size = params.format.width // 8
    return KernelSpec(
        "dot",
        "bitflume.ip.linalg.dot_core:dot_core",
        params,
        readers=tuple(Reader(name, port, size, "strided", count="count") for port, name in enumerate("xy")),
        results=(Register("value", params.format.width),),
    )
