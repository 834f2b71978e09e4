from myhdl import always, modbv

from bitflume.ip.hdl import Parts, Wire, bits, flag, module
from bitflume.spec.checksum import CHECKSUM_BITS, WORDS

_POLYNOMIAL = 0xEDB88320  # of CRC-32, reflected
_FOLDED_BITS = CHECKSUM_BITS + WORDS - 1
_GROUP = 6  # terms that are summed apart, which keeps the XOR tree shallow


def _remainder(message: int) -> int:
    for _ in range(64):
        message = message >> 1 ^ (_POLYNOMIAL if message & 1 else 0)
    return message


@module
def checksum(clk: Wire, rst: Wire, moves: Wire, data: Wire, last: Wire, value: Wire, complete: Wire) -> Parts:
    """Takes `spec.checksum` of each packet that passes on a stream. A beat a cycle; latency 2.

    `complete` is high while `value` is that of a whole packet, and before the first.
    """
    folded, folding, closing = bits(_FOLDED_BITS), flag(), flag()
    remainders, ones = [_remainder(1 << bit) for bit in range(_FOLDED_BITS)], (1 << CHECKSUM_BITS) - 1

    @always(clk.posedge)
    def fold() -> None:
        folding.next = moves and not rst
        if moves:
            narrow = modbv(0)[_FOLDED_BITS:]
            for word in range(WORDS):
                narrow[:] = narrow ^ data[(word + 1) * CHECKSUM_BITS : word * CHECKSUM_BITS] << word
            folded.next = narrow
            closing.next = last

    @always(clk.posedge)
    def divide() -> None:
        if folding:
            message = modbv(folded ^ ones ^ (0 if complete else value))[_FOLDED_BITS:]
            total = modbv(ones)[CHECKSUM_BITS:]
            part = modbv(0)[CHECKSUM_BITS:]
            for group in range(0, _FOLDED_BITS, _GROUP):
                part[:] = 0
                for bit in range(group, min(group + _GROUP, _FOLDED_BITS)):
                    part[:] = part ^ (remainders[bit] if message[bit] else 0)
                total[:] = total ^ part
            value.next = total
            complete.next = closing
        if rst:
            value.next = 0
            complete.next = True

    return fold, divide
