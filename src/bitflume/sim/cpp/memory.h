// What the card's memory holds. Only allocated buffers take room on the host.
#pragma once
#include <algorithm>
#include <map>
#include <memory>

#include "support.h"

namespace bitflume {

constexpr uint64_t PAGE_BYTES = 4096;

struct Buffer {
    uint64_t address, bytes;
    uint64_t footprint;  // whole pages
    std::unique_ptr<uint64_t[]> words;
    uint8_t* at(uint64_t where) const { return reinterpret_cast<uint8_t*>(words.get()) + (where - address); }
};

// By address. Shared, so that freeing a buffer cannot pull it from under a running job.
using Buffers = std::map<uint64_t, std::shared_ptr<Buffer>>;

inline Buffer* buffer_at_or_below(const Buffers& buffers, uint64_t address) {
    const auto above = buffers.upper_bound(address);
    return above == buffers.begin() ? nullptr : std::prev(above)->second.get();
}

class Memory {
    const uint64_t channels, channel_bytes;
    Random junk;
    Buffers buffers;

  public:
    explicit Memory(const Settings& settings)
        : channels(settings["memory.channels"]),
          channel_bytes(uint64_t(settings.at_least(1, "memory.channel_mib")) << 20),
          junk{uint64_t(settings["seed"])} {}

    uint64_t capacity() const { return channels * channel_bytes; }

    uint64_t allocate(uint64_t bytes, uint32_t channel) {
        if (channel >= channels)
            fail(BF_BAD_ARGUMENT, "the card has %lu channels, so no channel %u", channels, channel);
        const uint64_t footprint = (std::max<uint64_t>(bytes, 1) + PAGE_BYTES - 1) & -PAGE_BYTES;
        uint64_t address = channel * channel_bytes;
        for (const auto& [start, buffer] : buffers) {
            if (start >= address + footprint) break;
            address = std::max(address, start + buffer->footprint);
        }
        if (bytes > capacity() || address / channel_bytes != channel || address + footprint > capacity())
            fail(BF_NO_MEMORY, "no room for %lu bytes in channel %u", bytes, channel);
        auto words = std::make_unique_for_overwrite<uint64_t[]>(footprint / 8);
        std::generate_n(words.get(), footprint / 8, Random{junk()});
        buffers[address] = std::make_shared<Buffer>(Buffer{address, bytes, footprint, std::move(words)});
        return address;
    }

    const std::shared_ptr<Buffer>& starting_at(uint64_t address) const {
        const auto found = buffers.find(address);
        if (found == buffers.end()) fail(BF_BAD_ARGUMENT, "no buffer starts at 0x%lx", address);
        return found->second;
    }

    void free(uint64_t address) { buffers.erase(uint64_t{starting_at(address)->address}); }

    uint8_t* range(uint64_t address, uint64_t bytes) const {
        const Buffer* buffer = buffer_at_or_below(buffers, address);
        if (!buffer || bytes > buffer->bytes || address - buffer->address > buffer->bytes - bytes)
            fail(BF_BAD_ARGUMENT, "%lu bytes at 0x%lx do not lie in one buffer", bytes, address);
        return buffer->at(address);
    }
};

}  // namespace bitflume
