// A byte-level libFuzzer target as one would write it by hand, on the entry points of the grammar or the sampler probe.
// With TALLY set, it prints the address of each branch that an input is the first to take.
#include "subject.h"

#include "llama.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <sys/time.h>

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <memory>
#include <unistd.h>

#if !GRAMMAR
#include "sampling.h"
#endif

extern "C" uint8_t __start___sancov_cntrs[], __stop___sancov_cntrs[];
extern "C" uintptr_t __start___sancov_pcs[];

namespace pinproof {

std::string convert(const std::string & schema);
std::vector<uint8_t> types_of(const std::string & schema);

void fail(const char *) {
    _exit(2);
}

namespace {

using input = FuzzedDataProvider;
using tokens = std::vector<llama_token>;
using owned = std::unique_ptr<llama_sampler, decltype(&llama_sampler_free)>;

int32_t size() {
    return llama_vocab_n_tokens(vocabulary());
}

llama_token token(input & in) {
    return in.ConsumeIntegralInRange(0, size() - 1);
}

template <typename Make>
auto some(input & in, int most, Make make) {
    std::vector<decltype(make(in))> items;
    for (int count = in.ConsumeIntegralInRange(0, most); count > 0; count--) {
        items.push_back(make(in));
    }
    return items;
}

std::string text(input & in) {
    return in.ConsumeRandomLengthString(40);
}

#if GRAMMAR

void walk(owned sampler, input & in, const std::vector<uint8_t> & steps) {
    for (size_t place = 0; sampler && place < steps.size(); place++) {
        std::vector<llama_token_data> items(size());
        for (llama_token id = 0; id < size(); id++) {
            items[id] = {id, 0, 0};
        }
        llama_token_data_array list = {items.data(), items.size(), -1, false};
        llama_sampler_apply(sampler.get(), &list);
        tokens allowed;
        for (const llama_token_data & item : items) {
            item.logit == 0 ? allowed.push_back(item.id) : void();
        }
        if (steps[place] == 255) {
            llama_sampler_reset(sampler.get());
        } else if (steps[place] == 254) {
            sampler.reset(llama_sampler_clone(sampler.get()));
        } else {
            const bool is_any = steps[place] == 253 || allowed.empty();
            llama_sampler_accept(sampler.get(), is_any ? token(in) : allowed[steps[place] % allowed.size()]);
        }
    }
}

// Numbers come from the end of the input, so a grammar or a schema can stand at its start as it is.
void run(input & in) {
    const int job = in.ConsumeIntegralInRange(0, 3);
    const auto steps = some(in, 7, [](input & in) { return in.ConsumeIntegral<uint8_t>(); });
    const tokens triggers = job == 1 ? some(in, 2, token) : tokens();
    const std::vector<std::string> patterns = job == 1 ? some(in, 2, text) : std::vector<std::string>();
    const std::string source = in.ConsumeRemainingBytesAsString();
    if (job == 3) {
        return void(types_of(source));
    }
    const std::string grammar = job == 2 ? convert(source) : source;
    llama_sampler * sampler = job == 1 ? llama_sampler_init_grammar_lazy_patterns(
                                             vocabulary(), grammar.c_str(), "root", c_strings(patterns).data(),
                                             patterns.size(), triggers.data(), triggers.size())
                                       : llama_sampler_init_grammar(vocabulary(), grammar.c_str(), "root");
    walk({sampler, llama_sampler_free}, in, steps);
}

#else

float real(input & in) {
    const int8_t drawn = in.ConsumeIntegral<int8_t>();
    return drawn == -128   ? -INFINITY
           : drawn == -127 ? NAN
           : drawn == -126 ? in.ConsumeFloatingPoint<float>()
                           : drawn / 32.0f;
}

int32_t whole(input & in) {
    const int8_t drawn = in.ConsumeIntegral<int8_t>();
    return drawn < -1 ? in.ConsumeIntegral<uint16_t>() : drawn;
}

llama_logit_bias bias(input & in) {
    return {whole(in), real(in)};
}

llama_sampler * stage(input & in) {
    const int kind = in.ConsumeIntegralInRange(0, 17);
    const float a = real(in), b = real(in), c = real(in);
    const int32_t m = whole(in), n = whole(in);
    switch (kind) {
        // clang-format off
        case 0: return llama_sampler_init_greedy();
        case 1: return llama_sampler_init_dist(m);
        case 2: return llama_sampler_init_top_k(m);
        case 3: return llama_sampler_init_top_p(a, m);
        case 4: return llama_sampler_init_min_p(a, m);
        case 5: return llama_sampler_init_typical(a, m);
        case 6: return llama_sampler_init_temp(a);
        case 7: return llama_sampler_init_temp_ext(a, b, c);
        case 8: return llama_sampler_init_xtc(a, b, m, n);
        case 9: return llama_sampler_init_top_n_sigma(a);
        case 10: return llama_sampler_init_mirostat(size(), m, a, b, n);
        case 11: return llama_sampler_init_mirostat_v2(m, a, b);
        case 12: return llama_sampler_init_penalties(size(), m, a, b, c);
        case 13: return llama_sampler_init_adaptive_p(a, b, m);
        case 14: return llama_sampler_init_infill(vocabulary());
        case 15: return llama_sampler_init_grammar(vocabulary(), m % 2 ? "root ::= [a-c]+" : text(in).c_str(), "root");
        // clang-format on
        case 16: {
            const std::vector<std::string> breakers = some(in, 3, text);
            return llama_sampler_init_dry(vocabulary(), a, b, m, n, c_strings(breakers).data(), breakers.size());
        }
        default: {
            const std::vector<llama_logit_bias> biases = some(in, 4, bias);
            return llama_sampler_init_logit_bias(size(), int32_t(biases.size()), biases.data());
        }
    }
}

void run_chain(input & in, stand_in & model) {
    owned chain(llama_sampler_chain_init(llama_sampler_chain_default_params()), llama_sampler_free);
    for (llama_sampler * made : some(in, 6, stage)) {
        made ? llama_sampler_chain_add(chain.get(), made) : void();
    }
    const int32_t count = std::clamp(whole(in), 0, 2000);
    for (int steps = 0; steps < 16 && in.remaining_bytes() > 0; steps++) {
        std::vector<llama_token_data> items;
        for (int32_t place = 0; place < count; place++) {
            items.push_back({place % size(), model.logits[place % size()], 0});
        }
        llama_token_data_array list = {items.data(), items.size(), -1, false};
        llama_sampler * own = chain.get();
        switch (in.ConsumeIntegralInRange(0, 9)) {
            // clang-format off
            case 0: llama_sampler_reset(own); break;
            case 1: chain.reset(llama_sampler_clone(own)); break;
            case 2: llama_sampler_copy(own, owned(llama_sampler_clone(own), llama_sampler_free).get()); break;
            case 3: for (llama_token each : some(in, 12, token)) { llama_sampler_accept(own, each); } break;
            case 4: llama_sampler_sample(own, reinterpret_cast<llama_context *>(&model), 0); break;
            case 5: llama_sampler_free(llama_sampler_chain_remove(own, whole(in))); break;
            // clang-format on
            case 6:
                llama_sampler_get_seed(own), llama_perf_sampler(own), llama_perf_sampler_reset(own);
                for (int place = -1; place < llama_sampler_chain_n(own); place++) {
                    llama_sampler_name(llama_sampler_chain_get(own, place));
                }
                break;
            default:
                llama_sampler_apply(own, &list);
                size_t(list.selected) < list.size ? llama_sampler_accept(own, list.data[list.selected].id) : void();
        }
    }
}

void run_common(input & in, stand_in & model) {
    common_params_sampling p;
    p.seed = 1;
    for (int32_t * field : {&p.n_prev, &p.n_probs, &p.min_keep, &p.top_k, &p.penalty_last_n, &p.dry_allowed_length,
                            &p.dry_penalty_last_n, &p.mirostat, &p.reasoning_budget_tokens}) {
        *field = in.ConsumeBool() ? whole(in) : *field;
    }
    for (float * field :
         {&p.top_p, &p.min_p, &p.typ_p, &p.xtc_probability, &p.xtc_threshold, &p.temp, &p.dynatemp_range,
          &p.dynatemp_exponent, &p.penalty_repeat, &p.penalty_freq, &p.penalty_present, &p.top_n_sigma,
          &p.dry_multiplier, &p.dry_base, &p.mirostat_tau, &p.mirostat_eta, &p.adaptive_target}) {
        *field = in.ConsumeBool() ? real(in) : *field;
    }
    p.samplers = in.ConsumeBool() ? common_sampler_types_from_chars(text(in)) : p.samplers;
    std::for_each(p.samplers.begin(), p.samplers.end(), common_sampler_type_to_chr);
    p.logit_bias = some(in, 2, bias);
    if (in.ConsumeBool()) {
        p.generation_prompt = in.ConsumeBool() ? text(in) : "";
        p.grammar = {in.ConsumeBool() ? COMMON_GRAMMAR_TYPE_USER : COMMON_GRAMMAR_TYPE_OUTPUT_FORMAT,
                     "root ::= [a-c]+"};
        p.grammar_triggers = some(in, 2, [](input & in) {
            return common_grammar_trigger{common_grammar_trigger_type(in.ConsumeIntegralInRange(0, 3)), text(in),
                                          token(in)};
        });
        p.grammar_lazy = !p.grammar_triggers.empty();
    }
    if (in.ConsumeBool()) {
        p.reasoning_budget_start = {token(in)}, p.reasoning_budget_end = {{token(in)}};
        p.reasoning_budget_forced = some(in, 3, token);
    }
    common_sampler_ptr sampler(common_sampler_init(reinterpret_cast<llama_model *>(&model), p));
    llama_context * context = reinterpret_cast<llama_context *>(&model);
    for (int steps = 0; sampler && steps < 16 && in.remaining_bytes() > 0; steps++) {
        common_sampler * own = sampler.get();
        switch (in.ConsumeIntegralInRange(0, 7)) {
            // clang-format off
            case 0: common_sampler_reset(own); break;
            case 1: sampler.reset(common_sampler_clone(own)); break;
            case 2: common_sampler_copy(own, common_sampler_ptr(common_sampler_clone(own)).get()); break;
            case 3: common_sampler_accept(own, token(in), in.ConsumeBool()); break;
            case 4: common_sampler_sample_and_accept_n(own, context, some(in, 3, token)); break;
            // clang-format on
            default:
                common_sampler_accept(own, common_sampler_sample(own, context, 0, in.ConsumeBool()), true);
                common_sampler_get_candidates(own, false), common_sampler_last(own), common_sampler_get_seed(own);
        }
    }
}

void run(input & in) {
    const std::vector<float> given = some(in, 8, real);
    std::vector<float> logits(size() + 4);
    for (size_t place = 0; place < logits.size(); place++) {
        logits[place] = given.empty() ? float(mix(place) % 512) / 64 : given[place % given.size()];
    }
    stand_in model = {vocabulary(in.ConsumeBool()), logits.data(), nullptr};
    in.ConsumeBool() ? run_common(in, model) : run_chain(in, model);
}

#endif

sigjmp_buf next_input;

}  // namespace
}  // namespace pinproof

extern "C" void pinproof_chain_add(llama_sampler * chain, llama_sampler * stage) {
    llama_sampler_chain_add(chain, stage);
}

extern "C" const char * __asan_default_options() {
    return "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=4:symbolize=0";
}

// A failed assertion goes on to the next input, which spares libFuzzer a restart. A hang gets the time that pinproof
// gives it.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t * data, size_t size) {
    using namespace pinproof;
    static const std::string started = load_vocabularies({getenv("VOCABULARY"), getenv("OTHER_VOCABULARY")});
    std::signal(SIGABRT, [](int) { siglongjmp(next_input, 1); });
    const itimerval limit = {{}, {0, getenv("TALLY") ? 0 : 200'000}}, none = {};
    if (sigsetjmp(next_input, 1) == 0) {
        setitimer(ITIMER_PROF, &limit, nullptr);
        try {
            input in(data, size);
            run(in);
        } catch (const std::exception &) {
        }
        static std::vector<bool> told(__stop___sancov_cntrs - __start___sancov_cntrs);
        for (size_t branch = 0, end = getenv("TALLY") ? told.size() : 0; branch < end; branch++) {
            if (__start___sancov_cntrs[branch] && !told[branch]) {
                told[branch] = std::printf("%zu\n", __start___sancov_pcs[2 * branch]);
            }
        }
    }
    setitimer(ITIMER_PROF, &none, nullptr);
    return 0;
}
