// A loaded model and a context, through the public interface.
#pragma once

#include "drift.h"
#include "events.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <climits>
#include <cstdlib>
#include <fstream>
#include <memory>

// Both sides are driven by the calls that both have.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace pinproof {

// For each family: the float model, the quantised one, and two adapters.
inline std::vector<std::string> model_files;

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
auto with_free_memory(Make make) {
    constexpr rlim_t further_bytes = rlim_t(512) << 20;
    rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_DATA, &limit);
    const auto made = make();
    const std::string used = line_of("/proc/self/status", "VmData");
    limit.rlim_cur = 1024 * std::stoull(used.substr(used.find(':') + 1)) + further_bytes;
    setrlimit(RLIMIT_DATA, &limit);
    return made;
}

class model {
public:
    explicit model(const options & chosen) : files(&model_files.at(4 * size_t(chosen.kind))) {
        llama_model_params params = llama_model_default_params();
        drift::set_loading(params, chosen.mmap, chosen.mlock, 0);
        const std::string & file = files[chosen.is_quantised];
        munlockall();  // an earlier model may have left this part of the heap locked
        const std::string locked_before = line_of("/proc/self/status", "VmLck");
        own.reset(llama_model_load_from_file(file.c_str(), params));
        if (!own) {
            tell::broken("cannot load the model");
        }
        const bool is_mapped = !line_of("/proc/self/maps", file.substr(file.rfind('/'))).empty();
        const bool is_locked = line_of("/proc/self/status", "VmLck") != locked_before;
        tell::setting("the model's file", is_mapped ? "mapped" : "read");
        tell::setting("the model's memory", is_locked ? "locked" : "not locked");
    }

    llama_model * get() const { return own.get(); }
    int vocabulary_size() const { return llama_vocab_n_tokens(llama_model_get_vocab(get())); }

    // Loaded when first used, which is after the context was made. The model frees it.
    llama_adapter_lora * adapter(size_t number) {
        if (!adapters[number] && !(adapters[number] = llama_adapter_lora_init(get(), files[2 + number].c_str()))) {
            tell::broken("cannot load an adapter");
        }
        return adapters[number];
    }

private:
    const std::string * files;
    std::unique_ptr<llama_model, decltype(&llama_model_free)> own{nullptr, llama_model_free};
    llama_adapter_lora * adapters[2] = {};
};

struct entry {
    llama_token token;
    llama_pos position;
    llama_seq_id sequence;
    bool is_output;
};

class context {
public:
    static constexpr uint32_t batch_size = 256;

    context(model & of, const options & chosen) : source(of) {
        const ggml_type types[] = {GGML_TYPE_F16, GGML_TYPE_F32, GGML_TYPE_Q8_0};
        llama_context_params params = llama_context_default_params();
        params.n_ctx = chosen.n_ctx;
        params.n_batch = batch_size;
        params.n_ubatch = chosen.n_ubatch;
        params.n_seq_max = chosen.n_seq_max;
        params.n_threads = params.n_threads_batch = 1;
        params.swa_full = chosen.swa_full;
        params.type_k = types[size_t(chosen.type_k)];
        params.type_v = types[size_t(chosen.type_v)];
        drift::set_flash(params, chosen.flash_attn, 0);
        is_unified = drift::set_unified(params, chosen.kv_unified, 0) || chosen.n_seq_max == 1;
        // Some revisions unify every cache unless this is set.
        is_unified ? unsetenv("LLAMA_SET_ROWS") : setenv("LLAMA_SET_ROWS", "1", 1);
        own.reset(with_free_memory([&] { return llama_init_from_model(source.get(), params); }));
        if (!own) {
            tell::broken("cannot create a context");
        }
    }

    llama_context * get() const { return own.get(); }
    llama_memory_t memory() const { return llama_get_memory(get()); }

    void tell_settings() const {
        tell::setting("llama_n_ctx", std::to_string(llama_n_ctx(get())));
        tell::setting("llama_n_batch", std::to_string(llama_n_batch(get())));
        tell::setting("llama_n_ubatch", std::to_string(llama_n_ubatch(get())));
        tell::setting("llama_n_seq_max", std::to_string(llama_n_seq_max(get())));
        tell::setting("llama_pooling_type", std::to_string(llama_pooling_type(get())));
        tell::setting("llama_memory_can_shift", llama_memory_can_shift(memory()) ? "true" : "false");
    }

    void adapt(const scales & wanted) {
        drift::adapters chosen;
        std::vector<float> factors;
        for (size_t number = 0; number < wanted.size(); number++) {
            if (wanted[number]) {
                chosen.push_back(source.adapter(number));
                factors.push_back(*wanted[number] / 2.0f);
            }
        }
        if (drift::set_adapters(get(), chosen, factors, 0) != 0) {
            tell::broken("refuses an adapter");
        }
    }

    int decode(const std::vector<entry> & entries) {
        llama_batch batch = llama_batch_init(int32_t(entries.size()), 0, 1);
        batch.n_tokens = 0;
        for (const entry & next : entries) {
            const int place = batch.n_tokens++;
            batch.token[place] = next.token;
            batch.pos[place] = next.position;
            batch.n_seq_id[place] = 1;
            batch.seq_id[place][0] = next.sequence;
            batch.logits[place] = next.is_output;
        }
        const int status = llama_decode(get(), batch);
        llama_batch_free(batch);
        return status;
    }

    std::vector<float> logits(size_t place) const {
        const float * start = llama_get_logits_ith(get(), int32_t(place));
        if (!start) {
            tell::broken("gives no logits");
        }
        return {start, start + source.vocabulary_size()};
    }

    bool is_unified;

private:
    model & source;
    std::unique_ptr<llama_context, decltype(&llama_free)> own{nullptr, llama_free};
};

}  // namespace pinproof
