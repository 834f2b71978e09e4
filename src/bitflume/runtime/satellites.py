"""The host as the satellites' general processor."""

from collections.abc import Mapping
from contextlib import ExitStack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitflume.platforms.dsp_kernels import satellites_kernel
from bitflume.runtime.kernel import Kernel
from bitflume.sim import Hardware, Simulator
from bitflume.spec.errors import InputError
from bitflume.spec.satellites import WORD_BITS, SatelliteParams

_DEFAULT = SatelliteParams()


class Satellites:
    def __init__(self, device: Hardware, params: SatelliteParams = _DEFAULT) -> None:
        self.device, self.params, self.cycles = device, params, 0
        if isinstance(device, Simulator):
            device.allow_quiet_work()  # sixteen long sums may pass before a beat is written
        self.kernel = Kernel(device, satellites_kernel(params))

    def run(self, job: Mapping[str, int], given: ArrayLike = (), results: int = 0) -> NDArray[np.int32]:
        """Runs a `bitflume.spec.satellites.job`, in which the host sends `given` and gets so many `results` back."""
        given = np.ravel(given)
        if given.size and not (given.dtype.kind in "iu" and np.array_equal(given.astype(np.int32), given)):
            raise InputError(f"the satellites take signed integers of {WORD_BITS} bits")
        with ExitStack() as cleanup:
            source, target = (self.device.allocate(count * WORD_BITS // 8) for count in (given.size, results))
            cleanup.callback(source.free)
            cleanup.callback(target.free)
            source.write(given.astype(np.int32))
            self.cycles += self.kernel.run(given=source, results=target, **job).counters.cycles
            return target.read(np.int32)
