"""A sparse matrix that stays on the device."""

import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.linalg import LinearOperator

from bitflume.backends.interface import Cost
from bitflume.inputs import as_matrix, as_vector
from bitflume.packer import pack
from bitflume.spec.errors import InputError
from bitflume.spec.params import unknown
from bitflume.spec.spmv import LAYOUTS, ORDERS, SpmvParams
from bitflume.spec.spmv_csr import CsrParams
from bitflume.vector import DeviceVector

if TYPE_CHECKING:
    from bitflume.device import Device


class DeviceMatrix(LinearOperator):
    """Packed and uploaded once. `cost` describes the latest product, and `source` is a copy of the matrix as given.

    `beside` names the sizes of other buffers that must fit the card with it.
    """

    def __init__(
        self,
        device: "Device",
        matrix: Any,
        order: str = "free",
        layout: str = "packed",
        renumber: bool = True,
        beside: Mapping[str, int] | None = None,
    ) -> None:
        for kind, name, known in (("order", order, ORDERS), ("layout", layout, LAYOUTS)):
            if name not in known:
                raise InputError(unknown(kind, name, known))
        self.source = as_matrix(matrix, np.float64).copy()
        super().__init__(np.dtype(device.format.dtype), self.source.shape)
        self.device, self.order, self.layout, self.nnz = device, order, layout, self.source.nnz
        self.cost: Cost | None = None
        self.numbering: NDArray[np.int32] | None = None
        rows, columns = self.shape
        vectors = beside or {"x": columns * self.dtype.itemsize, "y": rows * self.dtype.itemsize}
        started = time.perf_counter()
        if layout == "packed":
            packed = pack(self.source, SpmvParams(device.dtype), order, renumber)
            self.numbering, self.pack_seconds = packed.numbering, time.perf_counter() - started
            device.backend.check_fits({"the packed matrix": packed.nbytes, **vectors})
            self._product = device.backend.load_packed(packed)
        else:
            plain = as_matrix(self.source, self.dtype)
            self.pack_seconds = 0.0
            device.backend.check_fits({"values": plain.data.nbytes, "indices": 4 * (plain.nnz + rows + 1), **vectors})
            self._product = device.backend.load_csr(plain, CsrParams(device.dtype, order))

    def multiply(self, x: DeviceVector, y: DeviceVector) -> None:
        """y = A x, with both on the device and in the order of `numbering`."""
        if (len(y), len(x)) != self.shape or x is y:
            raise InputError(f"a {self.shape[0]} x {self.shape[1]} matrix needs separate vectors of those lengths")
        self.cost = self._product(x.storage_on(self.device), y.storage_on(self.device))

    def __matmul__(self, x: Any) -> Any:
        if not isinstance(x, DeviceVector):
            return self._matvec(x) if np.ndim(x) == 1 else super().__matmul__(x)
        if self.numbering is not None:
            return self.device.vector(self._matvec(x.numpy()))
        y = DeviceVector(self.device, self.shape[0])
        self.multiply(x, y)
        return y

    @cached_property
    def _vectors(self) -> tuple[DeviceVector, DeviceVector]:
        return DeviceVector(self.device, self.shape[1], channel=2), DeviceVector(self.device, self.shape[0], channel=3)

    def _matvec(self, x: Any) -> NDArray[np.floating]:
        order = slice(None) if self.numbering is None else self.numbering
        x_there, y_there = self._vectors
        x_there.assign(as_vector(x, self.dtype, "x", self.shape[1])[order])
        self.multiply(x_there, y_there)
        y = np.empty(self.shape[0], self.dtype)
        y[order] = y_there.numpy()
        return y

    @cached_property
    def _transposed(self) -> "DeviceMatrix":
        return DeviceMatrix(self.device, self.source.T, self.order, self.layout)

    def _rmatvec(self, x: Any) -> NDArray[np.floating]:
        return self._transposed._matvec(x)
