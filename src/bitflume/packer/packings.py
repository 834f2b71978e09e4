"""A matrix with the packings that have been made of it, and the file that keeps them."""

import dataclasses
import functools
import json
import time
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bitflume.inputs import as_matrix, load_matrix
from bitflume.inputs.numpy_files import read_arrays, write_arrays
from bitflume.packer.division import Division
from bitflume.packer.parts import Holding, Part
from bitflume.packer.split import Recipe, Split
from bitflume.spec.errors import InputError
from bitflume.spec.spmv import SpmvParams

FORMAT = 2  # in format 1, a square matrix on one CU had one numbering for both x and y
_INDEX, _MATRIX = "bitflume_packings", ("shape", "data", "indices", "indptr")


class Packings:
    """Give it in place of a matrix, and no packing is made twice. `source` is a copy of the matrix."""

    def __init__(self, matrix: Any) -> None:
        self.source: csr_array = as_matrix(matrix, np.float64).copy()
        self.splits: dict[tuple[Recipe, bool], Split] = {}
        self.companions: dict[Recipe, list[Part]] = {}  # not saved
        self.seconds = 0.0  # spent packing, so far

    def get(self, recipe: Recipe, make: Callable[[], Split], altered: bool = False) -> Split:
        """An `altered` packing is of what the solver iterates on, where that is not the matrix itself."""
        return self._once(self.splits, (recipe, altered), make)

    def companion(self, altered: Split, matrix: csr_array) -> list[Part]:
        """The matrix itself, in the parts of an altered packing."""
        return self._once(self.companions, altered.recipe, lambda: altered.like(matrix))

    def _once[K, V](self, made: dict[K, V], key: K, make: Callable[[], V]) -> V:
        if key not in made:
            started = time.perf_counter()
            made[key] = make()
            self.seconds += time.perf_counter() - started
        return made[key]

    @staticmethod
    def check_name(path: str | Path) -> None:
        if Path(path).suffix.lower() != ".npz":
            raise InputError(f"cannot save a packed matrix as {path}: the name must end in .npz")

    def save(self, path: str | Path) -> None:
        """Writes a SciPy sparse `.npz` of the matrix, with the packings as further arrays."""
        self.check_name(path)
        source, entries, packed = self.source, [], dict[str, NDArray[Any]]()
        matrix = dict(zip(_MATRIX, (np.array(source.shape), source.data, source.indices, source.indptr), strict=True))
        for number, ((recipe, altered), split) in enumerate(self.splits.items()):
            sizes = {"piece_lines": split.division.piece_lines, "parts": [part[1:] for part in split.parts]}
            entries.append({"recipe": dataclasses.asdict(recipe), "altered": altered, **sizes})
            packed |= {f"{number}_{name}": array for name, array in _arrays_of(split).items()}
        checks = {"matrix": _checksum(matrix), "packed": _checksum(packed, entries)}
        index = json.dumps({"format": FORMAT, "packings": entries, "checksums": checks})
        labels = {"format": np.array(b"csr"), "_is_array": np.array(True), _INDEX: np.array(index)}
        write_arrays(Path(path), labels | matrix | packed)

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """Whatever `load_matrix` reads, with its packings if it was saved with some."""
        if Path(source).suffix.lower() != ".npz" or _INDEX not in (arrays := read_arrays(Path(source))):
            return cls(load_matrix(source))
        try:
            index = json.loads(str(arrays[_INDEX]))
            if index["format"] not in (1, FORMAT):
                raise InputError(f"{source} is in packed format {index['format']}, which needs a later bitflume")
            shape, *parts = (arrays[name] for name in _MATRIX)
            if _checksum({name: arrays[name] for name in _MATRIX}) != index["checksums"]["matrix"]:
                raise InputError(f"the matrix in {source} has changed since it was packed")
            packed = {name: each for name, each in arrays.items() if name[:1].isdigit()}
            if _checksum(packed, index["packings"]) != index["checksums"]["packed"]:
                raise InputError(f"the packings in {source} are damaged")
            loaded = cls(csr_array(tuple(parts), tuple(shape)))
            for number, entry in enumerate(index["packings"]):
                split = _read_split(entry, {name.removeprefix(f"{number}_"): each for name, each in arrays.items()})
                loaded.splits[split.recipe, entry["altered"]] = split
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise InputError(f"the packings in {source} are damaged: {error!r}") from None
        return loaded


def _checksum(arrays: Mapping[str, NDArray[Any]], entries: object = None) -> int:
    """Also of all that says how their bytes are to be read."""
    layout = [(name, arrays[name].dtype.str, arrays[name].shape) for name in sorted(arrays)]
    start = zlib.crc32(json.dumps([layout, entries]).encode())
    return functools.reduce(
        lambda so_far, name: zlib.crc32(np.ascontiguousarray(arrays[name]), so_far), sorted(arrays), start
    )


def _arrays_of(split: Split) -> dict[str, NDArray[Any]]:
    arrays = {name: getattr(split.division, name) for name in ("numbering", "bounds", "exported")}
    for cu, (held, part) in enumerate(zip(split.holdings, split.parts, strict=True)):
        arrays |= {f"{cu}_own": held.own, f"{cu}_ghosts": held.ghosts, str(cu): part.beats}
    return arrays


def _read_split(entry: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Split:
    recipe = Recipe(**entry["recipe"] | {"params": SpmvParams(**entry["recipe"]["params"])})
    division = Division(arrays["numbering"], arrays["bounds"], arrays["exported"], entry["piece_lines"])
    holdings = [Holding(arrays[f"{cu}_own"], arrays[f"{cu}_ghosts"], recipe.params.banks) for cu in range(recipe.cus)]
    parts = [Part(arrays[str(cu)], *lengths) for cu, lengths in zip(range(recipe.cus), entry["parts"], strict=True)]
    return Split(recipe, division, holdings, parts)
