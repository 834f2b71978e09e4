"""OpenCL on an engine and on a fabric, and designing and mapping for fabrics."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from bitflume import compile_kernel
from bitflume.compiler.fabric import design, load_contexts, map_kernel
from bitflume.compiler.opencl import read_kernels, read_opencl
from bitflume.porting import CompiledKernel
from bitflume.runtime.fabric import FabricRuntime
from bitflume.verif.opencl.pocl import prepare, run_pocl
from bitflume.verif.same_bits import assert_same_bits
from suite.case import ANY_SIZE, SIZES, Case, Figures, beats_of, least_seconds, roofline
from suite.fortran import compile_command
from suite.stencils import odd, thin
from suite.watch import Watch

EXAMPLES = Path(__file__).parents[2] / "examples" / "opencl"
_SOBEL = EXAMPLES / "sobel.cl"
_TERMS = {"tiny": 2, "usual": 12, "large": 120}  # of a polynomial, which has two operations for each
_MAP_SECONDS = 0.32  # OpenCL-IF's published mean


class Launch(NamedTuple):
    kernel: str
    shape: tuple[int, ...]

    @property
    def path(self) -> Path:
        return EXAMPLES / f"{self.kernel.partition('_')[0]}.cl"

    @property
    def range(self) -> tuple[int, ...]:
        return self.shape[::-1]

    def arguments(self) -> dict[str, Any]:
        (height, width), kind = self.shape, "u1" if self.kernel.endswith("fixed") else "f4"
        image = np.random.default_rng(0).integers(256, size=height * width).astype(kind)
        return {"in": image, "out": np.zeros_like(image), "width": np.int32(width), "height": np.int32(height)}


def cases() -> Iterator[Case]:
    for size, pixels in SIZES.items():
        for target, large in (("engine", "gaussian_float"), ("fabric", "sobel_float")):
            feature, square = f"opencl-{target}", Launch("sobel_fixed", odd(pixels))
            launches = {"sobel_fixed, odd": square, "sobel_fixed, thin": square._replace(shape=thin(pixels))}
            for name, launch in (launches | {f"{large}, odd": square._replace(kernel=large)}).items():
                yield Case(feature, "Python", name, size, partial(_from_python, launch, target))
            yield Case(feature, "CLI", "sobel_fixed, odd", size, partial(_from_command, square, target))
        yield Case("contexts", "CLI", "polynomial", size, partial(_contexts, _TERMS[size]))
        yield Case("map", "CLI", "polynomial", size, partial(_map_command, _TERMS[size]))
        yield Case("map", "Python", "polynomial", size, partial(_map, _TERMS[size]))
    yield Case("contexts", "CLI", "the twenty examples", ANY_SIZE, _example_contexts)
    gaussian = partial(compile_command, EXAMPLES / "gaussian.cl", kernel="gaussian_float")
    yield Case("compile", "CLI", "gaussian_float", ANY_SIZE, gaussian)


def _figures(launch: Launch, target: str, outputs: dict[str, Any], cycles: int) -> Figures:
    """PoCL gets the better of its own work-groups and whole rows. A fabric's roofline is a work-item a cycle."""
    queue, function, buffers, expected = prepare(launch.path, launch.kernel, launch.arguments())

    def run(group: tuple[int, int] | None) -> None:
        cl.enqueue_nd_range_kernel(queue, function, launch.range, group).wait()

    seconds = min(least_seconds(partial(run, group)) for group in (None, (launch.range[0], 1)))
    cl.enqueue_copy(queue, image := expected["out"], buffers["out"])
    assert_same_bits({"out": outputs["out"]}, expected)
    bound = roofline(beats_of(image.nbytes) if target == "engine" else image.size)
    return Figures(image.size, cycles, bound, "PoCL", seconds)


def _from_python(launch: Launch, target: str, watch: Watch) -> Figures:
    contexts = design(read_kernels(_SOBEL), k=1, headroom=0) if target == "fabric" else None

    def job() -> Any:
        with compile_kernel(launch.path, launch.kernel) as kernel:
            if contexts is None:
                return kernel.run(launch.arguments(), launch.range)
            with FabricRuntime(kernel.card) as runtime:
                on_fabric = partial(runtime.run, map_kernel(kernel.routine, contexts))
                return kernel.run(launch.arguments(), launch.range, on_fabric)

    outcome = watch(job)
    return _figures(launch, target, outcome.outputs, outcome.cost.cycles)


def _from_command(launch: Launch, target: str, watch: Watch) -> Figures:
    np.savez(watch.folder / "in.npz", **launch.arguments())
    words = ["--kernel", launch.kernel, "--args", "in.npz", "--global", ",".join(map(str, launch.range))]
    if target == "fabric":
        if not (contexts := watch.folder.parent / "sobel").exists():
            watch.bitflume("contexts", _SOBEL, "-k", 1, "--headroom", 0, "-o", contexts)
        words += ["--target", "fabric", "--contexts", str(contexts)]
    facts = watch.bitflume("run", launch.path, *words, "--out", "out.npz")
    return _figures(launch, target, dict(np.load(watch.folder / "out.npz")), facts["cycles"])


def _polynomial(terms: int, watch: Watch) -> Path:
    """Its source, in the folder that its context goes to, which lasts for the whole run."""
    (folder := watch.folder.parent / f"polynomial_{terms}").mkdir(exist_ok=True)
    steps = "".join(f"    y = y * x + {1 / term:.6f}f;\n" for term in range(1, terms + 1))
    head = "__kernel void polynomial(__global const float *in, __global float *out) {\n"
    body = f"    int i = get_global_id(0);\n    float x = in[i], y = x;\n{steps}    out[i] = y;\n}}\n"
    (path := folder / "polynomial.cl").write_text(head + body)
    return path


def _contexts(terms: int, watch: Watch) -> Figures:
    path = _polynomial(terms, watch)
    [context] = watch.bitflume("contexts", path, "--headroom", 0, "-o", path.parent)["contexts"]
    assert context["kernels"] == ["polynomial"]
    return Figures(2 * terms)


def _example_contexts(watch: Watch) -> Figures:
    contexts = watch.bitflume("contexts", *sorted(EXAMPLES.glob("*.cl")), "-o", "out")["contexts"]
    assert len({name for each in contexts for name in each["kernels"]}) == 20
    return Figures()


def _designed(terms: int, watch: Watch) -> Path:
    if not ((path := _polynomial(terms, watch)).parent / "contexts.json").exists():
        _contexts(terms, watch)
    return path


def _map_command(terms: int, watch: Watch) -> Figures:
    path = _designed(terms, watch)
    facts = watch.bitflume("map", path, "--contexts", path.parent, "-o", "out.bit")
    assert (watch.folder / "out.bit").stat().st_size == facts["bitstream_bytes"]
    return Figures(2 * terms)


def _map(terms: int, watch: Watch) -> Figures:
    """From source to bitstream, which the model then runs against PoCL."""
    path = _designed(terms, watch)
    contexts = load_contexts(path.parent)
    mapped = watch(lambda: map_kernel(read_opencl(path), contexts))
    arguments = {"in": np.linspace(-1, 1, 50, dtype="f4"), "out": np.zeros(50, "f4")}
    with FabricRuntime("u55c", "model") as runtime:
        outputs = CompiledKernel(mapped.routine).run(arguments, [50], partial(runtime.run, mapped)).outputs
    assert_same_bits({"out": outputs["out"]}, run_pocl(path, "polynomial", arguments, [50]))
    return Figures(2 * terms, target_seconds=_MAP_SECONDS)
