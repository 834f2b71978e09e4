"""Tells whether what was measured on some Verilog still holds."""

import re
from collections.abc import Mapping

from bitflume.files import digest


def fingerprint(sources: Mapping[str, str]) -> str:
    """Changes with the logic, but not with a comment."""
    return digest(re.sub(r"(?m)^//.*\n", "", text) for text in sources.values())
