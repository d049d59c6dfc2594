// The few model and context calls that samplers make. llama.h is not included, so a change in the
// constness of their parameters does not matter.
#include "subject.h"

using pinproof::stand_in;

namespace {

pinproof::backend_output & sampled(stand_in * context, int32_t output) {
    static pinproof::backend_output nothing;
    return context->sampled ? context->sampled[output < 0 ? 0 : output] : nothing;
}

template <typename Item>
Item * start_of(std::vector<Item> & items) {
    return items.empty() ? nullptr : items.data();
}

}  // namespace

extern "C" {

const stand_in * llama_get_model(const stand_in * context) {
    return context;
}

const llama_vocab * llama_model_get_vocab(const stand_in * model) {
    return model->vocab;
}

int32_t llama_model_n_ctx_train(const stand_in *) {
    return pinproof::trained_context;
}

void llama_synchronize(stand_in *) {}

const float * llama_get_logits_ith(stand_in * context, int32_t output) {
    return context->logits + (output < 0 ? 0 : output);
}

int32_t llama_get_sampled_token_ith(stand_in * context, int32_t output) {
    return sampled(context, output).token;
}

float * llama_get_sampled_probs_ith(stand_in * context, int32_t output) {
    return start_of(sampled(context, output).probabilities);
}

uint32_t llama_get_sampled_probs_count_ith(stand_in * context, int32_t output) {
    return uint32_t(sampled(context, output).probabilities.size());
}

float * llama_get_sampled_logits_ith(stand_in * context, int32_t output) {
    return start_of(sampled(context, output).logits);
}

uint32_t llama_get_sampled_logits_count_ith(stand_in * context, int32_t output) {
    return uint32_t(sampled(context, output).logits.size());
}

int32_t * llama_get_sampled_candidates_ith(stand_in * context, int32_t output) {
    return start_of(sampled(context, output).candidates);
}

uint32_t llama_get_sampled_candidates_count_ith(stand_in * context, int32_t output) {
    return uint32_t(sampled(context, output).candidates.size());
}
}
