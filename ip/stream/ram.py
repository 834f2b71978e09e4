"""The RAM that the other blocks keep their data in."""

from myhdl import always

from bitflume.ip.hdl import Memory, Parts, Wire, module


@module
def ram(
    clk: Wire,
    write: Wire,
    write_address: Wire,
    write_data: Wire,
    read: Wire,
    read_address: Wire,
    read_data: Wire,
    depth: int,
) -> Parts:
    """One write port and one read port. Data follows its address by one cycle, and holds while `read` is low.

    A word read in the cycle it is written is undefined.
    """
    words = Memory(depth, len(write_data), collides=False)

    @always(clk.posedge)
    def access() -> None:
        if write:
            words[write_address].next = write_data
        if read:
            read_data.next = words[read_address]

    return access
