"""The checksum of packed matrices and programs. The hardware's is held to it in test_faults.py."""

import zlib
from functools import reduce
from operator import xor

import numpy as np
import pytest

from bitflume.catalogue import find
from bitflume.models.stream.checksum import checksum


def beats(count):
    return np.random.default_rng(count).integers(2**64, size=(count, 8), dtype=np.uint64)


@pytest.mark.parametrize("count", [0, 1, 5, 2049])
def test_is_the_crc_of_the_folded_beats(count):
    rows = beats(count).view("<u4").tolist()
    folded = (reduce(xor, (word << k for k, word in enumerate(row))) for row in rows)
    assert checksum(beats(count)) == zlib.crc32(b"".join(each.to_bytes(8, "little") for each in folded))


def test_notices_any_bit_and_any_exchange_of_neighbours():
    sound, variants = beats(3), []
    for bit in range(sound.nbytes * 8):
        variants.append(flipped := sound.copy())
        flipped.view(np.uint8).flat[bit // 8] ^= 1 << bit % 8
    for unit in (sound.view("<u4").ravel(), sound.ravel(), sound):
        for at in range(len(unit) - 1):
            variants.append(swapped := unit.copy())
            swapped[[at, at + 1]] = unit[[at + 1, at]]
    assert checksum(sound) not in [checksum(each.view(np.uint64)) for each in variants]


@pytest.mark.parametrize(
    ("name", "released", "added"),
    [("spmv_kernel", {"status": 0x40}, "matrix_checksum"), ("pcg", {"status": 0x54, "norm": 0x60}, "checked")],
)
def test_its_registers_moved_none_that_was_released(name, released, added):
    block = find(name)
    offsets = block.kernel(block.params()).layout.offsets
    assert {each: offsets[each][0] for each in released} == released
    assert offsets[added][0] == max(words[-1] for words in offsets.values())
