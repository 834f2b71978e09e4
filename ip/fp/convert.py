"""Conversions among floating-point formats and integers."""

from myhdl import always, modbv

from bitflume.ip.fp.number import Number, exponent_width, number, unpack
from bitflume.ip.fp.pipeline import bypass, stage_enables
from bitflume.ip.fp.rounding import round_and_pack, round_any_exponent
from bitflume.ip.fp.shift import no_stop, normalise, unpack_normal
from bitflume.ip.hdl import Parts, Wire, bits, clone, flag, index_width, module
from bitflume.spec.errors import ParameterError
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS, Integer


@module
def to_float(clk: Wire, enable: Wire, a: Wire, result: Wire, fmt: Format, target: Format) -> Parts:
    """a in the format `target`, rounded to nearest even. Latency 4, one a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["to_f32"].latency(fmt))
    rise = target.bias - fmt.bias
    if 0 < rise < fmt.fraction:
        raise ParameterError(f"{target} must hold all or none of the subnormals of {fmt} as normal numbers")
    value = number(fmt)
    moved = Number(max(exponent_width(fmt), exponent_width(target)), max(fmt.fraction + 1, target.fraction + 3))
    if rise > 0:  # nothing underflows, but subnormals become normal
        operand = unpack_normal(clk, enables[:2], a, value, fmt)
        moving = enables[2]
        rounder = round_and_pack(clk, enables[3], moved, result, target)
    else:
        operand = unpack(a, value, fmt)
        moving = enables[0]
        rounder = round_any_exponent(clk, enables[1:], moved, result, target)

    @always(clk.posedge)
    def rebias() -> None:
        if moving:
            moved.exponent.next = value.exponent.signed() + rise
            moved.significand.next = value.significand << len(moved.significand) - len(value.significand)

    flags = bypass(clk, [moving], value.flags, moved.flags)
    return chain, operand, rebias, flags, rounder


@module
def from_integer(clk: Wire, enable: Wire, a: Wire, result: Wire, fmt: Format, source: Integer) -> Parts:
    """The integer a, rounded to nearest even; zero is +0. Latency 4, one a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["from_i32"].latency(fmt))
    top = fmt.bias + source.width - 1
    value = Number(max(exponent_width(fmt), top.bit_length() + 1), max(source.width, fmt.fraction + 3))
    normal = clone(value)

    @always(clk.posedge)
    def take_magnitude() -> None:
        if enable:
            negative = bool(source.signed and a[source.width - 1])
            magnitude = modbv((~a if negative else a) + negative)[source.width :]
            value.significand.next = magnitude << len(value.significand) - source.width
            value.exponent.next = top
            value.sign.next = negative
            value.infinite.next = False
            value.nan.next = False

    shifter = normalise(clk, enables[1:3], value, normal, no_stop(value))
    rounder = round_and_pack(clk, enables[3], normal, result, fmt)
    return chain, take_magnitude, shifter, rounder


@module
def to_integer(clk: Wire, enable: Wire, a: Wire, result: Wire, fmt: Format, target: Integer) -> Parts:
    """a rounded toward zero, or the end of `target`'s range that it passes; NaN gives 0. Latency 3, one a cycle."""
    enables, chain = stage_enables(clk, enable, OPERATORS["to_i32"].latency(fmt))
    value = number(fmt)
    width = target.high.bit_length()
    room = width - len(value.significand)
    top = fmt.bias + width - 1  # the highest exponent in range
    leading, distance, whole = bits(width), bits(index_width(width)), bits(width)
    verdict = negative, saturates, vanishes = [flag(), flag(), flag()]
    late_verdict = late_negative, late_saturates, late_vanishes = clone(verdict)

    @always(clk.posedge)
    def convert() -> None:
        if enables[2]:
            if late_vanishes:
                result.next = 0
            elif late_saturates:
                result.next = target.low if late_negative else target.high
            else:
                result.next = (-1 - whole if late_negative else whole) + late_negative
        if enables[1]:
            whole.next = leading >> distance
        if enables[0]:
            leading.next = value.significand << room if room >= 0 else value.significand >> -room
            distance.next = top - value.exponent
            negative.next = target.signed and value.sign
            saturates.next = value.infinite or value.exponent > top
            vanishes.next = value.nan or value.exponent < fmt.bias or (value.sign and not target.signed)

    operand = unpack(a, value, fmt)
    wait = bypass(clk, enables[1:2], verdict, late_verdict)
    return chain, operand, convert, wait
