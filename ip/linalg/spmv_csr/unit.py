from myhdl import always, always_comb

from bitflume.ip.axi.dma_plan import fetch_channel
from bitflume.ip.datapath import Streams, datapath, stream_ports
from bitflume.ip.fp.add import add
from bitflume.ip.hdl import Channel, Parts, Ports, Wire, flag, like, module, vector_stream
from bitflume.ip.linalg.spmv_csr.cache import cache
from bitflume.ip.linalg.spmv_csr.ring import ring, sums_channel
from bitflume.ip.linalg.spmv_csr.rows import chunks_channel, cutter, lengths_channel, row_lengths
from bitflume.ip.stream.delay import valid_chain
from bitflume.spec.operators import OPERATORS
from bitflume.spec.spmv_csr import ERROR_BITS, INDEX_BITS, CsrParams
from bitflume.spec.stream import BEAT_BITS
from bitflume.spec.vector import vmul


@module
def _fold(clk: Wire, rst: Wire, s_axis: Channel, m_axis: Channel, params: CsrParams) -> Parts:
    """Makes y of the segments' sums. In free order it adds up those of a row; otherwise the last has them all."""
    folds = params.order == "free"
    row_open, offering, busy, adds = (flag() for _ in range(4))
    adding, total = [flag() for _ in range(OPERATORS["add"].latency(params.format))], like(m_axis.data)
    adder = (
        [add(clk, adds, m_axis.data, s_axis.data, total, params.format), valid_chain(clk, rst, adds, adding)]
        if folds
        else []
    )

    @always_comb
    def handshake() -> None:
        s_axis.ready.next = not busy and (m_axis.ready or not offering)
        adds.next = folds and s_axis.valid and s_axis.ready and row_open
        m_axis.valid.next = offering and not rst

    @always(clk.posedge)
    def collect() -> None:
        if m_axis.ready:
            offering.next = False
        if s_axis.valid and s_axis.ready:
            m_axis.data.next = s_axis.data
            m_axis.keep.next = -1 if s_axis.real else 0
            m_axis.last.next = s_axis.last
            row_open.next = not s_axis.closes
            offering.next = s_axis.closes and not adds
            busy.next = adds
        if folds and adding[-1]:
            m_axis.data.next = total
            offering.next = not row_open
            busy.next = False
        if rst:
            row_open.next = False
            offering.next = False
            busy.next = False

    return adder, handshake, collect


@module
def spmv_csr(
    clk: Wire,
    rst: Wire,
    s_axis_columns: Channel,
    s_axis_row_ptr: Channel,
    s_axis_col_ind: Channel,
    s_axis_values: Channel,
    m_axis_fetch: Channel,
    s_axis_x: Channel,
    m_axis_y: Channel,
    m_axis_errors: Channel,
    params: CsrParams,
) -> Parts:
    """y = A x, for a matrix in plain CSR with 32-bit indices. It takes `lanes` non-zeros or one row end a cycle.

    A job is a beat with the number of columns, and a vector each of row_ptr, col_ind and values. Answer each beat of
    `m_axis_fetch`, in order, with a vector on `s_axis_x`: `count` beats of x from beat `start`. The job gives y, with
    an element for each row even if it is bad, and one beat of errors: 1 for a bad row_ptr, 2 for lengths that differ,
    4 for a column out of range, 8 for a wrong answer to a fetch. The next job is unharmed.

    Rounded products are added left to right from +0, as they are stored. In free order a row longer than `segment` is
    summed in runs of that length, and then their sums are. Stalls, `lanes` and the cache change no bit. Streams run
    one way through the parts, and what waits for x has already asked for it, so nothing can deadlock.
    """
    multiply = stream_ports(vmul(params.format), params.lanes)
    gathered, products = multiply["s_axis"]["y"], multiply["m_axis"]["result"]
    factors = Streams({"x": s_axis_values, "y": gathered})
    faults, lengths = Channel(column=bool, fetch=bool), lengths_channel()
    chunks, sums = chunks_channel(params), sums_channel(params)

    x_cache = cache(clk, rst, s_axis_columns, s_axis_col_ind, m_axis_fetch, s_axis_x, gathered, faults, params)
    multipliers = datapath(clk, rst, factors, multiply["m_axis"], multiply["graph"], params.lanes)
    rows = row_lengths(clk, rst, s_axis_row_ptr, lengths)
    segments = cutter(clk, rst, lengths, products, faults, chunks, m_axis_errors, params)
    adders = ring(clk, rst, chunks, sums, params)
    fold = _fold(clk, rst, sums, m_axis_y, params)
    return x_cache, multipliers, rows, segments, adders, fold


def ports(params: CsrParams) -> Ports:
    return {
        "s_axis_columns": Channel(data=INDEX_BITS),
        "s_axis_row_ptr": vector_stream(INDEX_BITS),
        "s_axis_col_ind": vector_stream(params.lanes * INDEX_BITS),
        "s_axis_values": vector_stream(params.lanes * params.format.width),
        "m_axis_fetch": fetch_channel(),
        "s_axis_x": vector_stream(BEAT_BITS),
        "m_axis_y": vector_stream(params.format.width),
        "m_axis_errors": Channel(data=ERROR_BITS),
        "params": params,
    }
