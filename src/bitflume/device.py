"""A simulated card, and the operations that run on it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitflume.backends.interface import Backend, Span
from bitflume.backends.spread import dot_piece, spread_dot
from bitflume.fourier import Fourier, Samples
from bitflume.inputs import as_vector
from bitflume.matrix import DeviceMatrix
from bitflume.platforms import load_card
from bitflume.platforms.pcg_kernel import fit_system
from bitflume.spec.dot import DotParams
from bitflume.spec.errors import InputError
from bitflume.spec.fp import FloatParams
from bitflume.spec.params import unknown
from bitflume.spec.pcg import PcgParams
from bitflume.spec.vector import AxpyParams, CopyParams, VectorParams, VmulParams, XpayParams
from bitflume.vector import DeviceVector

type Operand = DeviceVector | ArrayLike
type Result = DeviceVector | NDArray[np.floating]

_KERNELS = {each.kernel: each for each in (CopyParams, AxpyParams, XpayParams, VmulParams)}
_NEAR_CHANNELS = 4  # those that the kernels' ports reach without a lateral link


class Device:
    """`backend="rtl"` simulates the exported Verilog; `"model"` gives the same bits much sooner, and counts no cycles.
    `"xrt"` runs on a real card, which it loads with `xclbin`. Solves and products use up to `cus` compute units.

    Vector operations take arrays or `DeviceVector`s. A result goes into its `DeviceVector` in place; an array is never
    changed, and the result comes back as a new one. `incx` and `incy` are strides as in BLAS, and `n` the number of
    elements, by default all that the strides reach.
    """

    def __init__(
        self,
        platform: str | Path = "u55c",
        dtype: str = "f64",
        backend: str = "rtl",
        cus: int | str = 1,
        xclbin: str | Path | None = None,
    ) -> None:
        self.card = load_card(platform)
        self.dtype, self.format = dtype, FloatParams(dtype).format
        self._cus, self._solving = cus, False
        self.cus = self.system().cus
        self._backend: Backend
        if (backend == "xrt") != (xclbin is not None):
            raise InputError("the back end xrt needs an xclbin, and the others take none")
        if backend in ("rtl", "xrt"):
            from bitflume.backends.rtl import RtlBackend

            self._backend = RtlBackend(self.card, self.format, xclbin)
        elif backend == "model":
            from bitflume.backends.model import ModelBackend

            self._backend = ModelBackend(self.card, self.format)
        else:
            raise InputError(unknown("backend", backend, ("rtl", "model", "xrt")))
        self._open = True
        self._fourier = Fourier(self._backend, self.card)
        self._params: dict[str, Any] = {name: kind(dtype) for name, kind in _KERNELS.items()}
        self._channels = itertools.cycle(range(_NEAR_CHANNELS))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._open = False
        self._backend.close()

    def require_open(self) -> None:
        if not self._open:
            raise InputError("the device is closed")

    @property
    def backend(self) -> Backend:
        self.require_open()
        return self._backend

    @property
    def cycles(self) -> int | None:
        """Of all the kernels run so far, each from start to done; None on the model."""
        return self._backend.cycles

    def system(self, mixed: bool = False) -> PcgParams:
        """The parameters of block `pcg` for this card and number of CUs."""
        return fit_system(self.card, self.dtype, self._cus, mixed)

    @contextmanager
    def solving(self) -> Iterator[None]:
        """A solve keeps its vectors on chip even while its callback runs."""
        if self._solving:
            raise InputError(
                "the device is in the middle of a solve; a callback needs a device of its own to start another"
            )
        self._solving = True
        try:
            yield
        finally:
            self._solving = False

    def next_channel(self) -> int:
        """Vectors made one after another are likely to be read together, so they take turns."""
        return next(self._channels)

    def matrix(self, A: Any, order: str = "free", layout: str = "packed", renumber: bool = True) -> DeviceMatrix:
        """Packs a matrix once and keeps it on the device, as a SciPy `LinearOperator`."""
        return DeviceMatrix(self, A, order, layout, renumber)

    def vector(self, values: ArrayLike, channel: int | None = None) -> DeviceVector:
        """Copies a vector to the device."""
        return self._resident(np.asarray(values) if isinstance(values, DeviceVector) else values, "the vector", channel)

    def dot(
        self,
        x: Operand,
        y: Operand,
        order: str = "pairwise",
        lanes: int = 0,
        *,
        incx: int = 1,
        incy: int = 1,
        n: int | None = None,
    ) -> np.floating:
        """x · y, summed in `order`. `lanes` is the elements in a beat; by default they fill 512 bits.

        Long arrays in the order `pairwise` are dealt to the CUs. A device vector lies in one channel, so one reads it.
        """
        params = DotParams(self.dtype, lanes, order)
        if self.cus > 1 and (incx, incy, n) == (1, 1, None) and DeviceVector not in (type(x), type(y)):
            x, y = as_vector(x, self.format.dtype, "x"), as_vector(y, self.format.dtype, "y")
            if (piece := dot_piece(self.backend, params, len(x), self.cus)) < len(x) == len(y):
                return spread_dot(self.backend, params, x, y, piece)
        spans = self._spans({"x": (self._resident(x, "x"), incx), "y": (self._resident(y, "y"), incy)}, n)
        return self.backend.dot(params, spans["x"], spans["y"])

    def copy(
        self, x: Operand, y: Operand | None = None, *, incx: int = 1, incy: int = 1, n: int | None = None
    ) -> Result:
        """y ← x."""
        return self._map("copy", {}, {"x": (x, incx)}, y, incy, n)

    def axpy(
        self,
        alpha: float | np.floating,
        x: Operand,
        y: Operand,
        *,
        incx: int = 1,
        incy: int = 1,
        n: int | None = None,
        out: DeviceVector | None = None,
    ) -> Result:
        """y ← alpha·x + y, or into `out` with y's stride."""
        return self._map("axpy", {"alpha": alpha}, {"x": (x, incx), "y": (y, incy)}, y if out is None else out, incy, n)

    def xpay(
        self,
        alpha: float | np.floating,
        x: Operand,
        y: Operand,
        *,
        incx: int = 1,
        incy: int = 1,
        n: int | None = None,
        out: DeviceVector | None = None,
    ) -> Result:
        """y ← x + alpha·y, or into `out` with y's stride."""
        return self._map("xpay", {"alpha": alpha}, {"x": (x, incx), "y": (y, incy)}, y if out is None else out, incy, n)

    def vmul(
        self, j: Operand, x: Operand, y: Operand | None = None, *, incx: int = 1, incy: int = 1, n: int | None = None
    ) -> Result:
        """y ← j·x, element by element. `incx` is the stride of both j and x."""
        return self._map("vmul", {}, {"x": (j, incx), "y": (x, incx)}, y, incy, n)

    @property
    def fourier(self) -> Fourier:
        self.require_open()
        return self._fourier

    def fft(self, a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Samples:
        """As `numpy.fft.fft`, in complex64 whatever the device's `dtype`, for powers of two from 8 to 4,096."""
        return self.fourier.transform(a, [n], (axis,), norm, inverse=False)

    def ifft(self, a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Samples:
        return self.fourier.transform(a, [n], (axis,), norm, inverse=True)

    def fft2(
        self, a: ArrayLike, s: Sequence[int] | None = None, axes: Sequence[int] = (-2, -1), norm: str | None = None
    ) -> Samples:
        """As `numpy.fft.fft2`, within the limits of `fft`."""
        return self.fourier.transform(a, s, axes, norm, inverse=False)

    def ifft2(
        self, a: ArrayLike, s: Sequence[int] | None = None, axes: Sequence[int] = (-2, -1), norm: str | None = None
    ) -> Samples:
        return self.fourier.transform(a, s, axes, norm, inverse=True)

    def _resident(self, operand: Operand, name: str, channel: int | None = None) -> DeviceVector:
        if isinstance(operand, DeviceVector):
            return operand
        values = as_vector(operand, self.format.dtype, name)
        vector = DeviceVector(self, len(values), channel)
        vector.assign(values)
        return vector

    def _map(
        self,
        kernel: str,
        scalars: Mapping[str, Any],
        inputs: Mapping[str, tuple[Operand, int]],
        target: Operand | None,
        step: int,
        n: int | None,
    ) -> Result:
        params: VectorParams = self._params[kernel]
        numbers = {name: as_vector([value], self.format.dtype, name, 1)[0] for name, value in scalars.items()}
        vectors = {name: (self._resident(operand, name), stride) for name, (operand, stride) in inputs.items()}
        if step == 0:
            raise InputError("incy cannot be 0: every element would be written to one place")
        if target is None:
            length = self._spans(vectors, n)["x"].length
            result = self._resident(np.zeros((length - 1) * abs(_whole("incy", step)) + 1 if length else 0), "y")
        else:
            uploaded = (vectors[name][0] for name, (operand, _) in inputs.items() if operand is target and name == "y")
            result = self._resident(next(uploaded, target), "y")
        if any(vector is result and stride != step for vector, stride in vectors.values()):
            raise InputError(
                "a vector that is both read and written needs one stride, or the result would depend on timing"
            )
        spans = self._spans(vectors | {"the result": (result, step)}, n)
        written = spans.pop("the result")
        spare = (
            self._spare(result, [vector for vector, _ in vectors.values()]) if written.length == len(result) else None
        )
        if spare is None:
            self.backend.map(params, written, **spans, **numbers)
        else:
            self.backend.map(params, written._replace(storage=spare.storage_on(self)), **spans, **numbers)
            result.take_over(spare)
        stays = [operand for operand, _ in inputs.values()] if target is None else [target]
        return result if any(isinstance(operand, DeviceVector) for operand in stays) else result.numpy()

    def _spare(self, result: DeviceVector, inputs: Sequence[DeviceVector]) -> DeviceVector | None:
        """A new place for a result whose channel is also read, which would halve the rate."""
        busy = {each.channel for each in inputs}
        if result.channel in busy and not result.pinned:
            with suppress(InputError):  # on a full card it stays where it is
                return DeviceVector(self, len(result), min(set(range(_NEAR_CHANNELS)) - busy))
        return None

    def _spans(self, vectors: Mapping[str, tuple[DeviceVector, int]], n: int | None) -> dict[str, Span]:
        """Checks that every vector has the elements that its stride asks for. A stride of 0 repeats the first."""
        reaches = {
            name: -(-len(vector) // abs(step)) for name, (vector, step) in vectors.items() if _whole("a stride", step)
        }
        if n is None and len(set(reaches.values())) != 1:
            found = " and ".join(f"{reach} in {name}" for name, reach in reaches.items()) or "no stride but 0"
            raise InputError(f"the vectors must have the same number of elements, but there are {found}")
        n = next(iter(reaches.values())) if n is None else _whole("n", n)
        for name, (vector, step) in vectors.items():
            if n < 0 or (n and (n - 1) * abs(step) >= len(vector)):
                raise InputError(f"{name} has {len(vector)} elements, so it cannot give n={n} with a stride of {step}")
        return {name: Span(vector.storage_on(self), n, int(step)) for name, (vector, step) in vectors.items()}


def _whole(name: str, value: int) -> int:
    if not isinstance(value, Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    return int(value)
