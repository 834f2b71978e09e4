"""The end of every operator that gives a float: into range, to nearest even, and back into a word."""

from myhdl import always, concat, modbv

from bitflume.ip.fp.number import Number
from bitflume.ip.fp.pipeline import bypass
from bitflume.ip.fp.shift import distance_bits, shift_right
from bitflume.ip.hdl import Parts, Wire, bits, like, module
from bitflume.spec.fp import Format


@module
def round_and_pack(clk: Wire, enable: Wire, value: Number, word: Wire, fmt: Format) -> Parts:
    """Rounds to nearest even. The exponent must be positive, and 1 unless the top bit is set or all are clear.

    A carry out of the fraction runs into the exponent, so subnormals round up to normals and those to infinity.
    Latency 1.
    """
    top = len(value.significand) - 1
    last = top - fmt.fraction

    @always(clk.posedge)
    def pack() -> None:
        if enable:
            normal = value.significand[top]
            up = value.significand[last - 1] and (value.significand[last] or value.significand[last - 1 :] != 0)
            exponent = modbv(value.exponent[fmt.exponent :] if normal else 0)[fmt.exponent :]
            magnitude = modbv(concat(exponent, value.significand[top:last]) + up)[fmt.width - 1 :]
            saturated = value.exponent[fmt.exponent :] == (1 << fmt.exponent) - 1 or value.exponent[: fmt.exponent] != 0
            if value.nan or value.infinite or (normal and saturated):
                magnitude[:] = fmt.nan if value.nan else fmt.infinity
            word.next = concat(value.sign and not value.nan, magnitude)

    return pack


@module
def round_any_exponent(clk: Wire, enables: list[Wire], value: Number, word: Wire, fmt: Format) -> Parts:
    """Rounds a value that may underflow. Latency 3.

    Its leading one must be in one of the top two bits, unless the exponent is below 2.
    """
    width = len(value.significand)
    kept = fmt.fraction + 3  # one spare leading bit, the precision and the guard bit
    short = bits(kept + 1)
    distance = distance_bits(short)
    farthest = (1 << len(distance)) - 1
    exponent = like(value.exponent)
    ranged = Number(len(exponent), kept)

    @always(clk.posedge)
    def measure() -> None:
        if enables[0]:
            if width > kept:
                short.next = concat(value.significand[: width - kept], value.significand[width - kept :] != 0)
            else:
                short.next = value.significand << (kept + 1 - width)
            if value.exponent.signed() >= 2:
                distance.next = value.significand[width - 1]
                exponent.next = value.exponent if value.significand[width - 1] else value.exponent - 1
            else:
                distance.next = farthest if value.exponent.signed() < 2 - farthest else 2 - value.exponent
                exponent.next = 1

    shifter = shift_right(clk, enables[1], short, distance, ranged.significand)
    scale = bypass(clk, enables[1:2], [exponent], [ranged.exponent])
    flags = bypass(clk, enables[:2], value.flags, ranged.flags)
    rounder = round_and_pack(clk, enables[2], ranged, word, fmt)
    return measure, shifter, scale, flags, rounder
