// The reference: what a sequence should hold, decoded in a context that holds nothing else.
#pragma once

#include "context.h"

namespace pinproof {

struct cell {
    llama_token token;
    llama_pos position;
    scales adapters;
    // Equal in sequences that share the cell.
    int identity;
    // It has moved, or lost a token before it. Only in the tiny models does that leave no trace in it.
    bool is_disturbed = false;
};

using cells = std::vector<cell>;
using outputs = std::vector<std::vector<float>>;

class reference {
public:
    reference(model & of, const options & of_case) : source(of), chosen(of_case) {
        chosen.n_ubatch = 64;
        chosen.n_seq_max = 1;
        chosen.swa_full = true;
    }

    // How far each of `warm`, the logits of the cells at `places`, is from a cold run's, as a share of its length.
    // Making a context is most of a cold run's cost. So a cleared one serves, unless that leaves any doubt.
    std::vector<float> errors(const cells & held, int8_t steering, const std::vector<size_t> & places,
                              const outputs & warm) {
        const uint32_t size = uint32_t(held.back().position - held.front().position) / 256 * 256 + 256;
        if (cold && size <= chosen.n_ctx && steering == steered) {
            llama_memory_clear(cold->memory(), true);
            const std::vector<float> found = distances(warm, run(held, places));
            if (std::all_of(found.begin(), found.end(), [&](float error) { return error < source.bound / 4; })) {
                return found;
            }
        }
        chosen.n_ctx = size;
        cold.emplace(source, chosen);
        adapters = {};
        if ((steered = steering)) {
            cold->steer(steering);
        }
        const outputs logits = run(held, places);
        if (logits.empty()) {
            tell::broken("fails a cold run");
        }
        return distances(warm, logits);
    }

private:
    model & source;
    options chosen;
    std::optional<context> cold;
    scales adapters;
    int8_t steered = 0;

    static std::vector<float> distances(const outputs & warm, const outputs & cold) {
        std::vector<float> found(warm.size(), INFINITY);
        for (size_t output = 0; output < cold.size(); output++) {
            const float *own = warm[output].data(), *other = cold[output].data();
            double apart = 0, length = 0;
            for (size_t token = 0, tokens = warm[output].size(); token < tokens; token++) {
                apart += double(own[token] - other[token]) * (own[token] - other[token]);
                length += double(other[token]) * other[token];
            }
            found[output] = float(std::sqrt(apart / length));
        }
        return found;
    }

    // `places` rise to the last cell. Each ends a batch, so it can see no later token. Empty if a decode fails.
    outputs run(const cells & held, const std::vector<size_t> & places) {
        outputs logits;
        std::vector<entry> batch;
        bool has_failed = false;
        const auto flush = [&] {
            has_failed = has_failed || (!batch.empty() && cold->decode(batch) != 0);
            if (!has_failed && !batch.empty() && batch.back().is_output) {
                logits.push_back(cold->logits(batch.size() - 1));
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
                cold->adapt({});  // or a fault in telling one set from another would be shared
                cold->adapt(adapters = own.adapters);
            }
            if (place == places.front() && !gaps.empty()) {
                flush();
                for (const auto & [from, to] : gaps) {
                    llama_memory_seq_rm(cold->memory(), 0, from, to);
                }
            }
            add(own.token, own.position, place == places[logits.size()]);
        }
        return has_failed ? outputs() : logits;
    }
};

}  // namespace pinproof
