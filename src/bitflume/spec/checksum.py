"""The checksum that kernels take of packed matrices and programs as they read them.

Word k of a beat, of 32 bits, is shifted left by k, and all sixteen are XORed into 64 bits. The checksum is
zlib's CRC-32 of those, little-endian, from the first beat to the last.
"""

from bitflume.spec.stream import BEAT_BITS

CHECKSUM_BITS = 32
WORDS = BEAT_BITS // CHECKSUM_BITS
