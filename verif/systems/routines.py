"""Jobs for compiled routines, on each engine and on a fabric. They must equal the interpreter's."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from bitflume import compile_kernel
from bitflume.compiler.fabric import design, map_kernel
from bitflume.porting import CompiledKernel
from bitflume.runtime.fabric import FabricRuntime
from bitflume.runtime.fabric.devices import RtlDevice
from bitflume.runtime.host import Runner
from bitflume.sim import Simulator
from bitflume.spec.stream import BEAT_BYTES
from bitflume.verif.systems.kernels import Job

FORTRAN, OPENCL = (Path(__file__).with_suffix(suffix) for suffix in (".f90", ".cl"))


def _equals_the_interpreter(kernel: CompiledKernel, backend: Any, arguments: Any, size: tuple[int, ...] = ()) -> bool:
    ours, expected = (kernel.run(arguments, size, each).outputs for each in (backend, "model"))
    return all(ours[name].tobytes() == expected[name].tobytes() for name in expected)


def compiled(device: Simulator, engine: str) -> Job:
    """routines.f90 has a routine for each engine, named after it."""
    kernel = compile_kernel(FORTRAN, f"on_{engine}")
    assert any(f"ip.stencil.{engine}" in each.core for each in kernel.program.kernels)
    runner = Runner(device, kernel.program)

    def job(random: Generator, size: int) -> bool:
        x, y = random.integers(-999, 999, (2, 3 + size // 8, 8), np.int32)
        return _equals_the_interpreter(kernel, runner, {"n": len(x), "m": 8, "x": x, "y": y})

    return job


def fabric(device: Simulator, _: None) -> Job:
    kernel, runtime = compile_kernel(OPENCL), FabricRuntime()
    assert isinstance(runtime.device, RtlDevice)
    runtime.device.simulator, runtime.device.nothing = device, device.allocate(BEAT_BYTES)
    backend = functools.partial(runtime.run, map_kernel(kernel.routine, design([kernel.routine], k=1, headroom=0)))

    def job(random: Generator, size: int) -> bool:
        x, y = random.integers(-999, 999, (2, size + 2), np.int32)
        return _equals_the_interpreter(kernel, backend, {"x": x, "y": y}, (size + 1,))

    return job
