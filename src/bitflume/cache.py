"""Keeps what tools make under a hash of all that went in, and drops what has gone longest unused."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from bitflume.files import cache_folder
from bitflume.spec.errors import InputError, ToolError

_SPARED_SECONDS = 24 * 3600  # a run may still be using what it opened this long ago
_PRUNING_SECONDS = 3600
_DEFAULT_GB = "2"


def cached(name: str, inputs: object, product: str, make: Callable[[Path], None]) -> Path:
    """The file `product`, which `make` writes in a scratch folder unless the same inputs have made it before."""
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:24]
    try:
        target = cache_folder("sim") / f"{name[:100]}-{digest}" / product
        with contextlib.suppress(OSError), _pruning_lock():  # a cache that is read-only still serves
            os.utime(target.parent)
        if not target.exists():
            _make(target, make)
            _prune_if_due()
    except OSError as error:
        raise ToolError(f"cannot build {name}: {error}; $BITFLUME_CACHE chooses the folder") from error
    return target


def prune(most_bytes: float) -> None:
    """Drops the least recently used builds until the rest fit, but none that was used in the last day."""
    sizes = {entry: _size(entry) for entry in cache_folder("sim").iterdir()}
    excess, spared = sum(sizes.values()) - most_bytes, time.time() - _SPARED_SECONDS
    with _pruning_lock():
        for used, entry in sorted((entry.stat().st_mtime, entry) for entry in sizes if entry.exists()):
            if excess > 0 and used < spared:
                shutil.rmtree(entry, ignore_errors=True)
                excess -= sizes[entry]


def _make(target: Path, make: Callable[[Path], None]) -> None:
    with FileLock(target.parent / "lock"):
        if target.exists():
            return
        for abandoned in target.parent.glob("scratch-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=target.parent, ignore_cleanup_errors=True) as scratch:
            make(Path(scratch))
            # Some tools report success on a full disk, and leave their product cut short. Then this fails.
            Path(scratch, "has-room").write_bytes(bytes(1 << 16))
            Path(scratch, target.name).replace(target)


def _prune_if_due() -> None:
    stamp, limit = cache_folder() / "pruned", os.environ.get("BITFLUME_CACHE_GB") or _DEFAULT_GB
    if stamp.exists() and time.time() - stamp.stat().st_mtime < _PRUNING_SECONDS:
        return
    try:
        most_bytes = float(limit) * 1e9
    except ValueError:
        raise InputError(f"$BITFLUME_CACHE_GB must be a number, not {limit!r}") from None
    stamp.touch()
    prune(most_bytes)


def _pruning_lock() -> FileLock:
    return FileLock(cache_folder() / "pruning.lock")


def _size(entry: Path) -> int:
    """Nothing for a build in progress whose files come and go."""
    with contextlib.suppress(FileNotFoundError):
        return sum(path.lstat().st_size for path in entry.rglob("*"))
    return 0
