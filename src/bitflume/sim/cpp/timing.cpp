#include "timing.h"

#include "fabric.h"

namespace bitflume {
namespace {

class IdealTiming final : public Timing {
    static constexpr Time LATENCY =
        4;  // from a read's address to its first beat, or a write's last beat to its response

  public:
    using Timing::Timing;
    void read(unsigned master, Request* request, Time now) override {
        endpoints[master].offer({request, request->beats, now + LATENCY, 0});
    }
    void write(unsigned, Request*, Time) override {}
    void write_beat(unsigned master, Request* request, Time now) override {
        if (request->beats_moved == request->beats) endpoints[master].responses.push({request, now + LATENCY});
    }
    void advance(Time) override {}
};

}  // namespace

std::unique_ptr<Timing> make_timing(const Settings& settings, std::vector<Endpoint> endpoints) {
    const unsigned ports = std::min(settings["ports"], 64.0);
    uint64_t taken = 0;
    for (const Endpoint& endpoint : endpoints) {
        const unsigned port = endpoint.card_port;
        if (port >= ports) fail(BF_BAD_ARGUMENT, "the card has ports 0 to %u, not %u", ports - 1, port);
        if (taken >> port & 1) fail(BF_BAD_ARGUMENT, "two masters are on port %u; sharing one needs an arbiter", port);
        taken |= uint64_t{1} << port;
    }
    if (settings.has("dram.banks")) return std::make_unique<Fabric>(settings, std::move(endpoints));
    return std::make_unique<IdealTiming>(std::move(endpoints));
}

}  // namespace bitflume
