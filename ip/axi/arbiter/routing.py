"""Many channels to one, and one to many."""

from myhdl import always, always_comb, block, concat

from bitflume.ip.axi.arbiter.scheduler import Sharing, next_in_turn, scheduler
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, flag, index_width, like, module
from bitflume.ip.wiring import branch, select, tie, without


@module
def merge(clk: Wire, rst: Wire, s_axis: list[Channel], m_axis: Channel, owner: Wire, sharing: Sharing) -> Parts:
    """Passes on one input's request at a time, as `sharing` decides, and names its `owner`.

    Latency 1 and a request every other cycle; a lone input is wired through. An input is ready only while it is valid.
    """
    valids, readies = [each.valid for each in s_axis], [each.ready for each in s_axis]
    taken = flag()
    if len(s_axis) == 1:
        granted, grants, policy = valids[0], valids, tie(owner, 0)
    else:
        granted, grants = flag(), [flag() for _ in s_axis]
        policy = scheduler(clk, rst, valids, [each.len for each in s_axis], taken, granted, grants, owner, sharing)
    payload = [select(field, [each.fields[name] for each in s_axis], owner) for name, field in m_axis.fields.items()]

    @always_comb
    def handshake() -> None:
        m_axis.valid.next = granted and not rst
        taken.next = granted and m_axis.ready
        for way in range(len(readies)):
            readies[way].next = grants[way] and m_axis.ready and not rst

    return policy, payload, handshake


@module
def gather(clk: Wire, rst: Wire, s_axis: list[Channel], arrival: Record) -> Parts:
    """Takes a beat a cycle from its inputs in turn, for a receiver that is always ready. Latency 2."""
    valids, readies = [each.valid for each in s_axis], [each.ready for each in s_axis]
    places, words = [each.place for each in s_axis], [each.word for each in s_axis]
    requests, owner = bits(len(s_axis)), bits(index_width(len(s_axis)))
    choice = like(owner)
    turn = next_in_turn(requests, owner, choice)

    @always_comb
    def ask() -> None:
        requests.next = concat(*reversed(valids))

    @always(clk.posedge)
    def take() -> None:
        owner.next = 0 if rst else choice
        arrival.valid.next = concat(*valids) & concat(*readies) != 0 and not rst
        for way in range(len(readies)):
            readies[way].next = requests != 0 and choice == way and not rst
        if valids[owner]:
            arrival.place.next = places[owner]
            arrival.word.next = words[owner]

    return turn, ask, take


@block
def steer(source: Channel, target: Wire, branches: list[Channel]) -> Parts:
    """Joins the handshake of `source` to the branch that `target` names. The payload is the caller's to wire."""
    valids, readies = [each.valid for each in branches], [each.ready for each in branches]

    @always_comb
    def handshake() -> None:
        for way in range(len(valids)):
            valids[way].next = source.valid and (len(valids) == 1 or target == way)
        source.ready.next = concat(*valids) & concat(*readies) != 0

    return handshake


@module
def crossbar(
    clk: Wire, rst: Wire, s_axis: list[Channel], targets: list[Wire], m_axis: list[Channel], sharing: Sharing
) -> Parts:
    """Brings each master's request to the port that its target names, where it gains the field `owner`."""
    lanes = [[branch(request) for _ in m_axis] for request in s_axis]
    masters = [_aim(request, target, row) for request, target, row in zip(s_axis, targets, lanes, strict=True)]
    ports = [
        merge(clk, rst, [row[index] for row in lanes], without(granted, "owner"), granted.owner, sharing)
        for index, granted in enumerate(m_axis)
    ]
    return masters, ports


@block
def _aim(request: Channel, target: Wire, lanes: list[Channel]) -> Parts:
    """As `steer`, but shorter, since a merge is ready only for a valid request."""
    valids, readies = [lane.valid for lane in lanes], [lane.ready for lane in lanes]

    @always_comb
    def handshake() -> None:
        for port in range(len(valids)):
            valids[port].next = request.valid and (len(valids) == 1 or target == port)
        request.ready.next = concat(*readies) != 0

    return handshake
