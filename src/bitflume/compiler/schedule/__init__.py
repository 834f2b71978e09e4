"""The fixed-datapath back end: from a `Routine` to a host program and the kernels that it launches."""

import functools
from dataclasses import replace
from typing import cast

from bitflume.compiler.schedule import stencil
from bitflume.compiler.schedule.budget import most_lanes
from bitflume.compiler.schedule.lanes import spread_axes, spread_of
from bitflume.compiler.schedule.lineoffers import LineOffers
from bitflume.compiler.schedule.planner import LOCAL_CHANNELS, Planner
from bitflume.platforms import Card
from bitflume.spec.errors import ParameterError
from bitflume.spec.host import Address, HostProgram, Launch, walk
from bitflume.spec.lines import LineProgram
from bitflume.spec.nest import Routine

__all__ = ["schedule", "spread_over_lanes"]


def schedule(routine: Routine, card: Card, cus: int | str = 1) -> HostProgram:
    """`cus` is a number or "max". A routine that cannot use so many gets fewer; the result's `cus` tells."""
    if cus != "max" and not (isinstance(cus, int) and 1 <= cus <= card.ports):
        raise ParameterError(f"cus must be max, or from 1 to {card.ports} on {card.name}, not {cus}")
    if cus != 1 and (program := spread_over_lanes(routine, card, 2 if cus == "max" else int(cus))):
        engines = [each.params for each in program.kernels if isinstance(each.params, LineProgram)]
        most = most_lanes(engines, card)
        if cus != "max" and program.cus > most:
            raise ParameterError(f"{card.name} has room for {most} compute units of {routine.name}, not {cus}")
        if most > 1:
            return cast(HostProgram, spread_over_lanes(routine, card, most)) if cus == "max" else program

    target = stencil.Target(card, _channels(routine, card))
    narrow = stencil.Widening(_planned(routine, target), card)
    units = narrow.most_units(card.ports if cus == "max" else int(cus))
    if units == 1:
        return narrow.program
    target = target._replace(units=units, steps=min(target.steps, int(narrow.room / units)))
    return stencil.Widening(_planned(routine, target), card).widened(units)


def _planned(routine: Routine, target: stencil.Target) -> HostProgram:
    lines = LineOffers(target.card)
    engines = lines.recurrences, lines.transposes, functools.partial(stencil.offer, target), lines.totals
    return Planner(routine, engines, target.card.ports).program(target.channels)


def _channels(routine: Routine, card: Card) -> dict[str, int]:
    """Where each variable lies, unless it is spread."""
    arrays = [name for name, each in routine.variables.items() if each.dimensions]
    near = min(LOCAL_CHANNELS, card.channels)
    return dict.fromkeys(routine.variables, 0) | {name: number % near for number, name in enumerate(arrays)}


def spread_over_lanes(routine: Routine, card: Card, lanes: int) -> HostProgram | None:
    """With the arrays dealt out to the lanes' channels, if the line engine alone touches them."""
    offers = LineOffers(card, lanes)
    program = Planner(routine, [offers.recurrences], card.ports).program(_channels(routine, card))
    axes, ours, others = spread_axes(routine), set[str](), set[str]()
    for launch in (each for each in walk(program.body) if isinstance(each, Launch)):
        arrays = (value.storage for _, value in launch.registers if isinstance(value, Address))
        (ours if isinstance(launch.kernel.params, LineProgram) else others).update(arrays)
    spreads = {name: spread_of(routine.variables[name], axes[name], card, lanes) for name in ours & axes.keys()}
    if not offers.found_recurrence or others & spreads.keys():
        return None
    return replace(program, storage=tuple(replace(x, spread=spreads.get(x.name)) for x in program.storage), cus=lanes)
