"""Compares a compiled routine's arrays with an outside compiler's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


def assert_same_bits(found: Mapping[str, NDArray[Any]], expected: Mapping[str, NDArray[Any]]) -> None:
    """For every array of `found`. A NaN need only be a NaN: its sign and payload are the processor's own."""
    for name, ours in found.items():
        theirs, bits = expected[name].view(ours.dtype), f"u{ours.itemsize}"
        differs = (ours.view(bits) != theirs.view(bits)) & ((ours == ours) | (theirs == theirs))
        assert not differs.any(), f"{name}{np.argwhere(differs)[0]} is {ours[differs][0]!r}, not {theirs[differs][0]!r}"
