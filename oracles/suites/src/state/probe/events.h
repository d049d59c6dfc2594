// The events of a reply, as trace.rs reads them.
#pragma once

#include "case.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace pinproof::tell {

enum class event : uint8_t { step, setting, answer, broken, logits, saved };

// Ends a history whose state nobody can know any more.
struct ended {};

inline void step(uint32_t number) {
    write(event::step);
    write(number);
}

inline void texts(event kind, const std::string & first, const std::string & second) {
    write(kind);
    write_text(first);
    write_text(second);
}

inline void setting(const char * name, const std::string & value) {
    texts(event::setting, name, value);
}

inline void answer(const char * name, const std::string & value) {
    texts(event::answer, name, value);
}

[[noreturn]] inline void broken(const char * how, const std::string & detail = "") {
    texts(event::broken, how, detail);
    throw ended();
}

inline void logits(const std::vector<float> & warm, const std::vector<float> & cold, float bound) {
    constexpr size_t told = 96;
    double apart = 0, length = 0;
    for (size_t token = 0; token < warm.size(); token++) {
        apart += double(warm[token] - cold[token]) * (warm[token] - cold[token]);
        length += double(cold[token]) * cold[token];
    }
    const float error = float(std::sqrt(apart / length) / bound);
    if (!std::isfinite(error)) {
        broken("gives logits that are not numbers");
    }
    write(event::logits);
    write(error);
    write(bound);
    write_list(warm.data(), std::min(told, warm.size()));
    if (error > 1) {
        throw ended();
    }
}

inline void saved(bool is_whole, const bytes & blob, bool with_bytes) {
    write(event::saved);
    write(is_whole);
    write(uint64_t(blob.size()));
    write(uint64_t(std::hash<std::string_view>()({reinterpret_cast<const char *>(blob.data()), blob.size()})));
    write_list(blob.data(), with_bytes ? blob.size() : 0);
}

}  // namespace pinproof::tell
