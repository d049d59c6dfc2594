// Memory for pools and tensors. It is shared with the supervisor, so it outlives a worker and is not copied.
#pragma once

#include "probe.h"

#include <sys/mman.h>
#include <unistd.h>

namespace pinproof {

// Whole pages, so that each can be protected alone. Bytes from `size` to `room` must stay as they were filled.
struct region {
    uint8_t * start;
    size_t size, room;
};

class arena {
public:
    // Made in the memory that it hands out.
    static arena & reserve(size_t capacity) {
        void * memory =
            mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED) {
            fail("cannot reserve memory for tensors");
        }
        return *new (memory) arena(capacity);
    }

    region take(size_t size, size_t margin = 0) {
        const size_t room = (size + margin + page - 1) / page * page;
        if (room > capacity - used) {
            fail("a case needs more memory than the probe has");
        }
        used += room;
        return {reinterpret_cast<uint8_t *>(this) + used - room, size, room};
    }

    template <typename T>
    T * take_array(size_t count) {
        return reinterpret_cast<T *>(take(count * sizeof(T)).start);
    }

    size_t mark() const { return used; }
    void release_to(size_t mark) { used = mark; }
    void release_all() { used = page; }

private:
    explicit arena(size_t capacity) : capacity(capacity) {}

    const size_t page = size_t(sysconf(_SC_PAGESIZE)), capacity;
    size_t used = page;
};

inline bool is_filled_with(const uint8_t * bytes, size_t size, uint8_t value) {
    return size == 0 || (bytes[0] == value && std::memcmp(bytes, bytes + 1, size - 1) == 0);
}

inline uint64_t digest(const void * data, size_t size) {
    const uint8_t * bytes = static_cast<const uint8_t *>(data);
    uint64_t state = size, word = 0;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        std::memcpy(&word, bytes, sizeof word);
        state = (state ^ word) * 0x9e3779b97f4a7c15u;
        state ^= state >> 32;
    }
    std::memcpy(&word, bytes, size);
    return mix(state ^ word);
}

}  // namespace pinproof
