// Small parts that the whole core uses.
#pragma once
#include <charconv>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <string>
#include <vector>

#include "device.h"

namespace bitflume {

struct Failure {
    bf_status status;
    std::string message;
};

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] inline void fail(bf_status status, const char* format, ...) {
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    throw Failure{status, message};
}

// SplitMix64: fast enough to fill buffers, and the same on every standard library.
struct Random {
    uint64_t state;
    uint64_t operator()() {
        uint64_t bits = state += 0x9E3779B97F4A7C15;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
        return bits ^ bits >> 31;
    }
};

// Words of the form key=number, separated by spaces.
class Settings {
    std::string text;

  public:
    explicit Settings(const char* words) : text(std::string(" ") + words) {}
    bool has(const char* key) const { return find(key) != std::string::npos; }
    double operator[](const char* key) const {
        if (!has(key)) fail(BF_BAD_ARGUMENT, "the device's settings lack %s", key);
        const char* digits = text.c_str() + text.find('=', find(key)) + 1;
        double value = -1;
        std::from_chars(digits, text.c_str() + text.size(), value);
        if (!(value >= 0 && value <= UINT32_MAX)) fail(BF_BAD_ARGUMENT, "the setting %s is invalid", key);
        return value;
    }
    double at_least(double least, const char* key) const {
        if ((*this)[key] < least) fail(BF_BAD_ARGUMENT, "the setting %s must be at least %g", key, least);
        return (*this)[key];
    }

  private:
    size_t find(const char* key) const { return text.find(std::string(" ") + key + "="); }
};

// A queue that stops allocating once it has reached its working size.
template <class Item>
class Ring {
    std::vector<Item> items = std::vector<Item>(8);
    size_t mask = 7, head = 0, count = 0;

  public:
    size_t size() const { return count; }
    bool empty() const { return !count; }
    Item& operator[](size_t index) { return items[(head + index) & mask]; }
    Item& front() { return items[head & mask]; }
    void push(const Item& item) {
        if (count > mask) grow();
        (*this)[count++] = item;
    }
    Item pop() { return --count, items[head++ & mask]; }

  private:
    [[gnu::noinline]] void grow() {
        std::vector<Item> larger(2 * count);
        for (size_t index = 0; index < count; ++index) larger[index] = (*this)[index];
        items.swap(larger);
        head = 0;
        mask = items.size() - 1;
    }
};

// Objects at fixed addresses, used again as they were left.
template <class Item>
class Pool {
    std::deque<Item> items;
    std::vector<Item*> spare;

  public:
    Item* take() {
        if (spare.empty()) return &items.emplace_back();
        Item* item = spare.back();
        spare.pop_back();
        return item;
    }
    void give_back(Item* item) { spare.push_back(item); }
};

}  // namespace bitflume
