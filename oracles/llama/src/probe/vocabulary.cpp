// Loads the probe's vocabularies with the subject's own loader.
#include "subject.h"

#include "llama.h"

#ifndef PINPROOF_PREBUILT
#include "llama-model-loader.h"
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

// Fits any parameter of the loader's constructor, whose list keeps growing: the file, or nothing.
struct loader_argument {
    const std::string & file;
    std::vector<std::string> & splits;

    operator const std::string &() const { return file; }

    operator std::vector<std::string> &() const { return splits; }

    template <typename T, typename = std::enable_if_t<std::is_scalar_v<T> > >
    operator T() const {
        return T{};
    }
};

template <typename... More>
const llama_vocab * load_with(loader_argument first, More... more) {
    if constexpr (std::is_constructible_v<llama_model_loader, loader_argument, More...>) {
        llama_model_loader loader(first, more...);
        auto * vocab = new llama_vocab;
        vocab->load(loader, LLM_KV(loader.get_arch()));
        return vocab;
    } else {
        static_assert(sizeof...(More) < 32, "pinproof cannot construct this tree's llama_model_loader");
        return load_with(first, first, more...);
    }
}

const llama_vocab * load_vocabulary(const std::string & file) {
    std::vector<std::string> splits;
    const loader_argument argument = {file, splits};
    return load_with(argument, argument);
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
