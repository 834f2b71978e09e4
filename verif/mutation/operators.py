"""Puts the mutants of a floating-point block's operator through the start of its long comparison with SoftFloat."""

import itertools
from collections.abc import Sequence

import numpy as np

from bitflume.sim.wrapper import WRAPPER
from bitflume.spec.fp import Format
from bitflume.spec.graph import Graph, Operation
from bitflume.verif.fp import bulk
from bitflume.verif.fp.corners import corner_batches
from bitflume.verif.fp.softfloat import softfloat
from bitflume.verif.mutation.netlist import SELECT, SELECT_BITS, Netlist


def kills(netlist: Netlist, mutated: str, graph: Graph, mutants: Sequence[int], batches: int) -> dict[int, str]:
    operation = graph.steps[-1].node
    assert isinstance(operation, Operation)
    name, fmt = operation.operator, operation.format
    assert isinstance(fmt, Format)
    library = bulk.build({"mutants.v": mutated}, _bank(netlist))
    found: dict[int, str] = {}
    for operands in itertools.islice(corner_batches(name, fmt), batches):
        if not (alive := [each for each in mutants if each not in found]):
            break
        wanted = softfloat(name, fmt, operands)
        for mutant in (0, *alive):
            if not np.array_equal(bulk.run(library, mutant, operation.latency, operands), wanted):
                assert mutant, f"{name} differs from SoftFloat before any mutation"
                found[mutant] = "test_hardware_and_model_equal_softfloat_on_ten_million_cases"
    return found


def _bank(netlist: Netlist) -> str:
    """As `bulk`'s own, but that its choice is among mutants."""
    cells = netlist.modules[f"{netlist.design.top}__pipeline"]["cells"].values()
    operator = next(cell for cell in cells if "result" in cell["connections"])
    ports = operator["connections"]
    connections = "".join(f".{port}({port}), " for port in ports if port != "result")
    return f"""
module {WRAPPER} (input clk, enable, input [{SELECT_BITS - 1}:0] choice, input [63:0] a, b, c, output [63:0] result);
wire [{len(ports["result"]) - 1}:0] answer;
assign result = answer;
{operator["type"]} operator ({connections}.result(answer), .{SELECT}(choice));
endmodule
"""
