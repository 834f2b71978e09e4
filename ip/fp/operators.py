"""The hardware of each entry in `spec.operators.OPERATORS`.

Each is placed as `HARDWARE[name](clk, enable, *operands, result, fmt)`. The result is due the operator's latency after
a cycle with `enable` high, and is unspecified otherwise. There is no reset and no stall.
"""

from collections.abc import Callable
from functools import partial

from bitflume.ip.fp.add import add, subtract
from bitflume.ip.fp.compare import change_sign, compare, extreme
from bitflume.ip.fp.convert import from_integer, to_float, to_integer
from bitflume.ip.fp.divide import divide
from bitflume.ip.fp.fma import fma
from bitflume.ip.fp.multiply import multiply
from bitflume.ip.fp.sqrt import sqrt
from bitflume.ip.hdl import Parts
from bitflume.spec.fp import FORMATS
from bitflume.spec.operators import INTEGERS

HARDWARE: dict[str, Callable[..., Parts]] = {
    "add": add,
    "subtract": subtract,
    "multiply": multiply,
    "divide": divide,
    "sqrt": sqrt,
    "fma": fma,
    "negate": partial(change_sign, negate=True),
    "abs": partial(change_sign, negate=False),
    "less": partial(compare, less=True, equal=False),
    "less_equal": partial(compare, less=True, equal=True),
    "equal": partial(compare, less=False, equal=True),
    "min": partial(extreme, greatest=False),
    "max": partial(extreme, greatest=True),
    **{f"to_{name}": partial(to_float, target=kind) for name, kind in FORMATS.items()},
    **{f"to_{name}": partial(to_integer, target=kind) for name, kind in INTEGERS.items()},
    **{f"from_{name}": partial(from_integer, source=kind) for name, kind in INTEGERS.items()},
}
