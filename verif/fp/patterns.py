"""Values of any type as bit patterns in 64-bit words, which is how these tests pass and compare them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.models.fp.operators import MODELS
from bitflume.spec.fp import Format
from bitflume.spec.graph import element_bytes
from bitflume.spec.operators import OPERATORS, Type

type Patterns = NDArray[np.uint64]


def to_values(patterns: Patterns, kind: Type) -> NDArray[Any]:
    return patterns.astype(f"<u{element_bytes(kind)}").view(kind.dtype)


def to_patterns(values: NDArray[Any]) -> Patterns:
    return values.view(f"<u{values.itemsize}").astype(np.uint64)


def three_rows(operands: list[Patterns]) -> Patterns:
    rows = np.zeros((3, len(operands[0])), np.uint64)
    rows[: len(operands)] = operands
    return rows


def modelled(name: str, fmt: Format, operands: list[Patterns]) -> Patterns:
    return to_patterns(MODELS[name](*map(to_values, operands, OPERATORS[name].operand_types(fmt)), fmt=fmt))


def assert_same(got: Patterns, wanted: Patterns, operands: list[Patterns]) -> None:
    """Bit for bit, so that neither a NaN nor the other zero passes for the right number."""
    assert got.shape == wanted.shape
    wrong = np.flatnonzero(got != wanted)
    cases = (
        f"({', '.join(f'{each[at]:#x}' for each in operands)}) gave {got[at]:#x}, not {wanted[at]:#x}"
        for at in wrong[:5]
    )
    assert not wrong.size, f"{wrong.size} of {got.size} are wrong: {'; '.join(cases)}"
