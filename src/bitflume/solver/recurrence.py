"""The PCG recurrence. The device does the matrix and vector arithmetic; the host launches it and divides scalars."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bitflume.device import Device
from bitflume.matrix import DeviceMatrix
from bitflume.spec.errors import InputError

# No kernel works in place, which would halve a channel's rate: each result goes to a spare vector in another channel
# of the first crossbar, and the two then swap.
CHANNELS = {"x": 0, "spare x": 1, "r": 0, "z": 1, "p": 2, "q": 3, "b": 1, "m": 2}


class Recurrence:
    """`iterated` is symmetric; `given` is the matrix that the true residual is taken against, in the same numbering."""

    def __init__(
        self,
        device: Device,
        iterated: DeviceMatrix,
        given: DeviceMatrix,
        b: NDArray[np.floating],
        x: NDArray[np.floating],
        m: NDArray[np.floating],
    ) -> None:
        self.device, self.iterated, self.given = device, iterated, given
        starts = {"b": b, "r": b, "x": x, "m": m}
        self.x, self.spare_x, self.r, self.z, self.p, self.q, self.b, self.m = (
            device.vector(starts.get(name, x), channel) for name, channel in CHANNELS.items()
        )
        self.iterations = 0

    def take_true_residual(self) -> None:
        self.given.multiply(self.x, self.q)
        self.device.axpy(-1, self.q, self.b, out=self.r)

    def iterate(self) -> Iterator[float]:
        """Starts afresh from r. Yields ‖r‖ after each iteration, and ends if r vanishes."""
        device = self.device
        device.vmul(self.m, self.r, self.p)
        weight = self.finite(device.dot(self.r, self.p))
        while weight > 0:
            self.iterated.multiply(self.p, self.q)
            curvature = self.finite(device.dot(self.p, self.q))
            if curvature <= 0:
                raise InputError(
                    f"the matrix is not positive definite in {device.dtype}, as CG needs: iteration "
                    f"{self.iterations + 1} found a direction p with p·Ap {'< 0' if curvature else '= 0'}"
                )
            step = self.ratio(weight, curvature)
            device.axpy(step, self.p, self.x, out=self.spare_x)
            self.x, self.spare_x = self.spare_x, self.x
            device.axpy(-step, self.q, self.r, out=self.z)
            self.r, self.z = self.z, self.r
            self.iterations += 1
            yield float(np.sqrt(self.finite(device.dot(self.r, self.r))))
            device.vmul(self.m, self.r, self.z)
            previous, weight = weight, self.finite(device.dot(self.r, self.z))
            device.axpy(self.ratio(weight, previous), self.p, self.z, out=self.q)
            self.p, self.q = self.q, self.p

    def ratio(self, numerator: np.floating, denominator: np.floating) -> np.floating:
        with np.errstate(all="ignore"):
            return self.finite(numerator / denominator)

    def finite(self, value: np.floating) -> np.floating:
        if not np.isfinite(value):
            raise InputError(
                f"the solve overflowed {self.device.dtype} in iteration {self.iterations + 1}: "
                "the matrix is singular, or too badly scaled for this precision"
            )
        return value
