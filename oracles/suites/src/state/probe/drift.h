// The parts of llama.h that differ between revisions. Of each pair of overloads, the first wins where it compiles.
#pragma once

#include "flash.h"
#include "llama.h"

#include <vector>

namespace pinproof::drift {

// By name, as a program that is compiled against each side would.
template <typename Params>
auto set_loading(Params & params, bool mmap, bool mlock, int) -> decltype(void(params.load_mode)) {
    using mode = decltype(params.load_mode);
    params.load_mode = mmap ? mode::LLAMA_LOAD_MODE_MMAP : mode::LLAMA_LOAD_MODE_NONE;
    if (mlock) {
        params.load_mode = mmap ? mode::LLAMA_LOAD_MODE_MMAP_MLOCK : mode::LLAMA_LOAD_MODE_MLOCK;
    }
}

template <typename Params>
void set_loading(Params & params, bool mmap, bool mlock, long) {
    params.use_mmap = mmap;
    params.use_mlock = mlock;
}

// Returns whether the cache will be unified.
template <typename Params>
auto set_unified(Params & params, bool is_unified, int) -> decltype(bool(params.kv_unified)) {
    return params.kv_unified = is_unified;
}

template <typename Params>
bool set_unified(Params &, bool, long) {
    return true;
}

using adapters = std::vector<llama_adapter_lora *>;

template <typename Context>
auto set_adapters(Context * context, adapters & chosen, std::vector<float> & scales, int)
    -> decltype(llama_set_adapters_lora(context, chosen.data(), chosen.size(), scales.data())) {
    return llama_set_adapters_lora(context, chosen.data(), chosen.size(), scales.data());
}

template <typename Context>
int32_t set_adapters(Context * context, adapters & chosen, std::vector<float> & scales, long) {
    llama_clear_adapter_lora(context);
    int32_t status = 0;
    for (size_t place = 0; place < chosen.size(); place++) {
        status |= llama_set_adapter_lora(context, chosen[place], scales[place]);
    }
    return status;
}

template <typename Context>
auto steer(Context * context, const float * data, int width, int)
    -> decltype(llama_set_adapter_cvec(context, data, 0, 0, 0, 0)) {
    return llama_set_adapter_cvec(context, data, data ? size_t(width) : 0, width, 1, 1);
}

template <typename Context>
int32_t steer(Context * context, const float * data, int width, long) {
    return llama_apply_adapter_cvec(context, data, data ? size_t(width) : 0, width, 1, 1);
}

template <typename Model>
auto is_hybrid(const Model * model, int) -> decltype(llama_model_is_hybrid(model)) {
    return llama_model_is_hybrid(model);
}

template <typename Model>
bool is_hybrid(const Model *, long) {
    return false;
}

// The flag's first name, which later revisions keep.
#if !defined(LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY) && defined(LLAMA_STATE_SEQ_FLAGS_SWA_ONLY)
#define LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY LLAMA_STATE_SEQ_FLAGS_SWA_ONLY
#endif

}  // namespace pinproof::drift
