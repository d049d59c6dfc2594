// The main loop of every probe. A supervisor forks a worker from a clean state and forks another
// when it dies. Replies are built in memory that both share, so the supervisor can finish the reply
// that a dead worker left.
#include "probe.h"
#include "unbuilt.h"

#ifdef PINPROOF_SANITIZED
#include "feedback.h"
#include "sanitizers.h"
#endif

#include <cxxabi.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <new>
#include <typeinfo>

namespace pinproof {
namespace {

enum class status : uint8_t { returned, threw, crashed, exhausted, unbuilt, ready };

constexpr size_t reply_bytes = size_t(96) << 20;
constexpr size_t flush_bytes = size_t(1) << 16;
constexpr size_t detail_bytes = 4096;
constexpr rlim_t log_bytes = rlim_t(1) << 20;
constexpr unsigned startup_seconds = 120;
// Wall time only catches deadlock, so it leaves room for a busy machine.
constexpr uint64_t wall_per_cpu = 20;
// A frame starts with its status, its CPU time and the length of its payload.
constexpr size_t header_bytes = 9;

struct outbox {
    enum { idle, serving, replace, finished } state;
    size_t frame;  // where the open frame starts
    size_t size;
    uint32_t cpu_micros;
    char cause[1024];  // of a death that the worker chose
    char bytes[reply_bytes + detail_bytes];
};

rlim_t memory_bytes = rlim_t(320) << 20;
outbox * box;
int reply_pipe;
pid_t supervisor;

void send(const void * data, size_t size) {
    for (const char * next = static_cast<const char *>(data); size > 0;) {
        const ssize_t sent = ::write(reply_pipe, next, size);
        if (sent < 0 && errno != EINTR) {
            fail("nobody reads the replies");
        }
        next += sent > 0 ? sent : 0;
        size -= sent > 0 ? sent : 0;
    }
}

bool receive(void * data, size_t size) {
    for (char * next = static_cast<char *>(data); size > 0;) {
        const ssize_t received = ::read(STDIN_FILENO, next, size);
        if (received <= 0) {
            return false;
        }
        next += received;
        size -= received;
    }
    return true;
}

void open_frame() {
    box->frame = box->size;
    box->size += header_bytes;
    box->cpu_micros = 0;
}

void close_frame(status how, const char * detail) {
    const uint32_t payload = uint32_t(box->size - box->frame - header_bytes);
    const uint32_t length = uint32_t(strnlen(detail, detail_bytes / 2));
    char * header = box->bytes + box->frame;
    std::memcpy(header, &how, 1);
    std::memcpy(header + 1, &box->cpu_micros, 4);
    std::memcpy(header + 5, &payload, 4);
    std::memcpy(box->bytes + box->size, &length, 4);
    std::memcpy(box->bytes + box->size + 4, detail, length);
    box->size += 4 + length;
}

void flush() {
    send(box->bytes, box->size);
    box->size = 0;
}

void announce(status how, const char * detail) {
    box->size = 0;
    open_frame();
    close_frame(how, detail);
    flush();
}

[[noreturn]] void exhaust() {
    raise(SIGPROF);
    _exit(1);
}

void on_fault(int, siginfo_t * info, void *) {
    if (const char * name = unbuilt_at(*info)) {
        announce(status::unbuilt, name);
        fail("the build is too narrow");
    }
    raise(SIGSEGV);  // the handler has been reset, so this ends the worker as the fault would have
}

// Runs before the subject's static constructors, which may print or reach unbuilt code.
__attribute__((constructor(101))) void prepare() {
    supervisor = getpid();
    reply_pipe = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    void * shared =
        mmap(nullptr, sizeof(outbox), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shared == MAP_FAILED || !guard_unbuilt(on_fault)) {
        fail("cannot set up its memory");
    }
    box = static_cast<outbox *>(shared);
    alarm(startup_seconds);
}

void set_timer(int which, uint64_t micros) {
    const itimerval timer = {{}, {time_t(micros / 1000000), suseconds_t(micros % 1000000)}};
    setitimer(which, &timer, nullptr);
}

uint64_t cpu_micros() {
    timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return uint64_t(now.tv_sec) * 1000000 + uint64_t(now.tv_nsec) / 1000;
}

// The class of the exception being handled, without namespaces: libraries put their version in those.
std::string exception_class() {
    const std::type_info * type = abi::__cxa_current_exception_type();
    char * demangled = type ? abi::__cxa_demangle(type->name(), nullptr, nullptr, nullptr) : nullptr;
    std::string name = demangled ? demangled : "unknown";
    std::free(demangled);
    return name.substr(name.rfind(':') + 1);
}

#ifdef PINPROOF_SANITIZED
static_assert(sizeof outbox::cause >= sanitizers::cause_bytes);

// While one lives, what the subject does is a request's doing.
struct watch {
    watch() {
        feedback::begin();
        sanitizers::cause = box->cause;
    }

    ~watch() {
        sanitizers::cause = nullptr;
        feedback::end();
    }
};
#else
struct watch {};
#endif

void serve_batch(reader batch) {
    for (uint64_t before = cpu_micros(); !batch.done();) {
        const uint32_t limit = batch.u32();
        const uint32_t size = batch.u32();
        reader request(batch.take(size), size);
        std::string thrown;
        set_timer(ITIMER_PROF, limit);
        set_timer(ITIMER_REAL, limit * wall_per_cpu);
        open_frame();
        box->state = outbox::serving;
        try {
            [[maybe_unused]] const watch watched;
            serve(request);
        } catch (const std::exception & error) {
            thrown = exception_class();
            std::fprintf(stderr, "%s\n", error.what());
        } catch (...) {
            thrown = exception_class();
        }
        const uint64_t after = cpu_micros();
        const bool is_last = batch.done() || box->size >= flush_bytes;
        if (is_last) {
            set_timer(ITIMER_PROF, 0);
            set_timer(ITIMER_REAL, 0);
        }
        box->cpu_micros = uint32_t(after - before);
        box->state = outbox::idle;
        close_frame(thrown.empty() ? status::returned : status::threw, thrown.c_str());
        before = after;
        if (is_last) {
            flush();
        }
    }
}

[[noreturn]] void work() {
#ifdef PINPROOF_SANITIZED
    memory_bytes = sanitizers::start_worker(memory_bytes, exhaust);
#endif
    const rlimit memory = {memory_bytes, memory_bytes};
    setrlimit(RLIMIT_DATA, &memory);
    // A subject that swallowed bad_alloc would turn running out of memory into a refusal.
    std::set_new_handler(exhaust);
    std::vector<char> batch;
    for (uint32_t size; receive(&size, sizeof size);) {
        if (size == 0) {
            box->state = outbox::replace;
            _exit(0);
        }
        batch.resize(size);
        if (!receive(batch.data(), size)) {
            break;
        }
        serve_batch(reader(batch.data(), size));
    }
    box->state = outbox::finished;
    _exit(0);
}

void report_death(int how) {
    const int signal = WIFSIGNALED(how) ? WTERMSIG(how) : 0;
    if (box->cause[0]) {
        close_frame(status::crashed, box->cause);
        box->cause[0] = 0;
    } else if (signal == SIGPROF || signal == SIGALRM) {
        close_frame(status::exhausted, "");
    } else if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT) {
        fail("its worker was killed from outside");
    } else {
        const std::string name = signal == SIGSEGV || signal == SIGBUS ? "segfault"
                                 : signal == SIGABRT                   ? "abort"
                                 : signal                              ? "signal " + std::to_string(signal)
                                                                       : "exit " + std::to_string(WEXITSTATUS(how));
        close_frame(status::crashed, name.c_str());
    }
    flush();
}

}  // namespace

void fail(const char * why) {
    std::fprintf(stderr, "%s\n", why);
    kill(supervisor, SIGKILL);
    _exit(1);
}

void end_case(const char * cause) {
    std::snprintf(box->cause, sizeof box->cause, "%s", cause);
    _exit(1);
}

stopped_clock::stopped_clock() {
    const itimerval stopped = {};
    setitimer(ITIMER_PROF, &stopped, &cpu_left);
    setitimer(ITIMER_REAL, &stopped, &wall_left);
}

stopped_clock::~stopped_clock() {
    setitimer(ITIMER_PROF, &cpu_left, nullptr);
    setitimer(ITIMER_REAL, &wall_left, nullptr);
}

void lift_memory_limit() {
    memory_bytes = RLIM_INFINITY;
}

void write_bytes(const void * data, size_t size) {
    if (size > reply_bytes - box->size) {
        exhaust();
    }
    if (size > 0) {
        std::memcpy(box->bytes + box->size, data, size);
        box->size += size;
    }
}

}  // namespace pinproof

int main(int count, char ** arguments) {
    using namespace pinproof;
#ifdef PINPROOF_SANITIZED
    feedback::open_file();
#endif
    announce(status::ready, start({arguments + 1, arguments + count}).c_str());
    alarm(0);
    const rlimit log = {log_bytes, log_bytes};
    setrlimit(RLIMIT_FSIZE, &log);
    std::signal(SIGXFSZ, SIG_IGN);
    while (box->state != outbox::finished) {
        box->state = outbox::idle;
        const pid_t worker = fork();
        if (worker == 0) {
            work();
        }
        int how = 0;
        if (worker < 0 || waitpid(worker, &how, 0) < 0) {
            fail("cannot start a worker");
        }
        if (box->state == outbox::serving) {
            report_death(how);
        } else if (box->state == outbox::idle) {
            fail("its worker died between two cases");
        }
    }
    _exit(0);
}
