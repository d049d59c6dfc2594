// All that is added to a program of the subject's own: it names a symbol that its build left out.
#include "unbuilt.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace {

constexpr char mark[] = "pinproof needs the unbuilt symbol ";

void on_fault(int, siginfo_t * info, void *) {
    if (const char * name = pinproof::unbuilt_at(*info)) {
        dprintf(STDERR_FILENO, "%s%s\n", mark, name);
    }
    raise(SIGSEGV);
}

// Runs before the subject's static constructors.
__attribute__((constructor(101))) void prepare() {
    if (!pinproof::guard_unbuilt(on_fault)) {
        std::abort();
    }
}

}  // namespace
