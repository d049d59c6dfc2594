// Runs ggml's backend loader over directories of stub libraries. The registry is global, so each scene gets a process.
#include "backend_stub.h"
#include "probe.h"

// Older trees declare the calls that register a backend only here.
#include "ggml-backend-impl.h"
#include "ggml-backend.h"

#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>

namespace fs = std::filesystem;

namespace {

std::string stub, root;
// Empty if the system does not know it.
std::string executable;

}  // namespace

// The loader looks beside the executable, and this says where a scene has it.
extern "C" ssize_t readlink(const char * path, char * target, size_t size) {
    if (std::strcmp(path, "/proc/self/exe") != 0 || root.empty()) {
        return syscall(SYS_readlinkat, -100 /* AT_FDCWD */, path, target, size);
    }
    if (executable.empty()) {
        errno = ENOENT;
        return -1;
    }
    return ssize_t(executable.copy(target, size));
}

namespace pinproof {
namespace {

// These mirror `Content`, `Executable`, `Step`, `Call` and `STRAY` in backends.rs.
enum class content : uint8_t { stub, text, folder, link };
enum class executable_kind : uint8_t { plain, unknown, long_path };
enum class step : uint8_t { load_all, load_all_from, load, load_first, unload, linked, past_the_end, exit };
enum class call : uint8_t { register_backend, register_device, unload };
constexpr int32_t stray = -2;

template <typename Type>
constexpr auto integrated(int) -> decltype(int(Type::GGML_BACKEND_DEVICE_TYPE_IGPU)) {
    return Type::GGML_BACKEND_DEVICE_TYPE_IGPU;
}

template <typename Type>
constexpr int integrated(...) {
    return -1;
}

constexpr int integrated_type = integrated<enum ggml_backend_dev_type>(0);

void replace_all(std::string & bytes, const std::string & from, const std::string & to) {
    for (size_t at = bytes.find(from); at != std::string::npos; at = bytes.find(from, at + 1)) {
        bytes.replace(at, from.size(), to);
    }
}

std::string stub_library(reader & request, size_t number) {
    stub_settings settings = {PINPROOF_STUB_MARK, "", "", 0, 0, stub_defect::none};
    const bool has_score = request.flag();
    settings.score = has_score ? request.i32() : 0;
    // The lists are in the order of `Device` in backends.rs.
    const uint8_t kind = request.tag();
    const int types[] = {GGML_BACKEND_DEVICE_TYPE_CPU, GGML_BACKEND_DEVICE_TYPE_GPU, integrated_type,
                         GGML_BACKEND_DEVICE_TYPE_ACCEL};
    settings.device_type = types[kind];
    settings.defect = stub_defect(request.tag());
    // A name that only starts or ends like the CPU's must not be taken for it.
    const char * const names[] = {"CPU", "CPUless", "CP", "NPU"};
    std::strcpy(settings.name, names[kind]);
    std::to_string(number).copy(settings.description, sizeof settings.description - 1);
    std::string bytes = stub;
    std::memcpy(&bytes[bytes.find(PINPROOF_STUB_MARK)], &settings, sizeof settings);
    if (!has_score) {
        replace_all(bytes, "ggml_backend_score", "ggml_backend_scare");
    }
    if (settings.defect == stub_defect::no_entry_point) {
        replace_all(bytes, "ggml_backend_init", "ggml_backend_exit");
    } else if (settings.defect == stub_defect::missing_dependency) {
        replace_all(bytes, "libc.so", "lib_.so");
    }
    return bytes;
}

// A scene's absolute paths start at its root.
std::string placed(const std::string & path) {
    return path.rfind('/', 0) == 0 ? root + path : path;
}

std::string executable_path(reader & request) {
    const executable_kind kind = executable_kind(request.tag());
    const size_t length = kind == executable_kind::long_path ? request.u32() : 0;
    const std::string end = "/exe/program";
    std::string start = root;
    start.resize(std::max(length, root.size() + end.size()) - end.size(), '/');
    return kind == executable_kind::unknown ? "" : start + end;
}

void lay_out(reader & request) {
    const std::vector<std::string> folders = request.texts();
    for (const std::string & folder : folders) {
        fs::create_directory(root + "/" + folder);
    }
    for (uint32_t number = 0, count = request.u32(); number < count; number++) {
        const std::string path = root + "/" + request.text();
        const content kind = content(request.tag());
        if (kind == content::folder) {
            fs::create_directory(path);
        } else if (kind == content::link) {
            fs::create_symlink(request.text(), path);
        } else if (!(std::ofstream(path) << (kind == content::stub ? stub_library(request, number) : "text")
                                         << std::flush)) {
            fail("cannot write a library");
        }
    }
    // Ties go to the file that is listed first, so the judge needs this file system's order.
    std::vector<std::string> listed;
    for (const std::string & folder : folders) {
        for (const fs::directory_entry & entry : fs::directory_iterator(root + "/" + folder)) {
            listed.push_back(folder + "/" + entry.path().filename().string());
        }
    }
    write(uint8_t(0));
    write(uint32_t(listed.size()));
    std::for_each(listed.begin(), listed.end(), write_text);
    fs::current_path(root + "/cwd");
    for (uint32_t count = request.u32(); count > 0; count--) {
        const std::string folder = root + "/" + request.text();
        fs::permissions(folder, fs::perms(request.u32()));
    }
    if (request.flag()) {
        setenv("GGML_BACKEND_PATH", placed(request.text()).c_str(), 1);
    }
    executable = executable_path(request);
    // Root then obeys modes like anyone else.
    __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct none[2] = {};
    if (syscall(SYS_capset, &header, none) != 0 && geteuid() == 0) {
        fail("cannot give up root's right to ignore file modes");
    }
}

int32_t number_of(ggml_backend_dev_t device) {
    return device ? std::atoi(ggml_backend_dev_description(device)) : -1;
}

int32_t number_of(ggml_backend_reg_t backend) {
    return backend ? number_of(ggml_backend_reg_dev_get(backend, 0)) : -1;
}

int32_t number_of(ggml_backend_t started) {
    return number_of(reinterpret_cast<ggml_backend_dev_t>(started));
}

// The library stays open and its symbols are global, like those of one that the program links.
void call_with_linked(reader & request) {
    const call kind = call(request.tag());
    void * library = dlopen(placed(request.text()).c_str(), RTLD_NOW | RTLD_GLOBAL);
    void * entry = library ? dlsym(library, "ggml_backend_init") : nullptr;
    ggml_backend_reg_t backend = entry ? reinterpret_cast<ggml_backend_reg_t (*)()>(entry)() : nullptr;
    backend = backend && backend->api_version == GGML_BACKEND_API_VERSION ? backend : nullptr;
    if (kind == call::register_backend) {
        ggml_backend_register(backend);
    } else if (kind == call::unload) {
        ggml_backend_unload(backend);
    } else if (backend) {
        ggml_backend_device_register(ggml_backend_reg_dev_get(backend, 0));
    }
}

// Null, an exception and an abort are all refusals, so it is asked in a process of its own.
template <typename Get>
bool refuses(Get get, size_t index) {
    const pid_t asker = fork();
    if (asker == 0) {
        alarm(1);
        try {
            _exit(get(index) != nullptr);
        } catch (const std::exception &) {
            _exit(0);
        }
    }
    int how = 0;
    if (asker < 0 || waitpid(asker, &how, 0) < 0) {
        fail("cannot start a process");
    }
    return WIFSIGNALED(how) ? WTERMSIG(how) == SIGABRT : WEXITSTATUS(how) == 0;
}

// Mirrors `Registry` in backends.rs.
struct registry {
    std::vector<int32_t> backends, devices, lookups;

    registry() {
        for (size_t i = 0; i < ggml_backend_reg_count(); i++) {
            backends.push_back(number_of(ggml_backend_reg_get(i)));
        }
        for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
            devices.push_back(number_of(ggml_backend_dev_get(i)));
        }
        lookups = {number_of(ggml_backend_reg_by_name("cpu")),
                   number_of(ggml_backend_dev_by_name("Cpu")),
                   number_of(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)),
                   number_of(ggml_backend_init_by_name("CPU", nullptr)),
                   number_of(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr)),
                   number_of(ggml_backend_init_best())};
    }

    void report(int32_t returned, bool threw) const {
        write(uint8_t(1));
        write(threw);
        write(returned);
        write_list(backends.data(), backends.size());
        write_list(devices.data(), devices.size());
        write_bytes(lookups.data(), lookups.size() * sizeof(int32_t));
    }
};

std::optional<registry> before_exit;
ggml_backend_reg_t kept_past_exit;

void report_exit() {
    if (before_exit) {
        before_exit->report(number_of(kept_past_exit), false);
        _exit(0);
    }
}

int32_t take(step kind, reader & request) {
    ggml_backend_reg_t loaded = nullptr;
    if (kind == step::load_all) {
        ggml_backend_load_all();
    } else if (kind == step::load_all_from) {
        ggml_backend_load_all_from_path(placed(request.text()).c_str());
    } else if (kind == step::unload) {
        const uint32_t place = request.u32();
        place < ggml_backend_reg_count() ? ggml_backend_unload(ggml_backend_reg_get(place)) : void();
    } else if (kind == step::linked) {
        call_with_linked(request);
    } else if (kind == step::past_the_end) {
        const bool is_refused = refuses(ggml_backend_reg_get, ggml_backend_reg_count()) &&
                                refuses(ggml_backend_dev_get, ggml_backend_dev_count());
        return is_refused ? -1 : stray;
    } else if (kind == step::exit) {
        const size_t count = before_exit.emplace().backends.size();
        kept_past_exit = count > 0 ? ggml_backend_reg_get(count - 1) : nullptr;
        std::exit(0);
    } else {
        for (const std::string & path : kind == step::load ? std::vector{request.text()} : request.texts()) {
            loaded = loaded ? loaded : ggml_backend_load(placed(path).c_str());
        }
    }
    return number_of(loaded);
}

[[noreturn]] void play(reader & request, const itimerval & cpu_left, const itimerval & wall_left) {
    try {
        lay_out(request);
    } catch (const std::exception & error) {
        fail(error.what());
    }
    // Before the registry is made, so that it runs after the registry's destructor.
    std::atexit(report_exit);
    setitimer(ITIMER_PROF, &cpu_left, nullptr);
    setitimer(ITIMER_REAL, &wall_left, nullptr);
    for (uint32_t count = request.u32(); count > 0; count--) {
        try {
            const int32_t returned = take(step(request.tag()), request);
            registry().report(returned, false);
        } catch (const std::exception &) {
            registry().report(-1, true);
        }
    }
    _exit(0);
}

}  // namespace

std::string start(const std::vector<std::string> & arguments) {
    std::ostringstream bytes;
    bytes << std::ifstream(arguments.at(0)).rdbuf();
    stub = bytes.str();
    return integrated_type < 0 ? "" : "integrated-gpu";
}

void serve(reader & request) {
    root = (fs::current_path() / "scene-XXXXXX").string();
    // The scene's process takes over the limits.
    itimerval cpu_left, wall_left;
    getitimer(ITIMER_PROF, &cpu_left);
    getitimer(ITIMER_REAL, &wall_left);
    const stopped_clock waiting;
    const pid_t player = mkdtemp(root.data()) ? fork() : -1;
    if (player == 0) {
        play(request, cpu_left, wall_left);
    }
    int how = 0;
    if (player < 0 || waitpid(player, &how, 0) < 0) {
        fail("cannot set up a scene");
    }
    std::error_code ignored;
    for (const fs::directory_entry & folder : fs::directory_iterator(root)) {
        fs::permissions(folder, fs::perms::owner_all, ignored);
    }
    fs::remove_all(root, ignored);
    if (WIFSIGNALED(how)) {
        raise(WTERMSIG(how));
    } else if (WEXITSTATUS(how) != 0) {
        _exit(WEXITSTATUS(how));
    }
}

}  // namespace pinproof
