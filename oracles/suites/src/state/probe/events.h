// The events of a reply, as trace.rs reads them.
#pragma once

#include "case.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace pinproof::tell {

enum class event : uint8_t { step, setting, answer, broken, logits, saved, left_out };

// Ends a history whose state nobody can know any more.
struct ended {};

inline void step(uint32_t number) {
    write(event::step);
    write(number);
}

// For a step that the interface does not allow at its place.
inline void left_out() {
    write(event::left_out);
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

// `error` is the distance from a cold run, where there is one.
inline void logits(const std::vector<float> & all, std::optional<float> error, float bound) {
    constexpr size_t told = 96;
    if (!std::isfinite(error.value_or(0) + all[0])) {
        broken("gives logits that are not numbers");
    }
    write(event::logits);
    write(error.has_value());
    if (error) {
        write(*error / bound);
    }
    write(bound);
    write(uint32_t(told));
    for (size_t place = 0; place < told; place++) {
        write(all[place * all.size() / told]);
    }
    if (error > bound) {
        throw ended();
    }
}

inline void saved(bool is_whole, const bytes & blob) {
    constexpr size_t most_told = size_t(16) << 20;
    write(event::saved);
    write(is_whole);
    write(uint64_t(blob.size()));
    write(uint64_t(std::hash<std::string_view>()({reinterpret_cast<const char *>(blob.data()), blob.size()})));
    write_list(blob.data(), blob.size() <= most_told ? blob.size() : 0);
}

}  // namespace pinproof::tell
