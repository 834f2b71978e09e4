// Compiled into each kernel's library: presents the Verilated wrapper as a Model.
#include <stdexcept>
#include <string>
#include <utility>

#include "Vkernel.h"
#include "Vkernel__Syms.h"
#include "wires.h"

namespace {

std::string located(const char* file, int line, const char* message) {
    return std::string(file ? file : "") + ":" + std::to_string(line) + ": " + message;
}

thread_local const char *stopped_file, *stopped_by;
thread_local int stopped_line;

}  // namespace

// Verilator's own handlers would end the host's process. After a stop the cycle completes, so that a reset can follow.
void vl_stop(const char* file, int line, const char*) {
    stopped_file = file, stopped_line = line, stopped_by = "$stop";
}
void vl_finish(const char* file, int line, const char* scope) { vl_stop(file, line, scope), stopped_by = "$finish"; }
void vl_fatal(const char* file, int line, const char*, const char* message) {
    throw std::runtime_error(located(file, line, message));
}

namespace bitflume {
namespace {

struct RandomPowerUp : VerilatedContext {
    explicit RandomPowerUp(uint32_t seed) {
        threads(1);
        randReset(2);
        randSeed(static_cast<int>(seed % INT32_MAX) + 1);  // zero would ask for an unseeded run
    }
};

class Adapter final : public Model {
    RandomPowerUp context;
    Vkernel top{&context};
    std::string failure;

    template <class Wires, class Signal>
    static Wires* view(Signal& signal) {
        static_assert(sizeof(Signal) == sizeof(Wires));
        return reinterpret_cast<Wires*>(&signal);
    }

  public:
    explicit Adapter(uint32_t seed) : context(seed) {
        to_control = view<ToControl>(top.to_control);
        from_control = view<FromControl>(top.from_control);
        to_masters = view<ToMaster>(top.to_masters[0]);
        from_masters = view<FromMaster>(top.from_masters[0]);
        masters = sizeof top.to_masters / sizeof(ToMaster);
        state = {reinterpret_cast<const char*>(top.rootp->vlSymsp), sizeof(Vkernel__Syms)};
    }

    ~Adapter() override {
        Verilated::threadContextp(&context);
#ifdef VERILATOR_VERILATED_COV_H_  // only in a build that measures coverage
        static int closed;
        if (const char* folder = std::getenv("BITFLUME_COVERAGE"))
            context.coveragep()->write(folder + ("/" + std::to_string(reinterpret_cast<uintptr_t>(&closed))) + "-" +
                                       std::to_string(closed++));
#endif
    }

    // No logic hangs on the wrapper's inputs or on the falling edge, so only the second eval does any work.
    const char* clock() override try {
        Verilated::threadContextp(&context);
        top.clk = 0;
        top.eval_step();
        top.clk = 1;
        top.eval_step();
        if (!stopped_by) return nullptr;
        failure = located(stopped_file, stopped_line, std::exchange(stopped_by, nullptr));
        return failure.c_str();
    } catch (const std::exception& error) {
        failure = error.what();
        return failure.c_str();
    }
};

}  // namespace
}  // namespace bitflume

extern "C" __attribute__((visibility("default"))) bitflume::Model* bf_make_model(uint32_t seed) {
    return new bitflume::Adapter(seed);
}
