"""Moving significands: left until the leading one is on top, and right without losing track of what falls off."""

from myhdl import always, block, concat, modbv

from bitflume.ip.fp.number import Number, number, unpack
from bitflume.ip.fp.pipeline import bypass
from bitflume.ip.hdl import Parts, Wire, bits, clone, fixed, index_width, module
from bitflume.spec.fp import Format


@module
def leading_zeros(clk: Wire, enable: Wire, value: Wire, stop: Wire, count: Wire) -> Parts:
    """Counts the zeros above the first one in `value | stop`; gives 0 if there is none. Latency 1.

    This is the usual tree, a level at a time in whole words, which simulates quickly. Only the top bit of each group
    of a level matters, and synthesis drops the rest.
    """
    width, levels = len(value), len(count)

    @always(clk.posedge)
    def search() -> None:
        if enable:
            occupied = modbv(value | stop)[width:]
            if occupied[: width - 2] != 0:  # the usual case, which a simulator can then settle at once
                count.next = not occupied[width - 1]
            else:
                digits = modbv(0)[levels:]
                for digit in range(levels):
                    in_lower_half = modbv(~occupied & occupied << (1 << digit))[width:]
                    occupied[:] = occupied | occupied << (1 << digit)
                    wider = occupied[width:]
                    for level in range(digit + 1, levels):
                        in_lower_half[:] = in_lower_half | ~wider & in_lower_half << (1 << level)
                        if level < levels - 1:
                            wider[:] = wider | wider << (1 << level)
                    digits[digit] = in_lower_half[width - 1]
                count.next = digits

    return search


@module
def normalise(clk: Wire, enables: list[Wire], value: Number, normal: Number, stop: Wire) -> Parts:
    """Shifts the leading one to the top, or the bit that `stop` marks if that is higher. Latency 2."""
    return _count_and_shift(clk, enables, value, normal, stop, even=False)


@module
def nearly_normalise(clk: Wire, enables: list[Wire], value: Number, normal: Number) -> Parts:
    """Shifts the leading one into the top two bits, which takes a level of multiplexers less. Latency 2."""
    return _count_and_shift(clk, enables, value, normal, no_stop(value), even=True)


def _count_and_shift(clk: Wire, enables: list[Wire], value: Number, normal: Number, stop: Wire, even: bool) -> Parts:
    counted = clone(value)
    zeros = bits(index_width(len(value.significand)))
    counter = leading_zeros(clk, enables[0], value.significand, stop, zeros)
    wait = bypass(clk, enables[:1], value.fields, counted.fields)
    flags = bypass(clk, enables[1:], counted.flags, normal.flags)

    @always(clk.posedge)
    def shift() -> None:
        if enables[1]:
            normal.significand.next = counted.significand << (zeros[:1] << 1 if even else zeros)
            normal.exponent.next = counted.exponent - (zeros[:1] << 1 if even else zeros)

    return counter, wait, flags, shift


def no_stop(value: Number) -> Wire:
    return fixed(0, len(value.significand))


@module
def unpack_normal(clk: Wire, enables: list[Wire], word: Wire, normal: Number, fmt: Format) -> Parts:
    """Unpacks a word so that only zero lacks a leading one. Latency 2."""
    value = number(fmt)
    fields = unpack(word, value, fmt)
    shifter = normalise(clk, enables, value, normal, no_stop(value))
    return fields, shifter


def distance_bits(value: Wire) -> Wire:
    """A shift distance whose largest value, all ones, takes every bit of `value` into the sticky bit."""
    return bits(index_width(len(value)))


@block
def shift_right(clk: Wire, enable: Wire, value: Wire, distance: Wire, shifted: Wire) -> Parts:
    """The lowest bit of `shifted` is sticky: it is set if a one reached or passed it. Latency 1."""
    width = len(value)

    @always(clk.posedge)
    def shift() -> None:
        if enable:
            kept = modbv(((1 << width) - 2) << distance)[width:]
            moved = modbv(value >> distance)[width:]
            shifted.next = concat(moved[:1], value & ~kept != 0)

    return shift
