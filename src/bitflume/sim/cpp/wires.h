// What a kernel's library and the core agree on. wrapper.py lays the same structures out in Verilog.
#pragma once
#include <cstdint>
#include <string_view>

namespace bitflume {

constexpr unsigned MAX_BEAT_BYTES = 64;
constexpr unsigned ID_COUNT = 64;

#pragma pack(push, 4)  // Verilator keeps wide signals as 32-bit words
struct AddressWires {
    uint64_t addr;
    uint8_t id, len, size, burst;
    bool operator==(const AddressWires&) const = default;
};

struct WriteWires {
    uint64_t strb;
    uint32_t last;
    uint8_t data[MAX_BEAT_BYTES];
};

struct FromMaster {
    uint8_t arvalid, awvalid, wvalid, rready, bready, unused;
    uint8_t id_bits, beat_bytes;
    AddressWires ar, aw;
    WriteWires w;
};

struct ToMaster {
    uint8_t arready, awready, wready, rvalid, rid, rresp, rlast, bvalid, bid, bresp, unused[2];
    uint8_t rdata[MAX_BEAT_BYTES];
};

struct ToControl {
    uint32_t address, wdata;
    uint8_t rst, awvalid, wvalid, arvalid;
};

struct FromControl {
    uint32_t rdata;
    uint8_t awready, wready, bvalid, bresp, arready, rvalid, rresp, address_bits;
};
#pragma pack(pop)

// Outputs show the present cycle. Inputs are registered: what is written now, the kernel sees in the next cycle.
struct Model {
    ToControl* to_control;
    const FromControl* from_control;
    ToMaster* to_masters;
    const FromMaster* from_masters;
    unsigned masters;
    std::string_view state;           // every register and RAM
    virtual const char* clock() = 0;  // one cycle; null, or why the Verilog stopped
    virtual ~Model() = default;
};

using ModelFactory = Model*(uint32_t seed);

}  // namespace bitflume
