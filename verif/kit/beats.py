"""Between vectors and the beats that carry them."""

import numpy as np
from numpy.typing import NDArray

from bitflume.models.stream.transport import Beat, frame


def to_beats(vector: bytes | NDArray[np.generic], width: int) -> list[Beat]:
    """A vector on a stream of `width` bits. Bytes that are not kept hold ones, a NaN that must reach nothing."""
    beats = frame(vector if isinstance(vector, bytes) else vector.tobytes(), width)
    beats[-1]["data"] |= (1 << width) - (1 << 8 * beats[-1]["keep"].bit_length())
    return beats


def from_beats(beats: list[Beat]) -> bytes:
    return b"".join(kept(beat)["data"].to_bytes(beat["keep"].bit_length(), "little") for beat in beats)


def kept(beat: Beat) -> Beat:
    """With zeros in the bytes that `keep` leaves out."""
    if "keep" not in beat or "data" not in beat:
        return beat
    mask = sum(0xFF << 8 * byte for byte in range(beat["keep"].bit_length()) if beat["keep"] >> byte & 1)
    return beat | {"data": beat["data"] & mask}
