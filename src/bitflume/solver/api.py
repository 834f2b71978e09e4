"""`solve` and `cg`: set a system up on the device, and judge its result by the true residual."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bitflume.device import Device
from bitflume.matrix import DeviceMatrix
from bitflume.solver.cards import Cards
from bitflume.solver.problem import Problem
from bitflume.solver.recurrence import Recurrence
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
    cycles: int | None  # of every job on this card; None on the model
    pack_seconds: float
    history: NDArray[np.float64]  # the residual of x0, and the recurrence's after each iteration, relative to ‖b‖
    cus: int  # that this card used
    halo_bytes: int  # that this card sent to others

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
    **options: Any,
) -> tuple[NDArray[np.floating], int]:
    """As `scipy.sparse.linalg.cg`: returns x, and 0 if it converged or else the iterations run (at least 1).

    `device` and the other `options` are those of `solve`.
    """
    solution = solve(A, b, x0, rtol=rtol, atol=atol, maxiter=maxiter, M=M, callback=callback, **options)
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
    reproducible: bool = False,
    mixed: bool = False,
    comm: Any = None,
) -> Solution:
    """Solves A x = b for a symmetric positive definite A, until ‖b − Ax‖ ≤ max(rtol ‖b‖, atol).

    `M` is a diagonal preconditioner, by default Jacobi's. After each iteration `callback` gets x, for which the device
    stops. Now and then `progress` gets the iteration and the recurrence's relative residual.

    `reproducible` makes the bits the same for any platform, CUs and ranks. `mixed` iterates on the matrix rounded to
    f32. With an mpi4py `comm`, every rank passes the same system and its own device, and gets all of x.
    """
    with nullcontext(device or A.device) if device or isinstance(A, DeviceMatrix) else Device() as device:
        params, cards = device.system(mixed), Cards(comm)
        problem = Problem(device, A, b, x0, M)
        rtol = _tolerance("rtol", DEFAULT_RTOL[device.dtype] if rtol is None else rtol)
        goal = max(rtol, _tolerance("atol", atol) / problem.b_norm) if problem.b_norm else 0.0
        if maxiter is not None and not (isinstance(maxiter, Integral) and maxiter >= 0):
            raise InputError(f"maxiter must be a whole number, zero or more, not {maxiter!r}")
        maxiter = 10 * len(problem.b) if maxiter is None else int(maxiter)
        if cards.count > 1:
            options = (device.card.name, params, reproducible, goal, maxiter, callback is None)
            cards.require_agreement(**problem.checksums(), options=options)

        start_cycles, start_seconds = device.cycles, problem.packings.seconds
        x, residual, history, cus = problem.x0, problem.residual(problem.x0), np.zeros(0), 0
        first = residual
        if residual > goal and maxiter:
            with device.solving():
                split = problem.pack(params, reproducible, cards.count, cards.rank)
                recurrence, cus = Recurrence(problem, params, split, cards), len(split.parts)
                x, residual, history = _run(problem, recurrence, goal, maxiter, callback, progress)
        status: Status = "converged" if residual <= goal else "maxiter" if len(history) == maxiter else "stagnated"
        cycles = None if device.cycles is None or start_cycles is None else device.cycles - start_cycles
        seconds = problem.packings.seconds - start_seconds
        return Solution(
            x, status, len(history), residual, cycles, seconds, np.append(first, history), cus, cards.halo_bytes
        )


def _tolerance(name: str, value: float) -> float:
    if not (isinstance(value, Real) and 0 <= value < math.inf):
        raise InputError(f"{name} must be a finite number, zero or more, not {value!r}")
    return float(value)


def _run(
    problem: Problem,
    recurrence: Recurrence,
    goal: float,
    maxiter: int,
    callback: Callable[[NDArray[np.floating]], object] | None,
    progress: Callable[[int, float], object] | None,
) -> tuple[NDArray[np.floating], float, NDArray[np.float64]]:
    """Iterates until the recurrence says converged; while the true residual disagrees, starts again from that."""
    best_x, best = problem.x0, problem.residual(problem.x0)
    scale, residual, misses, history = math.ldexp(problem.b_norm, problem.shift), best, 0, recurrence.history
    precision = float(np.finfo(np.float32 if recurrence.layout.params.mixed else problem.dtype).eps)
    b = problem.scaled(problem.b)
    recurrence.assign(b=b, r=b, x=problem.scaled(problem.x0), m=problem.m)

    def report(iterations: int, norm: float) -> None:
        if progress:
            progress(iterations, math.sqrt(norm) / scale)

    def pause() -> None:
        if callback:
            callback(problem.unscaled(recurrence.x()))

    while best > goal and len(history) < maxiter and misses < _PATIENCE:
        if history or misses or problem.x0.any():
            recurrence.take_true_residual()
        # A restart aims lower, for the part of the residual that the recurrence cannot see. No run of it can gain more
        # than the precision.
        aim = max(goal / 2 if history or misses else goal, residual * precision / 16) * scale
        recurrence.iterate(maxiter - len(history), aim * aim, progress and report, callback and pause)
        x = problem.unscaled(recurrence.x())
        residual = problem.residual(x)
        misses = 0 if residual < 0.9 * best else misses + 1
        # CG's residual may rise on the way, so at the limit the last x is the one to carry on from.
        if residual < best or len(history) == maxiter:
            best_x, best = x, residual
    return best_x, best, np.sqrt(history) / scale
