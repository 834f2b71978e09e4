"""A spoilt file is read or else refused with an `InputError`, within a cap on time and memory.

A packed matrix that is accepted must also still give the right product, and a bitstream must run or be refused.
"""

import contextlib
import functools
import gzip
import hashlib
import io
import os
import resource
import signal
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from hypothesis import given, note
from hypothesis import strategies as st
from scipy import io as scipy_io
from scipy import sparse

from bitflume.compiler.fabric import Bitstream, Mapped, attach, design, load_contexts, map_kernel, save_contexts
from bitflume.compiler.fabric.contexts import FILE_NAME
from bitflume.device import Device
from bitflume.inputs import load_matrix, load_vector
from bitflume.inputs.numpy_files import read_arrays, write_arrays
from bitflume.packer import Packings
from bitflume.platforms.card import CARDS
from bitflume.runtime.fabric import FabricRuntime
from bitflume.spec.errors import BitflumeError, InputError
from bitflume.tolerance import assert_product
from bitflume.verif.fabric.graphs import random_arguments, random_routine
from bitflume.verif.fuzz.damage import spoil_arrays, spoil_bytes, spoil_json

CPU_SECONDS, MORE_BYTES = 2, 1 << 30

_MATRIX = sparse.csr_array(np.eye(9) * 4 - np.eye(9, k=2) - np.eye(9, k=-2))
_ROUTINE = random_routine(4, ["i32", "u32"], 6)


class OverTime(BaseException):
    """Not an `Exception`, which a reader might take for damage."""


@contextlib.contextmanager
def capped() -> Iterator[None]:
    def expire(*_: object) -> None:
        raise OverTime

    limits, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, expire)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MORE_BYTES, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    except OverTime:
        raise AssertionError(f"it took over {CPU_SECONDS} s of CPU") from None
    except InputError as error:
        assert not isinstance(error.__cause__, MemoryError), f"it wanted over {MORE_BYTES} bytes"
        raise
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, limits)


def _saved(save: Callable[..., None], *arguments: Any) -> bytes:
    save(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()


def _write(path: Path, data: bytes) -> Path:
    note(f"{path.name}: {data[:3000]!r}")
    path.write_bytes(data)
    return path


def _spoil_archive(draw: Any, path: Path, index: str = "") -> Path:
    arrays, how = read_arrays(path), draw(st.sampled_from(["bytes", "arrays", *["index"] * bool(index)]))
    if how == "bytes":
        return _write(path, spoil_bytes(draw, path.read_bytes()))
    spoilt = (
        spoil_arrays(draw, arrays)
        if how == "arrays"
        else arrays | {index: np.array(spoil_json(draw, str(arrays[index])))}
    )
    write_arrays(path, spoilt)
    return path


def text_matrix(draw: Any, folder: Path) -> None:
    data = _saved(
        scipy_io.mmwrite, draw(st.sampled_from([_MATRIX, _MATRIX[:3].astype(int), _MATRIX[:3, :3].toarray()]))
    )
    if draw(st.booleans()):
        path = _write(folder / "a.mtx.gz", spoil_bytes(draw, gzip.compress(data, mtime=0)))
    else:
        path = _write(folder / "a.mtx", spoil_bytes(draw, data))
    with capped():
        load_matrix(path).check_format()


def binary_matrix(draw: Any, folder: Path) -> None:
    path = folder / "a.npz"
    sparse.save_npz(path, _MATRIX.asformat(draw(st.sampled_from(["csr", "csc", "coo", "dia", "bsr"]))))
    _spoil_archive(draw, path)
    with capped():
        load_matrix(path).check_format()


def vector(draw: Any, folder: Path) -> None:
    x = np.arange(5) / 3
    samples = {
        "x.npy": _saved(np.save, x),
        "x.txt": _saved(np.savetxt, x),
        "x.mtx": _saved(scipy_io.mmwrite, x[:, None]),
    }
    name = draw(st.sampled_from(sorted(samples)))
    path = _write(folder / name, spoil_bytes(draw, samples[name]))
    with capped():
        assert load_vector(path).ndim == 1


@functools.cache
def sample_packings() -> Packings:
    with Device(backend="model") as device:
        return device.matrix(_MATRIX).packings


def packings(draw: Any, folder: Path) -> None:
    sample_packings().save(path := folder / "a.npz")
    _spoil_archive(draw, path, "bitflume_packings")
    with capped():
        loaded = Packings.load(path)
    x = np.arange(1.0, 10)
    with Device(backend="model") as device:
        assert_product(device.matrix(loaded) @ x, _MATRIX, x)


@functools.cache
def sample_mapping() -> Mapped:
    return map_kernel(_ROUTINE, design([_ROUTINE], headroom=0))


def contexts(draw: Any, folder: Path) -> None:
    save_contexts([sample_mapping().context], folder)
    data = (folder / FILE_NAME).read_bytes()
    _write(folder / FILE_NAME, spoil_bytes(draw, data) if draw(st.booleans()) else spoil_json(draw, data).encode())
    with capped():
        assert {each.fabric for each in load_contexts(folder)} == {sample_mapping().context.fabric}


def bitstream(draw: Any, folder: Path) -> None:
    data = sample_mapping().bitstream.to_bytes()
    if draw(st.booleans()):
        data = spoil_bytes(draw, data)
    else:  # with a checksum to match, as from a tool that writes them wrongly
        body = spoil_json(draw, data[40:]).encode()
        data = data[:8] + hashlib.sha256(body).digest() + body
    path = _write(folder / "k.bit", data)
    with capped():
        mapped = attach(_ROUTINE, Bitstream.read(path), [sample_mapping().context])
    with contextlib.suppress(BitflumeError):
        FabricRuntime(backend="model").run(mapped, random_arguments(_ROUTINE, 0, 4))


def card(draw: Any, folder: Path) -> None:
    sample = draw(st.sampled_from(sorted(CARDS.glob("*.toml"))))
    path = _write(folder / "card.toml", spoil_bytes(draw, sample.read_bytes()))
    with capped():
        Device(path, backend="model", cus="max").close()


READERS = {each.__name__: each for each in (text_matrix, binary_matrix, vector, packings, contexts, bitstream, card)}


def check(reader: str, data: st.DataObject) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(InputError):
        READERS[reader](data.draw, Path(folder))


CLAIMS = [(given(st.sampled_from(list(READERS)), st.data())(check), 1000)]
