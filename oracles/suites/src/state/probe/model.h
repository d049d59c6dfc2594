// A loaded model and its adapters, through the public interface.
#pragma once

#include "drift.h"
#include "events.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstdlib>
#include <fstream>
#include <memory>

// Both sides are driven by the calls that both have.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace pinproof {

// For each family: the float model, the quantised one, and two adapters.
inline std::vector<std::string> model_files;

inline const char * users_file() {
    return std::getenv("PINPROOF_MODEL");
}

inline std::string line_of(const char * file, const std::string & text) {
    std::ifstream lines(file);
    std::string line;
    while (std::getline(lines, line)) {
        if (line.find(text) != std::string::npos) {
            return line;
        }
    }
    return "";
}

// Older revisions reserve gigabytes for a context and never touch them. So memory is bounded from there on.
template <typename Make>
auto with_free_memory(uint64_t model_bytes, Make make) {
    constexpr rlim_t further_bytes = rlim_t(512) << 20;
    rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_DATA, &limit);
    const auto made = make();
    const std::string used = line_of("/proc/self/status", "VmData");
    limit.rlim_cur = 1024 * std::stoull(used.substr(used.find(':') + 1)) + further_bytes + model_bytes;
    setrlimit(RLIMIT_DATA, &limit);
    return made;
}

class model {
public:
    model(const options & chosen, const terms & rules)
        : kind(chosen.kind), window(rules.window), bound(rules.bound), files(&model_files.at(4 * size_t(kind))) {
        llama_model_params params = llama_model_default_params();
        drift::set_loading(params, chosen.mmap, chosen.mlock, 0);
        // An install prefix may have other backends.
        static ggml_backend_dev_t no_devices[] = {nullptr};
        params.devices = no_devices;
        const std::string file = chosen.is_users ? users_file() : files[chosen.is_quantised];
        munlockall();  // an earlier model may have left this part of the heap locked
        const std::string locked_before = line_of("/proc/self/status", "VmLck");
        own.reset(with_free_memory(0, [&] { return llama_model_load_from_file(file.c_str(), params); }));
        if (!own) {
            tell::broken("cannot load the model");
        }
        if (chosen.is_users) {
            look_at_users();
            return;
        }
        const bool is_mapped = !line_of("/proc/self/maps", file.substr(file.rfind('/'))).empty();
        const bool is_locked = line_of("/proc/self/status", "VmLck") != locked_before;
        tell::setting("the model's file", is_mapped ? "mapped" : "read");
        tell::setting("the model's memory", is_locked ? "locked" : "not locked");
    }

    family kind;
    int window;
    float bound;

    llama_model * get() const { return own.get(); }
    int vocabulary_size() const { return llama_vocab_n_tokens(llama_model_get_vocab(get())); }

    // Loaded when first used, which is after the context was made. The model frees it.
    llama_adapter_lora * adapter(size_t number) {
        if (!adapters[number] && !(adapters[number] = llama_adapter_lora_init(get(), files[2 + number].c_str()))) {
            tell::broken("cannot load an adapter");
        }
        return adapters[number];
    }

    // No context may have them set.
    void free_adapters() {
        for (llama_adapter_lora *& adapter : adapters) {
            if (adapter) {
                llama_adapter_lora_free(adapter);
                adapter = nullptr;
            }
        }
    }

private:
    const std::string * files;
    std::unique_ptr<llama_model, decltype(&llama_model_free)> own{nullptr, llama_model_free};
    llama_adapter_lora * adapters[2] = {};

    // A hybrid model can do no more than its recurrent layers.
    void look_at_users() {
        // Quantised weights have their inputs quantised too, and rounding then grows from layer to layer.
        constexpr float quantised_slack = 3;
        window = llama_model_n_swa(get());
        const bool is_recurrent = llama_model_is_recurrent(get()) || drift::is_hybrid(get(), 0);
        kind = is_recurrent ? family::recurrent : window > 0 ? family::sliding_window : family::plain;
        bound *= llama_model_size(get()) < 2 * llama_model_n_params(get()) ? quantised_slack : 1;
    }
};

}  // namespace pinproof
