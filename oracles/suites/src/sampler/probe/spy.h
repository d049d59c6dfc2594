// Watching stages. A spy is a user-written sampler around one stage: it writes down each call, and
// can replace the stage's output by the baseline's.
#pragma once

#include "logits.h"
#include "subject.h"

#include "llama.h"

pinproof::missing llama_sampler_copy(...);

namespace pinproof {

// These mirror Event and Operation in trace.rs.
enum class event : uint8_t {
    step,
    enter,
    leave,
    output,
    result,
    refused,
    default_value,
    seed,
    digest,
    fact,
    graph_call,
    unknown_operation
};
enum class operation : uint8_t { build, apply, accept, reset, clone };

struct forced_output {
    uint32_t step;
    std::string label;
    uint64_t input;
    int64_t selected;
    bool sorted;
    size_t size;
    const char * items;
    bool used;
};

// What one backend stage hands to the next.
struct backend_tensors {
    ggml_tensor *sampled, *probabilities, *logits, *candidates;

    template <typename Data>
    static backend_tensors of(const Data & data) {
        return {data.sampled, data.probs, data.logits, data.candidates};
    }

    // Returns the number of nodes that the graph then has.
    int add_to(ggml_cgraph * graph) const {
        for (ggml_tensor * tensor : {sampled, probabilities, logits, candidates}) {
            if (tensor != nullptr) {
                ggml_build_forward_expand(graph, tensor);
            }
        }
        return ggml_graph_n_nodes(graph);
    }
};

struct backend_stage {
    std::string label;
    backend_tensors before, after;
    int end;  // of its nodes
};

// The run being served.
inline struct {
    bool traced;
    uint32_t step;
    uint64_t digest;  // of the results, when the run is not traced
    std::vector<forced_output> forced;
    std::vector<backend_stage> * backend_stages;  // while a graph is built that will be computed
} run;

static_assert(sizeof(llama_token_data) == 12, "pinproof expects a candidate to be an id, a logit and a probability");

inline uint64_t digest_of(const llama_token_data_array & list) {
    uint64_t even = mix(list.size * 2 + list.sorted);
    uint64_t odd = mix(uint64_t(list.selected) + 2);
    for (const llama_token_data *item = list.data, *end = list.data + list.size; item != end; item++) {
        uint64_t id_and_logit;
        uint32_t probability;
        std::memcpy(&id_and_logit, item, 8);
        std::memcpy(&probability, &item->p, 4);
        even = ((even << 23 | even >> 41) ^ id_and_logit) * 0x9e3779b97f4a7c15u;
        odd = ((odd << 23 | odd >> 41) ^ probability) * 0x9e3779b97f4a7c15u;
    }
    return mix(even) + odd;
}

inline void write_candidates(const llama_token_data_array & list) {
    write(int64_t(list.selected));
    write(uint8_t(list.sorted));
    write_list(list.data, list.size);
}

inline void note(event what) {
    if (run.traced) {
        write(what);
    }
}

inline void note_result(const llama_token_data_array & list) {
    if (run.traced) {
        write(event::result);
        write_candidates(list);
    } else {
        run.digest = mix(run.digest) + digest_of(list);
    }
}

// A result that is only tokens; the last counts as the pick.
inline void note_tokens(const std::vector<llama_token> & tokens) {
    std::vector<llama_token_data> items;
    for (const llama_token token : tokens) {
        items.push_back({token, float(items.size()), 0.0f});
    }
    note_result({items.data(), items.size(), int64_t(items.size()) - 1, false});
}

inline void enter(const std::string & label, operation what) {
    write(event::enter);
    write_text(label);
    write(what);
}

// Returns the digest of the input.
inline uint64_t enter_apply(const std::string & label, const llama_token_data_array & list) {
    const uint64_t input = digest_of(list);
    enter(label, operation::apply);
    write(input);
    write_candidates(list);
    return input;
}

// An answer of the interface that is no list of candidates.
inline void write_fact(const char * check, const std::string & answer) {
    write(event::fact);
    write_text(check);
    write_text(answer);
}

template <typename Table, typename Callback>
auto set_backend_reset(Table & table, Callback callback, int) -> decltype(void(table.backend_reset)) {
    table.backend_reset = callback;
}

template <typename Callback>
void set_backend_reset(llama_sampler_i &, Callback, long) {}

template <typename Sampler>
constexpr bool can_copy = exists<decltype(llama_sampler_copy(std::declval<Sampler *>(), std::declval<Sampler *>()))>;

// A llama_sampler whose state is a copyable class with an `inner` sampler, and with accept, apply and reset.
// Callbacks that later revisions add stay null, as in any wrapper written before them.
template <typename State>
struct user_sampler {
    static State & of(const llama_sampler * sampler) { return *static_cast<State *>(sampler->ctx); }

    static llama_sampler * make(State state) {
        static llama_sampler_i table = callbacks();
        return llama_sampler_init(&table, new State(std::move(state)));
    }

private:
    static llama_sampler_i callbacks() {
        llama_sampler_i table = {};
        table.name = [](const llama_sampler *) { return "pinproof"; };
        table.accept = [](llama_sampler * self, llama_token token) { of(self).accept(token); };
        table.apply = [](llama_sampler * self, llama_token_data_array * list) { of(self).apply(list); };
        table.reset = [](llama_sampler * self) { of(self).reset(); };
        table.clone = [](const llama_sampler * self) {
            State copy = of(self);
            copy.cloning([&] { copy.inner = llama_sampler_clone(copy.inner); });
            return make(std::move(copy));
        };
        table.free = [](llama_sampler * self) {
            llama_sampler_free(of(self).inner);
            delete &of(self);
        };
        State::extend(table);
        return table;
    }
};

struct spy {
    llama_sampler * inner;
    std::string label;
    std::vector<llama_token_data> replacement;

    void accept(llama_token token) {
        enter(label, operation::accept);
        write(token);
        llama_sampler_accept(inner, token);
        write(event::leave);
    }

    void apply(llama_token_data_array * list) {
        const uint64_t input = enter_apply(label, *list);
        llama_sampler_apply(inner, list);
        write(event::output);
        write_candidates(*list);
        for (forced_output & forced : run.forced) {
            if (!forced.used && forced.step == run.step && forced.input == input && forced.label == label) {
                forced.used = true;
                // In place where it fits, since the caller may go on to read its own buffer.
                if (forced.size > list->size) {
                    replacement.resize(forced.size);
                    list->data = replacement.data();
                }
                std::memcpy(list->data, forced.items, forced.size * sizeof *list->data);
                *list = {list->data, forced.size, forced.selected, forced.sorted};
                break;
            }
        }
    }

    void reset() {
        enter(label, operation::reset);
        llama_sampler_reset(inner);
        write(event::leave);
    }

    template <typename Action>
    void cloning(Action action) {
        enter(label, operation::clone);
        action();
        write(event::leave);
    }

    static void extend(llama_sampler_i & table) {
        add_copy(table, 0);
        add_backend(table, 0);
    }

    template <typename Table>
    static auto add_copy(Table & table, int) -> decltype(void(table.copy_state)) {
        table.copy_state = [](const auto * from, auto * to) {
            spy & self = user_sampler<spy>::of(to);
            self.cloning([&] { llama_sampler_copy(user_sampler<spy>::of(from).inner, self.inner); });
        };
    }

    static void add_copy(llama_sampler_i &, long) {}

    // Passes on a backend call. How often a chain makes these is its own business, so only a stop in one counts.
    template <typename Callback, typename... Arguments>
    void pass_on(Callback callback, Arguments... arguments) {
        if (callback != nullptr) {
            write(event::graph_call);
            callback(inner, arguments...);
            write(event::leave);
        }
    }

    template <typename Table>
    static auto add_backend(Table & table, int) -> decltype(void(table.backend_init)) {
        using spied = user_sampler<spy>;
        static constexpr auto own = [](llama_sampler * self) -> const Table & { return *spied::of(self).inner->iface; };
        table.backend_init = [](llama_sampler * self, auto... rest) -> bool {
            return own(self).backend_init && own(self).backend_init(spied::of(self).inner, rest...);
        };
        table.backend_apply = [](llama_sampler * self, ggml_context * context, ggml_cgraph * graph, auto * data) {
            const backend_tensors before = backend_tensors::of(*data);
            spied::of(self).pass_on(own(self).backend_apply, context, graph, data);
            if (run.backend_stages != nullptr) {
                const backend_tensors after = backend_tensors::of(*data);
                run.backend_stages->push_back({"backend " + spied::of(self).label, before, after, after.add_to(graph)});
            }
        };
        table.backend_accept = [](llama_sampler * self, auto... rest) {
            spied::of(self).pass_on(own(self).backend_accept, rest...);
        };
        table.backend_set_input = [](llama_sampler * self) { spied::of(self).pass_on(own(self).backend_set_input); };
        set_backend_reset(
            table,
            [](auto * self) { spied::of(self).pass_on(decltype(self)(spied::of(self).inner)->iface->backend_reset); },
            0);
    }

    static void add_backend(llama_sampler_i &, long) {}
};

inline llama_sampler * watched(llama_sampler * stage, std::string label) {
    return run.traced ? user_sampler<spy>::make({stage, std::move(label), {}}) : stage;
}

}  // namespace pinproof
