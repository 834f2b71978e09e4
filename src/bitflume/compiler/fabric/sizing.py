"""The least fabric that runs some passes, and has some headroom for others."""

import bisect
import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bitflume.compiler.fabric.passes import AXES, Pass
from bitflume.compiler.fabric.routing import place_and_route
from bitflume.compiler.fabric.schedule import Part, circuit
from bitflume.compiler.fabric.windows import streams_for
from bitflume.spec.cores import STANDARD
from bitflume.spec.errors import ParameterError
from bitflume.spec.fabric import MOST_SITES, MOST_TRANSFERS, RADIX, Fabric, Stock, Stream

# What everyday kernels are made of: of each hundred cores, so many.
EVERYDAY_CORES = {
    **{"alu_i32": 26, "select_32": 21, "shift_i32": 6, "multiply_i32": 6, "multiply_high_u32": 2},
    **{"multiply_high_i32": 1, "accumulate_i32": 1, "accumulate_f32": 2},
    **{"add_f32": 12, "multiply_f32": 12, "compare_f32": 10, "divide_f32": 2, "sqrt_f32": 1},
    **{"f32_from_i32": 4, "f32_from_u32": 1, "f32_to_i32": 4, "f32_to_u32": 1},
}
_EVERYDAY_SITES = {"constants": 32, "delays": 16}
_EVERYDAY_OUTPUTS, _EVERYDAY_REACH, _ROW = 4, 512, 16
_EVERYDAY_STREAMS = (Stream(tuple((x, y) for y in range(3) for x in range(3))), Stream(), Stream(), Stream())
_PROBES, _PROBE_SHARE = 3, 0.4
_MOVES_A_PART, _SPARE_MOVES = 8, 2000
_ROUTES = 2  # with only one, a kernel that has its cores too often lacks its tracks
_MOST_TRACKS = 1.6  # for each source or pin
_TRACK_COUNTS, _MORE_STAGES = 32, 5


def outline(works: Sequence[Pass], headroom: float, spare: float) -> Fabric:
    """Its sites, with a guess at the interconnect. It has `headroom` more of each core, and at least
    `spare` hundred cores in the everyday mix.
    """
    totals: Counter[str] = Counter()
    general: Counter[str] = Counter()
    cores = dict(STANDARD)
    for work in works:
        own = [(cell.core, work.cells[cell.operands[-1]].is_constant) for cell in work.cells if cell.core]
        cores |= {core.name: core for core, _ in own}
        totals |= Counter(core.name for core, _ in own)
        general |= Counter(core.name for core, is_held in own if not is_held or core.pins == 1)
    holding = totals - general
    general += Counter({name: math.ceil(headroom * n) for name, n in totals.items() if headroom * n >= 0.5})
    general |= Counter({name: math.ceil(spare * count) for name, count in EVERYDAY_CORES.items()})
    width = max(each.width for each in works)
    streams = streams_for([each.windows for each in works], width)
    coordinates = max(axis + 1 for each in works for axis in (-1, *each.coordinates.values()))
    outputs = max(each.outputs for each in works)
    if headroom and len(streams[0].taps) >= _ROW:  # cores enough for a large window serve a long row too
        streams = _merged(streams, [Stream(tuple((x, 0) for x in range(_ROW)))])
    if spare:
        streams, coordinates = _merged(streams, _EVERYDAY_STREAMS), AXES
        streams += (Stream(words=512 // width),) * all(each.words == 1 for each in streams)
        outputs = max(outputs, min(_EVERYDAY_OUTPUTS, MOST_TRANSFERS - len(streams)))
    stock = tuple(Stock(cores[name], general[name], holding[name]) for name in sorted(general + holding))
    shape = Fabric(stock, streams, coordinates, outputs=outputs, width=width)
    shape = _timed(replace(shape, stages=_least_stages(shape, 1) + 1), works, headroom, spare)
    return replace(shape, tracks=_whole_boxes(shape.sources))


def trimmed(shape: Fabric, works: Sequence[Pass], headroom: float, spare: float) -> Fabric:
    """With the cheapest interconnect that routes every pass and, if there is headroom, random circuits too.

    Stages are added for as long as each spares more tracks than it costs.
    """
    best, least = None, _least_stages(shape, _ROUTES if spare else 1)
    for stages in range(least, least + _MORE_STAGES):
        timed = _timed(replace(shape, stages=stages), works, headroom, spare)
        circuits = sorted((circuit(each, timed).parts for each in works), key=len, reverse=True)
        circuits += [_probe(timed, seed) for seed in range(_PROBES if headroom else 0)]
        found = _narrowest(timed, circuits, best.estimated_luts if best else math.inf)
        if best and not found:
            break
        best = found
    if best is None:
        raise ParameterError(f"no interconnect was found for a fabric of {len(shape.sites)} sites")
    return best


def _narrowest(shape: Fabric, circuits: Sequence[Sequence[Part]], luts_to_beat: float) -> Fabric | None:
    """By bisection. A trial may move each part only a few times, so the search takes time in proportion to them."""

    def routes(trial: Fabric) -> bool:
        return all(place_and_route(parts, trial, _SPARE_MOVES + _MOVES_A_PART * len(parts)) for parts in circuits)

    nets = max(1, *(len({each for part in parts for each in part.operands}) for parts in circuits))
    most = min(_MOST_TRACKS * max(shape.sources, shape.pins[-1].stop), RADIX * (MOST_SITES - 1))
    counts = dict.fromkeys(map(_whole_boxes, np.geomspace(nets, most, _TRACK_COUNTS)))
    trials = [each for tracks in counts if (each := replace(shape, tracks=tracks)).estimated_luts < luts_to_beat]
    if not trials or not routes(trials[-1]):
        return None
    return trials[bisect.bisect_left(trials, True, hi=len(trials) - 1, key=routes)]


def _timed(shape: Fabric, works: Sequence[Pass], headroom: float, spare: float) -> Fabric:
    """With the constants and delays that the passes need, which depend on the cores and on the stages."""
    circuits = [circuit(each, shape) for each in works]
    spare_cores = headroom * sum(each.general + each.holding for each in shape.stock) / (1 + headroom)
    counts = {}
    for name, kind, share in (("constants", "constant", 0.5), ("delays", "delay", 0.125)):
        needed = math.ceil(max(each.needs[kind] for each in circuits) * (1 + headroom))
        counts[name] = max(needed, math.ceil(spare_cores * share), math.ceil(spare * _EVERYDAY_SITES[name]))
    latency = max(each.latency for each in circuits) * (1 + headroom)
    least = _EVERYDAY_REACH if spare else 32
    reach = max(least, 1 << math.ceil(latency + 8).bit_length())
    return replace(shape, constants=counts["constants"], delays=counts["delays"], reach=reach)


def _merged(streams: Sequence[Stream], others: Sequence[Stream]) -> tuple[Stream, ...]:
    plain, packed = ([each for each in streams if (each.words > 1) == is_packed] for is_packed in (False, True))
    for place, other in enumerate(others):
        own = plain[place].taps if place < len(plain) else ()
        plain[place : place + 1] = [Stream(tuple(sorted({*own, *other.taps}, key=lambda tap: tap[::-1])))]
    return (*plain, *packed)


def _least_stages(shape: Fabric, routes: int) -> int:
    """For so many routes from each source to each pin."""
    return max(1, math.ceil(math.log(routes * shape.sources, RADIX)))


def _whole_boxes(tracks: float) -> int:
    return RADIX * math.ceil(tracks / RADIX)


def _probe(shape: Fabric, seed: int) -> list[Part]:
    """A random circuit on a share of the sites. As in real ones, most results are used once."""
    draw = random.Random(seed).random
    chosen = [site for site in shape.sites[: shape.sources] if draw() < _PROBE_SHARE]
    parts: list[Part] = []
    unused: list[int] = []
    for site in [*sorted(chosen or shape.sites[:1], key=lambda site: (site.pins > 0, draw())), shape.sites[-1]]:
        operands = [
            unused.pop(int(draw() * len(unused))) if unused else int(draw() * len(parts))
            for _ in range(site.pins if parts else 0)
        ]
        unused.append(len(parts))
        parts.append(Part(site.kind, operands, commutes=len(operands) == 2 and site.role == "core"))
    return parts
