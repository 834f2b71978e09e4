"""Preconditioned conjugate gradients on a `Device`."""

from bitflume.solver.api import DEFAULT_RTOL, Solution, cg, solve

__all__ = ["DEFAULT_RTOL", "Solution", "cg", "solve"]
