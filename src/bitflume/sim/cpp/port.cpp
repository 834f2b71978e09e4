#include "port.h"

#include <bit>
#include <cstring>

namespace bitflume {
namespace {

constexpr unsigned MAX_OPEN_BURSTS = 1024, MAX_EARLY_BEATS = 16;
constexpr uint8_t INCR = 1, OKAY = 0, SLVERR = 2;

bool operator==(const WriteWires& a, const WriteWires& b) { return !memcmp(&a, &b, sizeof a); }

void count(bf_traffic& traffic, unsigned bytes, int64_t now) {
    traffic.bytes += bytes;
    traffic.last_cycle = now;
    if (traffic.first_cycle < 0) traffic.first_cycle = now;
}

}  // namespace

Port::Port(unsigned index, Model& model, Timing& timing, const Buffers& job, const Disturbances& disturbances,
           uint64_t seed)
    : index(index),
      in(model.from_masters[index]),
      out(model.to_masters[index]),
      timing(timing),
      endpoint(timing.endpoints[index]),
      beat_bytes(endpoint.beat_bytes),
      job(job),
      disturbances(disturbances),
      random{seed} {}

void Port::serve(int64_t now) {
    if (taken(ar, in.arvalid, out.arready, in.ar, "AR")) {
        Burst* burst = open(in.ar, "AR");
        ++open_reads, ++reads.bursts, last_handshake = now;
        timing.read(index, burst, now);
    }
    if (taken(aw, in.awvalid, out.awready, in.aw, "AW")) {
        Burst* burst = open(in.aw, "AW");
        ++open_writes, ++writes.bursts, last_handshake = now;
        awaiting_data.push(burst);
        timing.write(index, burst, now);
        while (!early_data.empty() && !awaiting_data.empty()) add_write_beat(early_data.pop(), now);
    }
    if (taken(w, in.wvalid, out.wready, in.w, "W")) {
        count(writes, std::popcount(in.w.strb), last_handshake = now);
        awaiting_data.empty() ? early_data.push(in.w) : add_write_beat(in.w, now);
    }
    if (out.rvalid && in.rready) {
        count(reads, beat_bytes, last_handshake = now);
        out.rvalid = 0;
        open_reads -= out.rlast;
    }
    if (out.bvalid && in.bready) {
        out.bvalid = 0;
        --open_writes, last_handshake = now;
    }

    const unsigned stall = disturbances.stall_in_4096;
    const uint64_t dice = stall ? random() : 0;
    const auto goes = [&](unsigned channel) { return (dice >> 12 * channel & 4095) >= stall; };
    out.arready = goes(0) && endpoint.accepts_read && open_reads < MAX_OPEN_BURSTS;
    out.awready = goes(1) && endpoint.accepts_write && open_writes < MAX_OPEN_BURSTS;
    out.wready = goes(2) && endpoint.accepts_data && early_data.size() < MAX_EARLY_BEATS;
    const Time due = Time(now + 1) - (disturbances.late_ports >> endpoint.card_port & 1 ? disturbances.latency : 0);
    if (!out.rvalid && goes(3) && endpoint.has_beat(due)) offer_read_beat();
    if (!out.bvalid && goes(4) && endpoint.has_response(due)) offer_response();
    awake = open_reads || open_writes || ar.waiting || aw.waiting || w.waiting ||
            !(out.arready && out.awready && out.wready);
}

template <class Wires>
bool Port::taken(Offer<Wires>& offer, bool valid, bool ready, const Wires& wires, const char* channel) {
    if (offer.waiting && !valid) fail(BF_FAULT, "m_axi_%u: %sVALID fell before %sREADY", index, channel, channel);
    if (offer.waiting && !(wires == offer.held)) fail(BF_FAULT, "m_axi_%u: %s changed while stalled", index, channel);
    offer.waiting = valid && !ready;
    if (offer.waiting) offer.held = wires;
    return valid && ready;
}

Port::Burst* Port::open(const AddressWires& wires, const char* channel) {
    const uint64_t address = wires.addr;
    const unsigned beats = wires.len + 1, bytes = beats * beat_bytes;
    const char* breach = wires.burst != INCR                         ? "is not INCR"
                         : 1u << wires.size != beat_bytes            ? "is not of the port's full width"
                         : address & (beat_bytes - 1)                ? "is not aligned to a beat"
                         : address % PAGE_BYTES + bytes > PAGE_BYTES ? "crosses a 4 KB boundary"
                                                                     : nullptr;
    if (breach)
        fail(BF_FAULT, "m_axi_%u: the %s burst of %u beats at 0x%lx %s", index, channel, beats, address, breach);

    // Every beat must hold a byte of the buffer. Writes are held to the exact byte as their strobes arrive.
    const Buffer* buffer = buffer_at_or_below(job, address);
    if (!buffer || address + bytes - beat_bytes - buffer->address >= buffer->bytes)
        outside(&wires == &in.ar ? "reads" : "writes", address, bytes);
    Burst* burst = bursts.take();
    static_cast<Request&>(*burst) = {address, wires.id, beats, 0};
    burst->buffer = buffer;
    burst->data.clear();
    return burst;
}

void Port::add_write_beat(const WriteWires& beat, int64_t now) {
    Burst* burst = awaiting_data.front();
    const uint64_t address = burst->address + burst->beats_moved * beat_bytes;
    const bool last = ++burst->beats_moved == burst->beats;
    if (bool(beat.last) != last)
        fail(BF_FAULT, "m_axi_%u: WLAST is %s on beat %u of the %u at 0x%lx", index, last ? "low" : "high",
             burst->beats_moved, burst->beats, burst->address);
    const unsigned reach = std::bit_width(beat.strb);
    if (address + reach > burst->buffer->address + burst->buffer->bytes) outside("writes", address, reach);
    burst->data.push_back(beat);
    if (last) awaiting_data.pop();
    timing.write_beat(index, burst, now);
}

void Port::offer_read_beat() {
    Burst* burst = static_cast<Burst*>(endpoint.take_beat());
    const uint64_t address = burst->address + burst->beats_moved * beat_bytes;
    const bool fails = disturbances.error_on_reads && in_error_range(address);
    const uint8_t* data = burst->buffer->at(address);
    if (fails) std::generate_n(out.rdata, beat_bytes, std::ref(random));
    else if (beat_bytes == MAX_BEAT_BYTES) memcpy(out.rdata, data, MAX_BEAT_BYTES);  // a constant size is inlined
    else memcpy(out.rdata, data, beat_bytes);
    out.rvalid = 1;
    out.rid = burst->id;
    out.rresp = fails ? SLVERR : OKAY;
    out.rlast = ++burst->beats_moved == burst->beats;
    if (out.rlast) bursts.give_back(burst);
}

void Port::offer_response() {
    Burst* burst = static_cast<Burst*>(endpoint.responses.pop().request);
    out.bvalid = 1;
    out.bid = burst->id;
    out.bresp = OKAY;
    uint64_t address = burst->address;
    for (const WriteWires& beat : burst->data) {
        uint8_t* target = burst->buffer->at(address);
        if (disturbances.error_on_writes && in_error_range(address)) out.bresp = SLVERR;
        else if (beat.strb == UINT64_MAX) memcpy(target, beat.data, MAX_BEAT_BYTES);
        else
            for (uint64_t strobes = beat.strb; strobes; strobes &= strobes - 1)
                target[std::countr_zero(strobes)] = beat.data[std::countr_zero(strobes)];
        address += beat_bytes;
    }
    bursts.give_back(burst);
}

bool Port::in_error_range(uint64_t address) const {
    const uint64_t start = disturbances.error_address;
    return address + beat_bytes > start && std::max(address, start) - start < disturbances.error_bytes;
}

void Port::outside(const char* verb, uint64_t address, uint64_t bytes) const {
    char nearest[128] = "";
    if (const Buffer* buffer = buffer_at_or_below(job, address))
        snprintf(nearest, sizeof nearest, "; the one below has %lu bytes at 0x%lx", buffer->bytes, buffer->address);
    fail(BF_FAULT, "m_axi_%u %s %lu bytes at 0x%lx, outside the job's buffers%s", index, verb, bytes, address, nearest);
}

std::string Port::unfinished() const {
    const auto first_of = [](std::initializer_list<std::pair<bool, const char*>> states) {
        for (const auto& [holds, text] : states)
            if (holds) return text;
        return "";
    };
    const std::string reading = first_of({{out.rvalid && !in.rready, "R has data that the kernel does not take"},
                                          {open_reads > 0, "R waits for the memory"},
                                          {in.arvalid, "AR offers a read"}});
    const std::string writing = first_of({{out.bvalid && !in.bready, "B has a response that the kernel does not take"},
                                          {!awaiting_data.empty() && !in.wvalid, "W owes the data of a burst"},
                                          {!early_data.empty() && !in.awvalid, "AW owes the address of data sent"},
                                          {open_writes > 0, "B waits for the memory"},
                                          {in.awvalid || in.wvalid, "AW or W offers a write"}});
    if (reading.empty() && writing.empty()) return "";
    return "m_axi_" + std::to_string(index) + " " + reading + (reading.size() && writing.size() ? ", " : "") + writing;
}

}  // namespace bitflume
