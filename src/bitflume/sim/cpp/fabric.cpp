#include "fabric.h"

#include <bit>

namespace bitflume {
namespace {

constexpr unsigned CONVERTER_REQUESTS = 4;

template <class Action>
void for_each_bit(uint64_t bits, Action action) {
    for (; bits; bits &= bits - 1) action(unsigned(std::countr_zero(bits)));
}

}  // namespace

Switch::Switch(const Settings& card, Time port_cycle)
    : size(card.at_least(1, "switch.size")),
      lateral_links(card.at_least(1, "switch.lateral_links")),
      stack_channels(card.at_least(1, "switch.stack_channels")),
      entry(card["switch.entry_cycles"] * port_cycle),
      hop(card["switch.hop_cycles"] * port_cycle),
      stack(card["switch.stack_cycles"] * port_cycle),
      lateral_write_beat(card["switch.lateral_write_beat_cycles"] * port_cycle),
      lateral_write_gap(card["switch.lateral_write_gap_cycles"] * port_cycle) {}

Fabric::Fabric(const Settings& card, std::vector<Endpoint> ends)
    : Timing(std::move(ends)),
      ns(card.at_least(1, "kernel_mhz") / 1000),
      port_cycle(card.at_least(1, "kernel_mhz") / card.at_least(1, "port.mhz")),
      converter(card["port.converter_ns"] * ns),
      controller(card["dram.controller_ns"] * ns),
      port_bytes(card.at_least(32, "port.bits") / 8),
      access_bytes(
          std::min(port_bytes * card.at_least(16, "port.burst_beats"), card.at_least(1024, "dram.page_bytes"))),
      channel_count(card["memory.channels"]),
      limits{unsigned(card["port.reads_outstanding"]), unsigned(card["port.writes_outstanding"])},
      channel_bytes(uint64_t(card.at_least(1, "memory.channel_mib")) << 20),
      parameters(card, ns),
      channel_write_buses(channel_count),
      drams(channel_count, Dram(parameters)),
      channel_load(channel_count),
      masters(endpoints.size()) {
    if (card.has("switch.size")) {
        crossbars.emplace(card, port_cycle);
        lateral_buses.resize(4 * channel_count * crossbars->lateral_links);
    }
    // Behind a switch all masters share a channel's one AXI port. A DDR controller has a port for each.
    lanes_per_channel = crossbars ? 2 : 2 * masters.size();
    for (Dram& dram : drams) lanes.resize(lanes.size() + lanes_per_channel, Lane{&dram});
    for (unsigned index = 0; index < masters.size(); ++index) {
        masters[index].buffer_beats = card["port.buffer_bursts"] * access_bytes / endpoints[index].beat_bytes;
        for (unsigned channel = 0; channel < channel_count; ++channel)
            masters[index].routes.push_back(route(endpoints[index].card_port, channel));
    }
}

Fabric::Route Fabric::route(unsigned card_port, unsigned channel) {
    Route route{controller};
    if (!crossbars) return route;
    const Switch& row = *crossbars;
    const unsigned from = card_port / row.size, to = channel / row.size;
    const unsigned link = card_port % row.size * row.lateral_links / row.size;
    for (unsigned boundary = std::min(from, to); boundary < std::max(from, to); ++boundary) {
        Bus* buses = &lateral_buses[4 * (boundary * row.lateral_links + link) + 2 * (to > from)];
        route.read_buses.push_back(&buses[0]);
        route.write_buses.push_back(&buses[1]);
        route.latency += row.hop;
    }
    route.write_buses.push_back(&channel_write_buses[channel]);
    route.latency += row.entry + (card_port / row.stack_channels != channel / row.stack_channels ? row.stack : 0);
    route.lateral = from != to;
    return route;
}

void Fabric::read(unsigned master, Request* request, Time) {
    masters[master].reads.requests.push(request);
    endpoints[master].accepts_read = masters[master].reads.requests.size() < CONVERTER_REQUESTS;
    busy_masters |= uint64_t{1} << master;
}

void Fabric::write(unsigned master, Request* request, Time) {
    masters[master].writes.requests.push(request);
    endpoints[master].accepts_write = masters[master].writes.requests.size() < CONVERTER_REQUESTS;
    busy_masters |= uint64_t{1} << master;
}

void Fabric::write_beat(unsigned master, Request*, Time) {
    endpoints[master].accepts_data = ++masters[master].buffered_beats < masters[master].buffer_beats;
}

// Each master moves at most one access a cycle each way, so those that wait for a bus get it in turn.
void Fabric::advance(Time now) {
    for_each_bit(busy_channels, [&](unsigned channel) { serve(channel, now); });
    for_each_bit(busy_masters, [&](unsigned index) {
        const Master& master = masters[index];
        if (!master.reads.requests.empty()) issue_read(index, now);
        if (!master.writes.requests.empty()) issue_write(index, now);
        if (!master.offers.empty()) return_read(index, now);
        if (master.reads.requests.empty() && master.writes.requests.empty() && master.offers.empty())
            busy_masters &= ~(uint64_t{1} << index);
    });
}

// The next part of the master's oldest request, if the port's limits and its ID let it go now.
std::optional<Access> Fabric::next_access(unsigned master, bool writes, Time now) {
    Direction& direction = writes ? masters[master].writes : masters[master].reads;
    if (direction.open >= limits[writes] || direction.free > now + 1) return {};
    Request* request = direction.requests.front();
    const unsigned channel = request->address / channel_bytes;
    const IdState& id = direction.ids[request->id];
    if (id.channel != channel && (id.open || id.drained > now)) return {};

    const unsigned beat_bytes = endpoints[master].beat_bytes, left = request->beats - direction.issued_beats;
    const uint64_t address = request->address + direction.issued_beats * beat_bytes;
    const unsigned in_page = parameters.page_bytes - address % parameters.page_bytes;
    const unsigned beats = std::min(left, std::min(access_bytes, in_page) / beat_bytes);
    return Access{request, master, channel, address, beats * beat_bytes, beats, writes, beats == left};
}

void Fabric::issue(const Access& planned, Time time) {
    Access* access = &(*accesses.take() = planned);
    Master& master = masters[access->master];
    Direction& direction = access->writes ? master.writes : master.reads;
    IdState& id = direction.ids[access->request->id];
    id.channel = access->channel;
    ++id.open, ++direction.open;
    direction.issued_beats += access->beats;
    if (access->ends_request) {
        direction.requests.pop();
        direction.issued_beats = 0;
        (access->writes ? endpoints[access->master].accepts_write : endpoints[access->master].accepts_read) = true;
    }

    access->arrival = time + master.routes[access->channel].latency;
    Lane& lane = lanes[access->channel * lanes_per_channel + (crossbars ? 0 : 2 * access->master) + access->writes];
    Ring<Access*>& queue = lane.accesses;
    queue.push(access);
    for (size_t at = queue.size() - 1; at > lane.admitted && queue[at - 1]->arrival > access->arrival; --at)
        std::swap(queue[at], queue[at - 1]);  // it overtakes those from farther ports
    ++channel_load[access->channel];
    busy_channels |= uint64_t{1} << access->channel;
}

void Fabric::retire(Access* access, Time time) {
    Direction& direction = access->writes ? masters[access->master].writes : masters[access->master].reads;
    IdState& id = direction.ids[access->request->id];
    --id.open, --direction.open;
    id.drained = time;
    if (!--channel_load[access->channel]) busy_channels &= ~(uint64_t{1} << access->channel);
    accesses.give_back(access);
}

// When the buses are free for a burst. If the master cannot move the burst yet, it holds them until it can.
std::optional<Time> Fabric::claim(const std::vector<Bus*>& buses, const Master& master, bool can_move) {
    Time free = 0;
    for (const Bus* bus : buses) {
        if (bus->holder && bus->holder != &master) return {};
        free = std::max(free, bus->free);
    }
    for (Bus* bus : buses) bus->holder = can_move ? nullptr : &master;
    return can_move ? std::optional(free) : std::nullopt;
}

void Fabric::issue_read(unsigned index, Time now) {
    const auto access = next_access(index, false, now);
    if (!access) return;
    Time& free = masters[index].reads.free;
    const Time time = std::max(now, free);
    free = time + port_cycle;
    issue(*access, time);
}

void Fabric::issue_write(unsigned index, Time now) {
    const auto access = next_access(index, true, now);
    if (!access) return;
    Master& master = masters[index];
    const Route& route = master.routes[access->channel];
    const auto buses_free = claim(route.write_buses, master, master.buffered_beats >= access->beats);
    if (!buses_free) return;

    const double port_beats = std::ceil(double(access->bytes) / port_bytes);
    const Time duration = route.lateral ? port_beats * crossbars->lateral_write_beat + crossbars->lateral_write_gap
                                        : port_beats * port_cycle;
    // Beats passed on as they came, so the burst may have begun before its last one arrived.
    const Time end = std::max(std::max(master.writes.free, *buses_free) + duration,
                              now + std::max(port_cycle, duration - access->beats));
    master.writes.free = end;
    for (Bus* bus : route.write_buses) bus->free = end;
    master.buffered_beats -= access->beats;
    endpoints[index].accepts_data = master.buffered_beats < master.buffer_beats;
    issue(*access, end);
}

void Fabric::serve(unsigned channel, Time now) {
    Lane* const first = &lanes[channel * lanes_per_channel];
    for (Lane* lane = first; lane < first + lanes_per_channel; ++lane) {
        const size_t window = std::min<size_t>(lane->accesses.size(), parameters.queue_depth);
        for (; lane->admitted < window && lane->accesses[lane->admitted]->arrival <= now + 1; ++lane->admitted) {
            Access* access = lane->accesses[lane->admitted];
            access->arrival = std::max(access->arrival, now);
            lane->dram->admit(access);
        }
        if (!lane->admitted || lane->offered) continue;
        Access* access = lane->accesses.front();
        if (access->writes && access->data_end <= now) {
            if (access->ends_request) endpoints[access->master].responses.push({access->request, now + converter});
            --lane->admitted;
            retire(lane->accesses.pop(), now);
        } else if (!access->writes && std::max(access->data, lane->free) <= now + 1) {
            lane->offered = true;
            masters[access->master].offers.push(lane);
            busy_masters |= uint64_t{1} << access->master;
        }
    }
    first->dram->advance(now + 1);
}

void Fabric::return_read(unsigned index, Time now) {
    Master& master = masters[index];
    Endpoint& endpoint = endpoints[index];
    Lane* lane = master.offers.front();
    Access* access = lane->accesses.front();
    const Route& route = master.routes[access->channel];
    // The converter's pipeline holds beats too.
    const bool has_room = endpoint.unread_beats + access->beats <= master.buffer_beats + converter;
    const auto buses_free = claim(route.read_buses, master, has_room);
    if (!buses_free) return;

    const Time start = std::max({now, access->data, lane->free, master.read_bus_free, *buses_free});
    const Time end = std::max(start + std::ceil(double(access->bytes) / port_bytes) * port_cycle,
                              start + access->bytes * parameters.per_byte);
    const Time step = (end - start) / access->beats;
    lane->free = master.read_bus_free = end;
    for (Bus* bus : route.read_buses) bus->free = end;
    endpoint.offer({access->request, access->beats, start + step + converter, step});
    master.offers.pop();
    lane->offered = false;
    --lane->admitted;
    retire(lane->accesses.pop(), end);
}

}  // namespace bitflume
