"""An intermediate fabric: its sites, the one routing graph among them, and the layout of its configuration.

    sources ── switchboxes ── switchboxes ── … ── switchboxes ── pins
    (inputs, constants,         `stages` columns of them           (of cores, delays
     cores, delays)                                                 and outputs)

Every route crosses each column once, so its latency does not depend on the placement.
"""

import functools
import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from bitflume.spec.cores import Core
from bitflume.spec.errors import ParameterError
from bitflume.spec.params import powers_of_two
from bitflume.spec.stencil_engine import Offset

FORMAT_VERSION = 1
CONFIG_BITS = 256  # of the configuration port
SIGNATURE_BITS = 32
RADIX, SELECT_BITS = 4, 2  # a switchbox's inputs: what one LUT6 can choose from
PIN_LATENCY, LINE_LATENCY = 2, 3  # of a pin's delay line and of any other, when set to wait for nothing
PIN_WAITS = 32  # the settings of the line at each pin
CLEAR_SIGN, FLIP_SIGN = 1, 2
OFF, ALWAYS, GUARDED = range(3)  # the modes of an output, which are also the pins that it uses
MOST_SITES, MOST_TRANSFERS, MOST_REACH, MOST_HALO = 4096, 23, 1 << 14, (127, 15)


@dataclass(frozen=True)
class Stream:
    """An array that the memory engine reads. Each of `taps` is the cell so many columns and rows back.

    A cell of several `words` is packed by the host, from whatever has no stream of its own.
    """

    taps: tuple[Offset, ...] = ((0, 0),)
    words: int = 1

    @property
    def inputs(self) -> int:
        return len(self.taps) * self.words


class Stock(NamedTuple):
    core: Core
    general: int
    holding: int = 0  # these keep their last operand in the configuration, which spares it a route


@dataclass(frozen=True)
class Site:
    """Sites of one `kind` are interchangeable."""

    name: str
    kind: str
    role: str  # input, constant, delay, core or output
    pins: int = 0
    core: Core | None = None

    @property
    def number(self) -> int:
        """Among those of its kind or, of an input or an output, of its role."""
        return int(self.name.rpartition("_")[2])

    @property
    def holds(self) -> bool:
        return self.role == "constant" or (self.core is not None and self.pins < self.core.pins)


class Field(NamedTuple):
    low: int
    bits: int


def holding_kind(core: Core) -> str:
    return f"{core.name}_K"


@dataclass(frozen=True)
class Fabric:
    stock: tuple[Stock, ...]
    streams: tuple[Stream, ...] = (Stream(),)
    coordinates: int = 0  # inputs that give the work-item's ids
    constants: int = 0
    delays: int = 0
    outputs: int = 1
    width: int = 32
    reach: int = 64  # the settings of the long lines, which bounds a kernel's latency
    stages: int = 2
    tracks: int = 8  # between two columns of switchboxes

    def __post_init__(self) -> None:
        counts = [self.constants, self.delays, *(count for each in self.stock for count in each[1:])]
        counts += [each.inputs for each in self.streams]
        rules = {
            f"at most {MOST_SITES} sites": min(counts) >= 0 and sum(counts) <= MOST_SITES,
            f"at least a stream and an output, and at most {MOST_TRANSFERS} in all": (
                self.streams and 0 < self.outputs <= MOST_TRANSFERS - len(self.streams)
            ),
            "words of 32 or 64 bits, as wide as its cores": (
                self.width in (32, 64) and all(each.core.width <= self.width for each in self.stock)
            ),
            f"taps at most {MOST_HALO[0]} columns and {MOST_HALO[1]} rows back": all(
                each.taps and all(0 <= x <= MOST_HALO[0] and 0 <= y <= MOST_HALO[1] for x, y in each.taps)
                for each in self.streams
            ),
            "cells of at most 512 bits": all(each.words in powers_of_two(1, 512 // 32) for each in self.streams),
            "at most 3 coordinates": 0 <= self.coordinates <= 3,
            f"a latency of at most {MOST_REACH} cycles": self.reach in powers_of_two(32, MOST_REACH),
            f"1 to 12 stages, and a multiple of {RADIX} tracks": (
                1 <= self.stages <= 12 and self.tracks in range(RADIX, RADIX * MOST_SITES, RADIX)
            ),
        }
        for rule, holds in rules.items():
            if not holds:
                raise ParameterError(f"a fabric has {rule}")

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(f"{FORMAT_VERSION} {self!r}".encode()).hexdigest()

    @property
    def signature(self) -> int:
        """Heads every configuration, so that the hardware can refuse another fabric's."""
        return int(self.digest[: SIGNATURE_BITS // 4], 16)

    @property
    def inputs(self) -> int:
        """Each stream's in turn, then the coordinates."""
        return sum(each.inputs for each in self.streams) + self.coordinates

    @property
    def hop(self) -> int:
        """The least cycles from a source to an operand."""
        return self.stages + PIN_LATENCY

    @functools.cached_property
    def sites(self) -> tuple[Site, ...]:
        """Shuffled evenly, so that each kind is spread over all switchboxes."""

        def several(kind: str, count: int, role: str, pins: int, core: Core | None = None) -> list[Site]:
            return [Site(f"{kind}_{index}", kind, role, pins, core) for index in range(count)]

        groups = [
            [Site(f"input_{index}", f"input_{index}", "input") for index in range(self.inputs)],
            several("constant", self.constants, "constant", 0),
            several("delay", self.delays, "delay", 1),
            *(several(core.name, count, "core", core.pins, core) for core, count, _ in self.stock),
            *(several(holding_kind(core), count, "core", core.pins - 1, core) for core, _, count in self.stock),
        ]
        spread = [((index + 0.5) / len(group), site) for group in groups for index, site in enumerate(group)]
        outputs = [Site(f"output_{index}", f"output_{index}", "output", 2) for index in range(self.outputs)]
        return (*(site for _, site in sorted(spread, key=lambda each: each[0])), *outputs)

    @property
    def sources(self) -> int:
        """Source k is site k: all but the outputs, which come last."""
        return len(self.sites) - self.outputs

    @functools.cached_property
    def pins(self) -> tuple[range, ...]:
        """Each site's, as tracks out of the last column."""
        found, low = [], 0
        for site in self.sites:
            found.append(range(low, low := low + site.pins))
        return tuple(found)

    @functools.cached_property
    def kinds(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for index, site in enumerate(self.sites):
            found[site.kind].append(index)
        return dict(found)

    @functools.cached_property
    def graph(self) -> tuple[tuple[tuple[int, ...], ...], ...]:
        """For each column, for each track out of it, the tracks into it that it can take.

        A box takes four neighbours, and its outputs are dealt over the whole column, as in a de Bruijn graph: each
        column multiplies by four the sources that a pin can reach.
        """
        widths = [self.sources, *[self.tracks] * (self.stages - 1), self.pins[-1].stop]
        columns = []
        for before, after in itertools.pairwise(widths):
            boxes = [tuple((low + way) % before for way in range(RADIX)) for low in range(0, before, RADIX)]
            columns.append(tuple(boxes[track % len(boxes)] for track in range(after)))
        return tuple(columns)

    @functools.cached_property
    def fields(self) -> dict[str, Field]:
        found, low = {}, 0
        for name, bits in self._field_widths():
            found[name] = Field(low, bits)
            low += bits
        return found

    def _field_widths(self) -> Iterator[tuple[str, int]]:
        long_wait = (self.reach - 1).bit_length()
        yield from (("signature", SIGNATURE_BITS), ("latency", long_wait))
        for site in self.sites:
            own = {f"wait_{pin}": (PIN_WAITS - 1).bit_length() for pin in range(site.pins)}
            if site.holds:
                own["value"] = site.core.width if site.core else self.width
            if site.role in ("input", "delay") or (site.core and site.core.stateful):
                own["wait"] = long_wait
            if site.role == "output":
                own["mode"] = 2
            if site.core:
                own |= {"used": 1, "mode": max(1, (len(site.core.modes) - 1).bit_length())}
                own |= {f"sign_{pin}": 2 for pin in range(site.core.pins) if site.core.signs}
            yield from ((f"{site.name}.{name}", bits) for name, bits in own.items())
        for stage, column in enumerate(self.graph):
            yield from ((switch_name(stage, track), SELECT_BITS) for track in range(len(column)))

    @functools.cached_property
    def config_words(self) -> int:
        return -(-sum(field.bits for field in self.fields.values()) // CONFIG_BITS)

    @property
    def config_cycles(self) -> int:
        """From the first word to the commit, both counted, if the words come without a gap."""
        return self.config_words + 1

    def encode(self, settings: Mapping[str, int]) -> int:
        """All the words as one number, the first lowest. Fields not given are zero."""
        whole = 0
        for name, value in settings.items():
            low, bits = self.fields[name]
            assert 0 <= value < 1 << bits, name
            whole |= value << low
        return whole

    def decode(self, configuration: int) -> dict[str, int]:
        return {name: configuration >> low & (1 << bits) - 1 for name, (low, bits) in self.fields.items()}

    def routes(self, settings: Mapping[str, int]) -> dict[int, list[list[int]]]:
        """Of the outputs and the sites that they depend on. A route is a source, and the track out of each column."""
        found, pending = {}, list(range(self.sources, len(self.sites)))
        while pending:
            if (index := pending.pop()) not in found:
                found[index] = self._routes_into(index, settings)
                pending += [route[0] for route in found[index]]
        return found

    def _routes_into(self, index: int, settings: Mapping[str, int]) -> list[list[int]]:
        site, found = self.sites[index], []
        for pin in self.pins[index][: settings[f"{site.name}.mode"] if site.role == "output" else site.pins]:
            route = [pin]
            for stage in reversed(range(self.stages)):
                route.insert(0, self.graph[stage][route[0]][settings[switch_name(stage, route[0])]])
            found.append(route)
        return found

    @property
    def core_luts(self) -> int:
        return sum(core.luts * (general + holding) for core, general, holding in self.stock)

    @property
    def estimated_luts(self) -> int:
        """Without the memory engine."""
        pins = self.pins[-1].stop
        switches = (self.stages - 1) * self.tracks + pins
        lines = (self.width // 2 + 10) * pins + 16 * (self.inputs + self.delays)
        return self.core_luts + self.width * switches + lines


def switch_name(stage: int, track: int) -> str:
    return f"switch_{stage}.{track}"
