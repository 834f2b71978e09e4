/* Solves the system that `bitflume pack` wrote to DIR, and prints x.
 *
 *     solve DIR                           linked with -lbitflume_sim
 *     BITFLUME_XCLBIN=PATH solve DIR      linked with -lbitflume_xrt
 *
 * Exit status: 0 converged, 1 not converged, 2 failed. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

enum { MAX_BUFFERS = 256, MAX_CUS = 32, MAX_PORTS = 32, CONVERGED = 1, DAMAGED = 64 };

static const char* folder;
static bf_device* device;
static bf_kernel* kernel;
static uint64_t addresses[MAX_BUFFERS];
static uint32_t buffers;
static struct { uint64_t address, bytes; } vectors[MAX_CUS];
static uint32_t status_at, outcome_at, iterations_at, norm_at;

static void require(int condition, const char* what, const char* detail) {
    if (condition) return;
    fprintf(stderr, "solve: %s%s\n", what, detail);
    exit(2);
}

static void check(int status) { require(status >= 0, "", bf_last_error()); }

static FILE* open_in_folder(const char* name, const char* suffix) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s%s", folder, name, suffix);
    FILE* file = fopen(path, "rb");
    require(file != NULL, "cannot open ", path);
    return file;
}

static void* read_image(const char* name, uint64_t bytes) {
    FILE* file = open_in_folder(name, ".bin");
    void* data = malloc(bytes);
    require(data && fread(data, 1, bytes, file) == bytes && fgetc(file) == EOF, "the wrong size: ", name);
    fclose(file);
    return data;
}

static void write_register(uint32_t offset, uint32_t value) { check(bf_write_registers(kernel, &offset, &value, 1)); }

static uint32_t read_register(uint32_t offset) {
    uint32_t value;
    check(bf_read_registers(kernel, &offset, &value, 1));
    return value;
}

static void load_buffer(const char* name, uint32_t channel, uint64_t bytes, uint32_t offset) {
    require(buffers < MAX_BUFFERS, "too many buffers", "");
    void* image = read_image(name, bytes);
    uint64_t* address = &addresses[buffers++];
    check(bf_allocate(device, bytes, channel, address));
    check(bf_copy_in(device, *address, image, bytes));
    free(image);
    write_register(offset, (uint32_t)*address);
    write_register(offset + 4, (uint32_t)(*address >> 32));
    unsigned cu;
    if (sscanf(name, "vectors_%u", &cu) == 1 && cu < MAX_CUS) vectors[cu].address = *address, vectors[cu].bytes = bytes;
}

static void note_result(const char* name, uint32_t offset) {
    if (!strcmp(name, "status")) status_at = offset;
    if (!strcmp(name, "outcome")) outcome_at = offset;
    if (!strcmp(name, "iterations")) iterations_at = offset;
    if (!strcmp(name, "norm")) norm_at = offset;
}

static double element(const void* data, uint64_t index, uint32_t size) {
    union { float single; double full; } value;
    memcpy(&value, (const char*)data + index * size, size);
    return size == sizeof value.single ? value.single : value.full;
}

static void print_x(const char* name, uint64_t rows, uint32_t size, int shift) {
    uint32_t(*places)[2] = read_image(name, rows * sizeof *places);
    void* memory[MAX_CUS] = {0};
    for (int cu = 0; cu < MAX_CUS && vectors[cu].bytes; ++cu) {
        require((memory[cu] = malloc(vectors[cu].bytes)) != NULL, "out of memory", "");
        check(bf_copy_out(device, vectors[cu].address, memory[cu], vectors[cu].bytes));
    }
    for (uint64_t row = 0; row < rows; ++row) {
        const uint32_t cu = places[row][0], index = places[row][1];
        require(cu < MAX_CUS && memory[cu] && index < vectors[cu].bytes / size, "a place outside the buffers in ", name);
        printf("%.17g\n", ldexp(element(memory[cu], index, size), shift));
    }
}

int main(int argc, char** argv) {
    require(argc == 2, "usage: solve DIR", "");
    folder = argv[1];
    FILE* job = open_in_folder("job.txt", "");
    char line[4096], path[4096], name[64], places[64];
    uint32_t format, count, channel, offset, value, size = 0, ports[MAX_PORTS];
    uint64_t bytes, rows = 0;
    int shift = 0;
    double b_norm = 1;
    const int found = fscanf(job, "bitflume-job %u kernel %63s %u card %4095[^\r\n] ", &format, name, &count, line);
    require(found == 4 && format == 1 && count <= MAX_PORTS, "job.txt is not a finished job of format 1", "");
    for (uint32_t port = 0; port < count; ++port) ports[port] = port;
    snprintf(path, sizeof path, "%s/%s.so", folder, name);
    check(bf_open(line, &device));
    check(bf_open_kernel(device, path, ports, count, &kernel));

    while (fgets(line, sizeof line, job)) {
        if (sscanf(line, "buffer %63s %u %" SCNu64 " %x", name, &channel, &bytes, &offset) == 4)
            load_buffer(name, channel, bytes, offset);
        else if (sscanf(line, "register %*s %x %x", &offset, &value) == 2)
            write_register(offset, value);
        else if (sscanf(line, "result %63s %x", name, &offset) == 2)
            note_result(name, offset);
        else
            require(sscanf(line, "x %63s %" SCNu64 " %u %d %lg", places, &rows, &size, &shift, &b_norm) == 5,
                    "cannot read this line of job.txt: ", line);
    }
    require(size == sizeof(float) || size == sizeof(double), "job.txt is cut short", "");

    check(bf_start(kernel, addresses, buffers));
    check(bf_wait(kernel, UINT64_MAX));
    const uint32_t status = read_register(status_at);
    snprintf(line, sizeof line, "%#" PRIx32, status);
    require(!(status & DAMAGED), "a program does not match its checksum: pack again", "");
    require(status == 0, "the kernel failed with the status ", line);
    const uint32_t outcome = read_register(outcome_at), norm[] = {read_register(norm_at), read_register(norm_at + 4)};
    const char* meanings[] = {"running", "converged", "reached the limit", "indefinite", "singular", "overflowed"};
    fprintf(stderr, "%s after %u iterations; the recurrence's residual is %.3g\n", meanings[outcome % 6],
            read_register(iterations_at), sqrt(element(norm, 0, size)) / b_norm);
    print_x(places, rows, size, shift);
    bf_close(device);
    return outcome != CONVERGED;
}
