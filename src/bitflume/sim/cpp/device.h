/* bitflume's device interface: one memory, and kernels with ap_ctrl_hs registers that read and write it.
 *
 * Buffers are named by their device address. Calls on one device must not overlap in time. Every call that returns
 * an int gives a bf_status; after a negative one, bf_last_error() says why. */
#ifndef BITFLUME_DEVICE_H
#define BITFLUME_DEVICE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct bf_device bf_device;
typedef struct bf_kernel bf_kernel;

enum bf_status {
    BF_OK = 0,
    BF_RUNNING = 1,       /* bf_wait reached its limit; the job goes on */
    BF_BAD_ARGUMENT = -1, /* nothing was changed */
    BF_NO_MEMORY = -2,    /* on the card or on the host */
    BF_FAULT = -3         /* the kernel broke a rule or hung, and has been reset */
};

/* Cycles count from the job's start. They are -1 where no beat has moved. */
typedef struct bf_traffic {
    int64_t bytes; /* reads: whole beats; writes: bytes with their strobe set */
    int64_t bursts;
    int64_t first_cycle;
    int64_t last_cycle;
} bf_traffic;

/* The calling thread's last failure; valid until its next. */
const char* bf_last_error(void);

/* `settings` selects the card: words of the form key=value. */
int bf_open(const char* settings, bf_device** device);
/* Also closes the device's kernels and frees its buffers. */
void bf_close(bf_device* device);

/* Takes the lowest free 4 KB-aligned range that starts in `channel`. It may run on into the next channels. */
int bf_allocate(bf_device* device, uint64_t bytes, uint32_t channel, uint64_t* address);
int bf_free(bf_device* device, uint64_t address);
/* The range may be any part of one buffer. */
int bf_copy_in(bf_device* device, uint64_t address, const void* data, uint64_t bytes);
int bf_copy_out(bf_device* device, uint64_t address, void* data, uint64_t bytes);

/* Loads and resets the kernel built at `path`. ports[k] is the card's port for its m_axi_k. */
int bf_open_kernel(bf_device* device, const char* path, const uint32_t* ports, uint32_t count, bf_kernel** kernel);
void bf_close_kernel(bf_kernel* kernel);
/* Ends any job. Argument registers return to their reset values. */
int bf_reset(bf_kernel* kernel);

int bf_write_registers(bf_kernel* kernel, const uint32_t* offsets, const uint32_t* values, uint32_t count);
int bf_read_registers(bf_kernel* kernel, const uint32_t* offsets, uint32_t* values, uint32_t count);

/* Sets ap_start. The job may touch only the listed buffers. */
int bf_start(bf_kernel* kernel, const uint64_t* buffers, uint32_t count);
/* Waits for ap_done, for at most `max_cycles` more. */
int bf_wait(bf_kernel* kernel, uint64_t max_cycles);
/* Of the running or last job. `reads` and `writes` have an element for each m_axi port, or are NULL. */
int bf_counters(bf_kernel* kernel, uint64_t* cycles, bf_traffic* reads, bf_traffic* writes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
