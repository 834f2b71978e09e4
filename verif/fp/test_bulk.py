"""The exported operators against outside oracles, in runs too long for cocotb."""

import itertools

import numpy as np
import pytest

from bitflume.spec.fp import FORMATS, Format
from bitflume.spec.operators import OPERATORS, Integer
from bitflume.verif.fp.bulk import simulate
from bitflume.verif.fp.corners import corner_batches, corner_operands
from bitflume.verif.fp.patterns import assert_same, modelled
from bitflume.verif.fp.rational import Rationals
from bitflume.verif.fp.softfloat import softfloat

E4M3, E3M4 = Format(4, 3), Format(3, 4)


def every_operand(name, fmt):
    """In batches. Integers take every value that does not overflow the format, and corners beyond."""
    kinds = OPERATORS[name].operand_types(fmt)
    if isinstance(kinds[0], Integer):
        yield [np.arange(-1024, 1024).astype(np.uint64) & np.uint64((1 << kinds[0].width) - 1)]
        yield corner_operands(name, fmt, 2000, np.random.default_rng(0))
        return
    grid = np.indices([256] * min(len(kinds), 2), np.uint64)
    for rest in itertools.product(range(256), repeat=len(kinds[2:])):
        yield [*(axis.ravel() for axis in grid), *(np.full(256 * 256, each, np.uint64) for each in rest)]


def equals_rational_arithmetic(name, fmt, batches):
    oracle = Rationals(fmt)
    for operands in batches:
        assert_same(simulate(name, fmt, operands), oracle.answer(name, operands), operands)


@pytest.mark.parametrize("name", OPERATORS)
def test_every_8_bit_operand_but_only_some_addends_of_fma(name):
    batches = every_operand(name, E4M3)
    equals_rational_arithmetic(name, E4M3, itertools.islice(batches, 0, None, 24 if name == "fma" else 1))


@pytest.mark.long
@pytest.mark.parametrize("fmt", [E4M3, E3M4], ids=["e4m3", "e3m4"])
@pytest.mark.parametrize("name", OPERATORS)
def test_every_8_bit_operand(name, fmt):
    equals_rational_arithmetic(name, fmt, every_operand(name, fmt))


@pytest.mark.long
@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize("name", OPERATORS)
def test_hardware_and_model_equal_softfloat_on_ten_million_cases(name, dtype):
    fmt = FORMATS[dtype]
    for operands in corner_batches(name, fmt):
        wanted = softfloat(name, fmt, operands)
        assert_same(simulate(name, fmt, operands), wanted, operands)
        assert_same(modelled(name, fmt, operands), wanted, operands)
