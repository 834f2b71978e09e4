"""The program of the general engine, which runs a batch of threads through one fixed datapath after another.

A phase's graph names what it reads and writes. Inputs:

| `own_*` | A register that each thread has |
| `shared_k` | A register for all threads. A job begins with `initial_k` in it |
| `argument_k` | A kernel argument. Addresses have their own, `base_k` |
| `thread` | The thread's number in its batch |
| `axis_k` | In the job's first phase, the thread's coordinates, from 0, the first varying fastest |

Outputs are `own_*` and `shared_k` too, and:

| `load_k_offset`, `load_k_wanted` | In elements from the address in an argument; see `Phase` |
| `store_k_offset`, `store_k_wanted`, `store_k_data` | |
| `branch` | If any thread raises it, `taken` is next |
| `fault` | If not 0 in any thread, the job ends after this phase and reports the first |
"""

import functools
from dataclasses import dataclass

from bitflume.spec.graph import Graph, element_bytes
from bitflume.spec.host import EngineSpec
from bitflume.spec.registers import Register

THREADS = 512
FAULT_BITS = 16
COUNT_BITS = 48


@dataclass(frozen=True)
class Phase:
    """All threads of the batch pass through it, and all its loads and stores are done, before the next begins."""

    graph: Graph
    loads: tuple[tuple[str, str], ...] = ()  # the argument that has each one's base, and the register that it fills
    stores: tuple[str, ...] = ()  # each one's base
    following: int | None = None  # with none, the batch is done and the next starts at the job's `entry`
    taken: int | None = None

    @functools.cached_property
    def serial(self) -> bool:
        """Whether each thread waits for the one before."""
        return any(name.startswith("shared_") for name, _ in self.graph.outputs)


@dataclass(frozen=True)
class ThreadProgram:
    phases: tuple[Phase, ...]
    threads: int = THREADS  # in the largest batch; a power of two

    def inputs(self, prefix: str) -> dict[str, int]:
        """The bytes of each input that has the prefix, at its widest."""
        widest: dict[str, int] = {}
        for each in (each for phase in self.phases for each in phase.graph.inputs if each.name.startswith(prefix)):
            widest[each.name] = max(widest.get(each.name, 0), element_bytes(each.type))
        return widest

    @property
    def axes(self) -> int:
        return max((int(name.removeprefix("axis_")) + 1 for name in self.inputs("axis_")), default=0)

    @property
    def ports(self) -> int:
        """Load k and store k of a phase use port k."""
        return max(1, *(max(len(phase.loads), len(phase.stores)) for phase in self.phases))

    @property
    def kernel(self) -> EngineSpec:
        core, arguments = "bitflume.ip.stencil.threads.engine:thread_engine", self.arguments
        bases = (each.name for each in arguments if each.name.startswith("base_"))
        pointers = tuple((name, number % self.ports) for number, name in enumerate(bases))  # every port uses every one
        return EngineSpec("threads", core, self, arguments, self.ports, pointers=pointers)

    @property
    def arguments(self) -> tuple[Register, ...]:
        """A job runs `count` threads, at least one, `batch` at a time. Axis k has `extent_k` places."""
        sizes = self.inputs("argument_")
        sizes |= {base: 5 for phase in self.phases for base in (*phase.stores, *(base for base, _ in phase.loads))}
        sizes |= {name.replace("shared", "initial"): size for name, size in self.inputs("shared_").items()}
        sizes |= {f"extent_{axis}": 4 for axis in range(self.axes)}
        control = Register("entry", 16), Register("count", COUNT_BITS), Register("batch", self.threads.bit_length())
        return *control, *(Register(name, 8 * size) for name, size in sizes.items())
