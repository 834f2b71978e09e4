"""The fast path of the compilers: loop nests whose iterations are independent, run on the stencil engine."""

from bitflume.compiler.schedule.stencil.design import Target
from bitflume.compiler.schedule.stencil.offers import offer
from bitflume.compiler.schedule.stencil.slabs import Widening

__all__ = ["Target", "Widening", "offer"]
