// What a timed run asks of the operating system.
#pragma once

#include "probe.h"

#include <alloca.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

namespace pinproof {

// Elapsed time. It can leave out what the thread spent ready to run while its core ran something else, which is
// most of a busy machine's noise. Sleeping and waiting for the disk still count.
class stopwatch {
public:
    explicit stopwatch(bool discounts_waiting)
        : statistics(discounts_waiting ? open("/proc/thread-self/schedstat", O_RDONLY) : -1) {}

    template <typename Work>
    void add(Work work) {
        const int64_t start = now();
        work();
        total += now() - start;
    }

    uint64_t take_nanoseconds() { return uint64_t(std::max<int64_t>(1, std::exchange(total, 0))); }
    bool discounts_waiting() const { return statistics >= 0; }

private:
    int64_t waited() const {
        char line[96] = {};
        long long nanoseconds = 0;
        if (discounts_waiting() && pread(statistics, line, sizeof line - 1, 0) > 0) {
            std::sscanf(line, "%*d %lld", &nanoseconds);
        }
        return nanoseconds;
    }

    // The two readings fit together only if the thread kept its core between them.
    int64_t now() const {
        for (;;) {
            const int64_t before = waited();
            const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
            if (waited() == before) {
                return time.count() - before;
            }
        }
    }

    int statistics;
    int64_t total = 0;
};

// What follows the colon in the first line that starts with `name`.
inline std::string field(const char * file, const char * name) {
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) {
        const size_t value = line.find_first_not_of(": \t", std::strlen(name));
        if (line.rfind(name, 0) == 0 && value != std::string::npos) {
            return line.substr(value);
        }
    }
    return "";
}

inline uint64_t peak_resident_bytes() {
    return 1024 * std::strtoull(field("/proc/self/status", "VmHWM").c_str(), nullptr, 10);
}

// Arm's kernels tell only numbers.
inline std::string processor() {
    const std::string name = field("/proc/cpuinfo", "model name");
    return (name.empty() ? "part " + field("/proc/cpuinfo", "CPU part") : name) + ", " +
           std::to_string(sysconf(_SC_NPROCESSORS_CONF)) + " CPUs";
}

// Changes if the file is replaced or written to.
inline std::string file_identity(const std::string & path) {
    struct stat facts = {};
    stat(path.c_str(), &facts);
    return std::to_string(facts.st_size) + " bytes, modified at " + std::to_string(facts.st_mtime);
}

// Probes run at fixed addresses, so a lucky or unlucky alignment would repeat in every round. This moves the
// stack, the heap and later mappings.
template <typename Work>
void with_layout(uint64_t seed, Work work) {
    void * volatile padding[] = {
        alloca(16 + mix(seed) % 4096),
        std::malloc(16 + mix(seed + 1) % 65536),
        mmap(nullptr, 4096 * (1 + mix(seed + 2) % 512), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
    };
    [&]() __attribute__((noinline)) {
        work();
    }
    ();
    std::free(padding[1]);
}

}  // namespace pinproof
