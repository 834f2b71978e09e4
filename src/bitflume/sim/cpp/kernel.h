// One Verilated kernel on the device: its clock, its AXI4-Lite master and its jobs.
#pragma once
#include "port.h"

namespace bitflume {

class Kernel {
  public:
    Kernel(const Settings& settings, const Disturbances& disturbances, const char* path, std::vector<unsigned> ports);

    void reset();
    void check_offset(uint32_t offset) const;
    void write(uint32_t offset, uint32_t value);
    uint32_t read(uint32_t offset);
    void start(Buffers buffers);
    bool wait(uint64_t max_cycles);  // true once done
    void counters(uint64_t* cycles, bf_traffic* reads, bf_traffic* writes) const;

  private:
    void clock();
    void tick();
    void tick_control(int64_t since, uint32_t offset);
    void poll(bool again);
    void stop_polling();
    void note_status(uint32_t status);
    void check_for_hang();
    bool goes_round(int64_t active);
    std::string unfinished() const;

    const Settings& settings;
    const Disturbances& disturbances;
    const std::vector<unsigned> card_ports;
    std::unique_ptr<void, int (*)(void*)> library;
    std::unique_ptr<Model> model;
    std::unique_ptr<Timing> timing;
    std::vector<Port> ports;
    Buffers job;

    // The control inputs that the kernel sees in this cycle; `model->to_control` holds those of the next.
    ToControl driven{};
    unsigned polls_open = 0;
    enum { IDLE, RUNNING, DONE } state = IDLE;
    int64_t now = 0, write_taken = 0, started = 0, ended = 0, last_poll = 0;
    std::string earlier_state;
    int64_t earlier_cycle = -1;
};

}  // namespace bitflume
