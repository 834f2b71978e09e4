// The AXI4 slave behind one m_axi port: checks the protocol and the addresses, moves the data, counts it.
#pragma once
#include "memory.h"
#include "timing.h"
#include "wires.h"

namespace bitflume {

// What tests ask of the device.
struct Disturbances {
    uint64_t error_address = 0, error_bytes = 0;
    bool error_on_reads = false, error_on_writes = false;
    unsigned stall_in_4096 = 0;
    uint64_t latency = 0, late_ports = 0;  // a bit for each of the card's
    uint64_t hang_cycles = 100'000;
    bool quiet_work = false;
};

class Port {
  public:
    Port(unsigned index, Model& model, Timing& timing, const Buffers& job, const Disturbances& disturbances,
         uint64_t seed);

    // Takes this cycle's handshakes, and sets the kernel's inputs for the next.
    void step(int64_t now) {
        if (awake || in.arvalid | in.awvalid | in.wvalid) serve(now);
    }
    // What is unfinished, and who is waiting for whom. Empty when nothing is.
    std::string unfinished() const;

    static constexpr bf_traffic NO_TRAFFIC{0, 0, -1, -1};
    bf_traffic reads = NO_TRAFFIC, writes = NO_TRAFFIC;
    int64_t last_handshake = 0;

  private:
    struct Burst : Request {
        const Buffer* buffer;
        std::vector<WriteWires> data;  // reaches memory only with the response, so that a read made too soon shows
    };
    // A channel from the master, whose offer must stand until it is taken.
    template <class Wires>
    struct Offer {
        bool waiting = false;
        Wires held;
    };

    void serve(int64_t now);
    template <class Wires>
    bool taken(Offer<Wires>& offer, bool valid, bool ready, const Wires& wires, const char* channel);
    Burst* open(const AddressWires& wires, const char* channel);
    void add_write_beat(const WriteWires& beat, int64_t now);
    void offer_read_beat();
    void offer_response();
    bool in_error_range(uint64_t address) const;
    [[noreturn]] void outside(const char* verb, uint64_t address, uint64_t bytes) const;

    const unsigned index;
    const FromMaster& in;
    ToMaster& out;
    Timing& timing;
    Endpoint& endpoint;
    const unsigned beat_bytes;
    const Buffers& job;
    const Disturbances& disturbances;
    Random random;
    bool awake = true;
    unsigned open_reads = 0, open_writes = 0;
    Offer<AddressWires> ar, aw;
    Offer<WriteWires> w;
    Pool<Burst> bursts;
    Ring<Burst*> awaiting_data;
    Ring<WriteWires> early_data;  // AXI lets data precede its address
};

}  // namespace bitflume
