"""Numba's `njit` with a cache on disk that an interrupt, a full disk or a second run cannot spoil.

Numba writes an index, and then the numbered file that it names. If the second write does not happen, or another
process makes it, the index names code of an older source or for other types. Here each file says what it holds.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import IndexDataCacheFile


class _LabelledFiles(IndexDataCacheFile):
    def save(self, key: object, data: object) -> None:
        with contextlib.suppress(OSError):  # it is compiled again next time
            super().save(key, ((self._source_stamp, key), data))  # type: ignore[no-untyped-call]

    def load(self, key: object) -> object:
        found = super().load(key)  # type: ignore[no-untyped-call]
        return found[1] if found and found[0] == (self._source_stamp, key) else None


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `numba.njit(cache=True, **options)`."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled: Any = numba.njit(cache=True, **options)(function)
        if compiled is not function:  # as it is under NUMBA_DISABLE_JIT
            compiled._cache._cache_file.__class__ = _LabelledFiles
        return compiled

    return decorate
