// One DRAM channel and its controller: banks, open pages, refresh, and a data bus that reads and writes share.
#pragma once
#include <algorithm>
#include <cmath>

#include "timing.h"

namespace bitflume {

constexpr Time NEVER = INFINITY;

// One burst on the memory side of a port: a kernel's burst, or part of it.
struct Access {
    Request* request;
    unsigned master, channel;
    uint64_t address;
    unsigned bytes, beats;  // beats of the kernel's width
    bool writes, ends_request;
    Time arrival;       // at the controller
    Time data = NEVER;  // when its data starts on the bus, once scheduled
    Time data_end = NEVER;
};

struct DramParameters {
    Time per_byte, cl, rcd, rp, ras, activate_gap, turnaround, refresh, refresh_interval;
    unsigned banks, page_bytes, access_bytes, queue_depth, batch;

    DramParameters(const Settings& card, Time ns)
        : per_byte(ns / (card.at_least(0.1, "dram.peak_gb_per_s") * card.at_least(0.01, "dram.bus_efficiency"))),
          cl(card["dram.cl_ns"] * ns),
          rcd(card["dram.rcd_ns"] * ns),
          rp(card["dram.rp_ns"] * ns),
          ras(card["dram.ras_ns"] * ns),
          activate_gap(card["dram.activate_gap_ns"] * ns),
          turnaround(card["dram.turnaround_ns"] * ns),
          refresh(card["dram.refresh_ns"] * ns),
          refresh_interval(card.at_least(100, "dram.refresh_interval_ns") * ns),
          banks(card.at_least(1, "dram.banks")),
          page_bytes(card.at_least(1024, "dram.page_bytes")),
          access_bytes(card["dram.access_bytes"]),
          queue_depth(card.at_least(1, "dram.queue_depth")),
          batch(card["dram.batch"]) {}
};

// Whenever the bus falls free, the controller serves the queued access that can start first, the oldest among equals.
// Pages stay open. A bank is prepared for an access from its arrival on, while other banks use the bus.
class Dram {
  public:
    explicit Dram(const DramParameters& parameters)
        : dram(parameters), banks(dram.banks), next_refresh(dram.refresh_interval) {}

    void admit(Access* access) {
        const uint64_t page = access->address / dram.page_bytes;
        queue.push_back({access, &banks[page % dram.banks], page / dram.banks});
    }

    void advance(Time horizon) {
        while (!queue.empty() && bus_free <= horizon) serve_best();
    }

  private:
    static constexpr uint64_t CLOSED = UINT64_MAX;
    struct Bank {
        uint64_t row = CLOSED;
        Time may_close = 0;
    };
    struct Entry {
        Access* access;
        Bank* bank;
        uint64_t row;
    };
    struct Plan {
        size_t index;
        Time activate, column = NEVER;  // activate is NEVER on a page hit
    };

    Plan plan(size_t index) const {
        const auto& [access, bank, row] = queue[index];
        const Time bus = bus_free + (access->writes != writing ? dram.turnaround : 0);
        if (bank->row == row) return {index, NEVER, std::max(access->arrival, bus)};
        const Time closed =
            bank->row == CLOSED ? access->arrival : std::max(access->arrival, bank->may_close) + dram.rp;
        const Time activate = std::max(closed, may_activate);
        return {index, activate, std::max(activate + dram.rcd, bus)};
    }

    void serve_best() {
        // Turning the bus round costs time, so one direction keeps it, but for no more than a batch.
        const auto other_way = [&](const Entry& entry) { return entry.access->writes != writing; };
        const bool must_turn = run_length >= dram.batch && std::any_of(queue.begin(), queue.end(), other_way);
        Plan best{};
        for (size_t index = 0; index < queue.size() && best.column > bus_free; ++index) {
            if (must_turn && !other_way(queue[index])) continue;
            if (const Plan next = plan(index); next.column < best.column) best = next;
        }
        if (best.column >= next_refresh) return refresh(best.column);

        const auto [access, bank, row] = queue[best.index];
        queue.erase(queue.begin() + best.index);
        run_length = access->writes == writing ? run_length + 1 : 1;
        writing = access->writes;
        const Time duration = std::max(access->bytes, dram.access_bytes) * dram.per_byte;
        bus_free = best.column + duration;
        if (best.activate != NEVER) {
            *bank = {row, best.activate + dram.ras};
            may_activate = best.activate + dram.activate_gap;
        }
        bank->may_close = std::max(bank->may_close, bus_free);
        access->data = best.column + dram.cl;
        access->data_end = access->data + duration;
    }

    // Closes every page. Of the refreshes that fell due while the channel was idle, only the last matters.
    void refresh(Time until) {
        next_refresh += std::floor((until - next_refresh) / dram.refresh_interval) * dram.refresh_interval;
        may_activate = std::max(next_refresh, bus_free) + dram.rp + dram.refresh;
        bus_free = may_activate;
        next_refresh += dram.refresh_interval;
        std::fill(banks.begin(), banks.end(), Bank{});
    }

    const DramParameters dram;
    std::vector<Bank> banks;
    std::vector<Entry> queue;
    Time next_refresh, bus_free = 0, may_activate = 0;  // the bus is timed at the column command
    bool writing = false;
    unsigned run_length = 0;
};

}  // namespace bitflume
