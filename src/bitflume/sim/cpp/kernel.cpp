#include "kernel.h"

#include <dlfcn.h>

#include <utility>

namespace bitflume {
namespace {

constexpr uint32_t CONTROL = 0, AP_START = 1, AP_DONE = 2;
constexpr int RESET_CYCLES = 16, CONTROL_PATIENCE = 1000, HANG_CHECK_PERIOD = 256;

}  // namespace

Kernel::Kernel(const Settings& settings, const Disturbances& disturbances, const char* path,
               std::vector<unsigned> ports)
    : settings(settings),
      disturbances(disturbances),
      card_ports(std::move(ports)),
      library(dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE), dlclose) {  // Verilator has thread-local state
    const auto make_model = library ? reinterpret_cast<ModelFactory*>(dlsym(library.get(), "bf_make_model")) : nullptr;
    if (!make_model) fail(BF_BAD_ARGUMENT, "cannot load the kernel: %s", dlerror());
    model.reset(make_model(settings["seed"]));
    if (model->masters != card_ports.size())
        fail(BF_BAD_ARGUMENT, "the kernel has %u m_axi ports, not %zu", model->masters, card_ports.size());
    reset();
}

void Kernel::reset() {
    if (state == RUNNING) ended = now;
    state = IDLE, polls_open = 0;
    job.clear();
    std::fill_n(model->to_masters, model->masters, ToMaster{});
    *model->to_control = {.rst = 1};
    for (int cycle = 0; cycle < RESET_CYCLES; ++cycle) model->clock();  // a stop means nothing while state is junk
    *model->to_control = {};
    clock();

    std::vector<Endpoint> endpoints;
    for (unsigned index = 0; index < model->masters; ++index) {
        const FromMaster& wires = model->from_masters[index];
        if (wires.beat_bytes != 32 && wires.beat_bytes != 64)
            fail(BF_BAD_ARGUMENT, "m_axi_%u must have 256 or 512 data bits, not %u", index, 8 * wires.beat_bytes);
        if (wires.id_bits > 6) fail(BF_BAD_ARGUMENT, "m_axi_%u may have 6 ID bits, not %u", index, wires.id_bits);
        endpoints.push_back({card_ports[index], wires.beat_bytes});
    }
    const std::vector<Port> before = std::exchange(ports, {});
    timing = make_timing(settings, std::move(endpoints));
    Random seeds{uint64_t(settings["seed"])};
    for (unsigned index = 0; index < model->masters; ++index)
        ports.emplace_back(index, *model, *timing, job, disturbances, seeds());
    for (size_t index = 0; index < before.size(); ++index)  // they tell how far a failed job came
        ports[index].reads = before[index].reads, ports[index].writes = before[index].writes;
}

void Kernel::clock() {
    if (const char* failure = model->clock()) fail(BF_FAULT, "the Verilog stopped at %s", failure);
    driven = *model->to_control;
    ++now;
}

void Kernel::tick() {
    for (Port& port : ports) port.step(now);
    timing->advance(now);
    clock();
}

void Kernel::tick_control(int64_t since, uint32_t offset) {
    if (now - since > CONTROL_PATIENCE) fail(BF_FAULT, "s_axi_control does not answer for register 0x%x", offset);
    tick();
}

void Kernel::check_offset(uint32_t offset) const {
    const unsigned bits = model->from_control->address_bits;
    if (offset % 4 || (bits < 32 && offset >> bits))
        fail(BF_BAD_ARGUMENT, "no register at 0x%x: offsets are multiples of 4, and have %u bits", offset, bits);
}

void Kernel::write(uint32_t offset, uint32_t value) {
    stop_polling();
    ToControl& next = *model->to_control;
    const FromControl& in = *model->from_control;
    next = {.address = offset, .wdata = value, .awvalid = 1, .wvalid = 1};
    const int64_t since = now;
    while (next.awvalid || next.wvalid) {
        if (in.bvalid) fail(BF_FAULT, "s_axi_control: BVALID rose before the write was taken");
        if (driven.awvalid && in.awready) next.awvalid = 0;
        if (driven.wvalid && in.wready) next.wvalid = 0;
        write_taken = now;
        tick_control(since, offset);
    }
    while (!in.bvalid) tick_control(since, offset);
    if (in.bresp) fail(BF_FAULT, "s_axi_control answers a write to register 0x%x with an error", offset);
    tick();
}

uint32_t Kernel::read(uint32_t offset) {
    stop_polling();
    ToControl& next = *model->to_control;
    const FromControl& in = *model->from_control;
    next = {.address = offset, .arvalid = 1};
    const int64_t since = now;
    while (next.arvalid) {
        if (in.rvalid) fail(BF_FAULT, "s_axi_control: RVALID rose before the read was taken");
        if (driven.arvalid && in.arready) next.arvalid = 0;
        tick_control(since, offset);
    }
    while (!in.rvalid) tick_control(since, offset);
    if (in.rresp) fail(BF_FAULT, "s_axi_control answers a read of register 0x%x with an error", offset);
    const uint32_t value = in.rdata;
    if (offset == CONTROL) note_status(value);  // reading clears ap_done, and wait() must not miss it
    tick();
    return value;
}

void Kernel::start(Buffers buffers) {
    if (state == RUNNING) fail(BF_BAD_ARGUMENT, "the kernel is still running a job");
    stop_polling();
    job = std::move(buffers);
    for (Port& port : ports) port.reads = port.writes = Port::NO_TRAFFIC;
    write(CONTROL, AP_START);
    started = write_taken;
    state = RUNNING;
}

// One cycle of reading the status back to back, so that ap_done is seen as soon as the slave can show it.
void Kernel::poll(bool again) {
    const FromControl& in = *model->from_control;
    if (in.rvalid) {
        if (!polls_open--) fail(BF_FAULT, "s_axi_control: RVALID rose before the read was taken");
        last_poll = now;
        note_status(in.rdata);
    }
    const bool taken = driven.arvalid && in.arready;
    polls_open += taken;
    *model->to_control = {.address = CONTROL, .arvalid = (again && state == RUNNING) || (driven.arvalid && !taken)};
    tick_control(last_poll, CONTROL);
}

void Kernel::stop_polling() {
    while (driven.arvalid || polls_open) poll(false);
}

void Kernel::note_status(uint32_t status) {
    if (state != RUNNING || !(status & AP_DONE)) return;
    state = DONE;
    ended = now - 1;  // read data follows its address by at least a cycle
    job.clear();
    if (const std::string open = unfinished(); !open.empty())
        fail(BF_FAULT, "the kernel was done with transactions still open: %s", open.c_str());
}

bool Kernel::wait(uint64_t max_cycles) {
    if (state == IDLE) fail(BF_BAD_ARGUMENT, "the kernel has no job to wait for");
    if (!driven.arvalid && !polls_open) last_poll = now;
    for (; state == RUNNING && max_cycles; --max_cycles) {
        poll(true);
        if (now % HANG_CHECK_PERIOD == 0 && state == RUNNING) check_for_hang();
    }
    if (state == RUNNING) return false;
    stop_polling();
    return true;
}

void Kernel::check_for_hang() {
    int64_t active = started;
    for (const Port& port : ports) active = std::max(active, port.last_handshake);
    if (uint64_t(now - active) < disturbances.hang_cycles || (disturbances.quiet_work && !goes_round(active))) return;
    const std::string open = unfinished();
    fail(BF_FAULT, "the kernel hangs: no port has moved since cycle %ld of the job, %ld cycles ago; %s",
         active - started, now - active, open.empty() ? "no transaction is open" : open.c_str());
}

// Brent's search for a cycle: the state to compare with is taken again whenever the silence has doubled.
bool Kernel::goes_round(int64_t active) {
    if (earlier_cycle > active && earlier_state == model->state) return true;
    if (now - active > 2 * (earlier_cycle - active)) earlier_state = model->state, earlier_cycle = now;
    return false;
}

std::string Kernel::unfinished() const {
    std::string all;
    for (const Port& port : ports)
        if (const std::string open = port.unfinished(); !open.empty()) all += (all.empty() ? "" : "; ") + open;
    return all;
}

void Kernel::counters(uint64_t* cycles, bf_traffic* reads, bf_traffic* writes) const {
    const auto since_start = [&](bf_traffic traffic) {
        if (traffic.first_cycle >= 0) traffic.first_cycle -= started, traffic.last_cycle -= started;
        return traffic;
    };
    *cycles = (state == RUNNING ? now : ended) - started;
    for (const Port& port : ports) {
        if (reads) *reads++ = since_start(port.reads);
        if (writes) *writes++ = since_start(port.writes);
    }
}

}  // namespace bitflume
