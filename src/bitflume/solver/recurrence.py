"""The PCG recurrence. The device does the matrix and vector arithmetic; the host launches it and divides scalars."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bitflume.device import Device
from bitflume.matrix import DeviceMatrix
from bitflume.spec.errors import InputError

# The vectors that a kernel reads together lie in different channels of the first crossbar; the matrix is in 0 and 1.
CHANNELS = {"b": 0, "x": 0, "r": 1, "z": 0, "p": 2, "q": 3, "m": 2}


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
        self.b, self.x, self.m = (
            device.vector(v, channel=CHANNELS[name]) for name, v in (("b", b), ("x", x), ("m", m))
        )
        self.r, self.z, self.p, self.q = (device.vector(b, channel=CHANNELS[name]) for name in "rzpq")
        self.iterations = 0

    def take_true_residual(self) -> None:
        self.given.multiply(self.x, self.q)
        self.device.axpy(-1, self.q, self.b, out=self.r)

    def iterate(self) -> Iterator[float]:
        """Starts afresh from r. Yields ‖r‖ after each iteration, and ends if r vanishes."""
        device, x, r, z, p, q = self.device, self.x, self.r, self.z, self.p, self.q
        device.vmul(self.m, r, p)
        weight = self.finite(device.dot(r, p))
        while weight > 0:
            self.iterated.multiply(p, q)
            curvature = self.finite(device.dot(p, q))
            if curvature <= 0:
                raise InputError(
                    f"the matrix is not positive definite in {device.dtype}, as CG needs: iteration "
                    f"{self.iterations + 1} found a direction p with p·Ap {'< 0' if curvature else '= 0'}"
                )
            step = self.ratio(weight, curvature)
            device.axpy(step, p, x)
            device.axpy(-step, q, r)
            self.iterations += 1
            yield float(np.sqrt(self.finite(device.dot(r, r))))
            device.vmul(self.m, r, z)
            previous, weight = weight, self.finite(device.dot(r, z))
            device.axpy(self.ratio(weight, previous), p, z, out=p)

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
