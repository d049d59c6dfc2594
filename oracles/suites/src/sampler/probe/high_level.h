// Driving the `common` sampler, whose parameters and calls come and go between revisions.
#pragma once

#include "from_backend.h"
#include "stages.h"

#include "sampling.h"

#include <cstdio>
#include <optional>

pinproof::missing common_sampler_copy(...);
pinproof::missing common_sampler_sample(...);
pinproof::missing common_sampler_get_candidates(...);

// The build sends the chain_add calls of common/sampling.cpp here.
extern "C" void pinproof_chain_add(llama_sampler * chain, llama_sampler * stage) {
    if (stage != nullptr && pinproof::run.traced) {
        // Some revisions mark a stage that is switched off, or that a backend runs, with a leading sign.
        const char * name = llama_sampler_name(stage);
        stage = pinproof::watched(stage, name + std::strspn(name, "?+-"));
    }
    llama_sampler_chain_add(chain, stage);
}

// A function object that returns the field, and cannot be called on parameters that lack it.
#define PINPROOF_FIELD(name) [](auto & params) -> decltype((params.name)) { return params.name; }

namespace pinproof {

using parameters = common_params_sampling;

template <typename Field>
constexpr bool has(Field) {
    return std::is_invocable_v<Field, parameters &>;
}

// Calls `use` with the parameters, if this tree has the field.
template <typename Field, typename Use>
void with(Field, parameters & params, Use use) {
    if constexpr (std::is_invocable_v<Field, parameters &>) {
        use(params);
    }
}

struct number_field {
    const char * name;
    float * real;
    int32_t * whole;
};

template <typename Field>
void add_number(std::vector<number_field> & fields, const char * name, parameters & params, Field field) {
    if constexpr (std::is_invocable_r_v<float &, Field, parameters &>) {
        fields.push_back({name, &field(params), nullptr});
    } else if constexpr (std::is_invocable_r_v<int32_t &, Field, parameters &>) {
        fields.push_back({name, nullptr, &field(params)});
    }
}

inline std::vector<number_field> numbers(parameters & params) {
    std::vector<number_field> fields;
#define NUMBER(name) add_number(fields, #name, params, PINPROOF_FIELD(name))
    NUMBER(n_prev), NUMBER(n_probs), NUMBER(min_keep), NUMBER(top_k), NUMBER(top_p), NUMBER(min_p), NUMBER(typ_p);
    NUMBER(xtc_probability), NUMBER(xtc_threshold), NUMBER(temp), NUMBER(dynatemp_range), NUMBER(dynatemp_exponent);
    NUMBER(penalty_last_n), NUMBER(penalty_repeat), NUMBER(penalty_freq), NUMBER(penalty_present), NUMBER(top_n_sigma);
    NUMBER(dry_multiplier), NUMBER(dry_base), NUMBER(dry_allowed_length), NUMBER(dry_penalty_last_n);
    NUMBER(mirostat), NUMBER(mirostat_tau), NUMBER(mirostat_eta), NUMBER(adaptive_target), NUMBER(adaptive_decay);
#undef NUMBER
    return fields;
}

inline void write_default(const char * name, const std::string & value) {
    write(event::default_value);
    write_text(name);
    write_text(value);
}

inline void write_defaults() {
    parameters params;
    for (const number_field & field : numbers(params)) {
        char text[32];
        std::snprintf(text, sizeof text, "%.7g", field.real ? double(*field.real) : double(*field.whole));
        write_default(field.name, text);
    }
    std::string order, breakers;
    for (const common_sampler_type type : params.samplers) {
        order += common_sampler_type_to_chr(type);
    }
    for (const std::string & breaker : params.dry_sequence_breakers) {
        breakers += "[" + breaker + "]";
    }
    write_default("samplers", order);
    write_default("dry_sequence_breakers", breakers);
    write_default("seed", std::to_string(params.seed));
}

template <typename Grammar>
void set_grammar(Grammar & grammar, const std::string & text, bool is_prefilled) {
    if constexpr (std::is_same_v<Grammar, std::string>) {
        grammar = text;
    } else if (!text.empty()) {
        using kind = decltype(grammar.type);
        grammar =
            Grammar(is_prefilled ? kind::COMMON_GRAMMAR_TYPE_OUTPUT_FORMAT : kind::COMMON_GRAMMAR_TYPE_USER, text);
    }
}

inline void read_triggers(reader & request, parameters & params) {
    const common_grammar_trigger_type kinds[] = {COMMON_GRAMMAR_TRIGGER_TYPE_WORD, COMMON_GRAMMAR_TRIGGER_TYPE_PATTERN,
                                                 COMMON_GRAMMAR_TRIGGER_TYPE_PATTERN_FULL,
                                                 COMMON_GRAMMAR_TRIGGER_TYPE_TOKEN};
    params.grammar_triggers.resize(request.u32());
    params.grammar_lazy = !params.grammar_triggers.empty();
    for (common_grammar_trigger & trigger : params.grammar_triggers) {
        trigger.type = kinds[request.tag()];
        if (trigger.type == COMMON_GRAMMAR_TRIGGER_TYPE_TOKEN) {
            trigger.token = request.i32();
        } else {
            trigger.value = request.text();
        }
    }
}

template <typename Sampler>
auto sample(Sampler * sampler, llama_context * context, bool grammar_first) {
    return common_sampler_sample(sampler, context, 0, grammar_first);
}

inline std::string high_level_features() {
    std::string features = " common";
    features += exists<decltype(sample<common_sampler>({}, {}, {}))> ? " grammar-first" : "";
    features += has(PINPROOF_FIELD(generation_prompt)) ? " generation-prompt" : "";
    features += has(PINPROOF_FIELD(reasoning_budget_forced)) ? " reasoning-budget" : "";
    return features;
}

// A template, so that calls which this tree lacks are never compiled.
template <typename Sampler = common_sampler>
class high_level {
public:
    // Reads Options in case.rs.
    high_level(reader & request, stand_in & model) : model(model) {
        params.seed = request.u32();
        const std::vector<number_field> fields = numbers(params);
        for (uint32_t count = request.u32(); count > 0; count--) {
            const std::string name = request.text();
            const float value = request.f32();
            for (const number_field & field : fields) {
                if (name == field.name) {
                    field.real ? void(*field.real = value) : void(*field.whole = int32_t(value));
                }
            }
        }
        if (request.flag()) {
            params.samplers = common_sampler_types_from_chars(request.text());
        }
        params.logit_bias = request.list<llama_logit_bias>();
        const std::string grammar = request.text();
        read_triggers(request, params);
        grammar_first = request.flag();
        const std::string prompt = request.text();
        set_grammar(params.grammar, grammar, !prompt.empty());
        with(PINPROOF_FIELD(generation_prompt), params, [&](auto & known) { known.generation_prompt = prompt; });
        if (request.flag()) {
            const int32_t budget = request.i32(), start = request.i32(), end = request.i32();
            const std::vector<llama_token> forced = request.list<llama_token>();
            with(PINPROOF_FIELD(reasoning_budget_forced), params, [&](auto & known) {
                known.reasoning_budget_tokens = budget;
                known.reasoning_budget_start = {start};
                known.reasoning_budget_end.push_back({end});  // a token, or a sequence of one
                known.reasoning_budget_forced = forced;
            });
        }
        if (request.flag()) {
            backend.emplace(request);
        }
        sampler = build();
    }

    ~high_level() { common_sampler_free(sampler); }

    void draw(bool accepts) {
        run_backend(1);
        llama_token token;
        if constexpr (exists<decltype(sample(sampler, context(), false))>) {
            token = sample(sampler, context(), grammar_first);
        } else {
            token = common_sampler_sample(sampler, context(), 0);
        }
        llama_token_data_array list;
        if constexpr (exists<decltype(common_sampler_get_candidates(sampler, false))>) {
            list = *common_sampler_get_candidates(sampler, false);
        } else {
            list = *common_sampler_get_candidates(sampler);
        }
        const bool is_listed =
            list.selected >= 0 && size_t(list.selected) < list.size && list.data[list.selected].id == token;
        is_listed ? note_result(list) : note_tokens({token});
        if (accepts) {
            accept(token, true);
        }
    }

    void accept(llama_token token, bool is_generated) {
        common_sampler_accept(sampler, token, is_generated);
        run.digest += uint64_t(common_sampler_last(sampler));
    }

    void speculate(const std::vector<llama_token> & draft) {
        run_backend(draft.size() + 1);
        note_tokens(common_sampler_sample_and_accept_n(sampler, context(), draft));
    }

    void reset() { common_sampler_reset(sampler); }

    void clone() { replace(common_sampler_clone(sampler)); }

    void copy() {
        if constexpr (exists<decltype(common_sampler_copy(sampler, sampler))>) {
            Sampler * fresh = build();
            common_sampler_copy(sampler, fresh);
            replace(fresh);
        }
    }

    uint32_t seed() const { return common_sampler_get_seed(sampler); }

private:
    llama_context * context() const { return reinterpret_cast<llama_context *>(&model); }

    void run_backend(size_t outputs) {
        if (backend) {
            backend->publish(model, size_t(llama_vocab_n_tokens(model.vocab)), outputs);
        }
    }

    Sampler * build() const {
        parameters given = params;
        Sampler * built = common_sampler_init(reinterpret_cast<const llama_model *>(&model), given);
        return built ? built : throw refused{};
    }

    void replace(Sampler * next) {
        common_sampler_free(sampler);
        sampler = next;
    }

    stand_in & model;
    parameters params;
    bool grammar_first;
    std::optional<from_backend> backend;
    Sampler * sampler;
};

}  // namespace pinproof
