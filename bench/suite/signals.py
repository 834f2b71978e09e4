"""Fourier transforms, and the fixed-point satellites."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.fft

from bitflume import Device
from bitflume.runtime.satellites import Satellites
from bitflume.sim import Simulator
from bitflume.spec.dsp import Sweep
from bitflume.spec.satellites import CORRELATOR, job
from suite.case import CARD, SIZES, Case, Figures, beats_of, least_seconds, roofline
from suite.watch import Watch

_SHAPES: dict[tuple[str, str], list[tuple[int, ...]]] = {
    ("fft", "rows of 16"): [(1, 16), (3001, 16), (30_001, 16)],
    ("fft", "rows of 2,048"): [(1, 2048), (23, 2048), (233, 2048)],
    ("fft2", "small images"): [(8, 8), (91, 16, 32), (911, 16, 32)],
    ("fft2", "one thin image"): [(32, 8), (4096, 8), (4096, 128)],
}
_FILTERS = [(3, 10), (31, 3001), (301, 3331)]  # taps and outputs


def cases() -> Iterator[Case]:
    for step, (size, count) in enumerate(SIZES.items()):
        for (call, name), shapes in _SHAPES.items():
            yield Case("fft", "Python", f"{call}, {name}", size, partial(_transform, call, shapes[step]))
        yield Case("dsp", "Python", "FIR filter", size, partial(_filter, *_FILTERS[step]))
        yield Case("dsp", "Python", "despreading, 8 codes", size, partial(_despread, count // CORRELATOR.codes))


def _transform(call: str, shape: tuple[int, ...], watch: Watch) -> Figures:
    samples = np.random.default_rng(0).standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]
    with Device() as device:
        found = watch(lambda: getattr(device, call)(samples))
    exact = getattr(np.fft, call)(samples.astype(complex))
    assert np.linalg.norm(found - exact) <= 1e-6 * np.linalg.norm(exact), "it differs from NumPy's"
    bound = (1 + (call == "fft2")) * roofline(beats_of(samples.nbytes))
    return Figures(
        samples.size, device.cycles, bound, "SciPy", least_seconds(partial(getattr(scipy.fft, call), samples))
    )


def _on_satellites(stored: Any, fields: dict[str, int], given: Any, results: int) -> tuple[Any, int]:
    """Fills the first memory, and runs a job."""
    with Simulator(CARD) as device:
        satellites = Satellites(device)
        satellites.run(job({"memory_0_fill": "host"}), stored)
        return satellites.run(fields, given, results), satellites.cycles


def _filter(length: int, outputs: int, watch: Watch) -> Figures:
    taps, samples = np.split(np.random.default_rng(0).integers(-999, 999, 2 * length + outputs - 1), [length])
    links = {"memory_1_fill": "host", "mac_a": "memory_0", "mac_b": "memory_1", "host": "mac"}
    links |= {f"memory_{each}_address": f"generator_{each}" for each in range(2)}
    sweeps = Sweep(count=length, rows=outputs), Sweep(count=length, rows=outputs, pitch=1)
    found, cycles = watch(lambda: _on_satellites(taps, job(links, sweeps), samples, outputs))
    numpy = partial(np.correlate, samples, taps)
    assert np.array_equal(found, numpy()), "it differs from NumPy's"
    return Figures(length * outputs, cycles, roofline(length * outputs), "NumPy", least_seconds(numpy))


def _despread(symbols: int, watch: Watch) -> Figures:
    random, users = np.random.default_rng(0), 8
    codes, chips = (
        random.choice([-1, 1], (CORRELATOR.codes,) * 2),
        random.integers(-99, 99, (symbols, CORRELATOR.codes)),
    )
    words = np.packbits(codes < 0, axis=1, bitorder="little").view(np.int32)
    links = {"memory_0_address": "generator_0", "correlator_codes": "memory_0", "correlator_samples": "host"}
    fields = job(links | {"host": "correlator"}, (Sweep(count=words.size),), codes=users)
    found, cycles = watch(lambda: _on_satellites(words, fields, chips, symbols * users))
    numpy = partial(np.matmul, chips.astype("f4"), codes[:, :users].astype("f4"))
    assert np.array_equal(found, numpy().ravel()), "it differs from NumPy's"
    return Figures(chips.size, cycles, roofline(chips.size), "NumPy", least_seconds(numpy))
