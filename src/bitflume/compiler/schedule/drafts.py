"""Writes one task's phases for the general engine, and names the registers that they need."""

from collections.abc import Sequence

from bitflume.compiler.folding import wrapped
from bitflume.spec.graph import Constant, Graph, Value, type_name, vector
from bitflume.spec.host import Address, Argument
from bitflume.spec.nest import I32, Store
from bitflume.spec.operators import FLAG, Type
from bitflume.spec.threads import Phase

TRUE, FALSE = wrapped(1, FLAG), wrapped(0, FLAG)


class Draft:
    """Holds the phase that is being written, until a `cut` appends it to `phases`."""

    def __init__(self, phases: list[Phase]) -> None:
        self.phases = phases
        self._arguments: dict[tuple[Argument, Type], str] = {}
        self._bases: dict[Address, str] = {}
        self._clear()

    def _clear(self) -> None:
        self.inputs = {"thread": vector("thread", I32)}
        self.outputs: dict[str, Value] = {}
        self.loads: list[tuple[str, str]] = []
        self.stores: list[Store] = []
        self.store_bases: list[str] = []

    @property
    def registers(self) -> dict[str, Argument]:
        arguments = {name: argument for (argument, _), name in self._arguments.items()}
        return arguments | {name: address for address, name in self._bases.items()}

    def read(self, name: str, kind: Type) -> Value:
        return self.outputs[name] if name in self.outputs else self.inputs.setdefault(name, vector(name, kind))

    def argument(self, argument: Argument, kind: Type) -> Value:
        return self.read(self._arguments.setdefault((argument, kind), f"argument_{len(self._arguments)}"), kind)

    def base(self, storage: str) -> str:
        return self._bases.setdefault(Address(storage), f"base_{len(self._bases)}")

    def cut(self) -> int:
        """Gives the number of the phase that it ends."""
        graph = Graph.of(list(self.inputs.values()), **(self.outputs or {"branch": FALSE}))
        self.phases.append(Phase(graph, tuple(self.loads), tuple(self.store_bases), len(self.phases) + 1))
        self._clear()
        return len(self.phases) - 1

    def across_cut(self, values: Sequence[Value]) -> list[Value]:
        """Ends the phase, and gives the same values in the next."""
        kept = {each: f"own_kept_{k}_{type_name(each.type)}" for k, each in enumerate(dict.fromkeys(values))}
        kept = {each: name for each, name in kept.items() if not isinstance(each.node, Constant)}
        self.outputs |= {name: each for each, name in kept.items()}
        self.cut()
        return [self.read(kept[each], each.type) if each in kept else each for each in values]
