"""How the line engine's lanes share a sweep's lines, and where each finds its elements.

The arrays that fill the whole grid are spread: plane K of the last axis lies in the channel of lane K mod lanes. Lines
within those planes stay in their lane. Lines that cross them are dealt to the lanes in turn, and rotate on chip.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bitflume.compiler.schedule.lineform import Row, require
from bitflume.compiler.schedule.statements import SHORT_LOOP, accesses
from bitflume.platforms import Card
from bitflume.spec.host import Address, Argument, Spread
from bitflume.spec.index import ZERO, Index, equal, less
from bitflume.spec.lines import Group
from bitflume.spec.nest import Loop, Routine, Variable, blocks

NO_AXIS = Loop("no__axis", ZERO, ZERO, 1, ())
BATCH = Index.of("line__batch")


def rounded_up(a: Index, b: Index | int) -> Index:
    return (a + b - 1) // b


def spread_axes(routine: Routine) -> dict[str, int]:
    """For each array that the most loops run along, the last such axis. Those beyond it hold components."""
    moving: dict[str, set[int]] = {}
    for block, loops in blocks(routine.body):
        counters = {loop.variable for loop in loops if loop.trips.constant is None or loop.trips.offset > SHORT_LOOP}
        for access in accesses([block]):
            axes = (axis for axis, index in enumerate(access.subscripts) if index.names & counters)
            moving.setdefault(access.variable, set()).update(axes)
    most = max(2, *map(len, moving.values()), 0)
    return {name: max(axes) for name, axes in moving.items() if len(axes) == most}


def spread_of(variable: Variable, axis: int, card: Card, lanes: int) -> Spread:
    planes = variable.dimensions[axis]
    assert planes.extent is not None
    return Spread(
        variable.strides[axis], planes.extent, tuple(map(card.channel_near, range(lanes))), planes.lower % lanes
    )


class Lanes:
    """A job's lines are the trips of `fast` within those of `slow`. The host runs `outer`."""

    def __init__(self, routine: Routine, axes: Sequence[Loop], rows: list[Row], count: int) -> None:
        self.variables, self.count, self.threads = routine.variables, count, {axis.variable for axis in axes}

        def depth(axis: Loop) -> int:
            return max(
                (at for row in rows for at, x in enumerate(row.subscripts) if axis.variable in x.names), default=-1
            )

        *self.outer, self.slow, self.fast = [NO_AXIS] * (2 - len(axes)) + sorted(axes, key=depth, reverse=True)
        # Whether a position's lines end where the next position's begin.
        self.is_seamless = all(row.axis == depth(self.fast) + 1 for row in rows)
        self.spread = spread_axes(routine) if count > 1 else {}
        self.rotates, self.first_plane = False, ZERO
        if count > 1:
            require(axes and not self.outer)
            if self.slow is NO_AXIS:
                self.slow, self.fast = self.fast, self.slow
            planes = {self._plane_of(row) for row in rows if row.array in self.spread}
            require(len(planes) == 1)
            [plane] = planes
            self.rotates, self.first_plane = (
                plane is None,
                (plane or ZERO).substitute({self.slow.variable: self.slow.first}),
            )

    def _plane_of(self, row: Row) -> Index | None:
        """The subscript on the spread axis, which must follow `slow`; or None if the line runs along it."""
        axis = self.spread[row.array]
        index, below, above = row.subscripts[axis], row.subscripts[:axis], row.subscripts[axis + 1 :]
        require(self.variables[row.array].dimensions[axis].extent is not None and (row.axis or 0) <= axis)
        require(not any(each.names & self.threads for each in above))
        if axis == row.axis:
            return None
        require(self.slow.step == 1 and not (index - self.slow.variable).names & self.threads)
        require(not any(self.slow.variable in each.names for each in below))
        return index

    @property
    def lines(self) -> Index:
        return self.fast.trips * (self.slow.trips if self.rotates else rounded_up(self.slow.trips, self.count))

    def is_sideways(self, row: Row) -> bool:
        """Whether neighbouring lines lie closer together than neighbouring positions."""
        return row.axis is None or any(index.names & self.threads for index in row.subscripts[: row.axis])

    def is_contested(self, row: Row) -> bool:
        """Whether all lanes would move the same elements."""
        return self.count > 1 and not self.rotates and not any(self.slow.variable in x.names for x in row.subscripts)

    def movement(self, row: Row, low: Index, positions: Index, is_stored: bool) -> Iterator[tuple[str, Argument]]:
        """A plane's registers. Of work space that every line overwrites, only the last line's lane moves any."""
        count, variable, axis = self.count, self.variables[row.array], self.spread.get(row.array)
        if axis is not None:  # the shape of one lane's piece
            dimensions = list(variable.dimensions)
            dimensions[axis] = replace(dimensions[axis], extent=rounded_up(dimensions[axis].extent or ZERO, count))
            variable = replace(variable, dimensions=tuple(dimensions))
        subscripts = [low if at == row.axis else index for at, index in enumerate(row.subscripts)]
        corner = [index.substitute({x.variable: x.first for x in (self.slow, self.fast)}) for index in subscripts]
        factors, _ = variable.offset(subscripts).affine(self.threads) or ({}, ZERO)
        across, down = (factors.get(each.variable, ZERO) * each.step for each in (self.fast, self.slow))
        along = ZERO if row.axis is None else variable.strides[row.axis]
        between_lanes, skip = along if self.rotates else down, count if axis is None else 1
        along, down = (along * skip, down) if self.rotates else (along, down * skip)
        yield from {"along": along, "across": across, "wrap": down - across * (self.fast.trips - 1)}.items()
        yield (
            "group",
            Index.of((Group.ROW if self.is_seamless else Group.BATCH) if self.is_sideways(row) else Group.LINE),
        )
        yield "positions", rounded_up(positions, count) if self.rotates else positions

        first = low if self.rotates else self.first_plane
        last_rank = ((positions if self.rotates else self.slow.trips) - 1) % count
        short = idle = ZERO
        for lane in range(count):
            rank = (lane - first) % count  # of the lane's first plane among those of the sweep
            if axis is None:
                yield f"address_{lane}", Address(row.array, variable.offset(corner) + rank * between_lanes)
            else:
                lower = variable.dimensions[axis].lower
                corner[axis] = lower + (first + rank - lower) // count
                yield f"address_{lane}", Address(row.array, variable.offset(corner), lane)
            yield f"row_{lane}", rank * BATCH if self.rotates else ZERO
            short += less(last_rank, rank) * (1 << lane)
            idle += (1 - equal(last_rank, rank)) * (1 << lane)
        yield from (("short", short), ("idle", idle if is_stored and self.is_contested(row) else ZERO))
