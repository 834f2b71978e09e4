"""Executes a configuration, knowing nothing of the kernel that it came from."""

import graphlib
import math
import pkgutil
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflume.models.fabric.cores import Words
from bitflume.spec.cores import WAYS
from bitflume.spec.errors import DeviceError
from bitflume.spec.fabric import CLEAR_SIGN, FLIP_SIGN, GUARDED, LINE_LATENCY, OFF, Fabric
from bitflume.spec.fabric_job import Access, Job

type Flags = NDArray[np.bool_]


class _Signal(NamedTuple):
    words: Words
    cycle: int | None  # when an item's word passes, counted from its entry; a constant is there at all times

    def after(self, cycles: int) -> "_Signal":
        return self if self.cycle is None else _Signal(self.words, self.cycle + cycles)


def evaluate(shape: Fabric, configuration: int, inputs: Sequence[Words], first: Flags) -> list[tuple[Words, Flags]]:
    """Each output's words and whether to store them. Words of different items that would meet are an error."""
    settings = shape.decode(configuration)
    if settings["signature"] != shape.signature:
        raise DeviceError("the fabric refused a configuration that was made for another")
    signals: dict[int, _Signal] = {}
    feeders = {index: [route[0] for route in routes] for index, routes in shape.routes(settings).items()}

    def arrivals(index: int, due: int | None = None) -> tuple[list[Words], int | None]:
        name = shape.sites[index].name
        waits = (shape.hop + settings[f"{name}.wait_{pin}"] for pin in range(shape.sites[index].pins))
        arrived = [signals[source].after(wait) for source, wait in zip(feeders[index], waits, strict=False)]
        cycles = {due, *(each.cycle for each in arrived)} - {None}
        if len(cycles) > 1:
            raise DeviceError(f"the operands of {name} do not arrive together")
        return [each.words for each in arrived], max(filter(None, cycles), default=None)

    def signal(index: int) -> _Signal:
        site = shape.sites[index]
        own = {name: settings.get(f"{site.name}.{name}", 0) for name in ("value", "wait", "mode", "used")}
        held = [np.full(len(first), own["value"], np.uint64)] if site.holds else []
        if site.role == "constant":
            return _Signal(held[0], None)
        if site.role == "input":
            return _Signal(inputs[site.number], own["wait"] + LINE_LATENCY)
        core = site.core
        operands, cycle = arrivals(index, own["wait"] + LINE_LATENCY if core and core.stateful else None)
        if core is None:
            return _Signal(operands[0], cycle).after(own["wait"] + LINE_LATENCY)
        if not own["used"] or own["mode"] >= len(core.modes):
            raise DeviceError(f"{site.name} is needed, but is not set to do anything")
        operands = [each & np.uint64((1 << core.width) - 1) for each in operands + held]
        for pin in range(core.pins if core.signs else 0):
            sign, change = np.uint64(1 << core.modes[0].format.width - 1), settings[f"{site.name}.sign_{pin}"]
            operands[pin] = operands[pin] & ~(sign * bool(change & CLEAR_SIGN)) ^ sign * bool(change & FLIP_SIGN)
        words = pkgutil.resolve_name(core.model)(core, own["mode"], operands, first)
        return _Signal(words, cycle).after(core.latency)

    try:
        for index in graphlib.TopologicalSorter(feeders).static_order():
            if index < shape.sources:
                signals[index] = signal(index)
    except graphlib.CycleError as error:
        raise DeviceError(f"{shape.sites[error.args[1][0]].name} depends on itself") from None
    results = []
    for output in range(shape.sources, len(shape.sites)):
        mode = settings[f"{shape.sites[output].name}.mode"]
        words, _ = arrivals(output, settings["latency"] + LINE_LATENCY)
        stored = words[1] & 1 != 0 if mode == GUARDED else np.full(len(first), mode != OFF)
        results.append((words[0] if words else np.zeros(len(first), np.uint64), stored))
    return results


def run(shape: Fabric, job: Job[NDArray[Any]]) -> None:
    """A job of `platforms.fabric_kernel`, in place on arrays of words. Reads outside an array give any of its words."""
    # Planes are independent, so taking a few at a time bounds the memory.
    count, plane = math.prod(job.sizes), math.prod(job.sizes[:2] if job.folded else job.sizes[:1])
    stateful = any(each.core.stateful for each in shape.stock) and not job.folded
    chunk = count if stateful else plane * max(1, (1 << 18) // plane)
    for low in range(0, count, chunk):
        cell = np.unravel_index(np.arange(low, min(low + chunk, count)), job.sizes, order="F")
        ids = [cell[0] + WAYS * cell[2], cell[3], cell[1]] if job.folded else list(cell)
        kept = (ids[0] < job.folded) & (cell[1] == job.sizes[1] - 1) if job.folded else True
        idle, inputs = np.zeros(len(cell[0]), np.uint64), []
        for stream, access in zip(shape.streams, job.streams, strict=True):
            if access is None or not access.storage.size:
                inputs += [idle] * stream.inputs
                continue
            here, cells = _elements(access, cell), access.storage.reshape(-1, stream.words)
            for x, y in stream.taps:
                found = cells.take(here - x * access.strides[0] - y * access.strides[1], axis=0, mode="clip")
                inputs += list(found.T.astype(np.uint64))
        origins = job.origins[: shape.coordinates]
        inputs += [(each + origin).astype(np.uint64) for each, origin in zip(ids, origins, strict=False)]
        results = evaluate(shape, job.configuration, inputs, cell[1 if job.folded else 0] == 0)
        for access, (words, stored) in zip(job.outputs, results, strict=True):
            if access is not None:
                here = _elements(access, cell)
                stored = stored & kept & (here >= 0) & (here < len(access.storage))
                access.storage[here[stored]] = words[stored]


def _elements(access: Access[Any], cell: Sequence[NDArray[np.intp]]) -> Any:
    return access.offset + sum(each * stride for each, stride in zip(cell, access.strides, strict=True))
