"""The checksum of `spec.checksum`."""

import zlib

import numpy as np
from numpy.typing import NDArray

from bitflume.spec.checksum import WORDS

_SHIFTS = np.arange(WORDS, dtype=np.uint64)[:, None]
_CHUNK_BEATS = 2048  # so that the temporaries stay in the cache


def checksum(beats: NDArray[np.uint64]) -> int:
    words, value = np.ascontiguousarray(beats).view("<u4").reshape(-1, WORDS), 0
    for start in range(0, len(words), _CHUNK_BEATS):
        shifted = words[start : start + _CHUNK_BEATS].T.astype(np.uint64, order="C") << _SHIFTS
        value = zlib.crc32(np.bitwise_xor.reduce(shifted), value)
    return value
