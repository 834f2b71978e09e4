"""The front end's routines, interpreted and on the fixed datapath's RTL, give the bits that PoCL does."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from bitflume.compiler.opencl import read_kernels, read_opencl
from bitflume.porting import CompiledKernel
from bitflume.spec.nest import blocks
from bitflume.verif.opencl.examples import KERNELS, example_job
from bitflume.verif.opencl.generator import generated_job, kernels
from bitflume.verif.opencl.pocl import run_pocl
from bitflume.verif.same_bits import assert_same_bits

EXAMPLES = Path(__file__).parents[2] / "examples" / "opencl"
IDIOMS = Path(__file__).with_name("idioms.cl")
IDIOM_NAMES = re.findall(r"^(?:kernel void |(?:IMAGE|ROW|WORDS)\()(\w+)", IDIOMS.read_text(), re.MULTILINE)
long = functools.partial(pytest.param, marks=pytest.mark.long)


@functools.cache
def idioms():
    return {routine.name: routine for routine in read_kernels(IDIOMS)}


def idiom_job(routine, width=12, height=7):
    random, arguments = np.random.default_rng(1), {}
    scalars = {"width": width, "height": height, "n": width * height, "radius": 2, "alpha": 0.75}
    for each in routine.arguments:
        kind, count = np.dtype(each.type.dtype), 4 if each.name == "shift" else 4096
        if each.dimensions:
            whole = random.integers(0, 8 if each.name == "small" else 2**32, count)
            arguments[each.name] = (random.uniform(-1, 1, count) if kind.kind == "f" else whole).astype(kind)
        elif each.name in scalars:
            arguments[each.name] = np.array(scalars[each.name], kind)
    rank = sum(each.name.startswith("global_size") for each in routine.arguments)
    return arguments, [(1,), (width * height,), (width, height), (width, height, 3)][rank]


def check(path, routine, job, backend):
    with CompiledKernel(routine, "ideal") as kernel:
        found = kernel.run(*job, backend).outputs
    expected = run_pocl(path, routine.name, *job, (3,) if routine.name == "fixed_groups" else ())
    assert_same_bits({name: found.get(name, job[0][name]) for name in expected}, expected)


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        *((name, "model") for name in KERNELS),
        *((name, "rtl") if name == "sobel_fixed" else long(name, "rtl") for name in KERNELS),
    ],
)
def test_the_examples(name, backend):
    path = EXAMPLES / f"{name.split('_')[0]}.cl"
    routine = read_opencl(path, name)
    check(path, routine, example_job(routine, 37, 9), backend)


@pytest.mark.parametrize("backend", ["model", long("rtl")])
@pytest.mark.parametrize("name", IDIOM_NAMES)
def test_idioms(name, backend):
    check(IDIOMS, idioms()[name], idiom_job(idioms()[name]), backend)


@pytest.mark.parametrize("name", ["clamped", "clamped_without_a_guard", "clamped_by_tests", "window_cut_off"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (1, 3), (3, 2)])
def test_an_image_that_is_all_border(name, shape):
    check(IDIOMS, idioms()[name], idiom_job(idioms()[name], *shape), "model")


@pytest.mark.parametrize(("name", "size"), [("clamped", (16, 8)), ("product", (16, 8)), ("flat_range_clamped", (128,))])
def test_a_range_that_is_rounded_up(name, size):
    check(IDIOMS, idioms()[name], (idiom_job(idioms()[name])[0], size), "model")


@pytest.mark.parametrize(
    ("name", "taps"), [("clamped", 25), ("clamped_by_tests", 5), ("padded_with_zeros", 9), ("flat_range_clamped", 4)]
)
def test_borders_become_the_taps_of_one_window(name, taps):
    [(block, loops)] = blocks(idioms()[name].body)
    parts = [load.subscripts[0].affine(each.variable for each in loops) for load in block.loads]
    assert len(parts) == taps
    assert all(slopes == parts[0][0] for slopes, _ in parts)


def test_size_t_ids_need_no_64_bit_hardware():
    for name in ("unsigned_sizes", "border_copied", "fixed_groups", "strided_by_the_range"):
        assert max(step.node.type.width for block, _ in blocks(idioms()[name].body) for step in block.graph.steps) == 32


@pytest.mark.parametrize(
    ("count", "depth", "backend"), [(25, 2, "model"), long(300, 3, "model"), long(5, 2, "rtl")], ids=str
)
def test_generated_kernels(source, count, depth, backend):
    @settings(max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(kernels(depth))
    def holds(text):
        path = source(text)
        check(path, read_opencl(path), generated_job(), backend)

    holds()


def test_maths_lies_within_the_limits_of_both(source):
    calls = ["exp(x)", "log(y)", "pow(y, x)", "sin(x)", "cos(x)", "atan2(x, y)", "hypot(x, y)", "native_exp2(x)"]
    calls += ["pow(x, 3)", "pown(x, i % 7 - 3)", "powr(y, 0.5f)", "tanh(x)", "length((float3)(x, y, 1))", "tan(x)"]
    stores = "".join(f"out[{len(calls)} * i + {place}] = {call};" for place, call in enumerate(calls))
    path = source(
        "kernel void maths(global float *a, global float *out) {"
        f"int i = get_global_id(0); float x = a[i], y = fabs(a[i + 1]); {stores} }}"
    )
    arguments = {"a": np.random.default_rng(0).normal(0, 4, 501).astype("f4"), "out": np.zeros(500 * len(calls), "f4")}
    found = CompiledKernel(read_opencl(path)).run(arguments, [500], "model").outputs["out"]
    np.testing.assert_array_max_ulp(found, run_pocl(path, "maths", arguments, [500])["out"], 6)
