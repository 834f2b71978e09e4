"""Jobs for the catalogue's kernels.

Each function opens a kernel and gives a `Job`, which draws its data, runs it through the host's own code, and tells
whether the result equals the model's.
"""

from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import sparse

from bitflume import Device, solve
from bitflume.backends.rtl import RtlBackend
from bitflume.models.datapath import evaluate
from bitflume.models.dsp import satellites as satellites_model
from bitflume.models.dsp.fft import run_passes
from bitflume.models.dsp.mac import mac
from bitflume.models.linalg.dot import dot
from bitflume.platforms.dot_kernel import dot_kernel
from bitflume.platforms.dsp_kernels import mac_kernel
from bitflume.platforms.graph_kernel import vector_kernel
from bitflume.runtime import Kernel, View
from bitflume.runtime.fft import FftRunner
from bitflume.runtime.satellites import Satellites
from bitflume.sim import Buffer, Simulator
from bitflume.spec import satellites
from bitflume.spec.dot import DotParams
from bitflume.spec.dsp import MacParams, Sweep
from bitflume.spec.fft import FftKernelParams, Pass
from bitflume.spec.fp import F32, F64, Format
from bitflume.spec.pcg import PcgParams
from bitflume.spec.vector import VectorParams

type Job = Callable[[Generator, int], bool]
"""Its second argument is about how many elements to draw."""


class Shrunk(Device):
    """A device whose `pcg` has these parameters, whatever the card could hold."""

    def __init__(self, params: PcgParams, backend: str = "rtl", simulator: Simulator | None = None) -> None:
        self.params = params
        super().__init__("u55c", params.dtype, backend)
        if simulator and isinstance(self.backend, RtlBackend):
            self.backend.simulator = simulator

    def system(self, mixed: bool = False) -> PcgParams:
        return self.params


def floats(random: Generator, fmt: Format, count: int) -> NDArray[Any]:
    """Near each other in size or far apart, and now and then with zeros, subnormals, infinities and NaNs."""
    spread = random.choice([0, 4, 30, fmt.bias // 2, fmt.bias - 4])
    values = np.ldexp(random.standard_normal(count), random.integers(-spread, spread + 1, count)).astype(fmt.dtype)
    limits, odd = np.finfo(values.dtype), random.random(count) < random.choice([0, 0, 0.2])
    corners = [0, 1, limits.smallest_subnormal, limits.smallest_normal / 3, limits.max, np.inf, np.nan]
    values[odd] = random.choice(corners, odd.sum()) * random.choice([-1, 1], odd.sum())
    return values


def _upload(device: Simulator, values: NDArray[Any]) -> Buffer:
    buffer = device.allocate(values.nbytes)
    buffer.write(values)
    return buffer


def _strided(device: Simulator, random: Generator, fmt: Format, count: int) -> tuple[View, NDArray[Any], NDArray[Any]]:
    """A view, all that its buffer holds, and the places of its elements there."""
    stride, margin = int(random.choice([1, 1, 1, 2, 9, -1, -3])), int(random.integers(20))
    stored = floats(random, fmt, count * abs(stride) + 2 * margin + 1)
    first = len(stored) - 1 - margin if stride < 0 else margin
    return View(_upload(device, stored), count, first, stride), stored, first + stride * np.arange(count)


def vectors(device: Simulator, params: VectorParams) -> Job:
    kernel, graph, fmt = Kernel(device, vector_kernel(params)), params.graph, params.format

    def job(random: Generator, size: int) -> bool:
        scalars = {each.name: floats(random, fmt, 1)[0] for each in graph.scalars}
        drawn = {each.name: _strided(device, random, fmt, size) for each in graph.vectors}
        result, expected, places = _strided(device, random, fmt, size)
        kernel.run(**scalars, **{name: each[0] for name, each in drawn.items()}, result=result)
        inputs = {name: stored[at] for name, (_, stored, at) in drawn.items()}
        expected[places] = evaluate(graph, **scalars, **inputs)["result"]
        return result.buffer.read().tobytes() == expected.tobytes()

    return job


def dots(device: Simulator, params: DotParams) -> Job:
    kernel = Kernel(device, dot_kernel(params))

    def job(random: Generator, size: int) -> bool:
        (x, xs, at_x), (y, ys, at_y) = (_strided(device, random, params.format, size) for _ in range(2))
        expected = int.from_bytes(dot(xs[at_x], ys[at_y], params).tobytes(), "little")
        return kernel.run(x=x, y=y).results["value"] == expected

    return job


def macs(device: Simulator, params: MacParams) -> Job:
    kernel = Kernel(device, mac_kernel(params))

    def job(random: Generator, size: int) -> bool:
        top, shift = 1 << params.width - 1, int(random.integers(2 * params.width))
        a, b = random.integers(-top, top, (2, size)).astype(f"<i{params.element_bytes}")
        b = a if random.random() < 0.3 else b  # squares fill the guard bits
        result, saturated = mac(a, b, shift, params)
        found = kernel.run(a=_upload(device, a), b=_upload(device, b), shift=shift).results["value"]
        return found == saturated << params.result_width | result % (1 << params.result_width)

    return job


def transforms(device: Simulator, params: FftKernelParams) -> Job:
    runner = FftRunner(device, params)

    def job(random: Generator, size: int) -> bool:
        step, (rows, length) = Pass(*(random.random(3) < 0.5).tolist()), random.choice(params.lengths, 2).tolist()
        rows = rows if step.transposed else int(random.integers(1, 2 + size // length))
        shape = 2 + size // (rows * length), rows, length
        samples = floats(random, F32, 2 * int(np.prod(shape))).view(np.complex64).reshape(shape)
        images, weights = samples[1:], samples[0]
        return runner(images, [step], weights)[0].tobytes() == run_passes(images, [step], weights).tobytes()

    return job


def satellite_jobs(device: Simulator, params: satellites.SatelliteParams) -> Job:
    """Fills the memories, and then filters, despreads or reads back."""
    system, model = Satellites(device, params), satellites_model.Satellites(params)
    reads = {"memory_0_address": "generator_0", "memory_1_address": "generator_1"}
    uses = [
        (reads | {"mac_a": "memory_0", "mac_b": "memory_1", "host": "mac"}, False),
        ({"memory_0_address": "generator_0", "host": "memory_0"}, False),
        ({"memory_1_address": "generator_0", "host": "memory_1"}, False),
        ({"memory_0_address": "generator_1", "host": "memory_0"}, False),
        ({"mac_a": "host", "mac_b": "host", "host": "mac"}, True),
    ]
    despreading = {"correlator_codes": "memory_0", "correlator_samples": "host", "host": "correlator"}

    def run(fields: dict[str, int], given: NDArray[np.int32]) -> bool:
        expected = model(fields, given.tolist())
        return bool(system.run(fields, given, len(expected)).tolist() == expected)

    def job(random: Generator, size: int) -> bool:
        words = random.integers(-(2**31), 2**31, params.words + size + 1, np.int32)
        filled = run(satellites.job({"memory_0_fill": "host", "memory_1_fill": "host"}), words[: params.words])
        links, takes = uses[random.integers(len(uses))]
        count, given = int(random.integers(1, 2 + size // 4)), words[params.words :]
        steps = random.integers(1 << 16, size=(2, 3)).tolist()
        sweeps = [Sweep(base, count, stride, 4, pitch) for base, stride, pitch in steps]
        used = tuple(each if f"generator_{k}" in links.values() else Sweep() for k, each in enumerate(sweeps))
        right = run(satellites.job(links, used, int(random.integers(32))), given[: takes * len(given)])
        chips, codes = min(count, satellites.CORRELATOR.max_length), int(random.integers(1, 65))
        fields = satellites.job(despreading | {"memory_0_address": "generator_0"}, (Sweep(0, 2 * chips),), 0, codes)
        return run(fields, given[: 3 * chips]) and right and filled

    return job


def _matrix(random: Generator, size: int, symmetric: bool) -> sparse.csr_array:
    """Banded or scattered, with a few long rows."""
    rows, columns = size + 1, size + 1 if symmetric else int(random.integers(1, 2 * size + 2))
    entries = min(4 * rows, 6000)
    row = np.where(random.random(entries) < 0.1, random.integers(rows), random.integers(rows, size=entries))
    column = (row + random.integers(random.choice([8, columns]), size=entries)) % columns
    matrix = sparse.csr_array((floats(random, F64, entries), (row, column)), (rows, columns))
    return sparse.csr_array(sparse.tril(matrix) + sparse.tril(matrix, -1).T) if symmetric else matrix


def products(device: Simulator, params: PcgParams, layout: str = "packed") -> Job:
    """On `spmv_kernel` or `spmv_csr_kernel` if `params` has one CU, and otherwise on `pcg`."""
    both = Shrunk(params, "rtl", device), Shrunk(params, "model")

    @np.errstate(all="ignore")
    def job(random: Generator, size: int) -> bool:
        matrix = _matrix(random, max(size, 16 * params.cus), symmetric=random.random() < 0.5)
        x, order = floats(random, F64, matrix.shape[1]), str(random.choice(["free", "sequential"]))
        ours, modelled = (each.matrix(matrix, "free" if layout == "csr" else order, layout) @ x for each in both)
        return bool(ours.tobytes() == modelled.tobytes())

    return job


def solves(device: Simulator, params: PcgParams) -> Job:
    both = Shrunk(params, "rtl", device), Shrunk(params, "model")

    def job(random: Generator, size: int) -> bool:
        rows = size + params.cus
        links = sparse.random_array((rows, rows), density=min(1, 2 / rows), rng=random)
        matrix = sparse.diags_array((links + links.T).sum(axis=1) + 0.1) - links - links.T
        matrix, b = matrix * 2.0 ** random.integers(-40, 40), random.standard_normal(rows)
        reproducible, limit = random.random() < 0.5, 2 if size > 20 else None
        with mock.patch("bitflume.solver.problem.useful_cus", return_value=params.cus):
            ours, modelled = (solve(matrix, b, maxiter=limit, device=each, reproducible=reproducible) for each in both)
        return (ours.x.tobytes(), ours.history.tobytes()) == (modelled.x.tobytes(), modelled.history.tobytes())

    return job
