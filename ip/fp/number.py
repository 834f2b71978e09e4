"""A floating-point value taken apart, as it travels between the stages of an operator."""

from myhdl import always_comb, concat

from bitflume.ip.hdl import Parts, Record, Wire, flag, module
from bitflume.spec.fp import Format


def exponent_width(fmt: Format) -> int:
    """Holds, with its sign, the biased exponent of any product or quotient."""
    return (3 * fmt.bias + 4 * fmt.fraction + 8).bit_length() + 1


class Number(Record):
    """The top bit of `significand` weighs 2^(exponent − bias); `exponent` is in two's complement.

    `nan` overrides `infinite`, which overrides both of those. Zero has a zero significand and any exponent.
    """

    def __init__(self, exponent: int, significand: int) -> None:
        super().__init__(sign=bool, infinite=bool, nan=bool, exponent=exponent, significand=significand)

    @property
    def flags(self) -> list[Wire]:
        return [self.sign, self.infinite, self.nan]

    @property
    def head(self) -> list[Wire]:
        return [*self.flags, self.exponent]

    @property
    def fields(self) -> list[Wire]:
        return [*self.head, self.significand]


def number(fmt: Format, extra_bits: int = 0) -> Number:
    """With `extra_bits` more than the precision of `fmt`."""
    return Number(exponent_width(fmt), fmt.fraction + 1 + extra_bits)


@module
def unpack(word: Wire, value: Number, fmt: Format) -> Parts:
    """Splits an IEEE 754 word into its fields, with no register. A subnormal keeps its leading zeros."""
    normal = flag()

    @always_comb
    def split() -> None:
        normal.next = word[fmt.width - 1 : fmt.fraction] != 0
        value.sign.next = word[fmt.width - 1]
        value.infinite.next = word[fmt.width - 1 : fmt.fraction] == (1 << fmt.exponent) - 1
        value.nan.next = value.infinite and word[fmt.fraction :] != 0
        value.exponent.next = concat(word[fmt.width - 1 : fmt.fraction + 1], word[fmt.fraction] or not normal)
        value.significand.next = concat(normal, word[fmt.fraction :])

    return split
