// Building the stages of a case, across the drift of their constructors.
#pragma once

#include "spy.h"
#include "user_stages.h"

pinproof::missing llama_sampler_init_adaptive_p(...);
// Without arguments `...` would tie with the real function; a template loses to it.
template <typename = void>
pinproof::missing llama_sampler_init_softmax();
pinproof::missing llama_sampler_init_penalties(...);
pinproof::missing llama_sampler_init_dry(...);

namespace pinproof {

// Mirrors Stage in case.rs.
enum class stage : uint8_t {
    greedy,
    dist,
    top_k,
    top_p,
    min_p,
    typical,
    temp,
    temp_ext,
    xtc,
    top_n_sigma,
    mirostat,
    mirostat_v2,
    penalties,
    dry,
    adaptive_p,
    logit_bias,
    infill,
    softmax,
    grammar,
    null,
    reverse,
    observer,
};

// Thrown when a constructor returns null, which ends the case.
struct refused {};

// Calls the first of two forms of a constructor that this tree has.
template <typename First, typename Second>
llama_sampler * either(First first, Second second) {
    if constexpr (exists<decltype(first(0))>) {
        return first(0);
    } else if constexpr (exists<decltype(second(0))>) {
        return second(0);
    } else {
        fail("this tree lacks a sampler that the case needs, or its constructor has a new form");
    }
}

inline const auto absent = [](auto) { return missing{}; };

template <typename... None>
auto softmax(int, None... none) {
    return llama_sampler_init_softmax(none...);
}

inline llama_sampler * penalties(int32_t n_vocab, int32_t last_n, float repeat, float frequency, float presence) {
    return either(
        [&](auto zero) { return llama_sampler_init_penalties(n_vocab + zero, last_n, repeat, frequency, presence); },
        [&](auto zero) { return llama_sampler_init_penalties(last_n + zero, repeat, frequency, presence); });
}

inline llama_sampler * construct(stage kind, reader & request, const llama_vocab * vocab, int32_t n_vocab) {
    const auto truncating = [&](auto constructor) {
        const float p = request.f32();
        return constructor(p, request.u32());
    };
    switch (kind) {
        case stage::greedy:
            return llama_sampler_init_greedy();
        case stage::dist:
            return llama_sampler_init_dist(request.u32());
        case stage::top_k:
            return llama_sampler_init_top_k(request.i32());
        case stage::top_p:
            return truncating(llama_sampler_init_top_p);
        case stage::min_p:
            return truncating(llama_sampler_init_min_p);
        case stage::typical:
            return truncating(llama_sampler_init_typical);
        case stage::temp:
            return llama_sampler_init_temp(request.f32());
        case stage::temp_ext: {
            const float t = request.f32(), delta = request.f32(), exponent = request.f32();
            return llama_sampler_init_temp_ext(t, delta, exponent);
        }
        case stage::xtc: {
            const float p = request.f32(), threshold = request.f32();
            const uint32_t min_keep = request.u32(), seed = request.u32();
            return llama_sampler_init_xtc(p, threshold, min_keep, seed);
        }
        case stage::top_n_sigma:
            return llama_sampler_init_top_n_sigma(request.f32());
        case stage::mirostat:
        case stage::mirostat_v2: {
            const uint32_t seed = request.u32();
            const float tau = request.f32(), eta = request.f32();
            return kind == stage::mirostat ? llama_sampler_init_mirostat(n_vocab, seed, tau, eta, request.i32())
                                           : llama_sampler_init_mirostat_v2(seed, tau, eta);
        }
        case stage::penalties: {
            const int32_t last_n = request.i32();
            const float repeat = request.f32(), frequency = request.f32(), presence = request.f32();
            return penalties(n_vocab, last_n, repeat, frequency, presence);
        }
        case stage::dry: {
            const float multiplier = request.f32(), base = request.f32();
            const int32_t allowed = request.i32(), last_n = request.i32();
            const std::vector<std::string> breakers = request.texts();
            std::vector<const char *> texts = c_strings(breakers);
            const size_t count = texts.size();
            return either(
                [&](auto zero) {
                    return llama_sampler_init_dry(vocab, multiplier, base, allowed + zero, last_n, texts.data(), count);
                },
                [&](auto zero) {
                    return llama_sampler_init_dry(vocab, trained_context + zero, multiplier, base, allowed, last_n,
                                                  texts.data(), count);
                });
        }
        case stage::adaptive_p: {
            const float target = request.f32(), decay = request.f32();
            const uint32_t seed = request.u32();
            return either([&](auto zero) { return llama_sampler_init_adaptive_p(target, decay, seed + zero); }, absent);
        }
        case stage::logit_bias: {
            const std::vector<llama_logit_bias> biases = request.list<llama_logit_bias>();
            return llama_sampler_init_logit_bias(n_vocab, int32_t(biases.size()), biases.data());
        }
        case stage::infill:
            return llama_sampler_init_infill(vocab);
        case stage::softmax:
            return either([](auto... none) { return softmax(none...); }, absent);
        case stage::grammar:
            return llama_sampler_init_grammar(vocab, request.text().c_str(), "root");
        case stage::null:
            return nullptr;
        case stage::reverse:
            return reversing();
        case stage::observer:
            return observer::make(request.flag());
    }
    fail("an unknown stage");
}

inline llama_sampler * build_stage(reader & request, uint32_t place, const llama_vocab * vocab, int32_t n_vocab) {
    const std::string label = run.traced ? std::to_string(place) : std::string();
    if (run.traced) {
        enter(label, operation::build);
    }
    const stage kind = stage(request.tag());
    llama_sampler * built = construct(kind, request, vocab, n_vocab);
    if (built == nullptr && kind != stage::null) {
        throw refused{};
    }
    note(event::leave);
    return watched(built, label);
}

inline llama_sampler * build_chain(reader & request, const llama_vocab * vocab, int32_t n_vocab) {
    llama_sampler * chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    for (uint32_t place = 0, count = request.u32(); place < count; place++) {
        llama_sampler_chain_add(chain, build_stage(request, place, vocab, n_vocab));
    }
    return chain;
}

// A wrapper as applications write one. llama_sampler_sample accepts the token that it picks, and
// their generation loop accepts it again; this drops that one repeat.
struct accept_once {
    llama_sampler * inner;

    enum { idle, applied, sampled } state;

    llama_token last;

    void accept(llama_token token) {
        const bool is_repeat = state == sampled && token == last;
        state = state == applied ? sampled : idle;
        last = token;
        if (!is_repeat) {
            llama_sampler_accept(inner, token);
        }
    }

    void apply(llama_token_data_array * list) {
        llama_sampler_apply(inner, list);
        state = applied;
    }

    void reset() {
        llama_sampler_reset(inner);
        state = idle;
    }

    template <typename Action>
    void cloning(Action action) {
        action();
    }

    static void extend(llama_sampler_i &) {}
};

}  // namespace pinproof
