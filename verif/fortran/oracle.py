"""Runs a Fortran routine as gfortran compiles it, for comparison."""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitflume.compiler.fortran import Translation
from bitflume.porting import CompiledKernel
from bitflume.programs import find_program
from bitflume.verif.same_bits import assert_same_bits

type Arrays = dict[str, NDArray[Any]]


class Native:
    """Only for a routine outside any module, with no arrays of assumed shape and no common blocks."""

    def __init__(self, translation: Translation, optimise: str = "-O0") -> None:
        self.translation, unit = translation, translation.scope.unit
        library = translation.scope.shared.library
        files = [str(each.path.absolute()) for each in (*library.needed_by(unit.source), unit.source)]
        flags = [optimise, "-ffp-contract=off", "-std=legacy", "-w", "-shared", "-fPIC", "-o", "native.so"]
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([find_program("gfortran"), *flags, *files], cwd=folder, check=True)
            self.function = ctypes.CDLL(f"{folder}/native.so", mode=1)[f"{unit.name}_"]  # 1: symbols bind when used
        if unit.result:
            self.function.restype = np.ctypeslib.as_ctypes_type(np.dtype(translation.declared[unit.name].type.dtype))

    def __call__(self, arguments: Mapping[str, ArrayLike]) -> Arrays:
        """Every argument that the routine uses, afterwards."""
        unit, declared = self.translation.scope.unit, self.translation.declared
        used = (name for name in unit.dummies if name in declared)
        arrays = {name: np.array(arguments[name], declared[name].type.dtype, order="F") for name in used}
        buffers = [arrays.get(name, np.zeros(64)) for name in unit.dummies]
        result = self.function(*(ctypes.c_void_p(each.ctypes.data) for each in buffers))
        return arrays | ({unit.name: np.array(result, declared[unit.name].type.dtype)} if unit.result else {})


def assert_equals_gfortran(
    kernel: CompiledKernel, native: Native, arguments: Mapping[str, ArrayLike], backend: str | Callable[[Arrays], Any]
) -> None:
    outputs, expected = kernel.run(arguments, backend=backend).outputs, native(arguments)
    declared = native.translation.declared
    untouched = {name: np.array(arguments[name], declared[name].type.dtype) for name in expected if name not in outputs}
    assert_same_bits(untouched | outputs, expected)


def awkward(random: np.random.Generator, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """Numbers near 1 of both signs, or all of them so small that subnormals come and go."""
    scale = np.finfo(dtype).smallest_normal * 4 if random.random() < 0.25 else 1
    return (random.uniform(-2, 2, shape) * scale).astype(dtype)
