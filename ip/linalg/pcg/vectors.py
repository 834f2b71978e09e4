from myhdl import always, always_comb, concat

from bitflume.ip.hdl import Channel, Parts, Record, Wire, bits, flag, index_width, like, module
from bitflume.ip.stream.ram import ram
from bitflume.spec.pcg import ACCUMULATORS, Factor, Keep, Op, Send
from bitflume.spec.spmv import SpmvParams
from bitflume.spec.stream import BEAT_BITS


@module
def vector_file(
    clk: Wire,
    rst: Wire,
    now: Record,
    begin: Wire,
    scale: Wire,
    program: Wire,
    s_axis_memory: Channel,
    s_axis_y: Channel,
    room: Wire,
    matrix: Wire,
    m_axis_x: Channel,
    loan: Record,
    m_axis_memory: Channel,
    m_axis_hub: Channel,
    working: Wire,
    malformed: Wire,
    lines: int,
    params: SpmvParams,
) -> Parts:
    """The vector RAMs U and V. It feeds the SpMV unit the operands of instruction `now`, a line a cycle, and puts
    the results away. The memory and hub streams share the data of `s_axis_y`.
    """
    incoming, x, y, to_memory, to_hub = s_axis_memory, m_axis_x, s_axis_y, m_axis_memory, m_axis_hub
    first, second, kept = (bits(index_width(lines)) for _ in range(3))
    u_read, v_read, u, v, operand, result = *(bits(BEAT_BITS) for _ in range(5)), y.data
    unread, undelivered, cooling = like(now.count), like(now.count), bits(index_width(params.hazard + 1))
    reading, staged, delivering, ends, advance, take, keeps_u, keeps_v, fresh = (flag() for _ in range(9))
    # A line is read, then staged in a register of its own: a RAM's output is too late for the multiplexers.
    is_read, stages, more = flag(), flag(), flag()
    is_product, is_map, is_dot, is_fold, scaled, from_first, delivered = (flag() for _ in range(7))
    turn = bits(index_width(ACCUMULATORS))
    scales = [scale] * params.banks
    negative_zeros = sum(1 << (bank + 1) * params.format.width - 1 for bank in range(params.banks))
    assert params.hazard <= ACCUMULATORS

    first_ram = ram(clk, keeps_u, kept, result, advance, first, u_read, lines)
    second_ram = ram(clk, keeps_v, kept, result, advance, second, v_read, lines)

    @always_comb
    def issue() -> None:
        take.next = staged and (x.ready if is_product else (incoming.valid or not now.from_memory) and (room or is_dot))
        stages.next = is_read and (take or not staged)
        advance.next = reading and (take or not staged or not is_read)
        more.next = reading or is_read
        from_first.next = (more or staged) if is_product else not now.times_second
        operand.next = incoming.data if now.from_memory or is_product else v
        matrix.next = program if is_product else concat(*scales) if scaled else u
        x.data.next = u if from_first else operand
        x.valid.next = is_product and (staged if from_first else incoming.valid)
        x.last.next = not more if from_first else incoming.last
        incoming.ready.next = (x.ready and not from_first) if is_product else (take and now.from_memory)
        loan.diagonal.next = take and (is_map or is_dot)
        loan.flows.next = take and is_map
        loan.clear.next = is_dot and fresh
        loan.store.next = take and is_fold
        loan.last.next = not more
        loan.line.next = turn + (ACCUMULATORS if now.set and not is_map else 0)
        loan.addend.next = (u if now.times_second else operand) if now.adds else negative_zeros

    @always_comb
    def deliver() -> None:
        to_memory.valid.next = y.valid and now.send == Send.MEMORY
        to_hub.valid.next = y.valid and now.send == Send.HUB
        y.ready.next = to_memory.ready if now.send == Send.MEMORY else to_hub.ready or now.send != Send.HUB
        delivered.next = y.valid and y.ready
        # A stalled line is written again and again, which keeps ready out of the RAMs' enables.
        keeps_u.next = y.valid and now.keep == Keep.U
        keeps_v.next = y.valid and now.keep == Keep.V
        working.next = more or staged or delivering or cooling != 0

    @always(clk.posedge)
    def count() -> None:
        if advance:
            first.next = first + 1
            second.next = second + 1
            unread.next = unread - 1
            reading.next = unread != 1
        is_read.next = advance or (is_read and not stages)
        staged.next = stages or (staged and not take)
        if stages:
            u.next = u_read
            v.next = v_read
        if take:
            wraps = bool(turn == ACCUMULATORS - 1 and not is_map)
            turn.next = 0 if wraps else turn + 1
            fresh.next = fresh and not wraps
        if take and is_dot:
            cooling.next = params.hazard - 5  # the next instruction takes five cycles to start
        elif cooling != 0:
            cooling.next = cooling - 1
        if delivered:
            kept.next = kept + 1
            undelivered.next = undelivered - 1
            ends.next = undelivered == 2
            delivering.next = not ends
        malformed.next = delivered and (y.user or y.last != ends or not delivering)
        if begin:
            is_product.next = now.op == Op.PRODUCT
            is_map.next = now.op == Op.MAP
            is_dot.next = now.op == Op.DOT
            is_fold.next = now.op == Op.FOLD
            scaled.next = now.factor != Factor.FIRST
            first.next = now.first
            second.next = now.second
            kept.next = now.kept
            unread.next = now.first_lines if now.op == Op.PRODUCT else now.count
            reading.next = not now.from_memory if now.op == Op.PRODUCT else now.op >= Op.MAP
            undelivered.next = now.count
            ends.next = now.count == 1
            delivering.next = now.op == Op.PRODUCT or now.op == Op.MAP or now.op == Op.FOLD
            turn.next = 0
            fresh.next = now.fresh
        if rst:
            reading.next = False
            is_read.next = False
            staged.next = False
            delivering.next = False
            is_product.next = False
            cooling.next = 0

    return first_ram, second_ram, issue, deliver, count
