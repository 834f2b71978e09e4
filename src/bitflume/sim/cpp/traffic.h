// Synthetic masters on the timing model that kernels use, to hold it against measurements of real memory.
#pragma once
#include <span>

#include "simulator.h"
#include "timing.h"

namespace bitflume {

void measure(const Settings& card, uint64_t capacity, unsigned beat_bytes, std::span<const bf_master> masters,
             bf_measurement* results);

}  // namespace bitflume
