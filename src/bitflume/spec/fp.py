"""IEEE 754 binary formats."""

from dataclasses import dataclass

from bitflume.spec.params import Params, param


@dataclass(frozen=True)
class Format:
    exponent: int
    fraction: int  # stored bits, without the leading one

    @property
    def width(self) -> int:
        return 1 + self.exponent + self.fraction

    @property
    def bias(self) -> int:
        return (1 << self.exponent - 1) - 1

    @property
    def infinity(self) -> int:
        return (1 << self.exponent) - 1 << self.fraction

    @property
    def nan(self) -> int:
        """The one NaN that operators produce: positive, quiet, with no payload."""
        return self.infinity | 1 << self.fraction - 1

    @property
    def dtype(self) -> str:
        """NumPy's name for the values; f32 and f64 only."""
        return f"<f{self.width // 8}"

    @property
    def bits_dtype(self) -> str:
        """NumPy's name for their bit patterns."""
        return f"<u{self.width // 8}"


F32 = Format(8, 23)
F64 = Format(11, 52)
FORMATS = {"f32": F32, "f64": F64}


@dataclass(frozen=True)
class FloatParams(Params):
    dtype: str = param("f64", "the floating-point format", tuple(FORMATS))

    @property
    def format(self) -> Format:
        return FORMATS[self.dtype]
