"""Ways to spoil a file: its bytes, the values in its JSON, or its arrays."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

_WORDS = b"0 -1 1e999 nan 1,5 1D3 2147483648 268435456 99999999999999999999 % symmetric pattern array complex".split()
_JUNK = st.sampled_from([*_WORDS, b"", b"\0", b"\r", b"\n", b"\xff\xfe", b"\xff\xff\xff\x7f"]) | st.binary(max_size=4)
_NUMBERS = [0, 1, -1, 2, 7, 2**31, 10**30, 1.5, float("inf")]
_VALUES: list[object] = [*_NUMBERS, None, True, "", "x", "-1", [], [[]], {}, [0] * 3]


def spoil_bytes(draw: Any, data: bytes) -> bytes:
    for _ in range(draw(st.integers(1, 3))):
        start, end = draw(st.sampled_from([word.span() for word in re.finditer(rb"\w+|\W", data)] or [(0, 0)]))
        junk = draw(_JUNK)
        replaced, overwritten = junk + data[end:], junk + data[start + len(junk) :]
        data = data[:start] + draw(st.sampled_from([overwritten, replaced, junk + data[start:], b""]))
    return data


def spoil_json(draw: Any, text: str | bytes) -> str:
    root = [json.loads(text)]
    holder, key = draw(st.sampled_from(list(_places(root))))
    old = holder[key]
    near = [old + 1, old - 1, 2 * old] if isinstance(old, int) else [old * 2] if isinstance(old, list | str) else []
    holder[key] = draw(st.sampled_from([*near, *_VALUES]))
    if holder is not root and draw(st.integers(0, 7)) == 7:
        del holder[key]
    return json.dumps(root[0])


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ():
        yield holder, key
        yield from _places(holder[key])


def spoil_arrays(draw: Any, arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    name = draw(st.sampled_from(sorted(arrays)))
    old, rest = arrays[name], {key: each for key, each in arrays.items() if key != name}
    flat = old.reshape(-1)
    choices = [flat[::-1], flat[1:], flat[:0], old[None], flat.view(np.uint8), old.view(old.dtype.newbyteorder())]
    if old.dtype.kind in "iuf":
        choices += [old - 1, old + 1, old * 2**20, old.astype(np.float32), old.astype(complex), old.astype(str)]
    return draw(st.sampled_from([rest, rest | {"": old}, *(rest | {name: each} for each in choices)]))
