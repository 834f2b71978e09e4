"""A routine that has been read, and can be run or written out."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bitflume.compiler.fortran import Translation, translate
from bitflume.compiler.reductions import with_reductions
from bitflume.compiler.watching import Watch
from bitflume.models.nest import interpret
from bitflume.platforms import load_card
from bitflume.porting.arguments import Arrays, flat, shaped_arguments
from bitflume.spec.errors import InputError
from bitflume.spec.host import HostProgram
from bitflume.spec.nest import Routine

if TYPE_CHECKING:
    from bitflume.runtime.host import Cost, Runner

type PathLike = Path | str


@dataclass(frozen=True)
class Outcome:
    outputs: Arrays  # every argument that the routine writes
    cost: "Cost | None"  # None on the model


class CompiledKernel:
    """The simulated card is opened at the first run on RTL, and kept until `close`."""

    def __init__(
        self, source: Routine | Translation, platform: PathLike = "u55c", cus: int | str = 1, reductions: str = "source"
    ) -> None:
        self.translation = source if isinstance(source, Translation) else None
        self.routine = with_reductions(source.routine, reductions) if isinstance(source, Translation) else source
        self.card = load_card(platform)
        if str(cus).lower() != "max" and not (str(cus).isdecimal() and int(cus) > 0):
            raise InputError(f"cus must be a positive whole number or max, not {cus}")
        self._cus = int(cus) if str(cus).isdecimal() else "max"
        self._runner: Runner | None = None
        self._watch = Watch(self.routine)

    @functools.cached_property
    def program(self) -> HostProgram:
        from bitflume.compiler.schedule import schedule

        return schedule(self.routine, self.card, self._cus)

    def run(
        self,
        arguments: Mapping[str, ArrayLike],
        global_size: Sequence[int] = (),
        backend: "str | Callable[[Arrays], Cost]" = "rtl",
    ) -> Outcome:
        """Takes Fortran arrays in their declared shapes and OpenCL buffers flat, and changes none of them.

        `backend` is `rtl`, `model`, or a function that works in place on the flat arrays.
        """
        if not callable(backend) and backend not in ("rtl", "model"):
            raise InputError(f"the back end is rtl or model, not {backend}")
        arrays = self._arrays(arguments, global_size)
        numbers = {name: value.item() for name, value in arrays.items() if value.size == 1}
        if broken := next((each for each in self.routine.requires if each.margin.evaluate(numbers) < 0), None):
            raise broken.place.refuse(broken.reason)
        cost = self._run(flat(arrays), backend)
        spelling = {} if self.translation else {own: name for name, own in self._names(arguments).items()}
        written = (name for name in arrays if name in self.routine.written)
        return Outcome({spelling.get(name, name): arrays[name] for name in written}, cost)

    def write(self, folder: PathLike) -> list[Path]:
        """The Verilog, the C support code, a Makefile, and for Fortran the wrapper."""
        from bitflume.porting.folder import write_folder

        return write_folder(self.program, self.card, self.translation, Path(folder))

    def close(self) -> None:
        if self._runner:
            self._runner.device.close()
        self._runner = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, arrays: Arrays, backend: "str | Callable[[Arrays], Cost]") -> "Cost | None":
        """Where an access may stray unnoticed, the model follows the call too, whatever the back end."""
        may_stray = self._watch.is_needed(arrays)
        if backend == "model":
            (self._watch.interpret if may_stray else functools.partial(interpret, self.routine))(arrays)
            return None
        on_entry = {name: each.copy() for name, each in arrays.items() if may_stray}
        cost = (backend if callable(backend) else self._on_rtl)(arrays)
        if may_stray:
            self._watch.interpret(on_entry)
        return cost

    def _on_rtl(self, arrays: Arrays) -> "Cost":
        from bitflume.runtime.host import Runner
        from bitflume.sim import Simulator

        self._runner = self._runner or Runner(Simulator(self.card), self.program)
        return self._runner(arrays)

    def _names(self, spellings: Collection[str]) -> dict[str, str]:
        if self.translation:
            return {name: name.lower().replace("%", "_") for name in spellings}
        from bitflume.compiler.opencl import argument_names

        return argument_names(spellings)

    def _arrays(self, arguments: Mapping[str, ArrayLike], global_size: Sequence[int]) -> Arrays:
        routine, fortran = self.routine, self.translation
        given: dict[str, Any] = {own: arguments[name] for name, own in self._names(arguments).items()}
        if len(given) < len(arguments):
            raise InputError("two of the arguments' names differ only in letter case")
        if fortran:
            if global_size:
                raise InputError("a global size is only for OpenCL kernels")
            optional = fortran.results | (routine.written - routine.read)
            return shaped_arguments([*fortran.declared.values()], fortran.defaults | given, routine.written, optional)
        axes = [each.name for each in routine.arguments if each.name.startswith("global_size_")]
        if groups := [e.name for e in routine.arguments if e.name.startswith("local_size_") and e.name not in given]:
            raise InputError(f"{routine.name} depends on the size of its work-groups: give {', '.join(groups)} too")
        if not global_size and not set(axes) <= set(given):
            raise InputError("an OpenCL kernel needs a global size, such as --global 640,480")
        if any(size < 0 for size in global_size) or len(global_size) > 3:
            raise InputError("a global size is one to three numbers, none negative")
        sizes = {f"global_size_{axis}": size for axis, size in enumerate([*global_size, 1, 1][:3]) if global_size}
        buffers = {name: np.ravel(value) if np.ndim(value) > 1 else value for name, value in given.items()}
        for each in routine.arguments:  # an array of vectors or structures, as PyOpenCL holds one
            if (records := np.asarray(given.get(each.name, 0))).dtype.names and each.dimensions:
                buffers[each.name] = np.frombuffer(
                    records.tobytes(), each.type.dtype, records.nbytes * 8 // each.type.width
                )
        return shaped_arguments(routine.arguments, buffers | sizes, routine.written, ())


def compile_kernel(
    path: PathLike,
    kernel: str | None = None,
    *,
    platform: PathLike = "u55c",
    cus: int | str = 1,
    reductions: str = "source",
    sources: Sequence[PathLike] = (),
    include: Sequence[PathLike] = (),
    defines: Sequence[str] = (),
) -> CompiledKernel:
    """Reads Fortran, or OpenCL C if the name ends in `.cl`. `sources` hold the routines and modules that it uses."""
    path = Path(path)
    if path.suffix.lower() == ".cl":
        from bitflume.compiler.opencl import read_opencl

        if sources:
            raise InputError("other sources are only for Fortran")
        return CompiledKernel(read_opencl(path, kernel, include=include, defines=defines), platform, cus)
    return CompiledKernel(
        translate(path, kernel, [*map(Path, sources)], [*map(Path, include)], defines), platform, cus, reductions
    )
