// Streams arrays of operands through one operator of the bank in bulk.py, one set a cycle.
#include <cstdint>
#include <stdexcept>

#include "Vkernel.h"

// The shared run-time library leaves these to its driver. Exported Verilog calls none of them.
void vl_fatal(const char*, int, const char*, const char* message) { throw std::runtime_error(message); }
void vl_stop(const char* file, int line, const char* scope) { vl_fatal(file, line, scope, "$stop"); }
void vl_finish(const char* file, int line, const char* scope) { vl_fatal(file, line, scope, "$finish"); }

extern "C" __attribute__((visibility("default"))) void run(int choice, int latency, int count, const uint64_t* operands,
                                                           uint64_t* results) {
    VerilatedContext context;
    context.threads(1);
    context.randReset(2);  // operators have no reset, so what they power up with must not matter
    context.randSeed(1);
    Vkernel bank{&context};
    bank.choice = choice;
    for (int cycle = 0; cycle < count + latency; ++cycle) {
        if ((bank.enable = cycle < count)) {
            bank.a = operands[cycle];
            bank.b = operands[count + cycle];
            bank.c = operands[2 * count + cycle];
        }
        bank.clk = 0;
        bank.eval();
        if (cycle >= latency) results[cycle - latency] = bank.result;
        bank.clk = 1;
        bank.eval();
    }
}
