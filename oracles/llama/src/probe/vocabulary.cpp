// Loads the probe's vocabularies into the subject's own llama_vocab.
#include "subject.h"

#include "llama.h"

#ifndef PINPROOF_PREBUILT
#include "loader.h"
#include "llama-vocab.h"
#endif

#include <cstdio>

namespace pinproof {
namespace {

std::vector<const llama_vocab *> vocabularies;

#ifdef PINPROOF_PREBUILT

const llama_vocab * load_vocabulary(const std::string & file) {
    llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    const llama_model * model = llama_model_load_from_file(file.c_str(), params);
    if (model == nullptr) {
        fail("the library cannot load the vocabulary");
    }
    return llama_model_get_vocab(model);
}

#else

const llama_vocab * load_vocabulary(const std::string & file) {
    gguf_context * metadata = gguf_init_from_file(file.c_str(), {/* no_alloc = */ true, /* ctx = */ nullptr});
    if (metadata == nullptr) {
        fail("the tree cannot read the vocabulary's file");
    }
    llama_model_loader loader = {metadata, gguf_context_ptr(metadata)};
    auto * vocab = new llama_vocab;
    vocab->load(loader, loader.names);
    return vocab;
}

#endif

void log_problems(ggml_log_level level, const char * text, void *) {
    if (level == GGML_LOG_LEVEL_WARN || level == GGML_LOG_LEVEL_ERROR) {
        std::fputs(text, stderr);
    }
}

}  // namespace

std::string load_vocabularies(const std::vector<std::string> & files) {
    llama_log_set(log_problems, nullptr);
    for (const std::string & file : files) {
        vocabularies.push_back(load_vocabulary(file));
    }
    // What a prebuilt base cannot show would otherwise pass for something that head has added.
#ifdef PINPROOF_PREBUILT
    return "prebuilt-library";
#else
    return "";
#endif
}

const llama_vocab * vocabulary(bool has_end_of_turn) {
    return vocabularies[has_end_of_turn ? 0 : 1];
}

}  // namespace pinproof
