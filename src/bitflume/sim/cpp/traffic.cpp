#include "traffic.h"

#include <cmath>

#include "memory.h"
#include "wires.h"

namespace bitflume {
namespace {

constexpr Time PATIENCE = 100'000;

class Generator {
    struct Timed : Request {
        Time issued;
    };

    const bf_master& job;
    const unsigned index;
    Timing& timing;
    Endpoint& endpoint;
    Random random;
    std::vector<Timed> requests;
    std::vector<Time> latencies;
    unsigned issued = 0, filled = 0, finished = 0, reordered = 0;
    const Request* latest_finished = nullptr;
    Time next_issue = 0;

    void issue(Time now) {
        const uint64_t part = job.span / job.interleave;
        const uint64_t offset = job.stride
                                    ? issued % job.interleave * part + issued / job.interleave * job.stride % part
                                    : random() % (job.span / job.burst_bytes) * job.burst_bytes;
        Timed* request = &requests[issued];
        *request = {{job.base + offset, issued++ % job.ids, job.burst_bytes / endpoint.beat_bytes, 0}, now};
        next_issue = now + request->beats + job.gap_cycles;
        job.writes ? timing.write(index, request, now) : timing.read(index, request, now);
    }

    void note_latency(const Request* request, Time now) {
        latencies.push_back(now - static_cast<const Timed*>(request)->issued);
    }

    void finish(const Request* request, Time now) {
        ++finished;
        last_progress = now;
        if (latest_finished && request < latest_finished) ++reordered;
        else latest_finished = request;
    }

  public:
    Time last_progress = 0;

    Generator(const bf_master& job, unsigned index, Timing& timing)
        : job(job),
          index(index),
          timing(timing),
          endpoint(timing.endpoints[index]),
          random{index},
          requests(job.bursts) {}

    bool done() const { return job.stalled || finished == job.bursts; }

    void step(Time now) {
        if (issued < job.bursts && issued - finished < job.outstanding && now >= next_issue &&
            (job.writes ? endpoint.accepts_write : endpoint.accepts_read))
            issue(now);
        if (job.stalled) return;
        if (job.writes && filled < issued && endpoint.accepts_data) {
            Request* request = &requests[filled];
            filled += ++request->beats_moved == request->beats;
            timing.write_beat(index, request, now);
        }
        if (endpoint.has_response(now)) {
            const Request* request = endpoint.responses.pop().request;
            note_latency(request, now);
            finish(request, now);
        }
        if (endpoint.has_beat(now)) {
            Request* request = endpoint.take_beat();
            if (!request->beats_moved) note_latency(request, now);
            if (++request->beats_moved == request->beats) finish(request, now);
        }
    }

    bf_measurement result() {
        if (finished < job.bursts) return {INFINITY, INFINITY, 0};
        const auto median = latencies.begin() + latencies.size() / 2;
        std::nth_element(latencies.begin(), median, latencies.end());
        return {last_progress, *median, double(reordered)};
    }
};

void check(const bf_master& job, uint64_t capacity, unsigned beat_bytes) {
    const unsigned bytes = job.burst_bytes;
    if (!bytes || (beat_bytes != 32 && beat_bytes != 64) || bytes % beat_bytes || PAGE_BYTES % bytes)
        fail(BF_BAD_ARGUMENT, "a burst must be whole beats of 32 or 64 bytes, and divide 4 KB");
    if (!job.span || (job.base | job.span | job.stride) % bytes || job.span > capacity ||
        job.base > capacity - job.span)
        fail(BF_BAD_ARGUMENT, "a master's base, span and stride must be whole bursts within the card's memory");
    if (!job.interleave || job.span / bytes % job.interleave)
        fail(BF_BAD_ARGUMENT, "a master's span must divide evenly among its streams");
    if (!job.bursts || !job.outstanding || !job.ids || job.ids > ID_COUNT)
        fail(BF_BAD_ARGUMENT, "a master needs a burst, room for one outstanding, and 1 to %u IDs", ID_COUNT);
}

}  // namespace

void measure(const Settings& card, uint64_t capacity, unsigned beat_bytes, std::span<const bf_master> masters,
             bf_measurement* results) {
    std::vector<Endpoint> endpoints;
    for (const bf_master& job : masters) {
        check(job, capacity, beat_bytes);
        endpoints.push_back({job.port, beat_bytes});
    }
    const auto timing = make_timing(card, std::move(endpoints));
    std::vector<Generator> generators;
    for (const bf_master& job : masters) generators.emplace_back(job, generators.size(), *timing);

    bool done = false;
    for (Time now = 0, last_progress = 0; !done && now < last_progress + PATIENCE; ++now) {
        done = true;
        for (Generator& generator : generators) {
            generator.step(now);
            done &= generator.done();
            last_progress = std::max(last_progress, generator.last_progress);
        }
        timing->advance(now);
    }
    for (Generator& generator : generators) *results++ = generator.result();
}

}  // namespace bitflume
