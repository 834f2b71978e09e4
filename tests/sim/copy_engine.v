// Copies `beats` beats from `source` to `target` through one AXI4 port, and breaks the rule that `fault` names.
// Bursts have 2**burst_log2 beats, so both addresses must be aligned to that.
module copy_engine #(parameter BITS = 512) (
    input clk, rst, start,
    input [63:0] source, target, last_strobe,
    input [31:0] beats, fault, burst_log2, mode,
    output busy,
    output reg failed,
    output [5:0] awid, arid,
    output [63:0] awaddr, araddr,
    output [7:0] awlen, arlen,
    output [2:0] awsize, arsize,
    output [1:0] awburst, arburst,
    output awvalid, wvalid, wlast, bready, arvalid, rready,
    output [BITS-1:0] wdata,
    output [BITS/8-1:0] wstrb,
    input awready, wready, bvalid, arready, rvalid, rlast,
    input [5:0] bid, rid,
    input [1:0] bresp, rresp,
    input [BITS-1:0] rdata
);
    localparam DROP_AR = 1, CHANGE_AR = 2, DROP_AW = 3, CHANGE_AW = 4, DROP_W = 5, CHANGE_W = 6, FIXED = 7, NARROW = 8,
        EARLY_LAST = 9, NO_LAST = 10, EARLY_DONE = 11, NO_RREADY = 12, NO_BREADY = 13, NO_DATA = 14, NO_ADDRESS = 15,
        NEVER_DONE = 16, STOP = 17;
    localparam DEPTH = 256;
    wire reading = mode[0], writing = mode[1], data_first = mode[2];

    reg running, toggle;
    reg [31:0] asked, received, announced, sent, open_writes;
    reg [BITS-1:0] fifo[DEPTH];
    wire [31:0] burst = 1 << burst_log2;
    wire [31:0] available = reading ? received : beats;
    wire [31:0] read_beats = beats - asked < burst ? beats - asked : burst;
    wire [31:0] write_beats = beats - announced < burst ? beats - announced : burst;
    wire ends_burst = sent + 1 == beats || ((sent + 1) & (burst - 1)) == 0;

    assign {arid, awid} = {6'd5, 6'd63};
    assign arvalid = running && reading && asked < beats && (!writing || asked + burst - sent <= DEPTH)
        && !(fault == DROP_AR && toggle);
    assign araddr = source + (fault == CHANGE_AR && toggle ? 0 : asked * (BITS / 8));
    assign arlen = read_beats - 1;
    assign arsize = $clog2(BITS / 8) - (fault == NARROW);
    assign arburst = fault == FIXED ? 0 : 1;
    assign rready = fault != NO_RREADY;
    assign awvalid = running && writing && announced < beats && fault != NO_ADDRESS
        && announced + write_beats <= (data_first ? sent : available) && !(fault == DROP_AW && toggle);
    assign awaddr = target + (fault == CHANGE_AW && toggle ? 0 : announced * (BITS / 8));
    assign awlen = write_beats - 1;
    assign awsize = $clog2(BITS / 8);
    assign awburst = 1;
    assign wvalid = running && writing && sent < available && fault != NO_DATA && !(fault == DROP_W && toggle);
    assign wdata = (reading ? fifo[sent%DEPTH] : {BITS / 32{sent}}) ^ (fault == CHANGE_W && toggle);
    assign wstrb = sent + 1 == beats ? last_strobe : '1;
    assign wlast = fault == EARLY_LAST || (ends_burst && fault != NO_LAST);
    assign bready = fault != NO_BREADY;
    assign busy = running && (fault == NEVER_DONE || (reading && received < beats)
        || (writing && (sent < beats || announced < beats || (open_writes != 0 && fault != EARLY_DONE))));

    always @(posedge clk) begin
        toggle <= !toggle;
        running <= busy;
        if (arvalid && arready) asked <= asked + read_beats;
        if (awvalid && awready) announced <= announced + write_beats;
        if (wvalid && wready) sent <= sent + 1;
        open_writes <= open_writes + (awvalid && awready) - (bvalid && bready);
        if (rvalid && rready) begin
            fifo[received%DEPTH] <= rdata;
            received <= received + 1;
            if (rresp != 0 || rid != arid) failed <= 1;
            if (rlast != (received + 1 == beats || ((received + 1) & (burst - 1)) == 0)) failed <= 1;
        end
        if (bvalid && (bresp != 0 || bid != awid)) failed <= 1;
        if (running && fault == STOP && !rst) $finish;
        if (start || rst) {running, failed, asked, received, announced, sent, open_writes} <= {!rst, 161'd0};
    end
endmodule
