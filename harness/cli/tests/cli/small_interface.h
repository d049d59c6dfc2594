// One declaration of each kind that `abi` compares.
#pragma once

#include <stdint.h>

#ifdef LLAMA_SHARED
#define LLAMA_API __attribute__((visibility("default")))
#else
#define LLAMA_API
#endif
#define LLAMA_CALL

#define LLAMA_VERSION 2
#define LLAMA_NEXT_VERSION (LLAMA_VERSION + 1)
#define LLAMA_PAD(x) (((x) + 7) & ~7)

extern "C" {

typedef int32_t llama_token;

enum llama_mode {
    LLAMA_MODE_A,
    LLAMA_MODE_B,
};

struct llama_params {
    int32_t n_ctx;
    int32_t n_threads;
    enum llama_mode mode;
    bool use_mmap;
    bool use_mlock;
    const char * name;
    float scale;
};

typedef struct {
    uint32_t low : 3;
    uint32_t high : 5;
} llama_flags;

struct llama_table {
    void (*apply)(llama_token token);
};

LLAMA_API struct llama_params llama_default_params(void);
LLAMA_API int llama_range(int first, int last);
LLAMA_API void llama_reset(void);
LLAMA_API extern const int llama_level;

#ifdef _WIN32
LLAMA_API void llama_only_there(int);
#endif

static inline int llama_twice(int x) {
    return 2 * x;
}
}

struct llama_resetter {
    void operator()() { llama_reset(); }
};
