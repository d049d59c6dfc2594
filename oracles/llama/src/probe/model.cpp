// The few model and context calls that samplers make. llama.h is not included, so a change in the
// constness of their parameters does not matter.
#include "subject.h"

using pinproof::stand_in;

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

// No backend has sampled anything.
int32_t llama_get_sampled_token_ith(stand_in *, int32_t) {
    return -1;
}

float * llama_get_sampled_probs_ith(stand_in *, int32_t) {
    return nullptr;
}

float * llama_get_sampled_logits_ith(stand_in *, int32_t) {
    return nullptr;
}

int32_t * llama_get_sampled_candidates_ith(stand_in *, int32_t) {
    return nullptr;
}
}
