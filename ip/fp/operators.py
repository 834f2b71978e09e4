"""The hardware of each entry in `spec.operators.OPERATORS`.

Each is placed as `HARDWARE[name](clk, enable, *operands, result, fmt)`. The result is due the operator's latency after a
cycle with `enable` high, and is unspecified otherwise. There is no reset and no stall.
"""

from collections.abc import Callable

from bitflume.ip.fp.add import add, subtract
from bitflume.ip.fp.multiply import multiply
from bitflume.ip.hdl import Parts

HARDWARE: dict[str, Callable[..., Parts]] = {
    "add": add,
    "subtract": subtract,
    "multiply": multiply,
}
