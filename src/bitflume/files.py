"""Where caches live, and how outputs are written whole or not at all."""

import fcntl
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from bitflume.spec.errors import InputError

type Contents = str | bytes | memoryview | Path
"""Text, bytes, or a file to copy."""


def cache_folder(*parts: str) -> Path:
    """A folder under `$BITFLUME_CACHE`, or else under the user's cache."""
    folder = Path(os.environ.get("BITFLUME_CACHE") or user_cache_path("bitflume")).absolute().joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(texts: Iterable[str]) -> str:
    """Eight hexadecimal digits that tell one set of sources from another."""
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:8]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path of the same name, which takes `path`'s place only if the body completes."""
    try:
        with _drafts([path]) as [draft]:
            yield draft
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other runs out of it while the body looks at it and calls `write_files`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            with suppress(OSError):  # some shared file systems have no locks
                held.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_EX)
            yield
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def write_files(folder: Path, files: Mapping[str, Contents], stale: Iterable[str] = ()) -> list[Path]:
    """Writes all of `files` and removes those that are `stale`, or does neither."""
    paths = [folder / name for name in files]
    for parent in {path.parent for path in paths}:
        parent.mkdir(parents=True, exist_ok=True)
    with _drafts(paths, [folder / name for name in stale]) as drafts:
        for draft, contents in zip(drafts, files.values(), strict=True):
            if isinstance(contents, Path):
                shutil.copy(contents, draft)
            else:
                draft.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return paths


@contextmanager
def _drafts(paths: Sequence[Path], stale: Sequence[Path] = ()) -> Iterator[list[Path]]:
    with ExitStack() as cleanup:

        @functools.cache
        def scratch(parent: Path | None) -> Path:
            return Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".bitflume-", dir=parent)))

        drafts = [scratch(None if _is_stream(path) else path.resolve().parent) / path.name for path in paths]
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            if _is_stream(path):
                path.write_bytes(draft.read_bytes())
                draft.unlink()
            elif path.exists():
                shutil.copymode(path, draft)

        def publish() -> None:
            for draft, path in zip(drafts, paths, strict=True):
                if draft.exists():
                    draft.replace(path.resolve())
            for path in stale:
                path.unlink(missing_ok=True)

        try:
            publish()
        except KeyboardInterrupt:
            publish()  # the rest, since old and new files must not mix
            raise


def _is_stream(path: Path) -> bool:
    """A device or a pipe, such as /dev/null, must be written to and not replaced."""
    return path.exists() and not path.is_file()
