"""The readers and writers of a kernel: each is a DMA engine, its commands, and its share of the job's state."""

from myhdl import always, always_comb, block

from bitflume.ip.axi.bus import Axi
from bitflume.ip.axi.dma_plan import command_channel, fetch_channel, log2
from bitflume.ip.axi.dma_read import dma_read, read_stream
from bitflume.ip.axi.dma_write import dma_write, status_channel
from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, clone, fixed, flag, module, vector_stream
from bitflume.ip.stream.fifo import fifo
from bitflume.ip.wiring import view, without
from bitflume.spec.dma import COUNT_BITS, DmaParams, Fault
from bitflume.spec.kernel import FETCHES_QUEUED, Reader, Transfer, Writer
from bitflume.spec.stream import BEAT_BITS, BEAT_BYTES

FAULT_BITS = max(Fault).bit_length()


class Progress(Record):
    """`fault` is set for a cycle, and no later than the last one in which `busy` is."""

    def __init__(self) -> None:
        super().__init__(busy=bool, misaligned=bool, fault=FAULT_BITS)


def core_ports(transfer: Transfer) -> dict[str, Channel]:
    """The channels between a transfer and the core, under the core's names for them."""
    stream = vector_stream(BEAT_BITS)
    if isinstance(transfer, Reader):
        fetch = {"m_axis_fetch": fetch_channel()} if transfer.fetches else {}
        return {f"s_axis_{transfer.name}": stream} | fetch
    if isinstance(transfer, Writer) and transfer.flags_errors:
        stream = vector_stream(BEAT_BITS, user=bool)
    return {f"m_axis_{transfer.name}": stream}


def transfer_engine(
    clk: Wire,
    rst: Wire,
    start: Wire,
    fields: dict[str, Wire],
    m_axi: Axi,
    streams: list[Channel],
    progress: Progress,
    transfer: Transfer,
) -> Parts:
    """`fields` holds the transfer's registers, and `streams` its `core_ports`."""
    given = Record()
    vars(given).update(fields)
    if not isinstance(transfer, Reader):
        return _writer(clk, rst, start, given, streams[0], m_axi, progress, transfer.dma)
    return _reader(clk, rst, start, given, streams[1:], m_axi, streams[0], progress, transfer.dma)


@module
def _writer(
    clk: Wire, rst: Wire, start: Wire, given: Record, s_axis: Channel, m_axi: Axi, progress: Progress, params: DmaParams
) -> Parts:
    # An idle engine is always ready, so one cycle's offer is enough.
    command = view(command_channel(params), **vars(given), valid=start)
    status = view(status_channel(), ready=fixed(True))
    malformed = s_axis.fields.get("user", fixed(False))
    stream = without(s_axis, "user") if "user" in s_axis.fields else s_axis
    engine = dma_write(clk, rst, command, stream, m_axi, status, params)

    @always_comb
    def report() -> None:
        progress.misaligned.next = given.address & (params.alignment - 1) != 0
        progress.fault.next = (status.fault if status.valid else 0) | (
            Fault.CORE if s_axis.valid and s_axis.ready and s_axis.last and malformed else 0
        )

    @always(clk.posedge)
    def follow() -> None:
        progress.busy.next = (start or (progress.busy and not status.valid)) and not rst

    return engine, report, follow


@module
def _reader(
    clk: Wire,
    rst: Wire,
    start: Wire,
    given: Record,
    fetch: list[Channel],
    m_axi: Axi,
    m_axis: Channel,
    progress: Progress,
    params: DmaParams,
) -> Parts:
    first = start if hasattr(given, "count") else fixed(False)
    command, stream = command_channel(params), view(read_stream(BEAT_BITS), **vars(m_axis))
    if fetch:
        asking, accepting = fetch[0].valid, fetch[0].ready
        commands = _fetch(clk, rst, first, given, fetch[0], command, params)
        owed = bits((FETCHES_QUEUED + params.bursts + 8).bit_length())
    else:
        asking = accepting = fixed(False)
        commands, owed = [], bits(1)
        command = view(command, **vars(given), valid=start)
    engine = dma_read(clk, rst, command, m_axi, stream, params)
    delivered, owing = flag(), flag()

    @always_comb
    def report() -> None:
        delivered.next = stream.valid and stream.ready and stream.last
        progress.busy.next = owing or asking
        progress.misaligned.next = given.address & (params.alignment - 1) != 0
        progress.fault.next = stream.user if delivered else 0

    @always(clk.posedge)
    def follow() -> None:
        asked = bool(asking and accepting)
        owed.next = owed + first + asked - delivered
        owing.next = first or asked or (owed != 1 if delivered else owing)
        if rst:
            owed.next = 0
            owing.next = False

    return commands, engine, report, follow


@block
def _fetch(
    clk: Wire, rst: Wire, first: Wire, given: Record, fetch: Channel, command: Channel, params: DmaParams
) -> Parts:
    """The first command, if there is one, and then one for each fetch."""
    beat_bits, lane_bits = log2(BEAT_BYTES), log2(params.lanes)
    entry = Channel(beat=params.address_bits - beat_bits, count=COUNT_BITS, end=COUNT_BITS + 1)
    asked = view(entry, count=fetch.count, valid=fetch.valid, ready=fetch.ready)
    queued, outside = view(clone(entry), ready=command.ready), flag()
    queue = fifo(clk, rst, asked, queued, FETCHES_QUEUED)
    first_count = vars(given).get("count", fixed(0, COUNT_BITS))

    @always_comb
    def wire() -> None:
        asked.beat.next = (given.address >> beat_bits) + fetch.start
        asked.end.next = fetch.start + fetch.count
        outside.next = queued.end > given.beats
        command.valid.next = first or queued.valid
        # The engine answers a misaligned address with an empty vector and a fault, as a bad fetch needs.
        command.address.next = given.address if first else queued.beat << beat_bits | outside
        command.count.next = first_count if first else queued.count << lane_bits

    return queue, wire
