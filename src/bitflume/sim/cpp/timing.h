// When bursts are served. A timing model never sees data, so timing cannot change what memory holds.
#pragma once
#include <memory>

#include "support.h"

namespace bitflume {

using Time = double;  // in kernel cycles

struct Request {
    uint64_t address;
    unsigned id, beats;  // beats of the kernel's width
    unsigned beats_moved;
};

// Consecutive beats of one read: the first may be taken at `due`, and each later one `step` after it.
struct ReadData {
    Request* request;
    unsigned beats;
    Time due, step;
};

struct WriteResponse {
    Request* request;
    Time due;
};

// The kernel's side of one port. The model fills the queues, and the master's side empties them.
struct Endpoint {
    unsigned card_port, beat_bytes;
    bool accepts_read = true, accepts_write = true, accepts_data = true;
    unsigned unread_beats = 0;
    Ring<ReadData> read_data;
    Ring<WriteResponse> responses;

    bool has_beat(Time now) { return !read_data.empty() && read_data.front().due <= now; }
    bool has_response(Time now) { return !responses.empty() && responses.front().due <= now; }
    void offer(const ReadData& data) {
        unread_beats += data.beats;
        read_data.push(data);
    }
    Request* take_beat() {
        ReadData& data = read_data.front();
        --unread_beats;
        data.due += data.step;
        return --data.beats ? data.request : read_data.pop().request;
    }
};

class Timing {
  public:
    std::vector<Endpoint> endpoints;
    explicit Timing(std::vector<Endpoint> endpoints) : endpoints(std::move(endpoints)) {}
    virtual ~Timing() = default;
    virtual void read(unsigned master, Request* request, Time now) = 0;
    virtual void write(unsigned master, Request* request, Time now) = 0;
    // One more beat of `request` has arrived, and is counted in its beats_moved.
    virtual void write_beat(unsigned master, Request* request, Time now) = 0;
    // Called once a cycle, after that cycle's requests.
    virtual void advance(Time now) = 0;
};

// Refuses ports that the card lacks or that two masters share.
std::unique_ptr<Timing> make_timing(const Settings& settings, std::vector<Endpoint> endpoints);

}  // namespace bitflume
