"""The fused multiply-add that NumPy lacks."""

from typing import Any

import numba
from numba.extending import intrinsic


@intrinsic
def _instruction(_context: Any, a: Any, b: Any, c: Any) -> Any:
    """LLVM's `fma`, which rounds once whether or not the processor has an instruction for it."""
    return a(a, b, c), lambda _target, builder, _signature, operands: builder.fma(*operands)


@numba.vectorize
def fma(a: Any, b: Any, c: Any) -> Any:
    return _instruction(a, b, c)  # type: ignore[call-arg]
