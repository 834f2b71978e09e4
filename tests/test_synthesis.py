import pytest

from bitflume import synthesis
from bitflume.catalogue import find
from bitflume.export import Design
from bitflume.spec.errors import InputError, ToolError
from bitflume.spec.stream import StreamParams
from bitflume.synthesis import resources

# One of everything that is counted, each of a size that leaves only one sensible mapping.
PART = """
module part (input clk, input [15:0] a, input [15:0] b, output reg late, output [31:0] product, output parity);
    reg [30:0] line;
    always @(posedge clk) {late, line} <= {line, a[0]};
    assign product = a * b;
    assign parity = ^b[5:0];
endmodule
"""
TOP = """
module top (input clk, input write, input [63:0] in, input [11:0] at, output [33:0] one, output [33:0] two,
            output reg [63:0] far, output reg [31:0] near);
    (* no_rw_check *) reg [63:0] large_ram [0:4095];
    (* no_rw_check *) reg [31:0] small_ram [0:1023];
    always @(posedge clk) begin
        if (write) large_ram[at] <= in;
        if (write) small_ram[at[9:0]] <= in[31:0];
        far <= large_ram[in[11:0]];
        near <= small_ram[in[9:0]];
    end
part first (
    clk, in[15:0], in[31:16], one[0], one[32:1], one[33]);
part second (
    clk, in[47:32], in[63:48], two[0], two[32:1], two[33]);
endmodule
"""
DESIGN = Design("top", (), {"part.v": PART, "top.v": TOP})


@pytest.mark.parametrize("in_parts", [True, pytest.param(False, marks=pytest.mark.long)])
def test_counts_each_instance_and_each_kind_of_cell(monkeypatch, in_parts):
    if in_parts:
        monkeypatch.setattr(resources, "_LARGE", len(TOP))
        monkeypatch.setattr(resources, "_TINY", 0)
    assert resources._parts(DESIGN) == ["part"] * in_parts
    assert synthesis.area(DESIGN) == synthesis.Area(lut=4, ff=0, dsp=2, bram=1, uram=1)


@pytest.mark.long
def test_the_critical_path_accounts_for_the_clock():
    result = synthesis.clock(find("register_slice").export(StreamParams(width=8)), seeds=[1])
    assert sum(hop.ns for hop in result.path) == pytest.approx(1000 / result.mhz, rel=0.02)
    assert result.path[0].kind == "clk-to-q"


@pytest.mark.parametrize("measure", [synthesis.area, synthesis.clock])
def test_a_missing_tool_is_named(monkeypatch, tmp_path, measure):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match="yosys is not on the PATH"):
        measure(DESIGN)


def test_a_failure_quotes_the_tool():
    with pytest.raises(ToolError, match="syntax error"):
        synthesis.area(Design("top", (), {"top.v": "module top (;"}))


def test_timing_needs_a_seed():
    with pytest.raises(InputError, match="seed"):
        synthesis.clock(DESIGN, seeds=[])
