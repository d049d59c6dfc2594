// The reference: what a sequence should hold, decoded in a context that has seen nothing else.
#pragma once

#include "library.h"

namespace pinproof {

struct cell {
    llama_token token;
    llama_pos position;
    scales adapters;
    // Equal in sequences that share the cell.
    int identity;
};

using cells = std::vector<cell>;

// The logits of the cells at `outputs`, which rise to the last cell. Each ends a batch, so it can see no later token.
inline std::vector<std::vector<float>> cold_logits(model & source, options chosen, const cells & held,
                                                   const std::vector<size_t> & outputs) {
    chosen.n_ctx = uint32_t(held.back().position - held.front().position) / 256 * 256 + 256;
    chosen.n_ubatch = 64;
    chosen.n_seq_max = 1;
    chosen.swa_full = true;
    context cold(source, chosen);
    std::vector<std::vector<float>> logits;
    std::vector<entry> batch;
    const auto flush = [&] {
        if (!batch.empty() && cold.decode(batch) != 0) {
            tell::broken("fails a cold run");
        }
        if (!batch.empty() && batch.back().is_output) {
            logits.push_back(cold.logits(batch.size() - 1));
        }
        batch.clear();
    };
    const auto add = [&](llama_token token, llama_pos position, bool is_output) {
        batch.push_back({token, position, 0, is_output});
        if (is_output || batch.size() == context::batch_size) {
            flush();
        }
    };
    // A decode cannot skip positions. So gaps are filled, and emptied before the first output.
    std::vector<std::pair<llama_pos, llama_pos>> gaps;
    scales adapters;
    for (size_t place = 0; place < held.size(); place++) {
        const cell & own = held[place];
        const llama_pos expected = place == 0 ? own.position : held[place - 1].position + 1;
        for (llama_pos position = expected; position < own.position; position++) {
            add(0, position, false);
        }
        if (expected < own.position) {
            gaps.emplace_back(expected, own.position);
        }
        if (own.adapters != adapters) {
            flush();
            cold.adapt({});  // or a fault in telling one set from another would be shared
            cold.adapt(adapters = own.adapters);
        }
        if (place == outputs.front() && !gaps.empty()) {
            flush();
            for (const auto & [from, to] : gaps) {
                llama_memory_seq_rm(cold.memory(), 0, from, to);
            }
        }
        add(own.token, own.position, place == outputs[logits.size()]);
    }
    return logits;
}

}  // namespace pinproof
