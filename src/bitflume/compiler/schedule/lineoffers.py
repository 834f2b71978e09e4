"""Which nests the line engine is asked to take. The tests here are rough: they decide speed, never results."""

from collections.abc import Iterator

from bitflume.compiler.schedule.lineform import Unsuited
from bitflume.compiler.schedule.lines import LineSweep
from bitflume.compiler.schedule.regions import Region
from bitflume.compiler.schedule.statements import Body, tidied
from bitflume.platforms import Card
from bitflume.spec.host import Offer
from bitflume.spec.nest import Load, Store, blocks

_LONGEST_RUN = 8  # of statements that are tried together
_GENERAL_CYCLES = 3  # the fewest that the general engine takes for a trip of a thread's loop


class LineOffers:
    """Its methods are each an `Engine`."""

    def __init__(self, card: Card, lanes: int = 1) -> None:
        self.card, self.lanes = card, lanes
        self.found_recurrence = False

    def recurrences(self, rest: Region) -> tuple[int, Offer] | None:
        """With several lanes it takes every nest that it can, since no other engine can use a spread array."""
        best = None
        for count in range(1, min(len(rest.body), _LONGEST_RUN) + 1):
            if self.lanes == 1 and not _has_recurrence(rest.body[: max(count, 2)]):
                break
            if not (sweep := self._sweep(rest, count)):
                if count > 1:
                    break
                continue
            if best and len(sweep.task.axes) < len(best[1].task.axes):
                break
            if _is_recurrent(sweep) or self.lanes > 1:
                best = count, sweep
        self.found_recurrence |= bool(best and _is_recurrent(best[1]))
        return best and (best[0], best[1].offer())

    def transposes(self, rest: Region) -> tuple[int, Offer] | None:
        """It moves both arrays in bursts, where the stencil engine would move one of them an element at a time."""
        sweep = self._sweep(rest, 1) if any(_are_crossed(*each) for each in _pairs(rest.body[:1])) else None
        return (1, sweep.offer()) if sweep and sweep.task.axes else None

    def totals(self, rest: Region) -> tuple[int, Offer] | None:
        """Many sums, as in a matrix product. It keeps each in a register, and the general engine in memory."""
        pairs = _pairs(rest.body[:1])
        adds_up = any(_is_update(load, store) and counters - _names(store) for load, store, counters in pairs)
        sweep = self._sweep(rest, 1) if adds_up else None
        return (1, sweep.offer(_GENERAL_CYCLES)) if sweep and sweep.task.axes else None

    def _sweep(self, rest: Region, count: int) -> LineSweep | None:
        body = tidied(rest.routine, rest.body[:count], unroll_nests=True)
        try:
            return LineSweep(rest.part(body, rest.body[count:]), self.card, self.lanes)
        except Unsuited:
            return None


def _pairs(body: Body) -> Iterator[tuple[Load, Store, set[str]]]:
    """Each load with each store of its block, and the counters of the loops round them."""
    for block, loops in blocks(body):
        counters = {each.variable for each in loops}
        yield from ((load, store, counters) for store in block.stores for load in block.loads)


def _names(access: Load | Store) -> set[str]:
    return {name for index in access.subscripts for name in index.names}


def _is_update(load: Load, store: Store) -> bool:
    return (load.variable, load.subscripts) == (store.variable, store.subscripts)


def _has_recurrence(body: Body) -> bool:
    return any(load.variable == store.variable and not _is_update(load, store) for load, store, _ in _pairs(body))


def _is_recurrent(sweep: LineSweep) -> bool:
    return any(item.step and _has_recurrence((item.block,)) for item in sweep.form.items)


def _are_crossed(load: Load, store: Store, counters: set[str]) -> bool:
    """Whether both move with the same loops, but lie in memory along different ones."""
    if not load.subscripts or not store.subscripts or not counters <= _names(load) & _names(store):
        return False
    read, written = (each.subscripts[0].names & counters for each in (load, store))
    return bool(read and written and read.isdisjoint(written))
