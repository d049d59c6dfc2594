// The sampler suite's probe: builds a case's pipeline and takes its steps.
#if !defined(PINPROOF_PREBUILT) && __has_include("ggml-backend-impl.h")
#define PINPROOF_BACKEND 1
#else
#define PINPROOF_BACKEND 0
#endif

#include "inputs.h"
#include "inspect.h"
#include "misuse.h"
#include "stages.h"

#if PINPROOF_BACKEND
#include "offloaded.h"
#endif

#if PINPROOF_COMMON
#include "high_level.h"
#endif

namespace pinproof {
namespace {

// These mirror Pipeline and Step in case.rs.
enum class pipeline : uint8_t { alone, chain, wrapped, common, offloaded };
enum class step : uint8_t {
    draw,
    apply,
    sample,
    accept,
    emit,
    speculate,
    reset,
    clone,
    copy,
    remove,
    defaults,
    seed,
    wait,
    inspect,
    misuse
};

// A template, so that calls which this tree lacks are never compiled.
template <typename Sampler = llama_sampler>
class low_level {
public:
    low_level(reader & request, pipeline form, inputs & given)
        : recipe(request), form(form), given(given), sampler(build(request)) {}

    ~low_level() { llama_sampler_free(sampler); }

    void draw(bool accepts) {
        llama_token_data_array list = given.candidates();
        llama_sampler_apply(sampler, &list);
        given.check_fence();
        note_result(list);
        if (accepts && list.selected >= 0 && size_t(list.selected) < list.size) {
            accept(list.data[list.selected].id, true);
        }
    }

    void sample() {
        given.publish();
        const llama_token token = llama_sampler_sample(sampler, reinterpret_cast<llama_context *>(&given.model), -1);
        note_tokens({token});
        if (form == pipeline::wrapped) {
            accept(token, true);
        }
    }

    void accept(llama_token token, bool) { llama_sampler_accept(sampler, token); }

    void reset() { llama_sampler_reset(sampler); }

    void clone() { replace(llama_sampler_clone(sampler)); }

    void copy() {
        if constexpr (can_copy<Sampler>) {
            reader again = recipe;
            Sampler * fresh = build(again);
            for (const int32_t place : removed) {
                llama_sampler_free(llama_sampler_chain_remove(fresh, place));
            }
            llama_sampler_copy(sampler, fresh);
            replace(fresh);
        }
    }

    void remove(int32_t place) {
        const bool is_there = llama_sampler_chain_get(sampler, std::abs(place)) != nullptr;
        llama_sampler_free(llama_sampler_chain_remove(sampler, place));
        removed.push_back(place);
        note_tokens({is_there, llama_sampler_chain_n(sampler)});
    }

    uint32_t seed() const { return sampler ? llama_sampler_get_seed(sampler) : 0; }

    void look() { inspect(sampler, form == pipeline::chain); }

private:
    Sampler * build(reader & request) const {
        if (form == pipeline::alone) {
            return build_stage(request, 0, given.model.vocab, given.n_vocab());
        }
        Sampler * chain = build_chain(request, given.model.vocab, given.n_vocab());
        return form == pipeline::wrapped ? user_sampler<accept_once>::make({chain, accept_once::idle, 0}) : chain;
    }

    void replace(Sampler * next) {
        llama_sampler_free(sampler);
        sampler = next;
    }

    reader recipe;
    pipeline form;
    inputs & given;
    std::vector<int32_t> removed;
    Sampler * sampler;
};

// Takes a step that only one kind of pipeline has, or that the kinds take differently.
void take_own(low_level<> & sampler, step kind, reader & request, inputs & given) {
    if (kind == step::sample) {
        sampler.sample();
    } else if (kind == step::remove) {
        sampler.remove(request.i32());
    } else if (kind == step::inspect) {
        sampler.look();
    } else if (kind == step::misuse) {
        commit(misuse(request.tag()), given);
    } else if (kind == step::draw || kind == step::apply) {
        sampler.draw(kind == step::draw);
    } else {
        fail("a step that only the common sampler has");
    }
}

#if PINPROOF_COMMON
void take_own(high_level<> & sampler, step kind, reader & request, inputs & given) {
    if (kind == step::defaults) {
        return write_defaults();
    }
    given.publish();
    if (kind == step::speculate) {
        sampler.speculate(request.list<llama_token>());
    } else if (kind == step::draw || kind == step::apply) {
        sampler.draw(kind == step::draw);
    } else {
        fail("a step that the common sampler lacks");
    }
}
#endif

#if PINPROOF_BACKEND
template <typename Sampler>
void take_own(offloaded<Sampler> & sampler, step kind, reader & request, inputs &) {
    if (kind == step::sample || kind == step::speculate) {
        sampler.speculate(kind == step::sample ? std::vector<llama_token>() : request.list<llama_token>());
    } else if (kind == step::inspect) {
        write_fact("stages on the backend", sampler.is_all_on_backend ? "all" : "not all");
        inspect(sampler.whole(), true);
    } else if (kind == step::draw || kind == step::apply) {
        sampler.draw(kind == step::draw);
    } else {
        fail("a step that an offloaded chain lacks");
    }
}
#endif

template <typename Pipeline>
void take_steps(Pipeline && sampler, reader & request, inputs & given) {
    for (uint32_t count = request.u32(); count > 0; count--) {
        run.step++;
        note(event::step);
        const step kind = step(request.tag());
        if (kind == step::accept || kind == step::emit) {
            for (const llama_token token : request.list<llama_token>()) {
                sampler.accept(token, kind == step::emit);
            }
        } else if (kind == step::reset) {
            sampler.reset();
            given.source.rewind();
        } else if (kind == step::clone) {
            sampler.clone();
        } else if (kind == step::copy) {
            sampler.copy();
        } else if (kind == step::seed) {
            write(event::seed);
            write(sampler.seed());
        } else if (kind != step::wait) {
            take_own(sampler, kind, request, given);
        }
    }
}

template <typename Sampler = llama_sampler>
void take_offloaded_steps([[maybe_unused]] reader & request, [[maybe_unused]] inputs & given) {
#if PINPROOF_BACKEND
    if constexpr (can_offload<Sampler>) {
        try {
            return take_steps(offloaded<Sampler>(request, given), request, given);
        } catch (const unknown_operation &) {
            return write(event::unknown_operation);
        }
    }
#endif
    fail("this tree has no backend sampling");
}

void read_forced(reader & request) {
    run.forced.resize(run.traced ? request.u32() : 0);
    for (forced_output & forced : run.forced) {
        forced = {request.u32(),
                  request.text(),
                  request.read<uint64_t>(),
                  request.read<int64_t>(),
                  request.flag(),
                  request.u32(),
                  nullptr,
                  false};
        forced.items = request.take(forced.size * sizeof(llama_token_data));
    }
}

}  // namespace

std::string start(const std::vector<std::string> & arguments) {
    logit_source::fill_pool();
    std::string features = load_vocabularies(arguments);
    features += exists<decltype(llama_sampler_init_adaptive_p(0.0f, 0.0f, 0u))> ? " adaptive-p" : "";
    features += exists<decltype(softmax(0))> ? " softmax" : "";
    features += can_copy<llama_sampler> ? " copy" : "";
#ifndef PINPROOF_PREBUILT
    features += " sample";
#endif
#if PINPROOF_BACKEND
    features += can_offload<llama_sampler> ? " backend-sampling" : "";
    features += can_offload_drafts<llama_sampler> ? " backend-drafts" : "";
#endif
#if PINPROOF_COMMON
    features += high_level_features();
#endif
    return features;
}

void serve(reader & request) {
    run.traced = request.flag();
    run.step = 0;
    run.digest = 0;
    run.backend_stages = nullptr;
    observed = {};
    read_forced(request);
    inputs given(request);
    const pipeline form = pipeline(request.tag());
    try {
        if (form == pipeline::offloaded) {
            take_offloaded_steps(request, given);
        } else if (form != pipeline::common) {
            take_steps(low_level<>(request, form, given), request, given);
        } else {
#if PINPROOF_COMMON
            take_steps(high_level<>(request, given.model), request, given);
#else
            fail("this tree has no common sampler");
#endif
        }
        write_observed();
    } catch (const refused &) {
        write(event::refused);
    }
    if (!run.traced) {
        write(event::digest);
        write(run.digest);
    }
}

}  // namespace pinproof
