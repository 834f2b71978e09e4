"""Cases that other floating-point units got wrong, and the edges of the choices that IEEE 754 leaves open."""

from bitflume.spec.fp import Format


def known_answers(fmt: Format) -> list[tuple[str, tuple[int, ...], int]]:
    """Each operator's name, operands and result, as bit patterns."""
    least_normal, minus, infinity = 1 << fmt.fraction, 1 << fmt.width - 1, fmt.infinity

    def power(exponent: int) -> int:
        return fmt.bias + exponent << fmt.fraction

    one = power(0)
    small = 0x198A3664 << fmt.width - 32
    return [
        ("multiply", (least_normal, one - 1), least_normal),  # rounds up out of the subnormals
        ("divide", (1, one), 1),
        ("divide", (2 * least_normal - 1, power(1)), least_normal),
        ("add", (minus | small, small), 0),
        ("add", (minus, minus), minus),
        ("multiply", (0, minus | small), minus),
        ("multiply", (0, infinity), fmt.nan),
        ("sqrt", (minus,), minus),
        # (1 + ε)(1 − ε) − 1 is −ε²; with the product rounded first it would be 0.
        ("fma", (one + 1, one - 2, minus | one), minus | power(-2 * fmt.fraction)),
        # The product falls just short of half a unit of c. Rounding twice, through a wider format, would go up.
        ("fma", (one + 1, power(-fmt.fraction - 1) - 2, one + 1), one + 1),
        ("min", (0, minus), minus),
        ("max", (minus, 0), 0),
        ("min", (infinity + 1, one), one),
        ("equal", (0, minus), 1),
        ("less_equal", (fmt.nan, fmt.nan), 0),
        ("negate", (fmt.nan,), fmt.nan),
        ("to_i32", (minus | power(1) - 1,), 2**32 - 1),
        ("to_i32", (power(31),), 2**31 - 1),
        ("to_i64", (minus | infinity,), 2**63),
        ("to_u32", (minus | one,), 0),
        ("to_u64", (fmt.nan,), 0),
        ("from_u64", (2**64 - 1,), power(64)),
        ("from_i64", (2**63,), minus | power(63)),
    ]
