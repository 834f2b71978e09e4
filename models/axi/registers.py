"""The `ap_ctrl_hs` registers, one bus access or kernel event at a time."""

from bitflume.spec.registers import (
    CONTROL,
    GLOBAL_INTERRUPT_ENABLE,
    INTERRUPT_ENABLE,
    INTERRUPT_STATUS,
    Control,
    RegisterMap,
)


class Registers:
    """`values` holds the arguments and results by name. The kernel sets the results, and `idle`."""

    def __init__(self, layout: RegisterMap) -> None:
        self.layout = layout
        self.values = dict.fromkeys(layout.offsets, 0)
        self.start = self.done = self.ready = self.idle = self.auto_restart = False
        self.interrupts = {GLOBAL_INTERRUPT_ENABLE: 0, INTERRUPT_ENABLE: 0, INTERRUPT_STATUS: 0}

    @property
    def irq(self) -> bool:
        return bool(self.interrupts[GLOBAL_INTERRUPT_ENABLE] and self.interrupts[INTERRUPT_STATUS])

    def signal(self, done: bool, ready: bool) -> None:
        """A cycle of `ap_done`, of `ap_ready` or of both."""
        self.done |= done
        self.ready |= ready
        self.start &= self.auto_restart or not ready
        self.interrupts[INTERRUPT_STATUS] |= (ready << 1 | done) & self.interrupts[INTERRUPT_ENABLE]

    def read(self, offset: int) -> int:
        if offset == CONTROL:
            word = sum(getattr(self, bit.name.lower()) << bit for bit in Control)
            self.done = self.ready = False
            return word
        for name, offsets in self.layout.offsets.items():
            if offset in offsets:
                return self.values[name] >> 8 * (offset - offsets[0]) & 0xFFFFFFFF
        return self.interrupts.get(offset, 0)

    def write(self, offset: int, byte: int) -> None:
        """One byte; a bus write is one of these for each strobe."""
        if offset == CONTROL:
            self.start |= bool(byte >> Control.START & 1)
            self.auto_restart = bool(byte >> Control.AUTO_RESTART & 1)
        elif offset == INTERRUPT_STATUS:
            self.interrupts[offset] ^= byte & 3
        elif offset in self.interrupts:
            self.interrupts[offset] = byte & (3 if offset == INTERRUPT_ENABLE else 1)
        for argument in self.layout.arguments:
            shift = 8 * (offset - self.layout.offsets[argument.name][0])
            if 0 <= shift < argument.bits:
                value = self.values[argument.name] & ~(0xFF << shift) | byte << shift
                self.values[argument.name] = value % (1 << argument.bits)
