// What a suite's probe implements, and how it reads requests and writes replies.
// Both use borsh's layout: little-endian numbers, a 32-bit count before a list, one byte for a variant.
#pragma once

#include <sys/time.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

namespace pinproof {

// Ends the whole probe. For faults of our own, which must never be taken for a result of the subject.
[[noreturn]] void fail(const char * why);

// Ends the request as a crash of the subject, for a cause that no signal tells.
[[noreturn]] void end_case(const char * cause);

class reader {
public:
    reader(const char * start, size_t size) : next(start), end(start + size) {}

    const char * take(size_t size) {
        if (size > size_t(end - next)) {
            fail("a request ends early");
        }
        next += size;
        return next - size;
    }

    template <typename T>
    T read() {
        T value;
        std::memcpy(&value, take(sizeof value), sizeof value);
        return value;
    }

    bool done() const { return next == end; }
    uint8_t tag() { return read<uint8_t>(); }
    bool flag() { return tag() != 0; }
    uint32_t u32() { return read<uint32_t>(); }
    int32_t i32() { return read<int32_t>(); }
    float f32() { return read<float>(); }

    std::string text() {
        const size_t size = u32();
        return std::string(take(size), size);
    }

    template <typename T>
    std::vector<T> list() {
        std::vector<T> items(u32());
        for (T & item : items) {
            item = read<T>();
        }
        return items;
    }

    std::vector<std::string> texts() {
        std::vector<std::string> items(u32());
        for (std::string & item : items) {
            item = text();
        }
        return items;
    }

private:
    const char * next;
    const char * end;
};

// Appends to the reply. What was written survives a crash of the subject.
void write_bytes(const void * data, size_t size);

template <typename T>
void write(T value) {
    write_bytes(&value, sizeof value);
}

template <typename T>
void write_list(const T * items, size_t count) {
    write(uint32_t(count));
    write_bytes(items, count * sizeof(T));
}

inline void write_text(const std::string & text) {
    write_list(text.data(), text.size());
}

// While one lives, the request's time limits stand still. For work that is not the subject's.
class stopped_clock {
public:
    stopped_clock();
    ~stopped_clock();

private:
    itimerval cpu_left, wall_left;
};

// For `start` of a probe that bounds its memory in another way.
void lift_memory_limit();

// Scrambles a number, for expanding seeds and for digests.
inline uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9u;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebu;
    return value ^ (value >> 31);
}

// Called once, before any request. Returns the features found, separated by spaces.
std::string start(const std::vector<std::string> & arguments);

// Runs one request. Exceptions, crashes and hangs are the server's business.
void serve(reader & request);

}  // namespace pinproof
