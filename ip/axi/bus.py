"""The AXI4 and AXI4-Lite port bundles, with the standard signal names."""

from collections.abc import Iterator

from bitflume.ip.hdl import Bundle, Channel, Member

READ, WRITE = ("ar", "r"), ("aw", "w", "b")
RESPONSES = ("r", "b")  # the channels that flow towards the master


class _Bus(Bundle):
    aw: Channel
    w: Channel
    b: Channel
    ar: Channel
    r: Channel

    def members(self) -> Iterator[Member]:
        for name, channel in vars(self).items():
            for member in channel.members(name):
                yield member._replace(backward=member.backward != (name in RESPONSES))


class Axi(_Bus):
    """AXI4. A port that only reads, or only writes, lacks the other channels."""

    def __init__(self, data: int, ids: int = 1, address: int = 64, reads: bool = True, writes: bool = True) -> None:
        if writes:
            self.aw = Channel(id=ids, addr=address, len=8, size=3, burst=2)
            self.w = Channel(data=data, strb=data // 8, last=bool)
            self.b = Channel(id=ids, resp=2)
        if reads:
            self.ar = Channel(id=ids, addr=address, len=8, size=3, burst=2)
            self.r = Channel(id=ids, data=data, resp=2, last=bool)

    def only(self, channels: tuple[str, ...]) -> "Axi":
        """The same signals, for `READ` or `WRITE` alone."""
        half = Axi(0, reads=False, writes=False)
        vars(half).update({name: getattr(self, name) for name in channels})
        return half


class AxiLite(_Bus):
    def __init__(self, address: int = 12) -> None:
        self.aw = Channel(addr=address)
        self.w = Channel(data=32, strb=4)
        self.b = Channel(resp=2)
        self.ar = Channel(addr=address)
        self.r = Channel(data=32, resp=2)
