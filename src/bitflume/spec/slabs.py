"""Several stencil engines side by side, and kernels whose arrays lie in a piece for each engine."""

from dataclasses import dataclass

from bitflume.spec.errors import ParameterError
from bitflume.spec.host import EngineSpec
from bitflume.spec.registers import Register
from bitflume.spec.stencil import Pipeline
from bitflume.spec.stencil_engine import CELL_BITS

POINTER_BITS = 40
ARRAY_BITS = 34  # of a byte's place in an array, which has fewer than 2³¹ elements


@dataclass(frozen=True)
class Slabs:
    """`units` copies of a pipeline, each with a `group` of ports, that share a job's box out along its last axis.

    Unit k has the `size_<axis>_k` cells from `slab_origin_k` on, and finds the first at `<array>_offset_k`.
    The other registers are those of one pipeline, and serve all.
    """

    pipeline: Pipeline
    units: int
    group: int

    @property
    def own(self) -> tuple[str, ...]:
        """The registers of which each unit has one."""
        layout = self.pipeline.layout
        return "slab_origin", f"size_{layout.rank - 1}", *(f"{each.name}_offset" for each in layout.arrays)

    @property
    def kernel(self) -> EngineSpec:
        shared = (each for each in self.pipeline.kernel().layout.arguments if each.name not in self.own)
        own = (Register(f"{name}_{unit}", CELL_BITS) for unit in range(self.units) for name in self.own)
        pointers = tuple((f"{each.name}_address", each.port % self.group) for each in self.pipeline.layout.arrays)
        ports = (self.units - 1) * self.group + 1 + max(port for _, port in pointers)
        return EngineSpec("slabs", "bitflume.ip.stencil.slabs:slabs", self, (*shared, *own), ports, pointers=pointers)


@dataclass(frozen=True)
class Pieced:
    """The kernel `whole`, with each array that it points to cut into `pieces` buffers, which it sees as one.

    In place of a pointer `p`, the buffers start at `p_0`, `p_1` and so on, on 4 KB boundaries, and each holds
    `p_pages` pages of 4 KB. Piece k is nearest to the ports from k × `group` on.
    """

    whole: EngineSpec
    pieces: int
    group: int = 0

    def __post_init__(self) -> None:
        if len(self.whole.pointers) > 1 << POINTER_BITS - ARRAY_BITS:
            raise ParameterError(f"at most {1 << POINTER_BITS - ARRAY_BITS} arrays can lie in pieces")
        _ = self.kernel.layout

    @property
    def kernel(self) -> EngineSpec:
        whole, ports = self.whole, dict(self.whole.pointers)
        pointers = tuple((f"{x}_{k}", port + k * self.group) for x, port in ports.items() for k in range(self.pieces))
        arguments = (
            *(each for each in whole.arguments if each.name not in ports),
            *(Register(f"{name}_pages") for name in ports),
            *(Register(name, POINTER_BITS) for name, _ in pointers),
        )
        core = "bitflume.ip.stencil.pieces:pieced"
        return EngineSpec(whole.name, core, self, arguments, whole.ports, pointers=pointers)
