"""What the stencil engine would do for the next few statements."""

from bitflume.compiler.schedule.regions import Region
from bitflume.compiler.schedule.statements import names
from bitflume.compiler.schedule.stencil.access import all_of, any_of
from bitflume.compiler.schedule.stencil.chain import offer_chain
from bitflume.compiler.schedule.stencil.design import MOST_SWEEPS, Target, design
from bitflume.compiler.schedule.stencil.nests import Nest, read_nest
from bitflume.compiler.schedule.stencil.stages import Stager
from bitflume.compiler.schedule.stencil.sweep import Sweep
from bitflume.platforms import Card
from bitflume.spec.host import Offer, When
from bitflume.spec.nest import Loop, Routine


def offer(target: Target, rest: Region) -> tuple[int, Offer] | None:
    """Takes nests of independent iterations, as many as one pass can hold, or a time loop round such nests.

    It returns how many statements that is.
    """
    first, body, nests = rest.body[0], rest.body, _leading_nests(rest)
    for count in range(len(nests), 0, -1):
        if count == len(nests[0].sweeps) == 1 and not nests[0].private:
            found = _offer_sweep(rest.routine, nests[0].sweeps[0], target.card)
        else:
            found = offer_chain(rest.part(body[:count], body[count:]), nests[:count], None, target)
        if found:
            return count, found
    if isinstance(first, Loop) and first.variable not in names(first.body):
        nests = _leading_nests(rest.part(first.body, first.body, body[1:]))
        if 0 < len(nests) == len(first.body):
            found = offer_chain(rest.part(first.body, body[1:]), nests, first, target)
            return (1, found) if found else None
    return None


def _leading_nests(rest: Region) -> list[Nest]:
    nests = []
    for at in range(min(len(rest.body), MOST_SWEEPS)):
        if not (nest := read_nest(rest.part(rest.body[at:]))):
            break
        nests.append(nest)
    return nests


def _offer_sweep(routine: Routine, sweep: Sweep, card: Card) -> Offer | None:
    sweep = sweep.with_long_rows()
    if not (made := design(Stager(routine), [sweep], [(0,) * len(sweep.sizes)], sweep.sizes, card)):
        return None
    condition = any_of(sweep.is_empty, all_of([sweep.condition, made.condition]))
    return Offer((When(sweep.is_empty, (), (made.launch(),)),), condition)
