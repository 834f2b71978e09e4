/* A C program's view of the device: copies 100 beats with the test kernel. Arguments: settings, kernel library. */
#include <stdio.h>
#include <string.h>

#include "device.h"

#define EXPECT(call, status) \
    if ((call) != (status)) return printf("line %d: %s\n", __LINE__, bf_last_error()), 1

int main(int argc, char** argv) {
    bf_device* device;
    bf_kernel* kernel;
    bf_traffic reads[3];
    const uint32_t ports[] = {0, 1, 2};
    uint64_t buffers[2], cycles;
    double given[800], copied[800];
    for (int index = 0; index < 800; ++index) given[index] = index / 7.0;

    EXPECT(argc, 3);
    EXPECT(bf_open("nonsense", &device), BF_BAD_ARGUMENT);
    EXPECT(bf_open(argv[1], &device), BF_OK);
    EXPECT(bf_allocate(device, UINT64_MAX, 0, buffers), BF_NO_MEMORY);
    EXPECT(bf_allocate(device, 1, 32, buffers), BF_BAD_ARGUMENT);
    for (int channel = 0; channel < 2; ++channel)
        EXPECT(bf_allocate(device, sizeof given, channel, buffers + channel), BF_OK);
    EXPECT(bf_copy_in(device, buffers[0] + 1, given, sizeof given), BF_BAD_ARGUMENT);
    EXPECT(bf_copy_in(device, buffers[0], given, sizeof given), BF_OK);
    EXPECT(bf_open_kernel(device, "./absent.so", ports, 3, &kernel), BF_BAD_ARGUMENT);
    EXPECT(bf_open_kernel(device, argv[2], ports, 2, &kernel), BF_BAD_ARGUMENT);
    EXPECT(bf_open_kernel(device, argv[2], ports, 3, &kernel), BF_OK);

    const uint32_t offsets[] = {0x40, 0x48, 0x50, 0x54, 0x58, 0x60, 0x64};
    const uint32_t values[] = {buffers[0], buffers[1], UINT32_MAX, UINT32_MAX, 100, 4, 3};
    EXPECT(bf_write_registers(kernel, offsets, values, 7), BF_OK);
    EXPECT(bf_start(kernel, buffers, 2), BF_OK);
    EXPECT(bf_wait(kernel, 10), BF_RUNNING);
    EXPECT(bf_free(device, buffers[0]), BF_OK); /* the job keeps it */
    EXPECT(bf_free(device, buffers[0]), BF_BAD_ARGUMENT);
    EXPECT(bf_wait(kernel, 10000), BF_OK);
    EXPECT(bf_counters(kernel, &cycles, reads, NULL), BF_OK);
    EXPECT(bf_copy_out(device, buffers[1], copied, sizeof copied), BF_OK);
    EXPECT(memcmp(given, copied, sizeof given), 0);
    bf_close(device);
    printf("%ld bytes\n", (long)reads[0].bytes);
    return 0;
}
