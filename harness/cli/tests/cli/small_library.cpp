// The part of libllama that the runtime probe calls, with faults to switch on. The real one takes minutes to optimise,
// so the benchmarks have that.
#include "llama.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#ifndef MEBIBYTES
#define MEBIBYTES 1
#endif
#ifndef IN_DECODE
#define IN_DECODE
#endif
#ifndef SHIFT
#define SHIFT 0
#endif
#ifndef THREADS
#define THREADS context->params.n_threads
#endif

enum { vocabulary_size = 32, most_tokens = 256 };

struct llama_model {
    char * weights;
};

struct llama_context {
    llama_context_params params;
    int length, batch_size;
    float logits[most_tokens][vocabulary_size];
};

llama_model * llama_model_load_from_file(const char * path, llama_model_params) {
    if (strstr(path, "unknown")) {
        fputs("unknown model architecture\n", stderr);
        return nullptr;
    }
    return new llama_model{static_cast<char *>(memset(malloc(MEBIBYTES << 20), 1, MEBIBYTES << 20))};
}

int32_t llama_tokenize(const llama_vocab *, const char * text, int32_t length, llama_token * tokens, int32_t, bool,
                       bool) {
    for (int place = 0; place < length; place++) {
        tokens[place] = text[place] & (vocabulary_size - 1);
    }
    return length;
}

int32_t llama_decode(llama_context * context, llama_batch batch) {
    IN_DECODE;
    context->batch_size = batch.n_tokens;
    for (int place = 0; place < batch.n_tokens; place++, context->length++) {
        for (int token = 0; token < vocabulary_size; token++) {
            context->logits[place][token] = float((token * 7 + batch.token[place] + context->length) % vocabulary_size);
        }
        context->logits[place][0] += float(SHIFT);
    }
    return 0;
}

float * llama_get_logits_ith(llama_context * context, int32_t place) {
    return context->logits[place < 0 ? context->batch_size + place : place];
}

// clang-format off
llama_batch llama_batch_get_one(llama_token * tokens, int32_t count) { llama_batch own = {}; own.n_tokens = count; own.token = tokens; return own; }
llama_context * llama_init_from_model(llama_model *, llama_context_params params) { return new llama_context{params, 0, 0, {}}; }
llama_memory_t llama_get_memory(const llama_context * context) { return (llama_memory_t) context; }
void llama_memory_clear(llama_memory_t memory, bool) { ((llama_context *) memory)->length = 0; }
llama_model_params llama_model_default_params() { return {}; }
llama_context_params llama_context_default_params() { return {}; }
const llama_vocab * llama_model_get_vocab(const llama_model *) { return nullptr; }
int32_t llama_vocab_n_tokens(const llama_vocab *) { return vocabulary_size; }
int32_t llama_n_threads(llama_context * context) { return THREADS; }
int32_t llama_n_threads_batch(llama_context * context) { return context->params.n_threads_batch; }
uint32_t llama_n_ctx(const llama_context * context) { return context->params.n_ctx; }
uint32_t llama_n_batch(const llama_context * context) { return context->params.n_batch; }
uint32_t llama_n_ubatch(const llama_context * context) { return context->params.n_ubatch; }
size_t ggml_backend_dev_count() { return 0; }
ggml_backend_dev_t ggml_backend_dev_by_name(const char *) { return nullptr; }
void llama_log_set(ggml_log_callback, void *) {}
void llama_backend_init() {}
void llama_free(llama_context *) {}
void llama_model_free(llama_model *) {}
// clang-format on
