"""Runs programs on the `pcg` system."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitflume.models.linalg.pcg import Job
from bitflume.packer.images import job_registers, stripe_images
from bitflume.runtime.kernel import Allocation, Registers
from bitflume.runtime.status import require_success
from bitflume.sim import Counters, Hardware
from bitflume.spec.kernel import STATUS
from bitflume.spec.pcg import Outcome, PcgParams
from bitflume.spec.stream import BEAT_BYTES


class Programs(NamedTuple):
    buffers: dict[str, Allocation]  # by the names in `PcgParams.buffers`
    beats: list[int]  # of each CU's


class PcgSystem:
    """The vector buffers of the first `active` CUs. `count` is given the counters of each job."""

    def __init__(
        self,
        device: Hardware,
        kernel: Registers,
        params: PcgParams,
        active: int,
        lines: int,
        count: Callable[[Counters], object],
    ) -> None:
        self.device, self.kernel, self.params, self.count = device, kernel, params, count
        self.vectors = [self.allocate(f"vectors_{cu}", lines * BEAT_BYTES) for cu in range(active)]
        self.lines, self.dtype = lines, np.dtype(params.format.dtype)

    def allocate(self, name: str, nbytes: int) -> Allocation:
        return Allocation(self.device, nbytes, self.device.card.channel_near(self.params.buffers[name]))

    def write(self, cu: int, line: int, values: NDArray[np.floating]) -> None:
        self.vectors[cu].buffer.write(values, line * BEAT_BYTES)

    def read(self, cu: int, line: int, lines: int) -> NDArray[np.floating]:
        return self.vectors[cu].buffer.read(self.dtype, lines * self.params.banks, line * BEAT_BYTES)

    def load(self, programs: Sequence[NDArray[np.uint64]]) -> Programs:
        loaded = {}
        for name, image in stripe_images(programs, self.params):
            loaded[name] = self.allocate(name, image.nbytes)
            loaded[name].buffer.write(image)
        return Programs(loaded, [len(each) for each in programs])

    def run(
        self,
        programs: Programs,
        entry: int | None = None,
        limit: int = 0,
        threshold: float = 0,
        progress: Callable[[int, float], object] | None = None,
    ) -> Job:
        """Now and then `progress` is given the iterations so far and the latest r·r."""
        values = job_registers(self.params, programs.beats, self.lines, entry, limit, threshold)
        history = self.allocate("history", values["history_lines"] * BEAT_BYTES)
        buffers = (
            programs.buffers | {"history": history} | {f"vectors_{cu}": each for cu, each in enumerate(self.vectors)}
        )
        values |= {f"{name}_address": each.buffer.address for name, each in buffers.items()}

        def look(_: int) -> None:
            results = self.kernel.results()
            if progress and results["iterations"]:
                progress(results["iterations"], self.number(results["norm"]))

        results, counters = self.kernel.launch(
            values, [each.buffer for each in buffers.values()], progress=progress and look
        )
        self.count(counters)
        require_success(self.kernel.spec, results[STATUS.name])
        norms = list(history.buffer.read(self.dtype, results["iterations"]))
        return Job(Outcome(results["outcome"]), norms, counters.cycles, self.stream_cycles(counters))

    def stream_cycles(self, counters: Counters) -> int | None:
        """Of the slowest CU."""
        stripes, port = range(self.params.stripes), self.params.program_port
        spans = (counters.read_span(port(cu, stripe) for stripe in stripes) for cu in range(self.params.cus))
        return max(filter(None, spans), default=None)

    def number(self, pattern: int) -> float:
        return float(np.array(pattern, self.params.format.bits_dtype).view(self.dtype))
