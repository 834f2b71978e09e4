"""The DMA engines and the register block."""

from bitflume.verif.axi import test_registers
from bitflume.verif.axi.transfers import CONFIGS
from bitflume.verif.coverage.plan import Cover, Plan, tests_in

_COMMANDS = [
    Cover("a misaligned command", "split", "spans_tvalid && spans_trefused"),
    Cover("an empty command", "split", "spans_tvalid && spans_tempty && !spans_trefused"),
    Cover("a run is cut at 4 KB", "split", "spans_tvalid && !spans_tends_run && &spans_tbeat[9:2]"),
    Cover("a negative stride", "walk", "busy && !row_ends && stride[31]"),
    Cover("the next row of a tile", "walk", "busy && runs_tready && row_ends && !last_row && !runs_tempty"),
    Cover("strided elements share a beat", "split", "spans_tvalid && spans_tjoined"),
]
_CONTROL = "s_axi_control"

PLANS = [
    Plan(
        "dma_read",
        CONFIGS,
        tests_in(
            "verif/axi/test_dma_read.py",
            test_reads_each_vector_and_reports_its_faults="Vectors and faults equal the model's; RREADY never drops",
            test_known_faults_of_other_engines="Bursts at 4 KB, at a burst's end, and of commands that move nothing",
            test_asks_for_no_more_than_its_buffer_holds="It asks for no more than it can hold; reset forgets it all",
            test_latency_rate_and_overlap_of_commands="Its latency; a beat a cycle from command to command",
        ),
        [
            *_COMMANDS,
            Cover("a burst waits for room", "load", "spans_tvalid && !needless && !m_axi_arvalid && noted_tready"),
            Cover("a bus error", "top", "m_axi_rvalid && m_axi_rresp != 0"),
            Cover("a last piece spills into another beat", "pack", "m_axis_tvalid && spills"),
        ],
    ),
    Plan(
        "dma_write",
        CONFIGS,
        tests_in(
            "verif/axi/test_dma_write.py",
            test_writes_each_vector_and_nothing_else="Memory and statuses equal the model's; W never runs dry",
            test_known_faults_of_other_engines="Bursts and strobes at 4 KB; huge commands; a reset in mid-vector",
            test_latency_rate_and_overlap_of_commands="Its latency; a beat a cycle from command to command",
        ),
        [
            *_COMMANDS,
            Cover("the buffer is full", "gather", "shares_tvalid && !beats_tready && !rst"),
            Cover("a bus error", "top", "m_axi_bvalid && m_axi_bresp != 0"),
            Cover("a short vector cancels its command", "deal", "cancel"),
            Cover("a long vector is drained", "deal", "draining && s_axis_tvalid"),
        ],
    ),
    Plan(
        "registers",
        [test_registers.PARAMS],
        tests_in(
            "verif/axi/test_registers.py",
            test_behaves_as_its_model="Any reads, writes and events leave it as its model",
            test_a_polling_host_sees_each_done_once="No done is missed or seen twice",
        ),
        [
            Cover("a write's response is stalled", "top", f"{_CONTROL}_bvalid && !{_CONTROL}_bready"),
            Cover("a read's answer is stalled", "top", f"{_CONTROL}_rvalid && !{_CONTROL}_rready"),
            Cover("data comes before its address", "top", f"{_CONTROL}_wvalid && !{_CONTROL}_awvalid"),
            Cover("a write of some bytes", "top", f"writing && {_CONTROL}_wstrb != 15"),
            Cover("done comes as it is read", "top", "ap_done && reading && read_word == 0"),
            Cover("it restarts by itself", "top", "ap_start && ap_ready && restarts"),
            Cover("an interrupt is cleared", "top", "!irq && $past(irq && !rst)"),
            Cover("reset in mid-access", "top", "rst && $past(!rst && (writing || answering || offering))"),
        ],
    ),
]
