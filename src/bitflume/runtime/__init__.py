"""The host's side of a `KernelSpec`: builds the kernel, gives it arguments and runs it."""

from bitflume.runtime.designs import build_ahead, kernel_sources
from bitflume.runtime.kernel import Kernel, Outcome, View, deal_stripes

__all__ = ["Kernel", "Outcome", "View", "build_ahead", "deal_stripes", "kernel_sources"]
