// Calls that break a rule of the interface, which the subject is expected to stop.
#pragma once

#include "inputs.h"
#include "stages.h"

#if PINPROOF_BACKEND
#include "offloaded.h"
#endif

namespace pinproof {

// Mirrors Misuse in misuse.rs.
enum class misuse : uint8_t {
    sample_without_a_pick,
    pick_past_the_end,
    sample_without_logits,
    stage_without_apply,
    chained_stage_without_apply,
    state_without_clone,
    count_of_null,
    count_of_a_stage,
    count_reset_of_null,
    count_reset_of_a_stage,
    copy_to_another_type,
    copy_to_a_longer_chain,
    attach_a_stage_twice,
    attach_a_chain_twice,
    graph_before_attaching,
    dist_inputs_before_a_graph,
    penalty_inputs_before_a_graph,
    bias_below_the_vocabulary,
    bias_past_the_vocabulary,
};

inline llama_sampler * chain_of(std::initializer_list<llama_sampler *> stages) {
    llama_sampler * chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    for (llama_sampler * stage : stages) {
        llama_sampler_chain_add(chain, stage);
    }
    return chain;
}

#if PINPROOF_BACKEND
template <typename Sampler = llama_sampler, typename Data = llama_sampler_data>
void misuse_backend(misuse kind) {
    if constexpr (can_offload<Sampler>) {
        constexpr int32_t size = 4;
        device on(device_kind::capable);
        graph built(100);
        const auto attached = [&](Sampler * sampler) { return attach(sampler, on, 1, 0), sampler; };
        const auto in_graph = [&](Sampler * sampler) {
            Data data = {};
            data.logits = ggml_new_tensor_1d(built.context, GGML_TYPE_F32, size);
            sampler->iface->backend_apply(sampler, built.context, built.nodes, &data);
            built.allocate(on);
            return sampler;
        };
        const auto set_inputs = [](Sampler * sampler) { sampler->iface->backend_set_input(sampler); };
        const auto biasing = [&](llama_token token) {
            const llama_logit_bias bias = {token, 1.0f};
            return chain_of({llama_sampler_init_logit_bias(size, 1, &bias)});
        };
        switch (kind) {
            case misuse::attach_a_stage_twice:
                return void(attached(attached(llama_sampler_init_greedy())));
            case misuse::attach_a_chain_twice:
                return void(attached(attached(chain_of({reversing()}))));
            case misuse::graph_before_attaching:
                return void(in_graph(chain_of({llama_sampler_init_greedy()})));
            case misuse::dist_inputs_before_a_graph:
                return set_inputs(llama_sampler_init_dist(0));
            case misuse::penalty_inputs_before_a_graph:
                return set_inputs(attached(chain_of({penalties(size, 2, 2.0f, 0.0f, 0.0f)})));
            default:
                return set_inputs(in_graph(attached(biasing(kind == misuse::bias_below_the_vocabulary ? -1 : size))));
        }
    }
}
#endif

// Nothing is freed: these cases are few, and most end their process.
template <typename Sampler = llama_sampler>
void commit(misuse kind, inputs & given) {
    static llama_sampler_i table;
    table = reversing_callbacks();
    Sampler * own = llama_sampler_init(&table, &table);
    given.publish();
    llama_token_data_array list = given.candidates();
    const auto sample = [&](Sampler * sampler) {
        llama_sampler_sample(sampler, reinterpret_cast<llama_context *>(&given.model), -1);
    };
    switch (kind) {
        case misuse::sample_without_a_pick:
            return sample(own);
        case misuse::pick_past_the_end:
            table.apply = [](llama_sampler *, llama_token_data_array * all) { all->selected = int64_t(--all->size); };
            return sample(own);
        case misuse::sample_without_logits:
            given.model.logits = nullptr;
            return sample(llama_sampler_init_greedy());
        case misuse::stage_without_apply:
        case misuse::chained_stage_without_apply:
            table.apply = nullptr;
            return llama_sampler_apply(kind == misuse::stage_without_apply ? own : chain_of({own}), &list);
        case misuse::state_without_clone:
            return void(llama_sampler_clone(own));
        case misuse::count_of_null:
        case misuse::count_of_a_stage:
            return void(llama_perf_sampler(kind == misuse::count_of_null ? nullptr : reversing()));
        case misuse::count_reset_of_null:
        case misuse::count_reset_of_a_stage:
            return llama_perf_sampler_reset(kind == misuse::count_reset_of_null ? nullptr : reversing());
        case misuse::copy_to_another_type:
        case misuse::copy_to_a_longer_chain:
            if constexpr (can_copy<Sampler>) {
                Sampler * from = kind == misuse::copy_to_another_type ? reversing() : chain_of({});
                llama_sampler_copy(from, kind == misuse::copy_to_another_type ? own : chain_of({own}));
            }
            return;
        default:
#if PINPROOF_BACKEND
            misuse_backend(kind);
#endif
            return;
    }
}

}  // namespace pinproof
