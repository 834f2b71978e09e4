"""The load and store units of the general engine, one of each to a port."""

from myhdl import always, always_comb, block

from bitflume.ip.axi.bus import Axi
from bitflume.ip.axi.sharing import share
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, fixed, flag, like, module
from bitflume.ip.stencil.elements import ADDRESS_BITS, READ_LATENCY, gather, scatter
from bitflume.ip.stencil.parts import Write, whichever
from bitflume.ip.stencil.threads.control import SETTLING, Control
from bitflume.ip.stream.delay import valid_chain
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.wiring import any_of, tie, view
from bitflume.spec.threads import ThreadProgram

type Given = dict[str, list[tuple[Wire, Wire]]]  # each output, with its valid, from every phase that has it


def loads(
    clk: Wire,
    rst: Wire,
    params: ThreadProgram,
    unit: int,
    control: Control,
    readable: dict[str, Wire],
    given: Given,
    writes: dict[str, list[Write]],
    bus: Axi,
    state: Record,
) -> list[Parts]:
    users = {at: phase.loads[unit] for at, phase in enumerate(params.phases) if unit < len(phase.loads)}
    if not users:
        return _unused(clk, rst, bus, state)
    sizes = [len(readable[target]) // 8 for _, target in users.values()]
    request = Channel(address=ADDRESS_BITS, wanted=bool)
    loaded = Write(flag(), like(control.thread), bits(8 * max(sizes)))
    parts = _collect(request, given, f"load_{unit}", [readable[base] for base, _ in users.values()], sizes)
    parts.append(_loader(clk, rst, request, control, bus, *loaded, state.pending, state.failed, min(sizes)))
    for target in dict.fromkeys(target for _, target in users.values()):
        writes[target].append(loaded._replace(valid=flag()))
        phases = [at for at, (_, other) in users.items() if other == target]
        parts.append(_during(writes[target][-1].valid, loaded.valid, control.phase, phases))
    return parts


def stores(
    clk: Wire,
    rst: Wire,
    params: ThreadProgram,
    unit: int,
    control: Control,
    readable: dict[str, Wire],
    given: Given,
    bus: Axi,
    state: Record,
) -> list[Parts]:
    if not (stored := given[f"store_{unit}_data"]):
        return _unused(clk, rst, bus, state)
    sizes = [len(data) // 8 for _, data in stored]
    given[f"store_{unit}_keep"] = [(valid, fixed((1 << len(data) // 8) - 1, 8)) for valid, data in stored]
    request = Channel(address=ADDRESS_BITS, wanted=bool, data=8 * max(sizes), keep=max(sizes))
    bases = [readable[phase.stores[unit]] for phase in params.phases if unit < len(phase.stores)]
    storer = _storer(clk, rst, request, control, bus, state.pending, state.failed, min(sizes))
    return [*_collect(request, given, f"store_{unit}", bases, sizes), storer]


def _unused(clk: Wire, rst: Wire, bus: Axi, state: Record) -> list[Parts]:
    return [share(clk, rst, [], bus), tie(state.pending, 0), tie(state.failed, 0)]


def _collect(request: Channel, given: Given, unit: str, bases: list[Wire], sizes: list[int]) -> list[Parts]:
    """A unit's request, from whichever phase is running."""
    valids = [valid for valid, _ in given[f"{unit}_offset"]]
    base, offset, shift = like(request.address), bits(32), bits(2)
    shifts = [fixed(size.bit_length() - 1, len(shift)) for size in sizes]
    wires = {name: wire for name, wire in request.fields.items() if name != "address"} | {"offset": offset}
    return [
        *(whichever(wire, given[f"{unit}_{name}"]) for name, wire in wires.items()),
        *(whichever(wire, list(zip(valids, values, strict=True))) for wire, values in ((base, bases), (shift, shifts))),
        any_of(request.valid, valids),
        _address(request.address, base, offset, shift),
    ]


@block
def _address(address: Wire, base: Wire, offset: Wire, shift: Wire) -> Parts:
    @always_comb
    def add() -> None:
        address.next = base + (offset << shift)

    return add


@block
def _during(chosen: Wire, valid: Wire, phase: Wire, wanted: list[int]) -> Parts:
    @always_comb
    def wire() -> None:
        chosen.next = False
        for index in range(len(wanted)):
            if phase == wanted[index]:
                chosen.next = valid

    return wire


@block
def _queue(clk: Wire, rst: Wire, request: Channel, control: Control, queued: Channel, flush: Wire) -> Parts:
    """Holds a whole batch, so the datapaths never wait."""
    settled = [flag() for _ in range(SETTLING - 1)]

    @always_comb
    def wire() -> None:
        flush.next = control.draining and settled[-1]

    return (
        fifo(clk, rst, request, queued, 1 << len(control.thread)),
        valid_chain(clk, rst, control.draining, settled),
        wire,
    )


@module
def _loader(
    clk: Wire,
    rst: Wire,
    request: Channel,
    control: Control,
    m_axi: Axi,
    valid: Wire,
    thread: Wire,
    data: Wire,
    pending: Wire,
    failed: Wire,
    least: int,
) -> Parts:
    queued, flush, found = clone(request), flag(), view(Channel(), ready=fixed(True))
    owed = bits(len(thread) + 1)
    parts = (
        _queue(clk, rst, request, control, queued, flush),
        gather(clk, rst, queued, flush, m_axi, found, data, failed, least),
        valid_chain(clk, rst, found.valid, [*(flag() for _ in range(READ_LATENCY - 1)), valid]),
    )

    @always_comb
    def wire() -> None:
        pending.next = owed != 0

    @always(clk.posedge)
    def count() -> None:
        owed.next = 0 if rst else owed + request.valid - valid
        thread.next = thread + valid if pending else 0

    return parts, wire, count


@module
def _storer(
    clk: Wire, rst: Wire, request: Channel, control: Control, m_axi: Axi, pending: Wire, failed: Wire, least: int
) -> Parts:
    queued, flush, idle = clone(request), flag(), flag()

    @always_comb
    def wire() -> None:
        pending.next = queued.valid or not idle

    queue = _queue(clk, rst, request, control, queued, flush)
    return queue, scatter(clk, rst, queued, flush, m_axi, idle, failed, least), wire
