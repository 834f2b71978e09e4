"""The model of each entry in `spec.operators.OPERATORS`: `MODELS[name](*operands)`, on arrays of the operands' types."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitflume.models.fp.values import canonical

type Model = Callable[..., NDArray[Any]]


def _arithmetic(function: Model) -> Model:
    """Overflow and invalid operations have their IEEE results, and are no cause for a warning."""

    def model(*operands: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(all="ignore"):
            return canonical(function(*operands))

    return model


MODELS: dict[str, Model] = {
    "add": _arithmetic(np.add),
    "subtract": _arithmetic(np.subtract),
    "multiply": _arithmetic(np.multiply),
}
