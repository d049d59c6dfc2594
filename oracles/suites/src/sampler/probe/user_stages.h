// Stages as applications write them, with only the callbacks that they need.
#pragma once

#include "spy.h"

#include <algorithm>

namespace pinproof {

// What the observers of the run being served have been told.
inline struct {
    int made, freed, backend_accepts;
    int strays;  // backend calls to one that was never attached
} observed;

// A stage without state, which reverses the candidates.
inline llama_sampler_i reversing_callbacks() {
    llama_sampler_i table = {};
    table.name = [](const llama_sampler *) { return "reverse"; };
    table.apply = [](llama_sampler *, llama_token_data_array * list) {
        run.digest += digest_of(*list);
        std::reverse(list->data, list->data + list->size);
        list->sorted = false;
    };
    return table;
}

inline llama_sampler * reversing() {
    static llama_sampler_i table = reversing_callbacks();
    return llama_sampler_init(&table, nullptr);
}

// A stage that changes no logit, and can stand on a backend. An active one asks for the probabilities there.
class observer {
public:
    static llama_sampler * make(bool is_active) {
        static llama_sampler_i tables[] = {callbacks(false), callbacks(true)};
        observed.made++;
        return llama_sampler_init(&tables[is_active], new observer{is_active, false});
    }

    bool is_active, is_attached;

private:
    static observer & of(const llama_sampler * self) { return *static_cast<observer *>(self->ctx); }

    static void hear(llama_sampler * self) { observed.strays += !of(self).is_attached; }

    static llama_sampler_i callbacks(bool is_active) {
        llama_sampler_i table = {};
        table.name = [](const llama_sampler *) { return "observer"; };
        table.apply = [](llama_sampler *, llama_token_data_array *) {};
        table.clone = [](const llama_sampler * self) { return make(of(self).is_active); };
        table.free = [](llama_sampler * self) {
            observed.freed++;
            delete &of(self);
        };
        add_backend(table, is_active, 0);
        return table;
    }

    template <typename Table>
    static auto add_backend(Table & table, bool is_active, int) -> decltype(void(table.backend_init)) {
        table.backend_init = [](llama_sampler * self, auto...) { return of(self).is_attached = true; };
        if (is_active) {
            table.backend_apply = [](llama_sampler * self, ggml_context * context, ggml_cgraph *, auto * data) {
                hear(self);
                data->probs =
                    ggml_soft_max(context, ggml_reshape_1d(context, data->logits, ggml_nelements(data->logits)));
            };
            table.backend_accept = [](llama_sampler *, auto...) { observed.backend_accepts++; };
            table.backend_set_input = hear;
            set_backend_reset(table, hear, 0);
        }
    }

    static void add_backend(llama_sampler_i &, bool, long) {}
};

inline void write_observed() {
    if (observed.made > 0) {
        write_fact("calls", std::to_string(observed.made - observed.freed) + " observers not freed, " +
                                std::to_string(observed.backend_accepts) + " backend accepts, " +
                                std::to_string(observed.strays) + " backend calls outside the backend");
    }
}

}  // namespace pinproof
