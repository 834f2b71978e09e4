/* What only the simulated device offers: faults for tests, and traffic without a kernel. */
#ifndef BITFLUME_SIMULATOR_H
#define BITFLUME_SIMULATOR_H

#include "device.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Beats that overlap the range are answered with SLVERR. Replaces the last range; zero bytes ends the errors. */
int bf_sim_bus_error(bf_device* device, uint64_t address, uint64_t bytes, int on_reads, int on_writes);
/* Each AXI channel pauses in each cycle with this probability, below 1. */
int bf_sim_stalls(bf_device* device, double probability);
/* The card's ports whose bits are set answer so many cycles later. */
int bf_sim_latency(bf_device* device, uint64_t cycles, uint64_t ports);
/* A job has hung once no port has moved anything for this long. */
int bf_sim_hang_cycles(bf_device* device, uint64_t cycles);
/* If `allowed`, such a job has hung only if its kernel has also come back to a state that it was in. */
int bf_sim_quiet_work(bf_device* device, int allowed);

/* A synthetic master. It takes read data and offers write data as fast as the port allows. */
typedef struct bf_master {
    uint64_t base, span; /* the addresses it covers */
    uint64_t stride;     /* from burst to burst; 0 draws them at random */
    uint32_t port, writes, bursts, burst_bytes, ids, outstanding;
    uint32_t gap_cycles; /* bursts are issued no closer than their beats plus this */
    uint32_t interleave; /* so many streams take turns, each in its own part of the span */
    uint32_t stalled;    /* never takes or offers data */
} bf_master;

typedef struct bf_measurement {
    double cycles;         /* until its last response */
    double median_latency; /* from a request to its first beat or its response */
    double reordered;      /* bursts that ended before an earlier one */
} bf_measurement;

/* Runs the masters together on a fresh timing model, until those not stalled are done or none makes progress. */
int bf_sim_measure(bf_device* device, uint32_t beat_bytes, const bf_master* masters, bf_measurement* results,
                   uint32_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
