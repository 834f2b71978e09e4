"""Whole kernels on fabrics, against PoCL."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from bitflume.compiler.fabric import Context, design, map_kernel
from bitflume.compiler.fabric.bitstream import Configuration
from bitflume.compiler.opencl import read_kernels, read_opencl
from bitflume.porting import CompiledKernel
from bitflume.runtime.fabric import FabricRuntime
from bitflume.spec.cores import STANDARD
from bitflume.spec.errors import DeviceError, InputError
from bitflume.spec.fabric import Fabric, Stock, Stream
from bitflume.verif.opencl import generator
from bitflume.verif.opencl.examples import KERNELS, example_job
from bitflume.verif.opencl.pocl import run_pocl
from bitflume.verif.same_bits import assert_same_bits

SOURCE = Path(__file__).with_name("kernels.cl")
BACKENDS = ["model", "rtl"]
COUNTS = {"accumulate_f32": 1, "add_f32": 2, "alu_i32": 4, "multiply_f32": 1}
WINDOW = Stream(tuple((x, y) for y in range(3) for x in range(3)))
# Designed for no kernel at all.
SMALL = Context(
    "small",
    (),
    Fabric(
        tuple(Stock(STANDARD[name], count) for name, count in COUNTS.items()),
        (WINDOW, Stream(), Stream(words=4)),
        *(2, 3, 1, 1),
        reach=128,
        stages=4,
        tracks=28,
    ),
)


def run(runtime, mapped, arguments, size):
    return CompiledKernel(mapped.routine).run(arguments, size, functools.partial(runtime.run, mapped))


def equals_pocl(runtime, routine, path, contexts, arguments, size):
    outcome = run(runtime, map_kernel(routine, contexts), arguments, size)
    assert_same_bits(outcome.outputs, run_pocl(path, routine.name, arguments, size))
    return outcome.cost


@functools.cache
def kernels():
    return {each.name: each for each in read_kernels(SOURCE)}


def job(name, width=19, height=7, elements=4096):
    random, routine = np.random.default_rng(1), kernels()[name]
    everything = {each: random.standard_normal(elements, np.float32) for each in ("a", "b", "out")}
    everything |= {
        each: random.integers(-30000, 30000, elements, kind) for each, kind in (("s", "i2"), ("words", "i4"))
    }
    everything |= {"width": np.int32(width), "height": np.int32(height), "gain": np.float32(0.3)}
    size = (width, height) if "global_size_1" in routine.variables else (width if name != "one_item" else 1,)
    return {key: value for key, value in everything.items() if key in routine.variables}, size


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_fabric_runs_unlike_kernels_in_turn(backend):
    with FabricRuntime("u55c", backend) as runtime:
        if backend == "rtl":
            runtime.device.simulator.inject_stalls(0.2)
        costs = {name: equals_pocl(runtime, each, SOURCE, [SMALL], *job(name)) for name, each in kernels().items()}
    assert [each.context_switches for each in costs.values()] == [1, 0, 0, 0, 0, 0]
    assert (costs["product"].launches, costs["horner"].launches, costs["one_item"].launches) == (3, 9, 3)
    assert costs["shuffled"].gathered_bytes and not costs["stencil"].gathered_bytes


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("width", "height"), [(3, 3), (2, 9), (2500, 4)])
def test_a_window_follows_the_image_at_run_time(backend, width, height):
    with FabricRuntime("ideal", backend) as runtime:
        equals_pocl(runtime, kernels()["stencil"], SOURCE, [SMALL], *job("stencil", width, height, 10_000))


def test_a_work_item_a_cycle_and_what_switching_costs():
    mapped = map_kernel(kernels()["stencil"], [SMALL])
    with FabricRuntime("ideal") as runtime:
        first, again, taller = (run(runtime, mapped, *job("stencil", 50, rows)).cost for rows in (20, 20, 40))
    assert (first.loads, first.config_cycles) == (1, mapped.config_cycles)
    assert (again.loads, again.config_cycles, again.context_switches) == (0, 0, 0)
    assert taller.cycles - again.cycles == pytest.approx(50 * 20, abs=10)


def test_the_runtime_switches_contexts_only_when_it_must(examples, five):
    runtime, switches = FabricRuntime(backend="model"), []
    for name in ("fir_float", "sad_float", "max_fixed", "fir_float"):
        routine, _ = examples[name]
        switches.append(run(runtime, map_kernel(routine, five), *example_job(routine, 8, 6)).cost.context_switches)
    assert switches == [1, 0, 1, 1]


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_fabric_itself_refuses_a_foreign_configuration_and_takes_the_next(backend):
    mapped = map_kernel(kernels()["stencil"], [SMALL])
    [(bits, arguments)] = mapped.bitstream.configurations
    foreign = replace(mapped, bitstream=replace(mapped.bitstream, configurations=(Configuration(bits ^ 4, arguments),)))
    with FabricRuntime("ideal", backend) as runtime:
        with pytest.raises(DeviceError):
            run(runtime, foreign, *job("stencil"))
        equals_pocl(runtime, kernels()["stencil"], SOURCE, [SMALL], *job("stencil"))


def test_an_access_out_of_bounds_is_refused():
    with pytest.raises(InputError, match=r"kernels.cl:6: a has 100 elements, but number 133 is needed"):
        run(FabricRuntime(backend="model"), map_kernel(kernels()["stencil"], [SMALL]), *job("stencil", elements=100))


@pytest.mark.parametrize("backend", ["model", pytest.param("rtl", marks=pytest.mark.long)])
def test_the_twenty_on_five_contexts(examples, five, backend):
    with FabricRuntime("ideal", backend) as runtime:
        for name in (name for each in five for name in each.kernels):
            routine, path = examples[name]
            short, tall = (equals_pocl(runtime, routine, path, five, *example_job(routine, 64, n)) for n in (16, 32))
            assert short.config_cycles <= 128 and short.launches == 1 and not short.gathered_bytes
            assert tall.cycles - short.cycles <= 64 * 16 + 16, name  # one more tile has a halo
    assert sorted(name for each in five for name in each.kernels) == sorted(KERNELS)


@pytest.mark.parametrize(("backend", "count"), [("model", 8), pytest.param("rtl", 4, marks=pytest.mark.long)])
def test_generated_kernels(backend, count, tmp_path, request):
    """They are all drawn first, so that on RTL one simulator serves them."""
    paths = []

    @settings(
        max_examples=count * request.config.getoption("effort"),
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    @given(generator.kernels(depth=1, costly=backend == "model", steering=False))
    def draw(source):
        paths.append(tmp_path / f"generated_{len(paths)}.cl")
        paths[-1].write_text(source.replace("void generated", f"void {paths[-1].stem}"))

    draw()
    routines = [*map(read_opencl, paths)]
    contexts = design(routines, k=1 if backend == "rtl" else len(routines), headroom=0)
    with FabricRuntime("ideal", backend) as runtime:
        for routine, path in zip(routines, paths, strict=True):
            equals_pocl(runtime, routine, path, contexts, *generator.generated_job())
