"""Several sweeps in one pass over memory: nests that follow each other, and the steps of a time loop round them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bitflume.compiler.schedule.planner import LOCAL_CHANNELS
from bitflume.compiler.schedule.regions import Region
from bitflume.compiler.schedule.statements import written
from bitflume.compiler.schedule.stencil.access import LARGEST, Access, all_inside, all_of, any_of
from bitflume.compiler.schedule.stencil.box import enclose
from bitflume.compiler.schedule.stencil.design import Design, Target, design
from bitflume.compiler.schedule.stencil.nests import Nest
from bitflume.compiler.schedule.stencil.stages import Stager
from bitflume.compiler.schedule.stencil.sweep import Sweep
from bitflume.spec.host import For, Let, Offer, Step, Storage, When, length
from bitflume.spec.index import ONE, ZERO, Index, equal, less, maximum, minimum
from bitflume.spec.nest import Loop, Routine

_TYPICAL = 32  # stands for every integer argument, to try a condition out


def offer_chain(step: Region, nests: Sequence[Nest], time: Loop | None, target: Target) -> Offer | None:
    """`nests` are the statements of `step`, which runs once, or in each iteration of `time`."""
    routine, originals = step.routine, [sweep for each in nests for sweep in each.sweeps]
    private = {name for each in nests for name in each.private}
    if any(_variables(each.sweeps) & private - each.private for each in nests):
        return None
    scratch = private | {name for name in written(step.body) - private if step.is_scratch(name)}
    sweeps = _joined(originals, scratch)
    if not sweeps or not (box := enclose(sweeps)):
        return None
    stored = [each for each in box.grids if each.variable not in scratch]
    if not stored or any(each.strides[0] != ONE for each in stored) or any(x.variable in scratch for x in box.strays):
        return None

    stager = Stager(routine)
    streams = [stager.carry(each) for each in box.grids]
    internal = tuple(each.name for each in streams if each.access.variable in scratch)
    most_steps = min(time.trips.constant or target.steps, target.steps) if time else 1
    made = design(stager, box.sweeps, box.corners, box.sizes, target.card, most_steps, internal)
    if not made:
        return None
    if len(nests) > 1 and made.pipeline.lanes * len(nests) < made.pipeline.stencil.widest_lanes:
        return None  # one at a time, each would have more lanes

    carried = {each.name: each.access for each in streams if each.name in made.pipeline.readers}
    sound = all_of(any_of(each.is_empty, each.condition) for each in originals)
    apart = all_of(a.is_apart_from(b, box.sizes) for a, b in box.overlaps() if a.variable not in private)
    whole = all_of([*(each.is_one_to_one(box.sizes) for each in box.grids), all_inside(carried.values(), box.sizes)])
    if not _typically(apart, routine) or (_typically(sound, routine) and not _typically(whole, routine)):
        return None  # as on a staggered grid whose arrays differ in shape
    trips = time.trips if time else ONE
    idle = any_of(less(trips, 1), all_of(each.is_empty for each in originals))
    spares = _spares(routine, carried, target)
    passes = _passes(made, trips, box.sizes, spares, target.units)
    temporaries = tuple(spares.values()) if len(passes) > 1 else ()
    return Offer((When(idle, (), passes),), any_of(idle, all_of([sound, apart, whole, made.condition])), temporaries)


def _variables(sweeps: Sequence[Sweep]) -> set[str]:
    return {each.variable for sweep in sweeps for each in (*sweep.loads, *sweep.writes)}


def _joined(originals: Sequence[Sweep], scratch: set[str]) -> list[Sweep]:
    """As few as they can be, and without the stores to scratch arrays that then go unread."""
    sweeps: list[Sweep] = []
    for each in originals:
        if sweeps and (both := sweeps[-1].followed_by(each)):
            sweeps[-1] = both
        else:
            sweeps.append(each)
    unread = scratch - {each.variable for sweep in sweeps for each in sweep.loads}
    kept = [
        replace(x, writes={at: write for at, write in x.writes.items() if at.variable not in unread}) for x in sweeps
    ]
    return [each for each in kept if each.writes]


def _typically(condition: Index, routine: Routine) -> bool:
    sizes = {
        str(length(name)): Index.of(LARGEST) if each.size is None else each.size
        for name, each in routine.variables.items()
    }
    declared = condition.substitute(sizes)
    return bool(declared.evaluate(dict.fromkeys(declared.names, _TYPICAL)))


def _spares(routine: Routine, carried: Mapping[str, Access], target: Target) -> dict[str, Storage]:
    """A second home for each carried array, on the channels that are least used."""
    load = Counter(dict.fromkeys(range(min(LOCAL_CHANNELS, target.card.channels)), 0))
    load.update(target.channels[each.variable] for each in carried.values())
    spares = {}
    for name, access in carried.items():
        channel, variable = min(load, key=load.__getitem__), routine.variables[access.variable]
        spares[name] = Storage(f"{name}__spare", variable.type, length(variable.name), channel)
        load[channel] += 1
    return spares


def _passes(
    made: Design, trips: Index, sizes: tuple[Index, ...], spares: Mapping[str, Storage], units: int
) -> tuple[Step, ...]:
    """Passes go to the spare arrays and back, since the halo of a tile or a slab must not see its neighbour's results.
    An odd one works in place if it has no such neighbour, and is otherwise followed by a copy. An array that every
    step overwrites unread is written only once."""
    layout, chain = made.pipeline.layout, made.pipeline.steps
    slabs_meet = bool(units > 1 and layout.halo[-1] and spares)
    if trips == ONE and not (layout.tile and spares) and not slabs_meet:
        return (made.launch(),)
    final = [
        each.array for each in made.pipeline.stencil.stages[-1].updates if each.array not in spares and not each.guard
    ]
    name = f"{made.kernel.name}__steps_left"
    left = Index.of(name)

    def one_pass(side: str = "") -> tuple[Step, ...]:
        storage = {f"{array}_{side}": spare.name for array, spare in spares.items()}
        used = {f"{array}_out": less(left, chain + 1) for array in final}
        return made.launch(minimum(left, chain), storage, used), Let(name, maximum(left - chain, 0))

    sides = zip(sizes, layout.halo, layout.tile, strict=False)
    alone = ZERO if slabs_meet else all_of(less(size + halo, cells + 1) for size, halo, cells in sides)
    pairs = (left + 2 * chain - 1) // (2 * chain)
    return (
        Let(name, trips),
        When(all_of([alone, equal((left + chain - 1) // chain % 2, 1)]), one_pass()),
        For(f"{made.kernel.name}__pair", ONE, pairs, 1, (*one_pass("out"), *one_pass("in"))),
    )
