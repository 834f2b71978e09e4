from myhdl import always, always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Wire, flag, like, module


@module
def write_order(clk: Wire, rst: Wire, order: Channel, sources: list[Channel], w: Channel, owner: Wire) -> Parts:
    """For each `order`, lets `len` + 1 beats pass from its owner to `w`, or drops them if it is refused.

    It makes the handshakes and `last`; the data is the caller's to choose by `owner`.
    The first beat can go a cycle after its order, and bursts follow each other with no gap.
    """
    valids, readies = [each.valid for each in sources], [each.ready for each in sources]
    left, serves = like(order.len), [flag() for _ in sources]
    busy, dropping, offered, drains = flag(), flag(), flag(), flag()

    @always_comb
    def handshake() -> None:
        offered.next = concat(*valids) & concat(*serves) != 0
        drains.next = w.ready or dropping
        w.valid.next = offered and not dropping and not rst
        order.ready.next = not busy or (offered and drains and w.last)
        for way in range(len(readies)):
            readies[way].next = serves[way] and drains and not rst

    @always(clk.posedge)
    def follow() -> None:
        if order.ready:
            busy.next = order.valid
            owner.next = order.owner
            dropping.next = order.refused
            for way in range(len(serves)):
                serves[way].next = order.valid and order.owner == way
        if not busy or (offered and drains):
            left.next = order.len if not busy or w.last else left - 1
            w.last.next = order.len == 0 if not busy or w.last else left == 1
        if rst:
            busy.next = False
            for way in range(len(serves)):
                serves[way].next = False

    return handshake, follow
