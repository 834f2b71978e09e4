"""What a block's surroundings may rely on: all its outputs, but a payload only while valid, and only the bytes kept."""

import re
from collections.abc import Sequence

from bitflume.export import Port


def observed(ports: Sequence[Port]) -> tuple[str, int]:
    """A Verilog expression that is zero in every other place, and its width."""
    outputs = {port.name: port.width for port in ports if port.is_output}
    terms = {name: name for name in outputs}
    for stem in (name.removesuffix("valid") for name in outputs if name.endswith("valid")):
        for name, width in outputs.items():
            if re.fullmatch(rf"{stem}(?!valid|ready)[a-z]+", name):
                terms[name] += f" & {{{width}{{{stem}valid}}}}"
        for mask in (stem + field for field in ("keep", "strb") if outputs.get(stem + field, 0) > 1):
            each = outputs[f"{stem}data"] // outputs[mask]
            lanes = (f"{{{each}{{{mask}[{lane}]}}}}" for lane in reversed(range(outputs[mask])))
            terms[f"{stem}data"] += f" & {{{', '.join(lanes)}}}"
    return f"{{{', '.join(terms.values())}}}", sum(outputs.values())
