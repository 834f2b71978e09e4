"""What the `pcg` system needs in its memory and registers, whoever drives it."""

from collections.abc import Iterator, Sequence

import numpy as np

from bitflume.packer.stream import Beats
from bitflume.spec.pcg import PcgParams


def stripe_images(programs: Sequence[Beats], params: PcgParams) -> Iterator[tuple[str, Beats]]:
    """The name and contents of each program buffer. All are as long as the longest."""
    rounds = max(map(len, programs)) // params.stripes
    for cu, program in enumerate(programs):
        for stripe in range(params.stripes):
            beats = program[stripe :: params.stripes]
            yield f"program_{cu}_{stripe}", np.pad(beats, ((0, rounds - len(beats)), (0, 0)))


def job_registers(
    params: PcgParams, beats: Sequence[int], lines: int, entry: int | None, limit: int, threshold: float
) -> dict[str, int]:
    """All but the addresses, for programs of so many `beats` and vector buffers of `lines`.

    With no `entry`, each program is one segment and has no table.
    """
    with np.errstate(over="ignore"):
        pattern = int(np.array(threshold, params.format.dtype).view(params.format.bits_dtype))
    rounds = [each // params.stripes for each in beats]
    sizes = {"program_rounds": max(rounds), "buffer_lines": lines, "history_lines": limit // params.banks + 1}
    sizes |= {f"entry_rounds_{cu}": whole if entry is None else 1 for cu, whole in enumerate(rounds)}
    return {"active": len(beats), "entry": entry or 0, "limit": limit, "threshold": pattern, "checked": 1, **sizes}
