"""The verification kit: hypothesis draws data, stalls and resets, and cocotb drives the exported Verilog."""

from bitflume.models.stream.transport import Beat
from bitflume.verif.kit.beats import from_beats, kept, to_beats
from bitflume.verif.kit.bench import Bench
from bitflume.verif.kit.floats import float_bits, float_vectors
from bitflume.verif.kit.property import holds

__all__ = ["Beat", "Bench", "float_bits", "float_vectors", "from_beats", "holds", "kept", "to_beats"]
