from myhdl import always

from bitflume.ip.hdl import Memory, Parts, Record, Wire, bits, module
from bitflume.spec.spmv import SpmvParams

LATENCY = 2


@module
def x_bank(
    clk: Wire,
    load: Wire,
    loaded: Wire,
    by_row: Record,
    by_column: Record,
    at_row: Wire,
    at_column: Wire,
    params: SpmvParams,
) -> Parts:
    """One bank of x in a two-port RAM: the row port reads or loads, and the column port reads. Latency 2."""
    words = Memory(params.lines, len(loaded), collides=False)
    row_word, column_word = bits(len(loaded)), bits(len(loaded))

    @always(clk.posedge)
    def access() -> None:
        if load:
            words[by_row.line].next = loaded
        elif by_row.live:
            row_word.next = words[by_row.line]
        if by_column.live:
            column_word.next = words[by_column.line]
        at_row.next = row_word
        at_column.next = column_word

    return access
