"""Widens a scheduled routine: each stencil kernel gets several units, and each grid a piece beside each unit."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bitflume.compiler.schedule.budget import SHARE
from bitflume.compiler.schedule.lanes import rounded_up
from bitflume.compiler.schedule.stencil.design import share_of_card
from bitflume.platforms import Card
from bitflume.spec.arbiter import PAGE_BYTES
from bitflume.spec.errors import ParameterError
from bitflume.spec.graph import element_bytes
from bitflume.spec.host import (
    Address,
    AnyKernel,
    Argument,
    Bits,
    EngineSpec,
    HostProgram,
    Launch,
    Let,
    Spread,
    Step,
    length,
    walk,
    with_launches,
)
from bitflume.spec.index import ONE, ZERO, Index, maximum, minimum
from bitflume.spec.lines import LineProgram
from bitflume.spec.slabs import ARRAY_BITS, Pieced, Slabs
from bitflume.spec.stencil import Pipeline
from bitflume.spec.stencil_engine import Array

_ALL_PAGES = Index.of((1 << ARRAY_BITS) // PAGE_BYTES)


class Widening:
    """`grids` are the storages to cut up. A unit's pieces lie in a `group` of channels, at its own ports."""

    def __init__(self, program: HostProgram, card: Card) -> None:
        self.program, self.card = program, card
        self.storage = {each.name: each for each in program.storage}
        launches = [each for each in walk(program.body) if isinstance(each, Launch)]
        streamed = {storage for each in launches for storage in _grids(each).values()}
        self.grids = streamed - {storage for each in launches for storage in _needed_whole(each)}
        self.channels = sorted({self.storage[name].channel for name in self.grids})
        self.group = 1 << max(len(self.channels) - 1, 0).bit_length()
        self.kernels = {each.kernel for each in launches if self._touches_grids(each)}

    @property
    def room(self) -> float:
        """How many times the stencils' logic fits the card, without chained steps."""
        pipelines = (each.params for each in self.kernels if isinstance(each.params, Pipeline))
        # A single step may read fewer arrays, and so have other ports.
        shares = [share_of_card(replace(each, steps=1, ports=()), self.card) for each in pipelines]
        return SHARE / sum(shares) if shares else 0

    def most_units(self, wanted: int) -> int:
        def has_registers(units: int) -> bool:
            try:
                return all(self._kernel(each, units) for each in self.kernels)
            except ParameterError:
                return False

        most = min(wanted, int(self.room), min(self.card.channels, self.card.ports) // self.group)
        return next(filter(has_registers, range(most, 1, -1)), 1)

    def widened(self, units: int) -> HostProgram:
        def spread(name: str) -> Spread:
            own = self.channels.index(self.storage[name].channel)
            channels = tuple(self.card.channel_near(unit * self.group + own) for unit in range(units))
            return Spread(self._piece(name, units), Index.of(units), channels)

        kernels = {each: self._kernel(each, units) for each in self.kernels}
        storage = tuple(replace(x, spread=spread(x.name)) if x.name in self.grids else x for x in self.program.storage)
        body = with_launches(self.program.body, functools.partial(self._launch, kernels, units))
        return replace(self.program, storage=storage, body=body, cus=units)

    def _touches_grids(self, launch: Launch) -> bool:
        return any(isinstance(value, Address) and value.storage in self.grids for _, value in launch.registers)

    def _kernel(self, kernel: AnyKernel, units: int) -> EngineSpec:
        if isinstance(kernel, EngineSpec):
            return Pieced(kernel, units).kernel
        assert isinstance(kernel.params, Pipeline)
        return Pieced(Slabs(kernel.params, units, self.group).kernel, units, self.group).kernel

    def _pages(self, storage: str, units: int) -> Index:
        """Of each piece."""
        return rounded_up(length(storage) * element_bytes(self.storage[storage].type), units * PAGE_BYTES)

    def _piece(self, storage: str, units: int) -> Index:
        """The elements of each piece."""
        return self._pages(storage, units) * (PAGE_BYTES // element_bytes(self.storage[storage].type))

    def _launch(self, kernels: dict[AnyKernel, EngineSpec], units: int, launch: Launch) -> Sequence[Step]:
        if launch.kernel not in kernels:
            return [launch]
        given, kernel = dict(launch.registers), kernels[launch.kernel]
        lets: list[Let] = []
        if isinstance(launch.kernel.params, Pipeline):
            lets, own = self._slabs(launch, launch.kernel.params, units)
            given |= own
        registers: dict[str, Argument] = {}
        for name, value in given.items():
            if not isinstance(value, Address):
                registers[name] = value
            elif value.storage in self.grids:
                registers[f"{name}_pages"] = self._pages(value.storage, units)
                registers |= {f"{name}_{piece}": replace(value, piece=piece) for piece in range(units)}
            else:
                registers |= {f"{name}_pages": _ALL_PAGES, f"{name}_0": value}
        kept = tuple(each for each in registers.items() if each[0] in kernel.layout.offsets)
        return [*lets, replace(launch, kernel=kernel, registers=kept)]

    def _slabs(self, launch: Launch, pipeline: Pipeline, units: int) -> tuple[list[Let], dict[str, Index]]:
        """The box is cut where its first grid is, so that each unit keeps to its own channels but for its halo."""
        layout, axis = pipeline.layout, pipeline.layout.rank - 1
        numbers = {name: value for name, value in launch.registers if isinstance(value, Index)}

        def stride(array: Array) -> Index:
            return numbers.get(f"{array.name}_stride_{axis}", Index.of(array.row_stride))

        size = numbers[f"size_{axis}"]
        first, pitch, step = ZERO, rounded_up(size, units), ONE
        for array, storage in _grids(launch).items():
            if storage in self.grids:
                first, pitch, step = numbers[f"{array.name}_offset"], self._piece(storage, units), stride(array)
                break
        cuts = [minimum(maximum(rounded_up(pitch * k - first, maximum(step, 1)), 0), size) for k in range(1, units)]
        lets = [Let(f"slab__origin_{k}", cut) for k, cut in enumerate(cuts, 1)]
        origins, registers = [ZERO, *(Index.of(each.name) for each in lets), size], dict[str, Index]()
        for unit, origin in enumerate(origins[:-1]):
            registers |= {f"slab_origin_{unit}": origin, f"size_{axis}_{unit}": origins[unit + 1] - origin}
            for array in layout.arrays:
                registers[f"{array.name}_offset_{unit}"] = numbers[f"{array.name}_offset"] + origin * stride(array)
        return lets, registers


def _grids(launch: Launch) -> dict[Array, str]:
    """The storage of each array that a stencil moves through along every axis, its outputs first."""
    if not isinstance(pipeline := launch.kernel.params, Pipeline):
        return {}
    layout, registers, grids = pipeline.layout, dict(launch.registers), {}
    for array in (*layout.outputs, *layout.inputs):
        address, strides = registers[f"{array.name}_address"], map(registers.get, layout.strides(array).values())
        if isinstance(address, Address) and not array.repeats and ZERO not in strides:
            grids[array] = address.storage
    return grids


def _needed_whole(launch: Launch) -> Iterator[str]:
    """The host reads an element, and the line engine a line, only from one buffer."""
    for _, value in launch.registers:
        if isinstance(value, Bits):
            yield value.scalar
        elif isinstance(value, Address) and isinstance(launch.kernel.params, LineProgram):
            yield value.storage
