"""Compiled Fortran: from Python, from the command line, and linked into a program."""

import ctypes
import functools
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bitflume import compile_kernel
from bitflume.verif.fortran.oracle import Native
from bitflume.verif.same_bits import assert_same_bits
from suite.case import ANY_SIZE, SIZES, Case, Figures, beats_of, least_seconds, roofline
from suite.stencils import odd, thin
from suite.watch import Watch

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples" / "fortran"
_JACOBI, _STEPS = EXAMPLES / "jacobi.f90", 7


class Call(NamedTuple):
    path: Path
    routine: str
    arguments: dict[str, Any]
    updates: int
    beats: float  # of its largest array, in all the passes that no engine could join


def _grid(*shape: int) -> Any:
    return np.asfortranarray(np.random.default_rng(shape).random(shape, np.float32))


def _plane(path: Path, routine: str, shape: tuple[int, ...], border: int, **others: Any) -> Call:
    ny, nx = shape
    updates = (nx - 2 * border) * (ny - 2 * border) * others.get("steps", 1)
    return Call(path, routine, {"nx": nx, "ny": ny, "u": _grid(nx, ny), **others}, updates, beats_of(4 * nx * ny))


def _jacobi(shape: tuple[int, ...]) -> Call:
    return _plane(_JACOBI, "jacobi", shape, 1, v=-_grid(*shape[::-1]))


def _smooth(cells: int) -> Call:
    """It has five components and three sweeps, so a quarter of the cells are work enough."""
    shape = odd(cells // 4, 3)
    sizes = {name: size - 1 for name, size in zip(("il", "jl", "kl"), shape, strict=True)}
    arrays = {"dw": _grid(*shape, 5)} | {name: _grid(*shape) for name in ("ci", "cj", "ck")}
    inner = math.prod(sizes.values())
    return Call(EXAMPLES / "smooth.f", "smooth", sizes | arrays, inner, 3 * beats_of(20 * inner))


def _matvec(cells: int) -> Call:
    ny, nx = odd(cells)
    return _plane(HERE / "dense.f90", "matvec", (ny, nx), 0, x=_grid(ny), y=_grid(nx))


_CALLS: dict[str, Callable[[int], Call]] = {
    "jacobi, odd": lambda cells: _jacobi(odd(cells)),
    "jacobi, thin": lambda cells: _jacobi(thin(cells)),
    f"relax, {_STEPS} steps": lambda cells: _plane(EXAMPLES / "relax.f90", "relax", odd(cells), 1, steps=_STEPS),
    "smooth": _smooth,
    "matrix times vector": _matvec,
    "transpose": lambda cells: _plane(HERE / "dense.f90", "flip", odd(cells), 0, v=_grid(*odd(cells))),
}


def cases() -> Iterator[Case]:
    for size, cells in SIZES.items():
        for name in _CALLS:
            yield Case("fortran", "Python", name, size, partial(_from_python, name, cells))
        yield Case("fortran", "CLI", "jacobi, odd", size, partial(_from_command, cells))
        yield Case("fortran", "Fortran wrapper", "jacobi, odd", size, partial(_from_program, cells))
    for name in ("jacobi.f90", "shallow_water.f90", "smooth.f"):
        yield Case("compile", "CLI", name, ANY_SIZE, partial(compile_command, EXAMPLES / name))


@functools.cache
def _native(path: Path, routine: str) -> Native:
    translation = compile_kernel(path, routine).translation
    assert translation
    return Native(translation, "-O3")


def _figures(call: Call, outputs: dict[str, Any], cycles: int) -> Figures:
    native = _native(call.path, call.routine)
    assert outputs
    assert_same_bits(outputs, arrays := native(call.arguments))
    pointers = [ctypes.c_void_p(each.ctypes.data) for each in arrays.values()]
    seconds = least_seconds(lambda: native.function(*pointers))
    return Figures(call.updates, cycles, roofline(call.beats), "gfortran -O3", seconds)


def _from_python(name: str, cells: int, watch: Watch) -> Figures:
    call = _CALLS[name](cells)

    def job() -> Any:
        with compile_kernel(call.path, call.routine) as kernel:
            return kernel.run(call.arguments)

    outcome = watch(job)
    return _figures(call, outcome.outputs, outcome.cost.cycles)


def _from_command(cells: int, watch: Watch) -> Figures:
    call = _jacobi(odd(cells))
    np.savez(watch.folder / "in.npz", **call.arguments)
    facts = watch.bitflume("run", call.path, "--args", "in.npz", "--out", "out.npz")
    return _figures(call, dict(np.load(watch.folder / "out.npz")), facts["cycles"])


def _from_program(cells: int, watch: Watch) -> Figures:
    """Only the linked program is timed."""
    call, program = _jacobi(odd(cells)), watch.folder.parent / "jacobi" / "program"
    if not program.exists():
        watch.bitflume("compile", _JACOBI, "-o", program.parent)
        watch.command("make", "-C", program.parent, f"PROGRAM={HERE / 'jacobi_main.f90'}")
    nx, ny, u, v = call.arguments.values()
    (watch.folder / "in.bin").write_bytes(u.tobytes("F") + v.tobytes("F"))
    cycles = int(watch.command(program, nx, ny))
    return _figures(call, {"v": np.fromfile(watch.folder / "out.bin", v.dtype).reshape(v.shape, order="F")}, cycles)


def compile_command(path: Path, watch: Watch, kernel: str | None = None) -> Figures:
    facts = watch.bitflume("compile", path, *(["--kernel", kernel] if kernel else []), "-o", "out")
    assert facts["modules"] and all((watch.folder / "out" / "rtl" / f"{top}.v").exists() for top in facts["modules"])
    return Figures()
