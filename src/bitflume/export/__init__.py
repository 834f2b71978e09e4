"""Hierarchical, byte-reproducible Verilog from MyHDL blocks."""

from bitflume.export.folder import write_design
from bitflume.export.hierarchy import Design, Port, elaborate
from bitflume.export.identity import fingerprint
from bitflume.export.process import ExportError

__all__ = ["Design", "ExportError", "Port", "elaborate", "fingerprint", "write_design"]
