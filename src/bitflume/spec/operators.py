"""The one table of arithmetic operators: what each takes and gives, and how many cycles it needs."""

from collections.abc import Callable
from dataclasses import dataclass

from bitflume.spec.fp import FORMATS, Format

MULTIPLIER_BITS = 18  # the widest operand that a DSP block of any FPGA family takes


@dataclass(frozen=True)
class Integer:
    width: int
    signed: bool

    @property
    def low(self) -> int:
        return -(1 << self.width - 1) if self.signed else 0

    @property
    def high(self) -> int:
        return self.low + (1 << self.width) - 1

    @property
    def dtype(self) -> str:
        """NumPy's name for the values."""
        return "?" if self.width == 1 else f"<{'i' if self.signed else 'u'}{self.width // 8}"


type Type = Format | Integer

FLAG = Integer(1, signed=False)
INTEGERS = {
    f"{'i' if signed else 'u'}{width}": Integer(width, signed) for width in (32, 64) for signed in (True, False)
}
OWN = None  # in a signature: the format that the operator is built for


@dataclass(frozen=True)
class Operator:
    summary: str
    takes: tuple[Type | None, ...]
    gives: Type | None
    latency: Callable[[Format], int]

    def operand_types(self, fmt: Format) -> tuple[Type, ...]:
        return tuple(kind or fmt for kind in self.takes)

    def result_type(self, fmt: Format) -> Type:
        return self.gives or fmt


def product_latency(fmt: Format) -> int:
    """Multiplying significands takes a cycle in the DSP blocks, and one for each row of them to add."""
    rows = -(-(fmt.fraction + 1) // MULTIPLIER_BITS)
    return 1 if rows == 1 else 1 + rows


OPERATORS = {
    "add": Operator("a + b", (OWN, OWN), OWN, lambda fmt: 6),
    "subtract": Operator("a − b", (OWN, OWN), OWN, lambda fmt: 6),
    "multiply": Operator("a × b", (OWN, OWN), OWN, lambda fmt: 5 + product_latency(fmt)),
    "divide": Operator("a ÷ b", (OWN, OWN), OWN, lambda fmt: 9 + fmt.fraction),
    "sqrt": Operator("√a", (OWN,), OWN, lambda fmt: 8 + fmt.fraction),
    "fma": Operator("a × b + c, rounded once", (OWN, OWN, OWN), OWN, lambda fmt: 11 + product_latency(fmt)),
    "negate": Operator("−a", (OWN,), OWN, lambda fmt: 1),
    "abs": Operator("The magnitude of a", (OWN,), OWN, lambda fmt: 1),
    "less": Operator("a < b", (OWN, OWN), FLAG, lambda fmt: 2),
    "less_equal": Operator("a ≤ b", (OWN, OWN), FLAG, lambda fmt: 2),
    "equal": Operator("a = b", (OWN, OWN), FLAG, lambda fmt: 2),
    "min": Operator("The lesser of a and b", (OWN, OWN), OWN, lambda fmt: 2),
    "max": Operator("The greater of a and b", (OWN, OWN), OWN, lambda fmt: 2),
    **{f"to_{name}": Operator(f"a as {name}", (OWN,), kind, lambda fmt: 4) for name, kind in FORMATS.items()},
    **{f"to_{name}": Operator(f"a as {name}", (OWN,), kind, lambda fmt: 3) for name, kind in INTEGERS.items()},
    **{f"from_{name}": Operator(f"The {name} a", (kind,), OWN, lambda fmt: 4) for name, kind in INTEGERS.items()},
}
