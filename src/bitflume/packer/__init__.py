"""Turns a sparse matrix into the stream of beats that the `spmv` unit reads. Packing is lossless."""

from bitflume.packer.matrix import PackedMatrix, pack

__all__ = ["PackedMatrix", "pack"]
