"""Area and clock estimates of exported designs, from open tools."""

from bitflume.synthesis.resources import Area, area
from bitflume.synthesis.timing import Clock, clock

__all__ = ["Area", "Clock", "area", "clock"]
