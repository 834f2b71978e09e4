"""Parameters of the stream parts."""

from dataclasses import dataclass

from bitflume.spec.errors import ParameterError
from bitflume.spec.params import Params, param, powers_of_two

BEAT_BITS = 512
BEAT_BYTES = BEAT_BITS // 8
_WIDTHS = range(8, 4097, 8)


@dataclass(frozen=True)
class StreamParams(Params):
    width: int = param(BEAT_BITS, "bits of tdata", _WIDTHS)


@dataclass(frozen=True)
class FifoParams(StreamParams):
    depth: int = param(32, "beats that its RAM holds", powers_of_two(2, 1 << 14))


@dataclass(frozen=True)
class BranchParams(StreamParams):
    ways: int = param(2, "streams on the side that has several", range(2, 17))


@dataclass(frozen=True)
class ResizeParams(Params):
    in_width: int = param(BEAT_BITS, "bits of tdata coming in", _WIDTHS)
    out_width: int = param(64, "bits of tdata going out", _WIDTHS)

    def check(self) -> None:
        narrow, wide = sorted((self.in_width, self.out_width))
        if wide % narrow or wide // narrow > 64:
            raise ParameterError("one of in_width and out_width must be 1 to 64 times the other")
