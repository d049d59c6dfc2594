// A case's logits, as a list of candidates or as the outputs of a context.
#pragma once

#include "logits.h"
#include "subject.h"

#include "llama.h"

#include <algorithm>

namespace pinproof {

// What a case's logits give the tokens that they do not mention, when a whole vocabulary is needed.
constexpr float unlikely = -30.0f;
constexpr size_t longest_draft = 16;

class inputs {
public:
    explicit inputs(reader & request)
        : model{vocabulary(!request.flag()), nullptr, nullptr}, first_id(request.i32()), source(request) {}

    llama_token_data_array candidates() {
        items.resize(source.size() + 1);
        items.back() = fence();
        source.next([to = items.data(), first = first_id](size_t i, float logit) {
            to[i] = {first + llama_token(i), logit, 0.0f};
        });
        // An empty vector of candidates has no memory.
        return {source.size() > 0 ? items.data() : nullptr, source.size(), -1, false};
    }

    // A write just past the candidates would otherwise pass unseen.
    void check_fence() const {
        const llama_token_data expected = fence();
        if (std::memcmp(&items.back(), &expected, sizeof expected) != 0) {
            end_case("a write past the candidates");
        }
    }

    // Puts the next draw where the subject looks for a context's logits.
    void publish() {
        outputs.assign(size_t(llama_vocab_n_tokens(model.vocab)) + longest_draft, unlikely);
        source.next([&](size_t i, float logit) {
            if (size_t(first_id) + i < outputs.size()) {
                outputs[size_t(first_id) + i] = logit;
            }
        });
        model.logits = outputs.data();
    }

    int32_t n_vocab() const { return std::max(llama_vocab_n_tokens(model.vocab), first_id + int32_t(source.size())); }

    stand_in model;
    llama_token first_id;
    logit_source source;

private:
    llama_token_data fence() const { return {first_id + llama_token(source.size()), 1.0f, 0.5f}; }

    static inline std::vector<llama_token_data> items;
    std::vector<float> outputs;
};

}  // namespace pinproof
