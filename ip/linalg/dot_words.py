"""Exact partial sums as streams of words: adding up the pieces of one, and rounding it."""

from enum import IntEnum

from myhdl import always, always_comb, block, concat, modbv

from bitflume.ip.fp.number import Number
from bitflume.ip.fp.rounding import round_and_pack
from bitflume.ip.hdl import Channel, Parts, Wire, bits, fixed, flag, index_width, module
from bitflume.ip.stream.landing import landing, landing_depth
from bitflume.spec.dot import WORD_BITS, Flag, partial_unit, partial_words
from bitflume.spec.fp import Format


def sum_latency(count: int) -> int:
    return index_width(count)


@module
def integer_sum(clk: Wire, enables: list[Wire], parts: list[Wire], total: Wire) -> Parts:
    """Adds unsigned integers in a tree, a level for each of `enables`. The total wraps."""
    levels = [parts]
    for _ in enables[1:]:
        levels.append([bits(min(len(total), len(levels[-1][0]) + 1)) for _ in levels[-1][::2]])
    levels.append([total])
    return [_add_neighbours(clk, enable, levels[k], levels[k + 1]) for k, enable in enumerate(enables)]


@block
def _add_neighbours(clk: Wire, enable: Wire, parts: list[Wire], sums: list[Wire]) -> Parts:
    @always(clk.posedge)
    def add() -> None:
        if enable:
            for k in range(len(sums)):
                sums[k].next = parts[2 * k] + parts[2 * k + 1] if 2 * k + 1 < len(parts) else parts[2 * k]

    return add


@module
def carry_into_words(
    clk: Wire,
    rst: Wire,
    room: Wire,
    reserve: Wire,
    enable: Wire,
    digit: Wire,
    last: Wire,
    flags: Wire,
    m_axis: Channel,
    cycles: int,
) -> Parts:
    """Makes a partial sum of signed, oversized digits, lowest first. With `last`, `flags` takes the digit's place.

    `room` and `reserve` are those of its landing, `cycles` before `enable`.
    """
    word, carry = bits(WORD_BITS), bits(len(digit) + 1 - WORD_BITS)
    arrive, ends = flag(), flag()

    @always(clk.posedge)
    def propagate() -> None:
        if enable:
            total = modbv(digit.signed() + carry.signed())[len(digit) + 1 :]
            word.next = flags if last else total[WORD_BITS:]
            carry.next = 0 if last else total[:WORD_BITS]
            ends.next = last
        arrive.next = enable and not rst
        if rst:
            carry.next = 0

    whole = fixed((1 << len(m_axis.keep)) - 1, len(m_axis.keep))
    words = landing(clk, rst, room, reserve, arrive, [word, whole, ends], m_axis, landing_depth(cycles + 1))
    return propagate, words


class _State(IntEnum):
    COLLECT = 0
    NORMALISE = 1
    ROUND = 2
    OFFER = 3


ROUND_LATENCY = WORD_BITS + 2  # from the last word, at most


@module
def round_partial(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel, fmt: Format) -> Parts:
    """Rounds each partial sum to nearest even. A word a cycle, then up to 34 cycles; one sum at a time.

    A window keeps the highest words that are more than a sign, and a sticky bit all those below. It is shifted a
    bit a cycle until the sign ends. A sum of the wrong length is an error.
    """
    recent = bits(-(-(fmt.fraction + 2) // WORD_BITS) * WORD_BITS)
    window = bits(WORD_BITS + len(recent))
    sign = len(window) - 1
    guard = sign - fmt.fraction - 2
    lowest = WORD_BITS - 2 + partial_unit(fmt) + fmt.bias  # the exponent of the bit below the first word's sign
    highest = lowest + WORD_BITS * partial_words(fmt)
    value = Number(highest.bit_length() + 1, fmt.fraction + 3)
    scale, state = bits(len(value.exponent)), bits(2)
    below, sticky, overlong, take, rounding, infinity_sign = (flag() for _ in range(6))

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = state == _State.COLLECT and not rst
        take.next = s_axis.valid and state == _State.COLLECT
        rounding.next = state == _State.ROUND
        m_axis.valid.next = state == _State.OFFER and not rst

    @always(clk.posedge)
    def advance() -> None:
        if take and not s_axis.last:
            extension = modbv(-1 if recent[len(recent) - 1] else 0)[WORD_BITS:]
            # Up to the word that holds exponent 1, everything is kept: subnormals are rounded where they are.
            if s_axis.data != extension or scale.signed() <= WORD_BITS:
                window.next = concat(s_axis.data, recent)
                sticky.next = below
                value.exponent.next = scale
            recent.next = concat(s_axis.data, recent) >> WORD_BITS
            below.next = below or recent[WORD_BITS:] != 0
            scale.next = scale + WORD_BITS
            overlong.next = overlong or scale == highest
        if take and s_axis.last:
            error = s_axis.data[Flag.ERROR] or overlong or scale != highest
            plus = s_axis.data[Flag.PLUS_INFINITY]
            minus = s_axis.data[Flag.MINUS_INFINITY]
            m_axis.user.next = error
            value.nan.next = error or s_axis.data[Flag.NAN] or (plus and minus)
            value.infinite.next = plus or minus
            infinity_sign.next = minus
            state.next = _State.NORMALISE
        if state == _State.NORMALISE:
            if not value.nan and window[sign] == window[sign - 1] and value.exponent != 1:
                window.next = window << 1
                value.exponent.next = value.exponent - 1
            else:
                rest = sticky or window[guard:] != 0
                if window[sign]:
                    # Inverting the bits falls short of negating them, by a whole guard bit if the rest are zeros.
                    value.significand.next = concat(
                        ~window[sign : guard + 1], not (window[guard] and rest), not window[guard]
                    )
                else:
                    value.significand.next = concat(window[sign:guard], rest)
                value.sign.next = infinity_sign if value.infinite else window[sign]
                state.next = _State.ROUND
        if rounding:
            state.next = _State.OFFER
        if rst or (state == _State.OFFER and m_axis.ready):
            state.next = _State.COLLECT
            recent.next = 0
            below.next = False
            overlong.next = False
            scale.next = lowest

    rounder = round_and_pack(clk, rounding, value, m_axis.data, fmt)
    return handshake, advance, rounder
