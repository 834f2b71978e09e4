"""The program of the line engine, which keeps a batch of whole grid lines on chip and interleaves their recurrences.

A batch goes from agent to agent: the loader, each stage, the storer. All work at once, each on another batch. A plane
holds one array's values for a batch: thread t's at position s is in row s × `batch` + t.

A pass's graph names what it reads and writes: `plane_k`, `own_*` (a register that each thread has within the stage),
`argument_k`, and `trip`, which counts from 0. An output `plane_k` comes with the flag `plane_k_wanted`.

| Register | |
|---|---|
| `lines`, `batch` | The lines of the job, and those that a lane takes at a time |
| `extent` | Line m has the coordinates (m mod `extent`, m ÷ `extent`) |
| `rotates` | Whether the lines run through every lane's memory. If not, each lane has `lines` of its own |
| `pass_p_trips`, `pass_p_pitch` | The steps of a pass, and the rows from one to the next |
| `pass_p_reads_k`, `pass_p_writes_k` | The row of plane k for thread 0 in the first step |
| `plane_k_positions` | In each line, in one lane's memory |
| `plane_k_along`, `plane_k_across`, `plane_k_wrap` | Elements to the next position, line and row of lines |
| `plane_k_group` | The `Group` of lines that move together, a position at a time. If it `rotates`, the batch |
| `plane_k_address_l`, `plane_k_row_l` | Where lane l's first element is, and its row |
| `plane_k_short` | Bit l: lane l lacks the last position if it `rotates`, and otherwise the last `extent` lines |
| `plane_k_idle` | Bit l: lane l moves none of the plane |
"""

from dataclasses import dataclass
from enum import IntEnum

from bitflume.spec.graph import Graph, element_bytes
from bitflume.spec.host import EngineSpec
from bitflume.spec.registers import Register

ROUND_TRIP = 3
"""The cycles that a value spends between a pass's output and its input."""


class Group(IntEnum):
    """One line, a whole batch, or the lines of a batch that have the same second coordinate."""

    LINE, BATCH, ROW = range(3)


@dataclass(frozen=True)
class Plane:
    """Agents `first` to `last` use it, so it has a buffer for each. Agent 0 is the loader."""

    element_bytes: int
    first: int
    last: int


@dataclass(frozen=True)
class LineProgram:
    planes: tuple[Plane, ...]
    stages: tuple[tuple[Graph, ...], ...]  # the passes of each
    lanes: int = 1  # each with a port of its own
    rows: int = 8192  # of a plane; a power of two
    threads: int = 256  # in the largest batch; a power of two

    @property
    def storer(self) -> int:
        return len(self.stages) + 1

    @property
    def passes(self) -> list[Graph]:
        return [each for stage in self.stages for each in stage]

    @property
    def period(self) -> int:
        """The batch that keeps every pass at full rate."""
        return max(each.latency for each in self.passes) + ROUND_TRIP

    @property
    def row_bits(self) -> int:
        return self.rows.bit_length() - 1

    @property
    def kernel(self) -> EngineSpec:
        core, arguments = "bitflume.ip.stencil.lines.engine:line_engine", self.arguments
        pointers = tuple((x.name, int(x.name.split("_")[-1])) for x in arguments if "_address_" in x.name)
        return EngineSpec("lines", core, self, arguments, self.lanes, pointers=pointers)

    @property
    def arguments(self) -> tuple[Register, ...]:
        widths = {"lines": 32, "batch": self.threads.bit_length(), "extent": 32, "rotates": 1}
        for p, graph in enumerate(self.passes):
            widths |= {f"pass_{p}_trips": 32, f"pass_{p}_pitch": self.row_bits}
            widths |= {f"pass_{p}_reads_{k}": self.row_bits for k in planes_read(graph)}
            widths |= {f"pass_{p}_writes_{k}": self.row_bits for k in planes_written(graph)}
            widths |= {x.name: 8 * element_bytes(x.type) for x in graph.inputs if x.name.startswith("argument_")}
        for k, plane in enumerate(self.planes):
            if plane.first == 0:
                own = {"positions": self.row_bits + 1, "along": 32, "across": 32, "wrap": 32}
                own |= {"group": 2, "short": self.lanes, "idle": self.lanes}
                own |= {
                    f"{x}_{lane}": bits
                    for lane in range(self.lanes)
                    for x, bits in (("address", 40), ("row", self.row_bits))
                }
                widths |= {f"plane_{k}_{name}": bits for name, bits in own.items()}
        return tuple(Register(*each) for each in widths.items())


def planes_read(graph: Graph) -> list[int]:
    return [int(each.name.removeprefix("plane_")) for each in graph.inputs if each.name.startswith("plane_")]


def planes_written(graph: Graph) -> list[int]:
    return [
        int(name.split("_")[1]) for name, _ in graph.outputs if name.startswith("plane_") and name.endswith("_wanted")
    ]
