// All that lies between a kernel's ports and the DRAM channels: converters, and on HBM the switch.
#pragma once
#include <optional>

#include "dram.h"
#include "wires.h"

namespace bitflume {

// A row of crossbars, each joined to its neighbours by lateral links.
struct Switch {
    unsigned size, lateral_links, stack_channels;
    Time entry, hop, stack, lateral_write_beat, lateral_write_gap;
    Switch(const Settings& card, Time port_cycle);
};

class Fabric final : public Timing {
  public:
    Fabric(const Settings& card, std::vector<Endpoint> endpoints);
    void read(unsigned master, Request* request, Time now) override;
    void write(unsigned master, Request* request, Time now) override;
    void write_beat(unsigned master, Request* request, Time now) override;
    void advance(Time now) override;

  private:
    // A bus that carries one burst at a time. A master that stalls in mid-burst keeps it from the others.
    struct Bus {
        Time free = 0;
        const void* holder = nullptr;
    };
    struct Route {
        Time latency = 0;  // there and back
        std::vector<Bus*> read_buses, write_buses;
        bool lateral = false;
    };
    // The switch keeps an ID in order by letting it use one channel at a time.
    struct IdState {
        unsigned channel = 0, open = 0;
        Time drained = 0;
    };
    // The accesses of one direction that a channel answers in order of arrival.
    struct Lane {
        Dram* dram;
        Ring<Access*> accesses;
        unsigned admitted = 0;  // the first so many are in the controller
        bool offered = false;   // the first has asked for its master's port
        Time free = 0;
    };
    struct Direction {
        Ring<Request*> requests;
        unsigned issued_beats = 0;  // of the first request
        unsigned open = 0;
        Time free = 0;
        IdState ids[ID_COUNT];
    };
    struct Master {
        Direction reads, writes;
        std::vector<Route> routes;  // by channel
        Ring<Lane*> offers;
        Time read_bus_free = 0;
        unsigned buffered_beats = 0;  // write data
        unsigned buffer_beats;
    };

    Route route(unsigned card_port, unsigned channel);
    std::optional<Access> next_access(unsigned master, bool writes, Time now);
    void issue(const Access& access, Time time);
    void retire(Access* access, Time time);
    void issue_read(unsigned master, Time now);
    void issue_write(unsigned master, Time now);
    void return_read(unsigned master, Time now);
    void serve(unsigned channel, Time now);
    static std::optional<Time> claim(const std::vector<Bus*>& buses, const Master& master, bool can_move);

    const Time ns, port_cycle, converter, controller;
    const unsigned port_bytes, access_bytes, channel_count, limits[2];  // outstanding reads, writes
    const uint64_t channel_bytes;
    const DramParameters parameters;
    std::optional<Switch> crossbars;
    std::vector<Bus> lateral_buses, channel_write_buses;
    std::vector<Dram> drams;
    unsigned lanes_per_channel;
    std::vector<Lane> lanes;
    std::vector<unsigned> channel_load;
    std::vector<Master> masters;
    Pool<Access> accesses;
    uint64_t busy_masters = 0, busy_channels = 0;
};

}  // namespace bitflume
