// What samplers on a backend leave in a context, for the `common` sampler to go on from.
#pragma once

#include "subject.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pinproof {

// Reads FromBackend in case.rs.
class from_backend {
public:
    explicit from_backend(reader & request)
        : kept(request.u32()),
          has_probabilities(request.flag()),
          picks(request.flag()),
          rank(picks ? request.u32() : 0) {}

    void publish(stand_in & model, size_t tokens, size_t count) {
        outputs.clear();
        for (size_t i = 0; i < count; i++) {
            outputs.push_back(output_of(model.logits + i, tokens));
        }
        model.sampled = outputs.data();
    }

private:
    backend_output output_of(const float * logits, size_t tokens) const {
        const auto height = [&](int32_t token) { return std::isnan(logits[token]) ? -INFINITY : logits[token]; };
        std::vector<int32_t> best(tokens);
        std::iota(best.begin(), best.end(), 0);
        std::stable_sort(best.begin(), best.end(), [&](int32_t a, int32_t b) { return height(a) > height(b); });
        backend_output output;
        output.token = picks ? best[std::min<size_t>(rank, tokens - 1)] : -1;
        // A backend's top-k promises no order.
        output.candidates.assign(best.rend() - std::min<size_t>(kept, tokens), best.rend());
        float sum = 0;
        for (const int32_t token : output.candidates) {
            output.logits.push_back(logits[token]);
            sum += std::exp(logits[token] - logits[best[0]]);
        }
        for (size_t i = 0; has_probabilities && i < output.logits.size(); i++) {
            output.probabilities.push_back(std::exp(output.logits[i] - logits[best[0]]) / sum);
        }
        return output;
    }

    uint32_t kept;
    bool has_probabilities, picks;
    uint32_t rank;
    std::vector<backend_output> outputs;
};

}  // namespace pinproof
