// Driving a chain that is attached to a context, which runs its first stages inside the compute graph.
#pragma once

#include "device.h"
#include "inputs.h"
#include "stages.h"

#if __has_include("llama-sampler.h")
#include "llama-sampler.h"
#endif

#include <list>
#include <utility>

struct llama_sampler_data;
pinproof::missing llama_sampler_backend_begin(...);

namespace pinproof {

template <typename Sampler>
auto attach(Sampler * sampler, device & on, uint32_t outputs, int)
    -> decltype(sampler->iface->backend_init(sampler, &on.type, outputs)) {
    return sampler->iface->backend_init(sampler, &on.type, outputs);
}

template <typename Sampler>
auto attach(Sampler * sampler, device & on, uint32_t, long)
    -> decltype(sampler->iface->backend_init(sampler, &on.type)) {
    return sampler->iface->backend_init(sampler, &on.type);
}

template <typename Sampler>
missing attach(Sampler *, device &, uint32_t, ...);

template <typename Sampler>
constexpr bool can_offload = exists<decltype(attach(std::declval<Sampler *>(), std::declval<device &>(), 1u, 0))>;

// Whether one decode can sample several outputs of a sequence.
template <typename Sampler>
constexpr bool can_offload_drafts = exists<decltype(llama_sampler_backend_begin(std::declval<Sampler *>()))>;

template <typename Sampler>
auto forget_graph(Sampler * sampler, int) -> decltype(sampler->iface->backend_reset(sampler)) {
    sampler->iface->backend_reset(sampler);
}

inline void forget_graph(llama_sampler *, long) {}

// It makes the calls that llama_context makes, in their order. A template, so that a tree may lack them.
template <typename Sampler = llama_sampler, typename Data = llama_sampler_data>
class offloaded {
public:
    offloaded(reader & request, inputs & given)
        : given(given),
          on(device_kind(request.tag())),
          outputs(request.u32()),
          size(int32_t(given.source.size())),
          chain(build_chain(request, given.model.vocab, size)) {
        attach_chain();
    }

    ~offloaded() { llama_sampler_free(chain); }

    void draw(bool accepts) {
        // A context builds a new graph when the shape of its batch changes, and else uses the last again.
        if (!accepts) {
            build();
        }
        decode(1);
        std::vector<llama_token_data> items;
        llama_token_data_array list = listed(sampled[0], items);
        llama_token token = sampled[0].token;
        if (token == LLAMA_TOKEN_NULL) {
            llama_sampler_apply(chain, &list);
            token = list.selected >= 0 && size_t(list.selected) < list.size ? list.data[list.selected].id : token;
        }
        note_result(list);
        if (accepts && token != LLAMA_TOKEN_NULL) {
            accept(token, true);
        }
    }

    // Samples an output for each token of the draft and one more, until one differs from the draft.
    void speculate(const std::vector<llama_token> & draft) {
        decode(std::min(outputs.size(), draft.size() + 1));
        std::vector<llama_token> tokens;
        for (size_t i = 0; i < sampled.size() && (i == 0 || tokens.back() == draft[i - 1]); i++) {
            tokens.push_back(llama_sampler_sample(chain, reinterpret_cast<llama_context *>(&given.model), int32_t(i)));
        }
        note_tokens(tokens);
    }

    void accept(llama_token token, bool) { llama_sampler_accept(chain, token); }

    void reset() { llama_sampler_reset(chain); }

    void clone() {
        llama_sampler_free(std::exchange(chain, llama_sampler_clone(chain)));
        attach_chain();
    }

    // As a server restores a checkpoint: the chain stays attached to its graph.
    void copy() {
        if constexpr (can_copy<Sampler>) {
            Sampler * saved = llama_sampler_clone(chain);
            llama_sampler_copy(saved, chain);
            llama_sampler_free(saved);
        }
    }

    uint32_t seed() const { return llama_sampler_get_seed(chain); }

    Sampler * whole() const { return chain; }

    bool is_all_on_backend = false;

private:
    struct output {
        ggml_tensor * logits;
        std::vector<backend_stage> stages;  // only spies tell of them
        backend_tensors result;
        int end;  // of its nodes
    };

    static constexpr size_t most_nodes = 400;

    void attach_chain() {
        is_all_on_backend = attach(chain, on, uint32_t(outputs.size()), 0);
        build();
    }

    void build() {
        if (!graphs.empty()) {
            graphs.back().retire();
        }
        graph & built = graphs.emplace_back(most_nodes * outputs.size());
        forget_graph(chain, 0);
        for (output & one : outputs) {
            one.logits = ggml_new_tensor_1d(built.context, GGML_TYPE_F32, size);
            ggml_set_input(one.logits);
            Data data = {};
            data.logits = one.logits;
            one.stages.clear();
            run.backend_stages = &one.stages;
            chain->iface->backend_apply(chain, built.context, built.nodes, &data);
            run.backend_stages = nullptr;
            if (data.sampled) {
                chain->iface->backend_accept(chain, built.context, built.nodes, data.sampled);
            }
            one.result = backend_tensors::of(data);
            one.end = one.result.add_to(built.nodes);
        }
        built.allocate(on);
    }

    void begin() {
        if constexpr (can_offload_drafts<Sampler>) {
            llama_sampler_backend_begin(chain);
            // This call is no callback, so a spy cannot pass it on.
            for (int32_t place = 0; run.traced && place < llama_sampler_chain_n(chain); place++) {
                Sampler * inner = user_sampler<spy>::of(llama_sampler_chain_get(chain, place)).inner;
                llama_sampler_backend_begin(inner);
            }
        }
    }

    void decode(size_t count) {
        given.publish();
        begin();
        chain->iface->backend_set_input(chain);
        graphs.back().spoil_unmarked();
        int next = 0;
        const auto compute_to = [&](int end) {
            while (next < end) {
                compute(ggml_graph_node(graphs.back().nodes, next++));
            }
        };
        sampled.clear();
        for (size_t i = 0; i < count; i++) {
            std::copy_n(given.model.logits + i, size, rows<float>(outputs[i].logits).data);
            for (const backend_stage & stage : outputs[i].stages) {
                std::vector<llama_token_data> items;
                enter_apply(stage.label, listed(read(stage.before), items));
                compute_to(stage.end);
                write(event::output);
                write_candidates(listed(read(stage.after), items));
            }
            compute_to(outputs[i].end);
            sampled.push_back(read(outputs[i].result));
        }
        given.model.sampled = sampled.data();
    }

    template <typename Element>
    static std::vector<Element> elements(const ggml_tensor * tensor) {
        if (!is_plain(tensor)) {
            throw unknown_operation{};
        }
        const Element * start = tensor ? rows<Element>(tensor).data : nullptr;
        return {start, start + (tensor ? ggml_nelements(tensor) : 0)};
    }

    static backend_output read(const backend_tensors & from) {
        backend_output to = {from.sampled ? *rows<int32_t>(from.sampled).data : LLAMA_TOKEN_NULL,
                             elements<int32_t>(from.candidates), elements<float>(from.logits),
                             elements<float>(from.probabilities)};
        while (to.candidates.size() < to.logits.size()) {
            to.candidates.push_back(int32_t(to.candidates.size()));
        }
        to.probabilities.resize(from.probabilities ? to.logits.size() : 0);
        return to;
    }

    // A token that is no candidate is selected past the end.
    static llama_token_data_array listed(const backend_output & from, std::vector<llama_token_data> & items) {
        items.resize(from.logits.size());
        int64_t selected = from.token == LLAMA_TOKEN_NULL ? -1 : int64_t(items.size());
        for (size_t i = 0; i < items.size(); i++) {
            items[i] = {from.candidates[i], from.logits[i], from.probabilities.empty() ? 0.0f : from.probabilities[i]};
            selected = items[i].id == from.token ? int64_t(i) : selected;
        }
        return {items.data(), items.size(), selected, false};
    }

    inputs & given;
    device on;
    std::vector<output> outputs;
    int32_t size;  // of the vocabulary
    Sampler * chain;
    std::list<graph> graphs;
    std::vector<backend_output> sampled;
};

}  // namespace pinproof
