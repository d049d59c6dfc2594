/* Put before a mutated C or C++ file. It includes nothing, so the file's own feature macros still work.
   The bits are those of board.rs. */
#ifndef PINPROOF_SWITCH
#define PINPROOF_SWITCH
#ifdef __cplusplus
typedef bool pinproof_bool;
extern "C" {
#else
typedef int pinproof_bool;
#endif

char * pinproof_getenv(const char *) __asm__("getenv");
int pinproof_open(const char *, int, ...) __asm__("open");
int pinproof_close(int) __asm__("close");
void * pinproof_mmap(void *, unsigned long, int, int, int, long) __asm__("mmap");

__attribute__((weak)) unsigned char pinproof_idle[PINPROOF_MUTANTS];
__attribute__((weak)) unsigned char * pinproof_board = pinproof_idle;

__attribute__((constructor(101))) static void pinproof_attach(void) {
    enum { read_write = 2, readable_writable = 3, shared = 1 };
    const char * path = pinproof_getenv("PINPROOF_BOARD");
    const int file = pinproof_open(path ? path : PINPROOF_STRAY_BOARD, read_write);
    if (file >= 0) {
        void * mapped = pinproof_mmap(0, sizeof pinproof_idle, readable_writable, shared, file, 0);
        pinproof_board = mapped == (void *)-1 ? pinproof_board : (unsigned char *)mapped;
        pinproof_close(file);
    }
}

__attribute__((noinline, cold)) static pinproof_bool pinproof_step(int number, pinproof_bool differs) {
    enum { watched = 1, active = 2, reached = 4, changed = 8 };
    unsigned char * state = &pinproof_board[number];
    const int news = differs ? reached | changed : reached;
    if ((*state & news) != news) {
        __atomic_fetch_or(state, news, __ATOMIC_RELAXED);
    }
    if (differs && (*state & watched)) {
        __atomic_fetch_and(state, ~watched, __ATOMIC_RELAXED);
    }
    return differs && (*state & active);
}

#define pinproof_armed(number) __builtin_expect(pinproof_board[number] & 3, 0)

static __inline__ pinproof_bool pinproof_on(int number) {
    return pinproof_armed(number) && pinproof_step(number, 1);
}

static __inline__ pinproof_bool pinproof_force(int number, pinproof_bool value, pinproof_bool forced) {
    return pinproof_armed(number) && pinproof_step(number, value != forced) ? forced : value;
}

#ifdef __cplusplus
}
#endif
#endif
