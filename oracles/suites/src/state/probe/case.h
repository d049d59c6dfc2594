// A request, as case.rs and trace.rs lay it out.
#pragma once

#include "probe.h"

#include <array>
#include <optional>

namespace pinproof {

enum class family : uint8_t { plain, sliding_window, recurrent };
enum class cache_type : uint8_t { f16, f32, q8_0 };
enum class part : uint8_t { last, first, inner, all };
enum class clearing : uint8_t { with_data, cells_only, any_sequence };
enum class mistake : uint8_t { token, sequence, position };
enum class action : uint8_t {
    decode,
    fill,
    cancel,
    remove,
    copy,
    keep,
    shift,
    clear,
    save,
    restore,
    adapt,
    swap,
    share,
    misdecode,
    cut,
    divide,
    rewind,
    steer,
    reload
};

struct __attribute__((packed)) options {
    // If not, the next two name a tiny model.
    bool is_users;
    family kind;
    bool is_quantised;
    uint32_t n_ctx;
    uint8_t n_ubatch, n_seq_max;
    bool kv_unified, swa_full, flash_attn;
    cache_type type_k, type_v;
    bool mmap, mlock;
};

// For each adapter that is set, in halves.
using scales = std::array<std::optional<int8_t>, 2>;

using bytes = std::vector<uint8_t>;

// What holds for a whole history.
struct terms {
    int window;
    float bound;
    // What the other side saved, in order.
    std::vector<bytes> given_blobs;
};

inline terms read_terms(reader & request) {
    terms read = {request.i32(), request.f32(), {}};
    read.given_blobs.resize(request.u32());
    for (bytes & blob : read.given_blobs) {
        const size_t size = request.u32();
        const char * start = request.take(size);
        blob.assign(start, start + size);
    }
    return read;
}

template <typename T>
std::optional<T> read_optional(reader & request) {
    return request.flag() ? std::optional(request.read<T>()) : std::nullopt;
}

}  // namespace pinproof
