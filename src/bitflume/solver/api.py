"""`solve` and `cg`: set a system up on the device, and judge its result by the true residual."""

import math
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import norm

from bitflume.device import Device
from bitflume.inputs import as_matrix, as_vector
from bitflume.matrix import DeviceMatrix
from bitflume.solver.recurrence import CHANNELS, Recurrence
from bitflume.solver.system import preconditioner, require_finite, symmetric_part
from bitflume.spec.errors import InputError

DEFAULT_RTOL = {"f64": 1e-8, "f32": 1e-4}
_PATIENCE = 2  # restarts in a row that may fail to gain a tenth on the best true residual

type Status = Literal["converged", "stagnated", "maxiter"]


@dataclass(frozen=True)
class Solution:
    x: NDArray[np.floating]
    status: Status
    iterations: int
    residual: float  # the true ‖b − Ax‖ / ‖b‖, in f64, of the matrix as given
    cycles: int | None  # of every kernel that ran; None on the model
    pack_seconds: float

    @property
    def converged(self) -> bool:
        return self.status == "converged"


def cg(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[NDArray[np.floating]], object] | None = None,
    device: Device | None = None,
) -> tuple[NDArray[np.floating], int]:
    """As `scipy.sparse.linalg.cg`: returns x, and 0 if it converged or else the iterations run (at least 1)."""
    solution = solve(A, b, x0, rtol=rtol, atol=atol, maxiter=maxiter, M=M, callback=callback, device=device)
    return solution.x, 0 if solution.converged else max(1, solution.iterations)


def solve(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[NDArray[np.floating]], object] | None = None,
    progress: Callable[[int, float], object] | None = None,
    device: Device | None = None,
) -> Solution:
    """Solves A x = b for a symmetric positive definite A, until ‖b − Ax‖ ≤ max(rtol ‖b‖, atol).

    `M` is a diagonal preconditioner, by default Jacobi's. After each iteration `callback` gets x, and `progress` the
    iteration and the recurrence's relative residual.
    """
    with nullcontext(device or A.device) if device or isinstance(A, DeviceMatrix) else Device() as device:
        problem = _Problem(device, A, b, x0, M)
        rtol = _tolerance("rtol", DEFAULT_RTOL[device.dtype] if rtol is None else rtol)
        goal = max(rtol, _tolerance("atol", atol) / problem.b_norm) if problem.b_norm else 0.0
        if maxiter is not None and not (isinstance(maxiter, Integral) and maxiter >= 0):
            raise InputError(f"maxiter must be a whole number, zero or more, not {maxiter!r}")
        return _run(problem, goal, 10 * len(problem.b) if maxiter is None else maxiter, callback, progress)


def _tolerance(name: str, value: float) -> float:
    if not (isinstance(value, Real) and 0 <= value < math.inf):
        raise InputError(f"{name} must be a finite number, zero or more, not {value!r}")
    return float(value)


class _Problem:
    """The checked system, and how its vectors are numbered and scaled on the device."""

    def __init__(self, device: Device, A: Any, b: ArrayLike, x0: ArrayLike | None, M: Any) -> None:
        self.device, self.dtype = device, device.format.dtype
        self.resident = A if isinstance(A, DeviceMatrix) and A.device is device else None
        self.matrix = as_matrix(A.source if isinstance(A, DeviceMatrix) else A, np.float64)
        self.matrix.sum_duplicates()
        as_matrix(self.matrix, self.dtype)  # a value that overflows is named before anything derived from it
        self.symmetric = symmetric_part(self.matrix)
        size = self.matrix.shape[0]
        self.b = as_vector(b, np.float64, "b", size)
        self.x0 = np.zeros(size, self.dtype) if x0 is None else as_vector(x0, self.dtype, "x0", size).copy()
        self.m = as_vector(preconditioner(self.matrix, M), self.dtype, "the preconditioner")
        for name, values in (
            ("b", as_vector(self.b, self.dtype, "b")),
            ("x0", self.x0),
            ("the preconditioner", self.m),
        ):
            require_finite(values, name)
        self.b_norm = float(norm(self.b))
        if not self.b_norm:
            self.x0[:] = 0
        # A power of two changes no rounding, and keeps r·r and r·z from overflowing or vanishing.
        exponents = [math.frexp(np.abs(values).max(initial=0))[1] for values in (self.b, self.m)]
        self.shift = -exponents[0] - exponents[1] // 4
        self.numbering: NDArray[np.int32] | slice = slice(None)
        self.pack_seconds = 0.0

    def upload(self) -> Recurrence:
        device, exact, started = self.device, self.symmetric is self.matrix, time.perf_counter()
        vectors = {f"vector {name}": self.x0.nbytes for name in CHANNELS}
        iterated = self.resident if self.resident and exact else DeviceMatrix(device, self.symmetric, beside=vectors)
        if iterated.numbering is not None:
            self.numbering = iterated.numbering
        given = iterated
        if not exact:
            given = DeviceMatrix(device, self.matrix[self.numbering][:, self.numbering], renumber=False, beside=vectors)
        self.pack_seconds = time.perf_counter() - started
        device.prepare("spmv", "dot", "axpy", "vmul")
        b, x = (np.ldexp(values, self.shift)[self.numbering] for values in (self.b, self.x0))
        return Recurrence(device, iterated, given, b, x, self.m[self.numbering])

    def download(self, recurrence: Recurrence) -> NDArray[np.floating]:
        x = np.empty_like(self.x0)
        x[self.numbering] = np.ldexp(recurrence.x.numpy(), -self.shift, dtype=np.float64).astype(self.dtype)
        return x

    def residual(self, x: NDArray[np.floating]) -> float:
        """The host's audit. It steers no bit of the iteration; it only decides when that ends."""
        return float(norm(self.b - self.matrix @ x, check_finite=False)) / (self.b_norm or 1)


def _run(
    problem: _Problem,
    goal: float,
    maxiter: int,
    callback: Callable[[NDArray[np.floating]], object] | None,
    progress: Callable[[int, float], object] | None,
) -> Solution:
    """Iterates until the recurrence says converged; while the true residual disagrees, starts again from that."""
    device, start_cycles = problem.device, problem.device.cycles
    best_x, best = problem.x0, problem.residual(problem.x0)
    iterations = misses = 0
    if best > goal and maxiter:
        recurrence = problem.upload()
        scale, residual = math.ldexp(problem.b_norm, problem.shift), best
        while best > goal and iterations < maxiter and misses < _PATIENCE:
            if iterations or problem.x0.any():
                recurrence.take_true_residual()
            # A restart aims lower, for the part of the residual that the recurrence cannot see. No run of it can
            # gain more than the precision.
            aim = max(goal / 2 if iterations else goal, residual * np.finfo(problem.dtype).eps / 16)
            for length in recurrence.iterate():
                iterations = recurrence.iterations
                if callback:
                    callback(problem.download(recurrence))
                if progress:
                    progress(iterations, length / scale)
                if length / scale <= aim or iterations == maxiter:
                    break
            x = problem.download(recurrence)
            residual = problem.residual(x)
            misses = 0 if residual < 0.9 * best else misses + 1
            # CG's residual may rise on the way, so at the limit the last x is the one to carry on from.
            if residual < best or iterations == maxiter:
                best_x, best = x, residual
    status: Status = "converged" if best <= goal else "maxiter" if iterations == maxiter else "stagnated"
    cycles = None if device.cycles is None or start_cycles is None else device.cycles - start_cycles
    return Solution(best_x, status, iterations, best, cycles, problem.pack_seconds)
