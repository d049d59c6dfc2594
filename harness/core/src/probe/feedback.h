// Part of the server of a sanitized probe: which branches a request took, and what its comparisons compared.
// They go to the file that PINPROOF_FEEDBACK names, whose layout feedback.rs mirrors.
#pragma once

#include "probe.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

extern "C" const char __executable_start[], edata[];

namespace pinproof::feedback {

constexpr size_t file_bytes = size_t(16) << 20, addresses_at = size_t(8) << 20, most_branches = size_t(1) << 20;
constexpr uint32_t places = 1 << 14, most_comparisons = 4096, most_words = 256, word_bytes = 31;

struct header {
    uint16_t wants_words, is_told;
    uint32_t branches, comparisons, words;
};

// Of all that one place in the code compared, the nearest miss.
struct comparison {
    uint32_t site;
    uint8_t bytes, was_equal, has_missed;
    uint64_t operands[2];
};

struct word {
    uint8_t size;
    char text[word_bytes];
};

// All of this is in use before any constructor has run.
inline header * shared;
inline uint8_t * counters;
inline size_t branches;
inline const uintptr_t * addresses;
inline comparison table[places];
inline uint16_t touched[most_comparisons];
inline std::atomic<uint32_t> touched_count;
inline word words[most_words][2];
inline bool wants_words, is_watching;

inline void compare(uint32_t site, uint8_t bytes, uint64_t left, uint64_t right) {
    uint32_t place = site * 0x9e3779b1u >> 18;
    for (; table[place].site != site; place = (place + 1) % places) {
        if (table[place].site == 0) {
            const uint32_t count = touched_count.fetch_add(1, std::memory_order_relaxed);
            if (count >= most_comparisons) {
                return;
            }
            touched[count] = uint16_t(place);
            table[place] = {site, bytes, false, false, {}};
            break;
        }
    }
    comparison & known = table[place];
    const auto apart = [](uint64_t one, uint64_t other) { return std::min(one - other, other - one); };
    if (left == right) {
        known.was_equal = true;
    } else if (!known.has_missed || apart(left, right) < apart(known.operands[0], known.operands[1])) {
        known = {site, bytes, known.was_equal, true, {left, right}};
    }
}

// A library compares only as much as the shorter text has, but a literal can be read to its end.
inline void compare_words(const char * left, const char * right, size_t most, bool is_equal) {
    if (!wants_words || is_equal) {
        return;
    }
    word pair[2] = {};
    uint64_t digest = 0;
    for (int side : {0, 1}) {
        const char * text = side ? right : left;
        const size_t size = text >= __executable_start && text + word_bytes < edata ? word_bytes : most;
        for (word & own = pair[side]; own.size < std::min<size_t>(size, word_bytes) && text[own.size]; own.size++) {
            digest = digest * 31 + uint8_t(own.text[own.size] = text[own.size]);
        }
    }
    std::copy_n(pair, 2, words[mix(digest) % most_words]);
}

inline void open_file() {
    const char * path = std::getenv("PINPROOF_FEEDBACK");
    if (!path) {
        return;
    }
    void * memory = mmap(nullptr, file_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
    if (memory == MAP_FAILED || branches > most_branches) {
        fail("cannot share its coverage");
    }
    shared = static_cast<header *>(memory);
    shared->branches = uint32_t(branches);
    for (size_t branch = 0; branch < branches; branch++) {
        static_cast<uint64_t *>(memory)[addresses_at / sizeof(uint64_t) + branch] = addresses[2 * branch];
    }
}

inline void begin() {
    if (!shared) {
        return;
    }
    std::memset(counters, 0, branches);
    for (uint32_t count = std::min(touched_count.exchange(0), most_comparisons); count > 0; count--) {
        table[touched[count - 1]].site = 0;
    }
    if (shared->wants_words) {
        std::memset(words, 0, sizeof words);
    }
    wants_words = shared->wants_words;
    is_watching = true;
    shared->is_told = false;
}

inline void tell() {
    shared->is_told = true;
    shared->words = wants_words ? most_words : 0;
    shared->comparisons = std::min(touched_count.load(), most_comparisons);
    char * next = reinterpret_cast<char *>(shared + 1);
    std::memcpy(next, counters, branches);
    comparison * list = reinterpret_cast<comparison *>(next + (branches + 7) / 8 * 8);
    for (uint32_t place = 0; place < shared->comparisons; place++) {
        list[place] = table[touched[place]];
    }
    std::memcpy(list + shared->comparisons, words, shared->words * sizeof words[0]);
}

inline void end() {
    if (is_watching && !shared->is_told) {
        tell();
    }
    is_watching = wants_words = false;
}

}  // namespace pinproof::feedback

#define PINPROOF_SITE uint32_t(uintptr_t(__builtin_return_address(0)))
#define PINPROOF_TRACE(name, type)                                             \
    void __sanitizer_cov_trace_##name(type left, type right) {                 \
        pinproof::feedback::compare(PINPROOF_SITE, sizeof(type), left, right); \
    }

// A probe may serve a request in a child of its own, which alone knows what ran.
extern "C" void _exit(int status) {
    if (pinproof::feedback::is_watching) {
        pinproof::feedback::tell();
    }
    syscall(SYS_exit_group, status);
    __builtin_unreachable();
}

// What clang's instrumentation calls. Each unit announces the whole program's counters.
extern "C" {

void __sanitizer_cov_8bit_counters_init(uint8_t * start, uint8_t * end) {
    pinproof::feedback::counters = start;
    pinproof::feedback::branches = size_t(end - start);
}

void __sanitizer_cov_trace_pc_guard_init(uint32_t * start, uint32_t * end) {
    if (!pinproof::feedback::counters) {
        uint8_t * counters = static_cast<uint8_t *>(std::calloc(size_t(end - start), 1));
        __sanitizer_cov_8bit_counters_init(counters, counters + (end - start));
        std::for_each(start, end, [start](uint32_t & guard) { guard = uint32_t(&guard - start); });
    }
}

void __sanitizer_cov_trace_pc_guard(uint32_t * guard) {
    uint8_t & counter = pinproof::feedback::counters[*guard];
    counter += counter < UINT8_MAX;
}

void __sanitizer_cov_pcs_init(const uintptr_t * start, const uintptr_t *) {
    pinproof::feedback::addresses = start;
}

PINPROOF_TRACE(cmp1, uint8_t)
PINPROOF_TRACE(cmp2, uint16_t)
PINPROOF_TRACE(cmp4, uint32_t)
PINPROOF_TRACE(cmp8, uint64_t)
PINPROOF_TRACE(const_cmp1, uint8_t)
PINPROOF_TRACE(const_cmp2, uint16_t)
PINPROOF_TRACE(const_cmp4, uint32_t)
PINPROOF_TRACE(const_cmp8, uint64_t)

// `cases` holds their number, their width in bits, and their values in order. The two around the value count.
void __sanitizer_cov_trace_switch(uint64_t value, uint64_t * cases) {
    const uint64_t *first = cases + 2, *end = first + cases[0], *above = std::lower_bound(first, end, value);
    for (const uint64_t * each = std::max(first, above - 1); each <= above && each < end; each++) {
        pinproof::feedback::compare(PINPROOF_SITE ^ uint32_t(each - first) << 26, uint8_t(cases[1] / 8), *each, value);
    }
}

void __sanitizer_weak_hook_memcmp(void *, const char * left, const char * right, size_t size, int result) {
    pinproof::feedback::compare_words(left, right, size, result == 0);
}

void __sanitizer_weak_hook_strncmp(void *, const char * left, const char * right, size_t size, int result) {
    pinproof::feedback::compare_words(left, right, size, result == 0);
}

void __sanitizer_weak_hook_strcmp(void *, const char * left, const char * right, int result) {
    pinproof::feedback::compare_words(left, right, SIZE_MAX, result == 0);
}

void __sanitizer_weak_hook_strstr(void *, const char * text, const char * part, char * result) {
    pinproof::feedback::compare_words(text, part, SIZE_MAX, result != nullptr);
}

}  // extern "C"
