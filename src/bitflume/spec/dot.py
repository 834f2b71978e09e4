"""Parameters of the dot product and the plain sum, and the constants that define their orders."""

from dataclasses import dataclass
from enum import IntEnum

from bitflume.spec.errors import ParameterError
from bitflume.spec.fp import FloatParams, Format
from bitflume.spec.params import param
from bitflume.spec.stream import BEAT_BITS

ORDERS = ("sequential", "strided", "pairwise", "exact")
LENGTH_BITS = 40  # a vector has fewer than 2^40 elements
SUMS_PER_LANE = 16  # of `strided`; fixed, so that its bits do not depend on how deep the adder is
WORD_BITS = 32  # of an exact partial sum


@dataclass(frozen=True)
class LaneParams(FloatParams):
    lanes: int = param(0, "elements in a beat; 0 fills 512 bits", range(17))

    def check(self) -> None:
        object.__setattr__(self, "lanes", self.lanes or BEAT_BITS // self.format.width)

    @property
    def width(self) -> int:
        """Bits of tdata."""
        return self.lanes * self.format.width


@dataclass(frozen=True)
class DotParams(LaneParams):
    order: str = param("pairwise", "the order of the additions", ORDERS)

    def check(self) -> None:
        super().check()
        if self.order == "pairwise" and self.lanes & (self.lanes - 1):
            raise ParameterError(
                f"lanes={self.lanes} does not suit order=pairwise, whose beats must be whole subtrees: "
                "use 1, 2, 4, 8 or 16 lanes, or another order"
            )

    @property
    def stride(self) -> int:
        """How many partial sums `strided` interleaves."""
        return SUMS_PER_LANE * self.lanes


@dataclass(frozen=True)
class MergeParams(FloatParams):
    ways: int = param(2, "partial sums to merge", range(1, 33))


class Flag(IntEnum):
    """The bits of a partial sum's last word: what it met that is not in its integer."""

    NAN = 0
    PLUS_INFINITY = 1
    MINUS_INFINITY = 2
    ERROR = 3  # vectors of unequal length, or a malformed partial sum


def partial_unit(fmt: Format) -> int:
    """An exact partial sum counts in units of 2 to this power, so two biased exponents add up to a product's place."""
    return -2 * (fmt.bias + fmt.fraction)


def partial_words(fmt: Format) -> int:
    """The words of its two's-complement integer, which travel lowest first, before the word of flags."""
    return -(-(2 * (1 << fmt.exponent) + 2 * (fmt.fraction + 1) + LENGTH_BITS) // WORD_BITS)
