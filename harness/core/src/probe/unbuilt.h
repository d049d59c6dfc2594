// The symbols that a build left out. The link step defines them all in one page, and lists their names.
#pragma once

#include <sys/mman.h>

#include <csignal>
#include <cstring>

extern "C" char pinproof_unbuilt[], pinproof_unbuilt_end[];
extern "C" const char pinproof_unbuilt_names[];

namespace pinproof {

// Has a call or a read of such a symbol go to `on_fault`, like any other segfault.
inline bool guard_unbuilt(void (*on_fault)(int, siginfo_t *, void *)) {
    struct sigaction action = {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_RESETHAND;
    return mprotect(pinproof_unbuilt, size_t(pinproof_unbuilt_end - pinproof_unbuilt), PROT_NONE) == 0 &&
           sigaction(SIGSEGV, &action, nullptr) == 0;
}

// The symbol that a fault was at, or null.
inline const char * unbuilt_at(const siginfo_t & fault) {
    constexpr size_t slot_bytes = 256;
    const char * address = static_cast<const char *>(fault.si_addr);
    if (address < pinproof_unbuilt || address >= pinproof_unbuilt_end) {
        return nullptr;
    }
    const char * name = pinproof_unbuilt_names;
    for (size_t slot = size_t(address - pinproof_unbuilt) / slot_bytes; slot > 0 && *name; slot--) {
        name += std::strlen(name) + 1;
    }
    return name;
}

}  // namespace pinproof
