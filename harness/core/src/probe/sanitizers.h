// Part of the server of a sanitized probe: a sanitizer's report ends the request, as a crash would.
// Its cause is "report KIND" and the addresses of each stack, which reports.rs turns into a function's name.
#pragma once

#include <sys/resource.h>
#include <sys/syscall.h>
#include <semaphore.h>
#include <unistd.h>
#include <unwind.h>

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstring>

// A program has the functions of AddressSanitizer or those of ThreadSanitizer.
extern "C" {
__attribute__((weak)) const char * __asan_get_report_description();
__attribute__((weak)) int __tsan_get_report_data(void *, const char **, int *, int *, int * accesses, int *, int *,
                                                 int *, int *, void **, unsigned long);
__attribute__((weak)) int __tsan_get_report_mop(void *, unsigned long, int *, void **, int *, int *, int *, void **,
                                                unsigned long);
__attribute__((weak)) void __tsan_acquire(void *);
void __ubsan_get_current_report_data(const char **, const char **, const char **, unsigned *, unsigned *, char **);
void __sanitizer_set_death_callback(void (*)());
}

namespace pinproof::sanitizers {

constexpr int deepest = 24;
constexpr size_t cause_bytes = 1024;
// Instrumented frames are larger, and must not overflow the stack where plain ones would fit.
constexpr rlim_t stack_bytes = rlim_t(32) << 20;

// Where the cause goes, while a request is served.
inline std::atomic<char *> cause;
inline void (*exhaust)();

struct stack {
    void * frames[deepest] = {};
    int depth = 0;

    static stack here() {
        stack own;
        const auto step = [](_Unwind_Context * frame, void * into) {
            stack & own = *static_cast<stack *>(into);
            own.frames[own.depth++] = reinterpret_cast<void *>(_Unwind_GetIP(frame));
            return own.depth < deepest ? _URC_NO_REASON : _URC_END_OF_STACK;
        };
        _Unwind_Backtrace(step, &own);
        return own;
    }
};

// Returns if no request is being served, or another thread is ending it.
inline void end_request(const char * kind, std::initializer_list<stack> stacks) {
    char * const start = cause.exchange(nullptr);
    if (!start) {
        return;
    }
    char * next = start + std::snprintf(start, 64, "report %.50s", kind);
    for (const stack & each : stacks) {
        *next++ = ';';
        for (int place = 0; place < deepest && each.frames[place]; place++) {
            next += std::snprintf(next, 18, "%zx ", size_t(each.frames[place]));
        }
    }
    *next = 0;
    // The sanitizer's own exit would wait for locks that this thread holds.
    syscall(SYS_exit_group, 1);
}

// The limit on a worker's memory, which comes on top of the sanitizer's terabytes of shadow.
inline rlim_t start_worker(rlim_t memory_bytes, void (*when_exhausted)()) {
    exhaust = when_exhausted;
    // Every report ends the request before this is called, which leaves a refused mapping.
    __sanitizer_set_death_callback(when_exhausted);
    rlimit depth;
    getrlimit(RLIMIT_STACK, &depth);
    depth.rlim_cur = depth.rlim_max < stack_bytes ? depth.rlim_max : stack_bytes;
    setrlimit(RLIMIT_STACK, &depth);
    unsigned long pages = 0;
    FILE * sizes = std::fopen("/proc/self/statm", "r");
    const bool is_known = sizes && std::fscanf(sizes, "%*u %*u %*u %*u %*u %lu", &pages) == 1;
    if (sizes) {
        std::fclose(sizes);
    }
    const rlim_t mapped = pages * rlim_t(sysconf(_SC_PAGESIZE));
    return is_known && memory_bytes != RLIM_INFINITY ? mapped + 2 * memory_bytes : RLIM_INFINITY;
}

}  // namespace pinproof::sanitizers

// Signals stay the server's business, so a segfault is the same outcome as in a plain build.
#define PINPROOF_SANITIZER_OPTIONS "symbolize=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:print_summary=0"

extern "C" {

const char * __asan_default_options() {
    return PINPROOF_SANITIZER_OPTIONS
        ":detect_leaks=0:detect_odr_violation=0:malloc_context_size=0:quarantine_size_mb=4:max_allocation_size_mb=1024";
}

const char * __tsan_default_options() {
    return PINPROOF_SANITIZER_OPTIONS ":report_thread_leaks=0:report_signal_unsafe=0:detect_deadlocks=0";
}

const char * __ubsan_default_options() {
    return PINPROOF_SANITIZER_OPTIONS;
}

void __asan_on_error() {
    using namespace pinproof::sanitizers;
    const char * kind = __asan_get_report_description();
    if (exhaust && (!std::strcmp(kind, "out-of-memory") || !std::strcmp(kind, "allocation-size-too-big"))) {
        exhaust();
    }
    end_request(kind, {stack::here()});
}

// What it reports while the probe starts is no case's doing, and it reports each place only once.
void __ubsan_on_report() {
    using namespace pinproof::sanitizers;
    const char *kind, *message, *file;
    unsigned line, column;
    char * address;
    __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
    std::fprintf(stderr, "%s\n", message);
    end_request(kind, {stack::here()});
}

void __tsan_on_report(void * report) {
    using namespace pinproof::sanitizers;
    const char * kind;
    int accesses, unused;
    void * address;
    __tsan_get_report_data(report, &kind, &unused, &unused, &accesses, &unused, &unused, &unused, &unused, &address, 1);
    stack both[2] = {stack::here()};
    for (int place = 0; place < accesses && place < 2; place++) {
        both[place] = {};
        __tsan_get_report_mop(report, place, &unused, &address, &unused, &unused, &unused, both[place].frames, deepest);
    }
    end_request(kind, {both[0], both[1]});
}

// ThreadSanitizer knows the other ways to wait for a semaphore, and would take what follows this one for a race.
int sem_clockwait(sem_t * semaphore, clockid_t clock, const timespec * until) {
    const auto wait = reinterpret_cast<decltype(&sem_clockwait)>(dlsym(RTLD_NEXT, "sem_clockwait"));
    const int result = wait(semaphore, clock, until);
    if (result == 0 && __tsan_acquire) {
        __tsan_acquire(semaphore);
    }
    return result;
}

}  // extern "C"
