"""How many lanes of the line engine fit a card. The figures are fitted to yosys' results for UltraScale+."""

from collections.abc import Sequence
from dataclasses import replace

from bitflume.platforms import Card
from bitflume.spec.fp import Format
from bitflume.spec.graph import Operation
from bitflume.spec.lines import LineProgram
from bitflume.spec.registers import ADDRESS_BITS, FIRST_ARGUMENT

SHARE = 0.7
"""Of each resource, leaving room for the vendor's shell and for routing."""
_FEWEST_ROWS, _MOST_ROWS = 8192, 32768
ULTRA_RAM_BYTES, BLOCK_RAM_BYTES = 32768, 4096
_FLOAT_LUTS = {"add": (475, 1052), "multiply": (467, 1308), "divide": (1104, 4022), "fma": (1500, 3500)}
_FLOAT_LUTS |= {"subtract": _FLOAT_LUTS["add"], "sqrt": _FLOAT_LUTS["divide"]}
_LUTS_A_MOVER, _LUTS_A_BUFFER, _LUTS_SHARED = 1400, 80, 900


def _operator_luts(node: Operation) -> int:
    if isinstance(node.format, Format):
        return _FLOAT_LUTS.get(node.operator, (200, 400))[node.format.width > 32]
    return node.format.width**2 if node.operator in ("divide", "remainder") else 2 * node.format.width


def _ram_share(program: LineProgram, card: Card) -> float:
    unit, count = (
        (ULTRA_RAM_BYTES, card.resources.uram) if card.resources.uram else (BLOCK_RAM_BYTES, card.resources.bram)
    )
    each = (-(-program.rows * x.element_bytes // unit) * (x.last - x.first + 1) for x in program.planes)
    return program.lanes * sum(each) / max(count, 1)


def _logic_shares(program: LineProgram, card: Card) -> tuple[float, float]:
    """Of the LUTs, and of the DSP blocks."""
    nodes = [step.node for graph in program.passes for step in graph.steps if isinstance(step.node, Operation)]
    movers = sum((x.first == 0) + (x.last == program.storer) for x in program.planes)
    buffers = sum((x.last - x.first + 1) * x.element_bytes / 4 for x in program.planes)
    luts = sum(map(_operator_luts, nodes)) + movers * _LUTS_A_MOVER + buffers * _LUTS_A_BUFFER
    dsps = sum(13 if node.format.width > 32 else 4 for node in nodes if node.operator.startswith(("multiply", "fma")))
    resources = card.resources
    return (program.lanes * luts + movers * _LUTS_SHARED) / resources.lut, program.lanes * dsps / max(resources.dsp, 1)


def rows_that_fit(program: LineProgram, card: Card) -> LineProgram:
    """One lane leaves room for other kernels. Several get the shortest planes, since they are the card's main load."""
    rows = _MOST_ROWS if program.lanes == 1 else _FEWEST_ROWS * (2 if program.lanes <= 8 else 1)
    while rows > 2 * program.threads and _ram_share(replace(program, rows=rows), card) > SHARE / (
        2 if program.lanes == 1 else 1
    ):
        rows //= 2
    return replace(program, rows=rows)


def most_lanes(programs: Sequence[LineProgram], card: Card) -> int:
    """For these engines side by side on the card, each lane with a channel of its own."""

    def fits(lanes: int) -> bool:
        wide = [replace(each, lanes=lanes, rows=_FEWEST_ROWS) for each in programs]
        shares = zip(*((*_logic_shares(each, card), _ram_share(each, card)) for each in wide), strict=True)
        words = max(sum(register.words for register in each.arguments) for each in wide)
        return max(map(sum, shares)) <= SHARE and FIRST_ARGUMENT + 4 * (words + 1) <= 1 << ADDRESS_BITS

    return next(filter(fits, range(min(card.ports, card.channels), 1, -1)), 1)
