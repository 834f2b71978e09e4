"""A sparse matrix that stays on the device."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

from bitflume.backends.interface import Cost
from bitflume.backends.spread import SpreadCsr, SpreadProduct
from bitflume.inputs import as_matrix, as_vector
from bitflume.packer import PackedMatrix, Packings, Recipe, split
from bitflume.spec.errors import InputError
from bitflume.spec.params import unknown
from bitflume.spec.spmv import LAYOUTS, ORDERS, SpmvParams
from bitflume.spec.spmv_csr import CsrParams
from bitflume.vector import DeviceVector

if TYPE_CHECKING:
    from bitflume.device import Device

_LEAST_ROWS = 8  # for each CU


def packings_of(matrix: Any) -> Packings:
    """Those that a matrix already has, or else none yet."""
    if isinstance(matrix, DeviceMatrix):
        return matrix.packings
    return matrix if isinstance(matrix, Packings) else Packings(matrix)


class DeviceMatrix(LinearOperator):
    """Packed and uploaded once. `cost` describes the latest product, and `source` is a copy of the matrix as given."""

    def __init__(
        self, device: "Device", matrix: Any, order: str = "free", layout: str = "packed", renumber: bool = True
    ) -> None:
        for kind, name, known in (("order", order, ORDERS), ("layout", layout, LAYOUTS)):
            if name not in known:
                raise InputError(unknown(kind, name, known))
        self.packings = packings_of(matrix)
        self.source = self.packings.source
        super().__init__(np.dtype(device.format.dtype), self.source.shape)
        self.device, self.order, self.layout, self.nnz = device, order, layout, self.source.nnz
        self.cost: Cost | None = None
        self._renumbered: PackedMatrix | None = None
        self._spread: SpreadProduct | SpreadCsr | None = None
        seconds = self.packings.seconds
        if layout == "packed":
            self._load_packed(renumber)
        else:
            self._load_csr()
        self.pack_seconds = self.packings.seconds - seconds

    def _load_packed(self, renumber: bool) -> None:
        device = self.device
        self.cus = max(1, min(device.cus, self.shape[0] // _LEAST_ROWS))
        params = device.system().spmv if self.cus > 1 else SpmvParams(device.dtype)
        recipe = Recipe(params, self.order, renumber, self.cus)
        packed = self.packings.get(recipe, lambda: split(as_matrix(self.source, self.dtype), recipe))
        self._check_fits({"the packed matrix": packed.nbytes})
        if self.cus > 1:
            self._spread = SpreadProduct(device.backend, device.system(), packed)
        else:
            whole = packed.whole(self.shape, self.nnz)
            self._renumbered = None if whole.numbering is None else whole
            self._product = device.backend.load_packed(whole)

    def _load_csr(self) -> None:
        backend, params = self.device.backend, CsrParams(self.device.dtype, self.order)
        plain = as_matrix(self.source, self.dtype)
        self._check_fits({"values": plain.data.nbytes, "indices": 4 * (plain.nnz + len(plain.indptr))})
        self.cus = SpreadCsr.copies(backend, plain, params, self.device.cus)
        if self.cus > 1:
            self._spread = SpreadCsr(backend, plain, params, self.cus)
        else:
            self._product = backend.load_csr(plain, params)

    def _check_fits(self, sizes: dict[str, int]) -> None:
        y, x = (length * self.dtype.itemsize for length in self.shape)
        self.device.backend.check_fits(sizes | {"x": x, "y": y})

    def save(self, path: str | Path) -> None:
        """With every packing made of it so far, a solve's too. `bitflume.Packings.load` reads it."""
        self.packings.save(path)

    def _multiply(self, x: DeviceVector, y: DeviceVector) -> None:
        """y = A x, with both on the device and in the packer's numbering."""
        if (len(y), len(x)) != self.shape or x is y:
            raise InputError(f"a {self.shape[0]} x {self.shape[1]} matrix needs separate vectors of those lengths")
        self.cost = self._product(x.storage_on(self.device), y.storage_on(self.device))

    def __matmul__(self, x: Any) -> Any:
        if not isinstance(x, DeviceVector):
            return self._matvec(x) if np.ndim(x) == 1 else super().__matmul__(x)
        if self._renumbered or self._spread:
            return self.device.vector(self._matvec(x.numpy()))
        y = DeviceVector(self.device, self.shape[0])
        self._multiply(x, y)
        return y

    @cached_property
    def _vectors(self) -> tuple[DeviceVector, DeviceVector]:
        return DeviceVector(self.device, self.shape[1], channel=2), DeviceVector(self.device, self.shape[0], channel=3)

    def _matvec(self, x: Any) -> NDArray[np.floating]:
        if self._spread:
            self.device.require_open()
            y, self.cost = self._spread(as_vector(x, self.dtype, "x", self.shape[1]))
            return y
        moved = self._renumbered
        x_order, y_order = (moved.x_order, moved.y_order) if moved else (slice(None), slice(None))
        x_there, y_there = self._vectors
        x_there.assign(as_vector(x, self.dtype, "x", self.shape[1])[x_order])
        self._multiply(x_there, y_there)
        y = np.empty(self.shape[0], self.dtype)
        y[y_order] = y_there.numpy()
        return y

    @cached_property
    def _transposed(self) -> "DeviceMatrix":
        return DeviceMatrix(self.device, self.source.T, self.order, self.layout)

    def _rmatvec(self, x: Any) -> NDArray[np.floating]:
        return self._transposed._matvec(x)
