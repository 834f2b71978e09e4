from myhdl import always, always_comb, concat, modbv

from bitflume.ip.fp.number import number
from bitflume.ip.fp.pipeline import stage_enables
from bitflume.ip.fp.recurrence import round_digits
from bitflume.ip.fp.shift import unpack_normal
from bitflume.ip.hdl import Parts, Wire, bits, clone, like, module
from bitflume.spec.fp import Format
from bitflume.spec.operators import OPERATORS


@module
def sqrt(clk: Wire, enable: Wire, a: Wire, result: Wire, fmt: Format) -> Parts:
    """√a, correctly rounded; √−0 is −0. Latency 31 in f32 and 60 in f64, an operation a cycle.

    Each stage brings down two bits of the radicand and finds one of the root, without restoring the remainder.
    """
    enables, chain = stage_enables(clk, enable, OPERATORS["sqrt"].latency(fmt))
    steps = enables[2:-4]  # the precision and the guard bit
    square = number(fmt)
    head = sign, infinite, nan, exponent = clone(square.head)
    width = fmt.fraction + 2
    unused = [bits(width) for _ in steps]  # what is left of the radicand, at the top
    remainders = [bits(step + 3) for step in range(len(steps))]
    roots = [bits(step + 1) for step in range(len(steps))]  # the bits found before each step
    last_term = like(remainders[-1])

    @always(clk.posedge)
    def iterate() -> None:
        for step in range(len(steps) - 1, 0, -1):
            if steps[step]:
                fits = not remainders[step - 1][step + 1]
                roots[step].next = concat(roots[step - 1], fits)
                # With r the root so far, this adds −(4r + 1) or 4r + 3.
                remainders[step].next = concat(remainders[step - 1], unused[step - 1][width : width - 2]) + concat(
                    ~roots[step - 1] if fits else roots[step - 1], "011"
                )
                unused[step].next = unused[step - 1] << 2
        if steps[0]:
            # The bias is odd, so an even exponent field stands for an odd power of two.
            radicand = modbv(square.significand << (0 if square.exponent[0] else 1))[width:]
            remainders[0].next = radicand[: width - 2] - 1
            roots[0].next = 0
            unused[0].next = radicand << 2

    @always(clk.posedge)
    def classify() -> None:
        if steps[0]:
            sign.next = square.sign
            infinite.next = square.infinite
            nan.next = square.nan or (square.sign and square.significand[fmt.fraction])
            exponent.next = (square.exponent.signed() + fmt.bias) >> 1

    @always_comb
    def restore() -> None:
        last_term.next = concat(roots[-1], "01")

    operand = unpack_normal(clk, enables[:2], a, square, fmt)
    rounder = round_digits(clk, enables[3:], head, roots[-1], remainders[-1], last_term, result, fmt)
    return chain, operand, classify, iterate, restore, rounder
