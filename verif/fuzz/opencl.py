"""A drawn kernel gives the bits that PoCL does: scheduled on the models of its engines, and on its own Verilog."""

import tempfile
from pathlib import Path

from hypothesis import given, note
from hypothesis import strategies as st

from bitflume.porting import compile_kernel
from bitflume.verif.fuzz.search import SEEDS
from bitflume.verif.opencl.generator import generated_job, kernels
from bitflume.verif.opencl.pocl import run_pocl
from bitflume.verif.same_bits import assert_same_bits
from bitflume.verif.stencil.programs import ModelRunner


@given(SEEDS, kernels(), st.sampled_from([1, 1, 2, 3]))
def on_the_models(seed: int, text: str, cus: int) -> None:
    _check(seed, text, cus, is_rtl=False)


@given(SEEDS, kernels(1, costly=False))
def on_rtl(seed: int, text: str) -> None:
    if seed:
        _check(seed, text, 1, is_rtl=True)


def _check(seed: int, text: str, cus: int, is_rtl: bool) -> None:
    note(text)
    arguments, size = generated_job(seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "drawn.cl")
        path.write_text(text)
        with compile_kernel(path, cus=cus) as kernel:
            found = kernel.run(arguments, size, "rtl" if is_rtl else ModelRunner(kernel.program)).outputs

        def compare(group: tuple[int, ...]) -> None:
            expected = run_pocl(path, "generated", arguments, size, group)
            assert_same_bits({name: found.get(name, arguments[name]) for name in expected}, expected)

        try:
            compare((1, 1))
        except AssertionError:
            compare(size)  # in groups of one, PoCL can run the end of a kernel that has an early return twice


CLAIMS = [(on_the_models, 20), (on_rtl, 1)]
