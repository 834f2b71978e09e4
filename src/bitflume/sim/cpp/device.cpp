// The C interface over the simulated device. No exception leaves this file.
#include <cstring>
#include <list>

#include "kernel.h"
#include "simulator.h"
#include "traffic.h"

using namespace bitflume;

struct bf_kernel : Kernel {
    bf_device* device;
    bf_kernel(bf_device* device, const char* path, std::vector<unsigned> ports);
};

struct bf_device {
    Settings settings;
    Memory memory{settings};
    Disturbances disturbances;
    std::list<bf_kernel> kernels;
};

bf_kernel::bf_kernel(bf_device* device, const char* path, std::vector<unsigned> ports)
    : Kernel(device->settings, device->disturbances, path, std::move(ports)), device(device) {}

namespace {

thread_local std::string last_error;

// Not inlined: GCC 16 can move the look-up of a thread-local to the head of a handler, and so lose the exception.
[[gnu::noinline]] int report(bf_status status, const char* message) {
    last_error = message;
    return status;
}

template <class Action>
int guarded(const void* handle, Action action) try {
    if (!handle) fail(BF_BAD_ARGUMENT, "the device, kernel or settings are null");
    action();
    return BF_OK;
} catch (const Failure& failure) {
    return report(failure.status, failure.message.c_str());
} catch (const std::bad_alloc&) {
    return report(BF_NO_MEMORY, "the host has too little memory to simulate this");
}

template <class Action>
int reset_on_fault(bf_kernel* kernel, Action action) {
    const int status = guarded(kernel, action);
    if (status == BF_FAULT) bf_reset(kernel);
    return status;
}

}  // namespace

const char* bf_last_error() { return last_error.c_str(); }

int bf_open(const char* settings, bf_device** device) {
    return guarded(settings, [&] {
        const Settings parsed(settings);
        if (parsed["memory.channels"] > 64) fail(BF_BAD_ARGUMENT, "a device has at most 64 channels");
        *device = new bf_device{parsed};
        if (parsed.has("hang_cycles")) (*device)->disturbances.hang_cycles = parsed["hang_cycles"];
        if (parsed.has("quiet_work")) (*device)->disturbances.quiet_work = parsed["quiet_work"];
    });
}

void bf_close(bf_device* device) { delete device; }

int bf_allocate(bf_device* device, uint64_t bytes, uint32_t channel, uint64_t* address) {
    return guarded(device, [&] { *address = device->memory.allocate(bytes, channel); });
}

int bf_free(bf_device* device, uint64_t address) {
    return guarded(device, [&] { device->memory.free(address); });
}

int bf_copy_in(bf_device* device, uint64_t address, const void* data, uint64_t bytes) {
    return guarded(
        device, [&] { std::copy_n(static_cast<const uint8_t*>(data), bytes, device->memory.range(address, bytes)); });
}

int bf_copy_out(bf_device* device, uint64_t address, void* data, uint64_t bytes) {
    return guarded(device,
                   [&] { std::copy_n(device->memory.range(address, bytes), bytes, static_cast<uint8_t*>(data)); });
}

int bf_open_kernel(bf_device* device, const char* path, const uint32_t* ports, uint32_t count, bf_kernel** kernel) {
    return guarded(device,
                   [&] { *kernel = &device->kernels.emplace_back(device, path, std::vector(ports, ports + count)); });
}

void bf_close_kernel(bf_kernel* kernel) {
    if (kernel) kernel->device->kernels.remove_if([&](const bf_kernel& open) { return &open == kernel; });
}

int bf_reset(bf_kernel* kernel) {
    return guarded(kernel, [&] { kernel->reset(); });
}

int bf_write_registers(bf_kernel* kernel, const uint32_t* offsets, const uint32_t* values, uint32_t count) {
    return reset_on_fault(kernel, [&] {
        for (uint32_t index = 0; index < count; ++index) kernel->check_offset(offsets[index]);
        for (uint32_t index = 0; index < count; ++index) kernel->write(offsets[index], values[index]);
    });
}

int bf_read_registers(bf_kernel* kernel, const uint32_t* offsets, uint32_t* values, uint32_t count) {
    return reset_on_fault(kernel, [&] {
        for (uint32_t index = 0; index < count; ++index) kernel->check_offset(offsets[index]);
        for (uint32_t index = 0; index < count; ++index) values[index] = kernel->read(offsets[index]);
    });
}

int bf_start(bf_kernel* kernel, const uint64_t* buffers, uint32_t count) {
    return reset_on_fault(kernel, [&] {
        Buffers job;
        for (uint32_t index = 0; index < count; ++index)
            job[buffers[index]] = kernel->device->memory.starting_at(buffers[index]);
        kernel->start(std::move(job));
    });
}

int bf_wait(bf_kernel* kernel, uint64_t max_cycles) {
    bool done = false;
    const int status = reset_on_fault(kernel, [&] { done = kernel->wait(max_cycles); });
    return status == BF_OK && !done ? BF_RUNNING : status;
}

int bf_counters(bf_kernel* kernel, uint64_t* cycles, bf_traffic* reads, bf_traffic* writes) {
    return guarded(kernel, [&] { kernel->counters(cycles, reads, writes); });
}

int bf_sim_bus_error(bf_device* device, uint64_t address, uint64_t bytes, int on_reads, int on_writes) {
    return guarded(device, [&] {
        Disturbances& asked = device->disturbances;
        asked.error_address = address, asked.error_bytes = bytes;
        asked.error_on_reads = on_reads, asked.error_on_writes = on_writes;
    });
}

int bf_sim_stalls(bf_device* device, double probability) {
    return guarded(device, [&] {
        if (!(probability >= 0 && probability < 1))
            fail(BF_BAD_ARGUMENT, "the probability of a stall must be at least 0 and below 1, not %g", probability);
        device->disturbances.stall_in_4096 = 4096 * probability;
    });
}

int bf_sim_latency(bf_device* device, uint64_t cycles, uint64_t ports) {
    return guarded(device, [&] { device->disturbances.latency = cycles, device->disturbances.late_ports = ports; });
}

int bf_sim_quiet_work(bf_device* device, int allowed) {
    return guarded(device, [&] { device->disturbances.quiet_work = allowed; });
}

int bf_sim_hang_cycles(bf_device* device, uint64_t cycles) {
    return guarded(device, [&] { device->disturbances.hang_cycles = cycles; });
}

int bf_sim_measure(bf_device* device, uint32_t beat_bytes, const bf_master* masters, bf_measurement* results,
                   uint32_t count) {
    return guarded(
        device, [&] { measure(device->settings, device->memory.capacity(), beat_bytes, {masters, count}, results); });
}
