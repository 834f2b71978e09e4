"""What a work-item does to memory, as the stages that will each become a block: all its reads, then all its writes."""

from dataclasses import dataclass, field, replace

from bitflume.compiler.opencl.bounds import calls
from bitflume.compiler.opencl.conditions import NEVER, Condition
from bitflume.compiler.opencl.integers import Integers
from bitflume.compiler.opencl.ranges import varies
from bitflume.spec.graph import Value, select, vector
from bitflume.spec.index import Index
from bitflume.spec.nest import Place, Variable
from bitflume.spec.operators import Type

_CLOSE = 16  # elements
_STREAM_WORK, _WRITE_WORK, _BORDER_WORK = 24, 8, 3  # in operations


class NeedsOwnPath(Exception):
    """Data steer an address or a loop, so that the work-items cannot all be swept along together."""


@dataclass(frozen=True, eq=False)
class Repeat:
    name: str  # of a counter from 0; or, without `trips`, of a state that is 0 for as long as the loop goes on
    trips: Index | None
    place: Place


@dataclass(frozen=True)
class Access:
    variable: str
    offset: Index | None  # none for a state: a value that each work-item keeps from stage to stage
    value: Value
    condition: Condition
    place: Place


@dataclass(frozen=True)
class Stage:
    loops: tuple[Repeat, ...]
    reads: dict[tuple[str, Index | None], Access] = field(default_factory=dict)
    writes: list[Access] = field(default_factory=list)
    streams: set[tuple[str, Index]] = field(default_factory=set)

    def copy(self) -> "Stage":
        return Stage(self.loops, dict(self.reads), list(self.writes), set(self.streams))


class Trace:
    def __init__(self, integers: Integers, own_paths: bool) -> None:
        self.integers, self.conditions, self.own_paths = integers, integers.conditions, own_paths
        self.stages = [Stage(())]
        self.types: dict[str, Type] = {}  # of arguments, tables and states
        self.tables: dict[str, Variable] = {}
        self.steering: set[str] = set()  # the states that indices name
        self.rank = 0  # the dimensions of the range that the kernel asks about
        self.has_atomics = False

    @property
    def loops(self) -> tuple[Repeat, ...]:
        return self.stages[-1].loops

    def begin(self, loops: tuple[Repeat, ...]) -> None:
        self.stages.append(Stage(loops))

    def state(self, kind: Type, steers: bool = False) -> str:
        if steers and not self.own_paths:
            raise NeedsOwnPath
        name = self.integers.fresh("state")
        self.types[name] = kind
        self.steering |= {name} if steers else set()
        return name

    def read(self, variable: str, offset: Index | None, condition: Condition) -> Value:
        """A value that the same stage wrote is passed straight on."""
        earlier = [each for each in self.stages[-1].writes if _may_overlap(each, variable, offset)]
        earlier = [each for each in earlier if self.conditions.both(each.condition, condition) is not NEVER]
        if any(each.offset != offset for each in earlier):
            self.begin(self.loops)
            earlier = []
        unwritten = self.conditions.without(condition, self.conditions.any(each.condition for each in earlier))
        reads = self.stages[-1].reads
        if (variable, offset) not in reads:
            self._weigh(variable, offset, 1)
            leaf = self.integers.fold(vector(self.integers.fresh("read"), self.types[variable]))
            reads[variable, offset] = Access(variable, offset, leaf, NEVER, self.integers.place)
        read = reads[variable, offset]
        reads[variable, offset] = replace(read, condition=self.conditions.any([read.condition, unwritten]))
        value = earlier[0].value if unwritten is NEVER and earlier else read.value
        for each in earlier:
            value = select(self.conditions.flag(self.conditions.given(each.condition, condition)), each.value, value)
        return self.integers.fold(value)

    def write(self, variable: str, offset: Index | None, value: Value, condition: Condition) -> None:
        """Writes to one element become one write, unless another that might overlap them lies between."""
        if condition is NEVER:
            return
        writes = self.stages[-1].writes
        for place in reversed(range(len(writes))):
            if _may_overlap(earlier := writes[place], variable, offset):
                if earlier.offset == offset:
                    either = self.conditions.any([earlier.condition, condition])
                    later = self.conditions.flag(self.conditions.given(condition, either))
                    value, condition = select(later, value, writes.pop(place).value), either
                    break
                if self.conditions.both(earlier.condition, condition) is not NEVER:
                    break
        else:
            self._weigh(variable, offset, _WRITE_WORK)
        writes.append(Access(variable, offset, self.integers.fold(value), condition, self.integers.place))

    def _weigh(self, variable: str, offset: Index | None, work: int) -> None:
        """Elements close together share a stream from memory, which costs far more than an operation."""
        if offset is not None and any(varies(Index.of(each)) for each in calls(offset)):
            work += _BORDER_WORK
        elif offset is not None and varies(offset):
            stream = variable, offset - (offset.offset + _CLOSE // 2) % _CLOSE
            work += 0 if stream in self.stages[-1].streams else _STREAM_WORK
            self.stages[-1].streams.add(stream)
        self.integers.work += work


def _may_overlap(access: Access, variable: str, offset: Index | None) -> bool:
    if access.variable != variable or access.offset is None or offset is None:
        return access.variable == variable
    return access.offset == offset or access.offset.varying != offset.varying
