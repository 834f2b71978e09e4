from myhdl import always, concat

from bitflume.ip.fp.number import number
from bitflume.ip.fp.pipeline import stage_enables
from bitflume.ip.fp.recurrence import round_digits
from bitflume.ip.fp.shift import unpack_normal
from bitflume.ip.hdl import Parts, Wire, bits, clone, module
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS


@module
def divide(clk: Wire, enable: Wire, a: Wire, b: Wire, result: Wire, fmt: Format) -> Parts:
    """a ÷ b, correctly rounded. Latency 32 in f32 and 61 in f64, an operation a cycle.

    Non-restoring division finds a bit a stage: the sign of each remainder is the bit, and chooses the next step.
    """
    enables, chain = stage_enables(clk, enable, OPERATORS["divide"].latency(fmt))
    steps = enables[2:-4]  # a bit that may be a leading zero, the precision and the guard bit
    dividend, divisor = number(fmt), number(fmt)
    head = sign, infinite, nan, exponent = clone(dividend.head)
    width = fmt.fraction + 2
    remainders, divisors = [bits(width) for _ in steps], [bits(width) for _ in steps]
    quotients = [bits(step + 1) for step in range(len(steps))]  # the bits found before each step

    @always(clk.posedge)
    def iterate() -> None:
        for step in range(len(steps) - 1, 0, -1):
            if steps[step]:
                fits = not remainders[step - 1][width - 1]
                term = concat(~divisors[step - 1] if fits else divisors[step - 1])
                remainders[step].next = concat(remainders[step - 1], fits) + term
                quotients[step].next = concat(quotients[step - 1], fits)
                divisors[step].next = divisors[step - 1]
        if steps[0]:
            remainders[0].next = dividend.significand - divisor.significand
            quotients[0].next = 0
            divisors[0].next = divisor.significand

    @always(clk.posedge)
    def classify() -> None:
        if steps[0]:
            by_zero = not divisor.significand[fmt.fraction]
            undefined = (dividend.infinite and divisor.infinite) or (by_zero and not dividend.significand[fmt.fraction])
            sign.next = dividend.sign != divisor.sign
            infinite.next = dividend.infinite or by_zero
            nan.next = dividend.nan or divisor.nan or undefined
            if divisor.infinite:
                exponent.next = 1 << len(exponent) - 1  # the lowest, so the quotient underflows to zero
            else:
                exponent.next = dividend.exponent - divisor.exponent + fmt.bias

    operands = [unpack_normal(clk, enables[:2], a, dividend, fmt), unpack_normal(clk, enables[:2], b, divisor, fmt)]
    rounder = round_digits(clk, enables[3:], head, quotients[-1], remainders[-1], divisors[-1], result, fmt)
    return chain, operands, classify, iterate, rounder
