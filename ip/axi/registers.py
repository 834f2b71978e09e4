from myhdl import always, always_comb, block, concat

from bitflume.ip.axi.bus import AxiLite
from bitflume.ip.hdl import Channel, Parts, Ports, Record, Wire, bits, flag, module
from bitflume.spec.registers import (
    ADDRESS_BITS,
    CONTROL,
    GLOBAL_INTERRUPT_ENABLE,
    INTERRUPT_ENABLE,
    INTERRUPT_STATUS,
    Control,
    Register,
    RegisterMap,
    RegisterParams,
)

LATENCY = 1


def register_wires(declared: tuple[Register, ...]) -> list[Wire]:
    return [bits(register.bits) for register in declared]


@module
def registers(
    clk: Wire,
    rst: Wire,
    s_axi_control: AxiLite,
    ap_start: Wire,
    ap_done: Wire,
    ap_idle: Wire,
    ap_ready: Wire,
    irq: Wire,
    argument: list[Wire],
    result: list[Wire],
    layout: RegisterMap,
) -> Parts:
    """AXI4-Lite registers in the `ap_ctrl_hs` layout of a Vitis kernel.

    0x00: start (bit 0; held until `ap_ready`), done (1) and ready (3), which a read clears, idle (2) and auto-restart
    (7). 0x04: global interrupt enable. 0x08: interrupt enable, for done (0) and ready (1). 0x0C: interrupt status;
    writing a one toggles. From 0x10: the arguments, which reset clears, and then the results, low words first.
    Other addresses read as zero. Latency 1, a read every second cycle and a write every third.
    """
    bus = s_axi_control
    writing, answering, reading, offering = flag(), flag(), flag(), flag()
    write_word, read_word = bits(ADDRESS_BITS - 2), bits(ADDRESS_BITS - 2)
    state = Record(control=8, global_enable=1, enable=2, status=2)
    values = list(zip(layout.arguments + layout.results, argument + result, strict=True))
    wires = dict(values)
    slices = [(wires[x], low, min(low + 32, x.bits)) for x in layout.in_order for low in range(0, x.bits, 32)]
    words = [state.control, state.global_enable, state.enable, state.status, *(bits(32) for _ in slices)]
    readable = [_slice(word, *where) for word, where in zip(words[4:], slices, strict=True)]
    stores = [
        _argument(clk, rst, writing, write_word, bus.w, value, layout.offsets[each.name][0] // 4)
        for each, value in values[: len(argument)]
    ]
    started, restarts, done, ready = flag(), flag(), flag(), flag()

    @always_comb
    def wire() -> None:
        bus.aw.ready.next = writing and not rst
        bus.w.ready.next = writing and not rst
        bus.b.valid.next = answering and not rst
        bus.b.resp.next = 0
        bus.ar.ready.next = not offering and not rst
        bus.r.valid.next = offering and not rst
        bus.r.resp.next = 0
        reading.next = bus.ar.valid and not offering
        write_word.next = bus.aw.addr >> 2
        read_word.next = bus.ar.addr >> 2
        irq.next = state.global_enable != 0 and state.status != 0
        # An event shows in the cycle that it happens, so that a host which polls loses no time.
        started.next = ap_start and (restarts or not ap_ready)
        state.control.next = (
            started << Control.START
            | (done or ap_done) << Control.DONE
            | ap_idle << Control.IDLE
            | (ready or ap_ready) << Control.READY
            | restarts << Control.AUTO_RESTART
        )

    @always(clk.posedge)
    def serve() -> None:
        writing.next = bus.aw.valid and bus.w.valid and not writing and (bus.b.ready or not answering) and not rst
        answering.next = (writing or (answering and not bus.b.ready)) and not rst
        offering.next = (reading or (offering and not bus.r.ready)) and not rst
        if reading:
            bus.r.data.next = words[read_word] if read_word < len(words) else 0

    @always(clk.posedge)
    def control() -> None:
        cleared = bool(reading and read_word == CONTROL // 4)
        done.next = (done or ap_done) and not cleared
        ready.next = (ready or ap_ready) and not cleared
        ap_start.next = started
        events = concat(ap_ready, ap_done)
        state.status.next = state.status | (events & state.enable)
        if writing and bus.w.strb[0]:
            if write_word == CONTROL // 4:
                ap_start.next = started or bus.w.data[Control.START]
                restarts.next = bus.w.data[Control.AUTO_RESTART]
            if write_word == GLOBAL_INTERRUPT_ENABLE // 4:
                state.global_enable.next = bus.w.data[1:]
            if write_word == INTERRUPT_ENABLE // 4:
                state.enable.next = bus.w.data[2:]
            if write_word == INTERRUPT_STATUS // 4:
                state.status.next = (state.status ^ bus.w.data[2:]) | (events & state.enable)
        if rst:
            ap_start.next = False
            restarts.next = False
            done.next = False
            ready.next = False
            state.global_enable.next = 0
            state.enable.next = 0
            state.status.next = 0

    return readable, stores, wire, serve, control


@block
def _slice(word: Wire, value: Wire, low: int, high: int) -> Parts:
    @always_comb
    def wire() -> None:
        word.next = value[high:low]

    return wire


@block
def _argument(clk: Wire, rst: Wire, writing: Wire, word: Wire, w: Channel, value: Wire, first_word: int) -> Parts:
    width = len(value)

    @always(clk.posedge)
    def store() -> None:
        if rst:
            value.next = 0
        elif writing:
            for low in range(0, width, 8):
                if word == first_word + low // 32 and w.strb[low // 8 % 4]:
                    value.next[min(low + 8, width) : low] = w.data[low % 32 + min(8, width - low) : low % 32]

    return store


def ports(params: RegisterParams) -> Ports:
    layout = params.layout()
    return {
        "s_axi_control": AxiLite(ADDRESS_BITS),
        **{name: flag() for name in ("ap_start", "ap_done", "ap_idle", "ap_ready", "irq")},
        "argument": register_wires(layout.arguments),
        "result": register_wires(layout.results),
        "layout": layout,
    }
