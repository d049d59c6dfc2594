// Runs ggml's backend loader over directories of stub libraries. The registry is global, so each scene gets a process.
#include "backend_stub.h"
#include "probe.h"

#include "ggml-backend.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace fs = std::filesystem;

namespace {

std::string stub, root;

}  // namespace

// The loader looks beside the executable, and this says where a scene has it.
extern "C" ssize_t readlink(const char * path, char * target, size_t size) {
    if (std::strcmp(path, "/proc/self/exe") != 0 || root.empty()) {
        return syscall(SYS_readlinkat, -100 /* AT_FDCWD */, path, target, size);
    }
    return ssize_t((root + "/exe/program").copy(target, size));
}

namespace pinproof {
namespace {

// These mirror `Content`, `Device` and `Step` in backends.rs.
enum class content : uint8_t { stub, text, folder, link };
enum class device_kind : uint8_t { cpu, gpu, integrated, accelerator };
enum class step : uint8_t { load_all, load_all_from, load, load_first, unload };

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
    const uint8_t kind = request.tag();
    const int types[] = {GGML_BACKEND_DEVICE_TYPE_CPU, GGML_BACKEND_DEVICE_TYPE_GPU, integrated_type,
                         GGML_BACKEND_DEVICE_TYPE_ACCEL};
    settings.device_type = types[kind];
    settings.defect = stub_defect(request.tag());
    // A name that only starts like the CPU's must not be taken for it.
    std::strcpy(settings.name, device_kind(kind) == device_kind::cpu ? "CPU" : kind % 2 ? "CPUless" : "CP");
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

ggml_backend_reg_t take(step kind, reader & request) {
    ggml_backend_reg_t loaded = nullptr;
    if (kind == step::load_all) {
        ggml_backend_load_all();
    } else if (kind == step::load_all_from) {
        ggml_backend_load_all_from_path(placed(request.text()).c_str());
    } else if (kind == step::unload) {
        const uint32_t place = request.u32();
        place < ggml_backend_reg_count() ? ggml_backend_unload(ggml_backend_reg_get(place)) : void();
    } else {
        for (const std::string & path : kind == step::load ? std::vector{request.text()} : request.texts()) {
            loaded = loaded ? loaded : ggml_backend_load(placed(path).c_str());
        }
    }
    return loaded;
}

// Mirrors `Registry` in backends.rs.
void report(int32_t returned, bool threw) {
    std::vector<int32_t> backends(ggml_backend_reg_count()), devices(ggml_backend_dev_count());
    std::generate(backends.begin(), backends.end(), [i = 0]() mutable { return number_of(ggml_backend_reg_get(i++)); });
    std::generate(devices.begin(), devices.end(), [i = 0]() mutable { return number_of(ggml_backend_dev_get(i++)); });
    write(uint8_t(1));
    write(threw);
    write(returned);
    write_list(backends.data(), backends.size());
    write_list(devices.data(), devices.size());
    write(number_of(ggml_backend_reg_by_name("cpu")));
    write(number_of(ggml_backend_dev_by_name("Cpu")));
    write(number_of(ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)));
    write(number_of(reinterpret_cast<ggml_backend_dev_t>(ggml_backend_init_best())));
}

[[noreturn]] void play(reader & request, const itimerval & cpu_left, const itimerval & wall_left) {
    try {
        lay_out(request);
    } catch (const std::exception & error) {
        fail(error.what());
    }
    setitimer(ITIMER_PROF, &cpu_left, nullptr);
    setitimer(ITIMER_REAL, &wall_left, nullptr);
    for (uint32_t count = request.u32(); count > 0; count--) {
        try {
            report(number_of(take(step(request.tag()), request)), false);
        } catch (const std::exception &) {
            report(-1, true);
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
