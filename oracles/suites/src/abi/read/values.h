// Prints constants and defaults, one on each line: "pinproof", the name and the value, with tabs between.

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <new>
#include <type_traits>

// Defined by the link step: a page that holds every symbol the build left out.
extern "C" char pinproof_unbuilt[], pinproof_unbuilt_end[];

namespace pinproof {

static void on_fault(int, siginfo_t * fault, void *) {
    printf("\npinproof\t!fault\t@%p\n", fault->si_addr);
    raise(SIGSEGV);  // the handler has been reset
}

// Runs before the subject's static constructors, which may reach unbuilt code.
__attribute__((constructor(101))) static void prepare() {
    setvbuf(stdout, nullptr, _IOLBF, 0);
    mprotect(pinproof_unbuilt, size_t(pinproof_unbuilt_end - pinproof_unbuilt), PROT_NONE);
    struct sigaction action = {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_RESETHAND;
    sigaction(SIGSEGV, &action, nullptr);
    alarm(120);
}

static void print_text(const char * text, size_t most) {
    putchar('"');
    for (; most > 0 && *text; most--, text++) {
        const unsigned char byte = *text;
        printf(byte < ' ' || byte > '~' || byte == '\\' ? "\\x%02x" : "%c", byte);
    }
    putchar('"');
}

static void print_address(const void * address) {
    Dl_info found = {};
    if (dladdr(address, &found) && found.dli_sname && found.dli_saddr == address) {
        printf("&%s", found.dli_sname);
    } else {
        printf("@%p", address);
    }
}

template <class T>
void print(const T & value) {
    using pointee = std::remove_cv_t<std::remove_pointer_t<std::decay_t<T>>>;
    if constexpr (std::is_same_v<T, bool>) {
        fputs(value ? "true" : "false", stdout);
    } else if constexpr (std::is_enum_v<T>) {
        print(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
        printf("%.*Lg", sizeof(T) == sizeof(float) ? 9 : 17, static_cast<long double>(value));
    } else if constexpr (std::is_integral_v<T>) {
        value < 0 ? printf("%lld", static_cast<long long>(value))
                  : printf("%llu", static_cast<unsigned long long>(value));
    } else if constexpr (std::is_array_v<T> && std::is_same_v<pointee, char>) {
        print_text(value, sizeof(T));
    } else if constexpr (std::is_array_v<T>) {
        for (const auto & element : value) {
            fputs(&element == value ? "[" : ", ", stdout);
            print(element);
        }
        putchar(']');
    } else if constexpr (std::is_pointer_v<T>) {
        if (!value) {
            fputs("null", stdout);
        } else if constexpr (std::is_same_v<pointee, char>) {
            print_text(value, 1 << 16);
        } else {
            print_address((const void *)value);
        }
    } else {
        for (size_t at = 0; at < sizeof(T); at++) {
            printf("%02x", reinterpret_cast<const unsigned char *>(&value)[at]);
        }
    }
}

// `first` and `second` come from two calls.
template <class T>
void show(const char * name, const T & first, const T & second) {
    printf("\npinproof\t%s\t", name);
    if (!std::is_same_v<T, long double> && memcmp(&first, &second, sizeof(T)) != 0) {
        fputs("uninitialised", stdout);
    } else {
        print(first);
    }
    putchar('\n');
}

template <class T>
void show(const char * name, const T & constant) {
    show(name, constant, constant);
}

__attribute__((noinline)) static void paint_stack(int paint) {
    volatile char area[1 << 14];
    for (volatile char & byte : area) {
        byte = char(paint);
    }
}

// A call's result in memory that held `paint`, so that a field which it does not set differs between two paints.
template <class Call>
const auto & result(int paint, Call call) {
    using T = decltype(call());
    void * room = memset(operator new(sizeof(T), std::align_val_t(alignof(T))), paint, sizeof(T));
    paint_stack(paint);
    return *new (room) T(call());
}

}  // namespace pinproof
