// Stands in for the model loader, of which a vocabulary needs only the metadata. The real one is the
// costliest file that a probe would compile, and is about the model, not about the code under test.
#pragma once

// The real header is read under another name first, so that later includes of it do nothing.
#define llama_model_loader replaced_model_loader
#include "llama-model-loader.h"
#undef llama_model_loader

#include "gguf.h"

#include <type_traits>

struct llama_model_loader {
    // Revisions reach the metadata by either name.
    gguf_context * metadata;
    gguf_context_ptr meta;
    LLM_KV names = LLM_KV(LLM_ARCH_LLAMA);

    template <typename T>
    bool get_key(llm_kv key, T & value, bool = true) const {
        const auto place = gguf_find_key(metadata, names(key).c_str());
        if (place < 0) {
            return false;
        }
        if constexpr (std::is_same_v<T, std::string>) {
            value = gguf_get_val_str(metadata, place);
        } else if constexpr (std::is_same_v<T, bool>) {
            value = gguf_get_val_bool(metadata, place);
        } else {
            value = T(gguf_get_val_u32(metadata, place));
        }
        return true;
    }

    // The vocabulary reads its own arrays from the metadata, and ours has no others.
    template <typename... Arguments>
    bool get_arr(Arguments &&...) const {
        return false;
    }
};
