"""What every floating-point model does to its results."""

import numpy as np
from numpy.typing import NDArray


def canonical[T: np.floating](values: NDArray[T]) -> NDArray[T]:
    """With every NaN replaced by the one that the hardware produces."""
    return np.where(np.isnan(values), values.dtype.type(np.nan), values)
