"""Turns a user's matrix or vector, in a file or in memory, into checked arrays."""

from bitflume.inputs.arrays import as_matrix, as_vector
from bitflume.inputs.sources import load_matrix, load_vector, save_vector

__all__ = ["as_matrix", "as_vector", "load_matrix", "load_vector", "save_vector"]
