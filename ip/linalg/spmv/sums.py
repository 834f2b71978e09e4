from myhdl import always, always_comb, block, concat

from bitflume.ip.fp.add import add
from bitflume.ip.hdl import Parts, Record, Wire, bits, fixed, flag, module
from bitflume.ip.stream.delay import delay
from bitflume.ip.stream.ram import ram
from bitflume.spec.operators import OPERATORS
from bitflume.spec.spmv import SpmvParams


@module
def sum_bank(
    clk: Wire,
    clear: Wire,
    store: Wire,
    by_row: Record,
    by_column: Record,
    row_products: list[Wire],
    column_products: list[Wire],
    flow: Record | None,
    total: Wire,
    column_total: Wire,
    lead: int,
    params: SpmvParams,
) -> Parts:
    """One bank of sums: a RAM and an adder for the row side, and the same for the column side.

    `by_row` and `by_column` come `lead` cycles before `clear` and `store`, and the products one cycle after. A sum
    takes `params.hazard` cycles to come round. In a store the row adder adds both sides into `total`.
    `flow.active` comes with `store`, and makes `flow.addend`, a cycle later, stand in for the sum, which stays.
    """
    row_sum, column_sum = bits(len(total)), bits(len(total))
    row = _side(clk, clear, store, by_row, row_products, flow, row_sum, column_sum, total, lead, params)
    column = _side(clk, clear, store, by_column, column_products, flow, column_sum, None, column_total, lead, params)
    return row, column


@block
def _side(
    clk: Wire,
    clear: Wire,
    store: Wire,
    access: Record,
    products: list[Wire],
    flow: Record | None,
    word: Wire,
    partner: Wire | None,
    total: Wire,
    lead: int,
    params: SpmvParams,
) -> Parts:
    # A delay line of one packed word simulates much faster than one for each field.
    line_bits, folds, lends = len(access.line), partner is not None, flow is not None
    early, due = (bits(1 + len(access.lane) + line_bits) for _ in range(2))
    update, write_back = bits(1 + line_bits), bits(1 + line_bits)
    read, read_line, write, write_line = flag(), bits(line_bits), flag(), bits(line_bits)
    clears, stores, adds, flows, lane = flag(), flag(), flag(), flag(), bits(len(access.lane))
    flowing, flow_addend = (flow.active, flow.addend) if flow else (fixed(False), word)
    enable, old, addend = flag(), bits(len(total)), bits(len(total))

    to_read = delay(clk, early, due, lead)
    sums = ram(clk, write, write_line, total, read, read_line, word, params.lines)
    adder = add(clk, enable, old, addend, total, params.format)
    to_write = delay(clk, update, write_back, 2 + OPERATORS["add"].latency(params.format))

    @always_comb
    def address() -> None:
        early.next = concat(access.adds, access.lane, access.line)
        read.next = (due[len(due) - 1] or store) and not clear
        read_line.next = due[line_bits:]
        update.next = concat((due[len(due) - 1] and not flowing) or clear, read_line)
        write.next = write_back[line_bits]
        write_line.next = write_back[line_bits:]

    @always(clk.posedge)
    def operands() -> None:
        clears.next = clear
        if lends:
            flows.next = flowing
        if folds:
            stores.next = store and not clear
        adds.next = due[len(due) - 1]
        lane.next = due >> line_bits
        enable.next = adds or clears or (folds and stores)
        if adds or clears or (folds and stores):
            old.next = 0 if clears else flow_addend if lends and flows else word
            addend.next = products[lane] if adds else 0
            if folds and stores:
                addend.next = partner

    return to_read, sums, adder, to_write, address, operands
