// Marks each block of code that runs, in a file that all processes of a traced probe share.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace {

// Must equal `BYTES_PER_MARK` in trace.rs.
constexpr uintptr_t bytes_per_mark = 4;
volatile uint8_t * marks;
uintptr_t mark_count;

__attribute__((constructor(101))) void open_marks() {
    const int file = open(std::getenv("PINPROOF_MARKS"), O_RDWR);
    mark_count = uintptr_t(lseek(file, 0, SEEK_END));
    marks = static_cast<uint8_t *>(mmap(nullptr, mark_count, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
    if (marks == MAP_FAILED) {
        std::abort();
    }
}

}  // namespace

extern "C" void __sanitizer_cov_trace_pc() {
    const uintptr_t place = (uintptr_t(__builtin_return_address(0)) - 1) / bytes_per_mark;
    if (place < mark_count && !marks[place]) {
        marks[place] = 1;
    }
}
