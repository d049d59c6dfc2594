// The calls that ask about a sampler and leave its results alone.
#pragma once

#include "spy.h"

namespace pinproof {

// The version that tells a chain from other samplers is the one that takes no constant chain.
template <typename Sampler, typename = void>
constexpr bool can_tell_chains = true;

template <typename Sampler>
constexpr bool
    can_tell_chains<Sampler, std::void_t<decltype(llama_sampler_chain_get(std::declval<const Sampler *>(), 0))>> =
        false;

inline void write_names(llama_sampler * sampler, bool is_chain) {
    const llama_sampler blank = {};
    std::string names = llama_sampler_name(sampler ? sampler : &blank);
    for (int32_t place = 0; is_chain && place < llama_sampler_chain_n(sampler); place++) {
        names += std::string(" ") + llama_sampler_name(llama_sampler_chain_get(sampler, place));
    }
    write_fact("names", names);
}

inline void write_lookups(llama_sampler * sampler) {
    std::string found;
    for (int32_t place = -2; place <= 2; place++) {
        const llama_sampler * stage = llama_sampler_chain_get(sampler, place);
        found += (place > -2 ? ", " : "") + std::to_string(place);
        found += stage == nullptr ? " is null" : stage == sampler ? " is itself" : " is a stage";
    }
    write_fact("looking up a stage", found);
}

inline void write_count(llama_sampler * chain) {
    const int32_t before = llama_perf_sampler(chain).n_sample;
    llama_perf_sampler_reset(chain);
    write_fact("samples counted",
               std::to_string(before) + ", then " + std::to_string(llama_perf_sampler(chain).n_sample));
}

// The seed itself cannot be compared.
inline void write_random_seed() {
    llama_sampler * random = llama_sampler_init_dist(LLAMA_DEFAULT_SEED);
    write_fact("a random seed", llama_sampler_get_seed(random) == LLAMA_DEFAULT_SEED ? "is not told" : "is told");
    llama_sampler_free(random);
}

template <typename Sampler>
void inspect(Sampler * sampler, bool is_chain) {
    write_names(sampler, is_chain);
    write_random_seed();
    if (is_chain) {
        write_count(sampler);
    }
    if constexpr (can_tell_chains<Sampler>) {
        write_lookups(sampler);
    }
    if constexpr (can_copy<Sampler>) {
        Sampler * const none = nullptr;
        llama_sampler_copy(sampler, sampler);
        llama_sampler_copy(sampler, none);
        llama_sampler_copy(none, sampler);
    }
}

}  // namespace pinproof
