"""A small kernel for testing the harness: one copy engine on each port, each with its own registers."""

from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from bitflume.platforms import load_card
from bitflume.sim import Simulator

WIDTHS = (512, 512, 256)
ENGINE_STRIDE = 0x40
ARGUMENTS = {"source": 2, "target": 2, "last_strobe": 2, "beats": 1, "fault": 1, "burst_log2": 1, "mode": 1}
OUTPUTS = {"id": 6, "addr": 64, "len": 8, "size": 3, "burst": 2, "valid": 1}

TOP = """
module copier (
    input clk, rst,
    input [11:0] s_axi_control_awaddr, s_axi_control_araddr,
    input [31:0] s_axi_control_wdata,
    input [3:0] s_axi_control_wstrb,
    input s_axi_control_awvalid, s_axi_control_wvalid, s_axi_control_bready,
    input s_axi_control_arvalid, s_axi_control_rready,
    output s_axi_control_awready, s_axi_control_wready, s_axi_control_arready,
    output reg s_axi_control_bvalid, s_axi_control_rvalid,
    output [1:0] s_axi_control_bresp, s_axi_control_rresp,
    output reg [31:0] s_axi_control_rdata,
    {ports}
);
    localparam STATUS = 0, FAILED = 4, BUSY_CYCLES = 5, NEVER_RESET = 6, DEAF = 7;
    reg [31:0] registers[{words}];
    reg [31:0] busy_cycles, never_reset;
    reg running, done;
    wire [{count} - 1:0] busy, failed;
    wire [9:0] write_index = s_axi_control_awaddr >> 2, read_index = s_axi_control_araddr >> 2;
    wire write = s_axi_control_awvalid && s_axi_control_wvalid && !s_axi_control_bvalid && write_index != DEAF;
    wire read = s_axi_control_arvalid && s_axi_control_arready;
    wire start = write && write_index == STATUS && s_axi_control_wdata[0];
    assign s_axi_control_awready = write, s_axi_control_wready = write, s_axi_control_arready = !s_axi_control_rvalid;
    assign s_axi_control_bresp = 0, s_axi_control_rresp = 0;
    always @(posedge clk) begin
        if (write) registers[write_index] <= s_axi_control_wdata;
        if (write && write_index == NEVER_RESET) never_reset <= s_axi_control_wdata;
        s_axi_control_bvalid <= write;
        s_axi_control_rvalid <= read;
        case (read_index)
            STATUS: s_axi_control_rdata <= {{!running, done, running}};
            FAILED: s_axi_control_rdata <= failed;
            BUSY_CYCLES: s_axi_control_rdata <= busy_cycles;
            NEVER_RESET: s_axi_control_rdata <= never_reset;
            default: s_axi_control_rdata <= registers[read_index];
        endcase
        if (read && read_index == STATUS) done <= 0;
        if (running) busy_cycles <= busy_cycles + 1;
        if (running && busy == 0) {{running, done}} <= 2'b01;
        if (start) {{running, busy_cycles}} <= {{1'b1, 32'd0}};
        if (rst) {{running, done, s_axi_control_bvalid, s_axi_control_rvalid}} <= 0;
        if (rst) for (int index = 0; index < {words}; index++) registers[index] <= 0;
    end
    {engines}
endmodule
"""


def argument_words(engine):
    word = ENGINE_STRIDE * (engine + 1) // 4
    for name, size in ARGUMENTS.items():
        yield name, range(word, word + size)
        word += size


def copier_sources(widths=WIDTHS):
    ports, engines = [], []
    for index, bits in enumerate(widths):
        outputs = {channel + name: size for channel in ("ar", "aw") for name, size in OUTPUTS.items()}
        outputs |= {"wdata": bits, "wstrb": bits // 8, "wlast": 1, "wvalid": 1, "bready": 1, "rready": 1}
        inputs = dict.fromkeys(["awready", "wready", "arready", "bvalid", "rvalid", "rlast"], 1)
        inputs |= {"bid": 6, "rid": 6, "bresp": 2, "rresp": 2, "rdata": bits}
        for direction, signals in (("output", outputs), ("input", inputs)):
            ports += [f"{direction} [{size - 1}:0] m_axi_{index}_{name}" for name, size in signals.items()]
        pins = [".clk, .rst, .start", f".busy(busy[{index}]), .failed(failed[{index}])"]
        pins += [f".{name}(m_axi_{index}_{name})" for name in outputs | inputs]
        for name, words in argument_words(index):
            pins.append(f".{name}({{{', '.join(f'registers[{word}]' for word in reversed(words))}}})")
        engines.append(f"copy_engine #({bits}) engine{index} ({', '.join(pins)});")
    return {
        "copy_engine.v": (Path(__file__).parent / "copy_engine.v").read_text(),
        "copier.v": TOP.format(
            ports=",\n".join(ports),
            count=len(widths),
            words=ENGINE_STRIDE // 4 * (len(widths) + 1),
            engines="\n".join(engines),
        ),
    }


@dataclass
class Copier:
    device: Simulator
    kernel: object

    def configure(self, engine=0, *, source=0, target=0, beats, fault=0, burst_log2=4, mode=3, last_strobe=2**64 - 1):
        values = locals()
        self.kernel.write_many(
            (4 * word, values[name] >> 32 * part & 0xFFFFFFFF)
            for name, words in argument_words(engine)
            for part, word in enumerate(words)
        )

    failed = property(lambda self: self.kernel.read(0x10))
    busy_cycles = property(lambda self: self.kernel.read(0x14))


@pytest.fixture
def small_card():
    card = load_card("u280")
    return replace(card, memory=replace(card.memory, channel_mib=1))


@pytest.fixture
def sources():
    return copier_sources


@pytest.fixture
def open_copier():
    def open_on(card="ideal", ports=(0, 1, 2), seed=0):
        device = Simulator(card, seed)
        return Copier(device, device.open_kernel(copier_sources(), "copier", ports))

    return open_on
