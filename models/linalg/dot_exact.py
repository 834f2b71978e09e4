"""Exact partial sums: what `dot_partial` gives and `dot_merge` takes."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bitflume.spec.dot import WORD_BITS, Flag, partial_unit, partial_words
from bitflume.spec.errors import InputError
from bitflume.spec.fp import Format

_PIECE = 18  # bits; an int64 holds the products of such pieces for 2^25 elements


@dataclass(frozen=True)
class Partial:
    format: Format
    integer: int = 0  # the sum of the finite terms, in units of 2^partial_unit
    flags: int = 0

    @classmethod
    def of(cls, x: NDArray[np.floating], y: NDArray[np.floating], fmt: Format) -> Self:
        """Of the products of fewer than 2^25 pairs."""
        flags = 0
        if not (finite := np.isfinite(x) & np.isfinite(y)).all():
            with np.errstate(invalid="ignore"):
                special = x[~finite] * y[~finite]
            kinds: dict[Flag, NDArray[np.bool_]] = {
                Flag.NAN: np.isnan(special),
                Flag.PLUS_INFINITY: special > 0,
                Flag.MINUS_INFINITY: special < 0,
            }
            flags = sum(1 << flag for flag in kinds if np.any(kinds[flag]))
            x, y = x[finite], y[finite]
        (x_pieces, x_exponents), (y_pieces, y_exponents) = _split(x, fmt), _split(y, fmt)
        places = x_exponents + y_exponents
        by_place = np.zeros(partial_words(fmt) * WORD_BITS, np.int64)
        for i, x_piece in enumerate(x_pieces):
            for j, y_piece in enumerate(y_pieces):
                np.add.at(by_place[(i + j) * _PIECE :], places, x_piece * y_piece)
        return cls(fmt, sum(int(by_place[place]) << place for place in np.flatnonzero(by_place).tolist()), flags)

    def __add__(self, other: Self) -> Self:
        if other.format != self.format:
            raise InputError("partial sums of different formats cannot be merged")
        return type(self)(self.format, self.integer + other.integer, self.flags | other.flags)

    def __bytes__(self) -> bytes:
        size = WORD_BITS // 8
        integer = self.integer.to_bytes(partial_words(self.format) * size, "little", signed=True)
        return integer + self.flags.to_bytes(size, "little")

    @classmethod
    def from_bytes(cls, words: bytes, fmt: Format) -> Self:
        size = partial_words(fmt) * WORD_BITS // 8
        if len(words) != size + WORD_BITS // 8:
            raise InputError(f"a partial sum in this format has {size + WORD_BITS // 8} bytes, not {len(words)}")
        return cls(fmt, int.from_bytes(words[:size], "little", signed=True), int.from_bytes(words[size:], "little"))

    @property
    def value(self) -> Fraction:
        """The sum of the finite terms."""
        return Fraction(self.integer, 1 << -partial_unit(self.format))

    def rounded(self) -> np.floating:
        """To nearest even. Zero is +0; a sum that underflows keeps its sign."""
        fmt, kind = self.format, np.dtype(self.format.dtype).type
        if self.flags:
            return kind({1 << Flag.PLUS_INFINITY: np.inf, 1 << Flag.MINUS_INFINITY: -np.inf}.get(self.flags, np.nan))
        smallest = 1 - fmt.bias - fmt.fraction - partial_unit(fmt)
        dropped = max(abs(self.integer).bit_length() - fmt.fraction - 1, smallest)
        significand = round(Fraction(abs(self.integer), 1 << dropped))
        with np.errstate(all="ignore"):
            magnitude = np.ldexp(kind(significand), dropped + partial_unit(fmt))
        return -magnitude if self.integer < 0 else magnitude


def _split(values: NDArray[np.floating], fmt: Format) -> tuple[list[NDArray[np.int64]], NDArray[np.int64]]:
    """Signed significands in pieces, of which only the top one has the sign, and their biased exponents."""
    exponents = np.maximum(values.view(fmt.bits_dtype) >> fmt.fraction & (1 << fmt.exponent) - 1, 1).astype(np.int32)
    significands = np.ldexp(values, fmt.bias + fmt.fraction - exponents).astype(np.int64)
    *lower, top = range(0, fmt.fraction + 1, _PIECE)
    pieces = [significands >> shift & (1 << _PIECE) - 1 for shift in lower]
    return [*pieces, significands >> top], exponents.astype(np.int64)
