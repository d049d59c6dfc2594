// A context, through the public interface.
#pragma once

#include "model.h"

#include <cstdio>

namespace pinproof {

struct entry {
    llama_token token;
    llama_pos position;
    llama_seq_id sequence;
    bool is_output;
    // It belongs to this many neighbours.
    int sequences = 1;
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
        own.reset(with_free_memory(llama_model_size(source.get()),
                                   [&] { return llama_init_from_model(source.get(), params); }));
        if (!own) {
            tell::broken("cannot create a context");
        }
        if (!memory()) {
            std::fputs("it keeps no state between decodes, so leave out the state suite\n", stderr);
            tell::broken("gives a context no memory");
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

    // A control vector for the second layer, which is the tiny models' last. So it changes logits and no cache.
    void steer(int8_t halves) {
        std::vector<float> direction(size_t(llama_model_n_embd(source.get())));
        for (size_t place = 0; place < direction.size(); place++) {
            direction[place] = halves * (mix(place + 1) % 2 ? 0.25f : -0.25f);
        }
        if (drift::steer(get(), halves ? direction.data() : nullptr, int(direction.size()), 0) != 0) {
            tell::broken("refuses a control vector");
        }
    }

    int decode(const std::vector<entry> & entries) {
        llama_batch batch = llama_batch_init(int32_t(entries.size()), 0, entries[0].sequences);
        batch.n_tokens = 0;
        for (const entry & next : entries) {
            const int place = batch.n_tokens++;
            batch.token[place] = next.token;
            batch.pos[place] = next.position;
            batch.n_seq_id[place] = next.sequences;
            for (int offset = 0; offset < next.sequences; offset++) {
                batch.seq_id[place][offset] = next.sequence + offset;
            }
            batch.logits[place] = next.is_output;
        }
        const int status = llama_decode(get(), batch);
        llama_batch_free(batch);
        return status;
    }

    // Without their mean, which says nothing and may dwarf the rest. A token that the model bars counts as average.
    std::vector<float> logits(size_t place) const {
        const float * start = llama_get_logits_ith(get(), int32_t(place));
        if (!start) {
            tell::broken("gives no logits");
        }
        std::vector<float> centred(start, start + source.vocabulary_size());
        float * const end = centred.data() + centred.size();
        double sum = 0, count = 0;
        for (const float * logit = centred.data(); logit < end; logit++) {
            sum += *logit == -INFINITY ? 0 : *logit;
            count += *logit != -INFINITY;
        }
        for (float * logit = centred.data(); logit < end; logit++) {
            *logit = *logit == -INFINITY ? 0 : float(*logit - sum / count);
        }
        return centred;
    }

    bool is_unified;

private:
    model & source;
    std::unique_ptr<llama_context, decltype(&llama_free)> own{nullptr, llama_free};
};

}  // namespace pinproof
