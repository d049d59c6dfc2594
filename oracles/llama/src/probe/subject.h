// What every llama.cpp probe shares: its vocabularies, and a stand-in for the model and context.
#pragma once

#include "probe.h"

#include <type_traits>

struct llama_vocab;

namespace pinproof {

// What backend sampling has left in a context for one output.
struct backend_output {
    int32_t token = -1;
    std::vector<int32_t> candidates;
    std::vector<float> logits, probabilities;
};

// Passed to the subject as both its llama_model and its llama_context.
struct stand_in {
    const llama_vocab * vocab;
    const float * logits;      // output i starts at logits + i
    backend_output * sampled;  // one for each output; null if no sampler is attached
};

constexpr int32_t trained_context = 4096;

// Returns the features that every probe of this side has.
std::string load_vocabularies(const std::vector<std::string> & files);
const llama_vocab * vocabulary(bool has_end_of_turn = true);

inline std::vector<const char *> c_strings(const std::vector<std::string> & texts) {
    std::vector<const char *> pointers;
    for (const std::string & text : texts) {
        pointers.push_back(text.c_str());
    }
    return pointers;
}

// Features are detected at compile time, never by version: forks mix them. A probe declares
// `missing name(...)` beside the subject's header, and overload resolution tells whether the real one exists.
struct missing {};

template <typename Result>
constexpr bool exists = !std::is_same_v<Result, missing>;

}  // namespace pinproof
