"""Proves that a mutant's fault reaches no output, because it meets a constant or a bit that nothing reads.

The whole design is simulated with every input and power-up value unknown, and reset in the first cycle. Each net is
marked with the values that it may have, and with whether it may differ from the original's. That is weaker than
`equivalence`, but can take a whole kernel.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from bitflume.jit import cached_njit
from bitflume.verif.mutation.netlist import SELECT, Mutant, Netlist, changes

type Masks = NDArray[np.int64]
"""Bit 0 of each is for the original, and the others for a mutant each."""

_LANES = 62
_SETTLING_CYCLES = 16  # after these, whatever a register may be in one cycle, it may be in all later ones
# A bit for each column, whose value is never known, and which differs once anything that it depends on has.
_MEMORY = r"""
module \$mem_v2 #(
    parameter ABITS = 1, WIDTH = 1, RD_PORTS = 1, WR_PORTS = 1,
    MEMID = 0, SIZE = 0, OFFSET = 0, INIT = 0, RD_CLK_ENABLE = 0, RD_CLK_POLARITY = 0, RD_TRANSPARENCY_MASK = 0,
    RD_COLLISION_X_MASK = 0, RD_WIDE_CONTINUATION = 0, RD_CE_OVER_SRST = 0, RD_ARST_VALUE = 0, RD_SRST_VALUE = 0,
    RD_INIT_VALUE = 0, WR_CLK_ENABLE = 0, WR_CLK_POLARITY = 0, WR_PRIORITY_MASK = 0, WR_WIDE_CONTINUATION = 0
) (
    input [RD_PORTS - 1:0] RD_CLK, RD_EN, RD_ARST, RD_SRST,
    input [RD_PORTS * ABITS - 1:0] RD_ADDR,
    output [RD_PORTS * WIDTH - 1:0] RD_DATA,
    input [WR_PORTS - 1:0] WR_CLK,
    input [WR_PORTS * ABITS - 1:0] WR_ADDR,
    input [WR_PORTS * WIDTH - 1:0] WR_EN, WR_DATA
);
wire _TECHMAP_FAIL_ = WR_PORTS != 1 || RD_CLK_ENABLE != 0;
reg unknown;
reg [WIDTH - 1:0] columns;
always @(posedge WR_CLK) begin
    unknown <= !unknown;
    columns <= columns ^ WR_EN & (columns ^ WR_DATA ^ {WIDTH{^(WR_ADDR ^ {ABITS{unknown}})}});
end
assign RD_DATA = {RD_PORTS{columns ^ {WIDTH{^(RD_ADDR ^ {RD_PORTS * ABITS{unknown}})}}}};
endmodule
"""
_TO_GATES = (
    "flatten; opt_clean; techmap -autoproc -map memory; techmap; setundef -undriven -anyseq; dffunmap; aigmap; "
    "opt_clean; write_aiger -ascii -symbols design.aag"
)


def without_influence(netlist: Netlist, mutants: Sequence[Mutant]) -> Iterator[Mutant]:
    text = netlist.run([*changes(mutants), _TO_GATES], "design.aag", memory=_MEMORY)
    header, *lines = text.splitlines()
    nets, *counts = map(int, header.split()[1:6])
    ends = np.cumsum([0, *counts])
    inputs, registers, outputs, gates = (
        np.array([line.split()[:columns] for line in lines[start:end]], np.int64).reshape(-1, columns)
        for start, end, columns in zip(ends[:-1], ends[1:], (1, 2, 1, 3), strict=True)
    )
    literals = {name: inputs[int(place), 0] for place, name in re.findall(r"^i(\d+) (\S+)$", text, re.MULTILINE)}
    for batch in batched(enumerate(mutants, 1), _LANES):
        possible, differs = np.full(2 * nets + 2, -1), np.zeros(nets + 1, np.int64)
        possible[0] = 0
        for name, literal in literals.items():
            if bit := re.fullmatch(rf"{SELECT}\[(\d+)\]", name):
                ones = sum((place >> int(bit[1]) & 1) << lane for lane, (place, _) in enumerate(batch, 1))
                possible[literal], possible[literal ^ 1], differs[literal >> 1] = ones, ~ones, ones
        seen = _spread(possible, differs, literals["rst"], registers, outputs[:, 0], gates)
        yield from (mutant for lane, (_, mutant) in enumerate(batch, 1) if not seen >> lane & 1)


@cached_njit()
def _spread(possible: Masks, differs: Masks, reset: int, registers: Masks, outputs: Masks, gates: Masks) -> int:
    """The mutants for which an output may ever differ. `possible` tells of each literal whether it may be true."""
    seen, cycle, grows = 0, 0, True
    while grows:
        possible[reset ^ 1] = -1 if cycle else 0
        for gate, a, b in gates:
            one, zero = possible[a] & possible[b], possible[a ^ 1] | possible[b ^ 1]
            possible[gate], possible[gate ^ 1] = one, zero
            differs[gate >> 1] = (differs[a >> 1] | differs[b >> 1]) & (one | -(one & 1)) & (zero | -(zero & 1))
        for output in outputs:
            seen |= differs[output >> 1]
        now, then = registers[:, 0], registers[:, 1]
        ones, zeros, marks = possible[then], possible[then ^ 1], differs[then >> 1]
        if cycle > _SETTLING_CYCLES:
            grows = (ones & ~possible[now] | zeros & ~possible[now ^ 1] | marks & ~differs[now >> 1]).any()
            ones, zeros, marks = ones | possible[now], zeros | possible[now ^ 1], marks | differs[now >> 1]
        possible[now], possible[now ^ 1], differs[now >> 1] = ones, zeros, marks
        cycle += 1
    return seen
