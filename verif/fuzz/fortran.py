"""A drawn routine gives the bits that gfortran does: scheduled on the models of its engines, and on its own Verilog."""

import tempfile
from pathlib import Path

from hypothesis import given, note
from hypothesis import strategies as st

from bitflume.porting import compile_kernel
from bitflume.verif.fortran.nests import SIZES, Program, programs
from bitflume.verif.fortran.oracle import Native, assert_equals_gfortran
from bitflume.verif.fuzz.search import SEEDS
from bitflume.verif.stencil.programs import ModelRunner

_SIZES = st.lists(SIZES, min_size=2, max_size=2)


@given(SEEDS, programs(3), _SIZES, st.sampled_from([1, 1, 2, 3, 4]))
def on_the_models(seed: int, program: Program, sizes: list[list[int]], cus: int) -> None:
    _check(seed, program, sizes, cus, is_rtl=False)


@given(SEEDS, programs(1), _SIZES, st.sampled_from([1, 1, 2]))
def on_rtl(seed: int, program: Program, sizes: list[list[int]], cus: int) -> None:
    if seed:
        _check(seed, program, sizes, cus, is_rtl=True)


def _check(seed: int, program: Program, sizes: list[list[int]], cus: int, is_rtl: bool) -> None:
    note(program.text)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"drawn{program.suffix}")
        path.write_text(program.text)
        with compile_kernel(path, cus=cus) as kernel:
            assert kernel.translation
            native = Native(kernel.translation)
            for each in [[5, 4, 3], *sizes]:
                backend = "rtl" if is_rtl else ModelRunner(kernel.program)
                assert_equals_gfortran(kernel, native, program.arguments(each, seed), backend)


CLAIMS = [(on_the_models, 30), (on_rtl, 1)]
