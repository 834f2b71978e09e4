"""A CSR matrix in a device's memory, and its products."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bitflume.runtime.kernel import Kernel, View
from bitflume.sim import Buffer, Counters, Hardware
from bitflume.spec.errors import DeviceError, InputError
from bitflume.spec.spmv_csr import INDEX_DTYPE, MAX_INDEX, CsrError, CsrParams


def _narrow(indices: NDArray[np.integer]) -> NDArray[np.integer]:
    """An index too large for 32 bits stays out of range, for the unit to report."""
    return np.clip(indices, -1, MAX_INDEX).astype(INDEX_DTYPE)


class CsrMatrix:
    """Uploads the three arrays as they are, each near the port that reads it. `kernel` is a `spmv_csr_kernel`."""

    def __init__(self, device: Hardware, kernel: Kernel, matrix: csr_array, first_port: int = 0) -> None:
        params = kernel.spec.params
        assert isinstance(params, CsrParams)
        if max(*matrix.shape, len(matrix.data)) > MAX_INDEX:
            raise InputError(f"the CSR unit takes at most {MAX_INDEX} rows, columns and entries")
        self.kernel, self.shape = kernel, matrix.shape
        arrays = {
            "values": np.asarray(matrix.data, params.format.dtype),
            "col_ind": _narrow(matrix.indices),
            "row_ptr": _narrow(matrix.indptr),
        }
        ports = {reader.name: first_port + reader.port for reader in kernel.spec.readers}
        places = {name: (array.nbytes, device.card.channel_near(ports[name])) for name, array in arrays.items()}
        device.allocator.check_fits(places)
        self.nbytes = sum(array.nbytes for array in arrays.values())
        self._views = {name: View(device.allocate(*places[name]), len(array)) for name, array in arrays.items()}
        for name, array in arrays.items():
            self._views[name].buffer.write(array)

    def multiply(self, x: Buffer, y: Buffer) -> Counters:
        """y = A x. Raises `DeviceError` if the unit finds the arrays malformed."""
        rows, columns = self.shape
        if x is y:
            raise InputError("x and y must be different buffers: y is written while x is still being read")
        results, counters = self.kernel.run(**self._views, x=View(x, columns), y=View(y, rows), columns=columns)
        if results["errors"]:
            raise DeviceError(f"the CSR matrix is malformed: {CsrError(results['errors']).explain()}")
        return counters

    def free(self) -> None:
        for view in self._views.values():
            view.buffer.free()
