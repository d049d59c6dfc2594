// One run of a model through the library's public interface: load, a prompt cold and warm, a prefill, then decoding.
#include "flash.h"
#include "machine.h"
#include "probe.h"

#include "ggml-backend.h"
#include "llama.h"

#include <algorithm>
#include <cstdlib>

// Both sides are driven by the calls that both have.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace pinproof {
namespace {

// These mirror `Record` in run.rs, and `Metric`.
enum class record : uint8_t { stage, setting, prompt, row, cost, refused, no_device };
enum class metric : uint8_t { load, cold_first_token, warm_first_token, prefill, decode, peak_memory };

// With a large vocabulary, more would not fit into a reply.
constexpr size_t kept_rows = 48;
constexpr uint32_t context_step = 256;
constexpr const char * text =
    "The ferry left the harbour at 6:45, carrying 212 passengers and a crate of oranges. \"We shall be late,\" said "
    "the "
    "captain, who had checked the tide tables twice. By noon the caf\xC3\xA9 on the upper deck had run out of coffee, "
    "and ";

struct script {
    uint32_t threads;
    bool flash_attention;
    uint32_t prompt, prefill, decode;
    std::vector<llama_token> tokens;  // empty to take the text's, and then the likeliest
    bool keeps_logits, is_one_batch, discounts_waiting;
    uint64_t layout;
};

struct refusal {
    const char * what;
};

std::string model_file;

void tell_stage(metric stage) {
    write(record::stage);
    write(stage);
}

void tell_setting(const char * name, const std::string & value) {
    write(record::setting);
    write_text(name);
    write_text(value);
}

void tell_cost(metric of, uint64_t amount) {
    write(record::cost);
    write(of);
    write(amount);
}

std::string device_names(bool (*is_listed)(ggml_backend_dev_t)) {
    std::string names;
    for (size_t place = 0; place < ggml_backend_dev_count(); place++) {
        if (is_listed(ggml_backend_dev_get(place))) {
            names += (names.empty() ? "" : ", ") + std::string(ggml_backend_dev_name(ggml_backend_dev_get(place)));
        }
    }
    return names.empty() ? "none" : names;
}

// The library uses these beside the CPU whether or not it is asked to.
bool is_accelerator(ggml_backend_dev_t device) {
    return ggml_backend_dev_type(device) == GGML_BACKEND_DEVICE_TYPE_ACCEL;
}

class session {
public:
    explicit session(const script & asked) : asked(asked), tokens(asked.tokens), clock(asked.discounts_waiting) {}

    void run() {
        timed(metric::load, [&] { clock.add([&] { load(); }); });
        tell_settings();
        choose_prompt();
        const uint32_t batched = asked.prompt + asked.prefill, all = batched + asked.decode;
        if (asked.is_one_batch) {
            tell_stage(metric::prefill);
            feed_at_once(batched, all);
            return;
        }
        timed(metric::cold_first_token, [&] { feed(0, asked.prompt); });
        llama_memory_clear(llama_get_memory(context), false);
        timed(metric::warm_first_token, [&] { feed(0, asked.prompt); });
        timed(metric::prefill, [&] { feed(asked.prompt, batched); });
        timed(metric::decode, [&] {
            for (uint32_t place = batched; place < all; place++) {
                tokens.resize(std::max<size_t>(tokens.size(), place + 1), likeliest);
                feed(place, place + 1);
            }
        });
        tell_stage(metric::peak_memory);
        tell_cost(metric::peak_memory, peak_resident_bytes());
        llama_free(context);
        llama_model_free(model);
    }

private:
    template <typename Work>
    void timed(metric stage, Work work) {
        tell_stage(stage);
        work();
        tell_cost(stage, clock.take_nanoseconds());
    }

    void load() {
        llama_backend_init();
        const char * name = std::getenv("PINPROOF_DEVICE");
        if (name && !(device = ggml_backend_dev_by_name(name))) {
            write(record::no_device);
            write_text(device_names([](ggml_backend_dev_t) { return true; }));
            throw refusal{"lacks the device"};
        }
        offloaded[0] = device && !is_accelerator(device) ? device : nullptr;
        llama_model_params loading = llama_model_default_params();
        loading.devices = offloaded;
        loading.n_gpu_layers = offloaded[0] ? 9999 : 0;
        if (!(model = llama_model_load_from_file(model_file.c_str(), loading))) {
            throw refusal{"cannot load the model"};
        }
        llama_context_params params = llama_context_default_params();
        const uint32_t all = asked.prompt + asked.prefill + asked.decode;
        params.n_ctx = params.n_batch = (all / context_step + 1) * context_step;
        params.n_ubatch = std::min(params.n_batch, 2 * context_step);
        params.n_threads = params.n_threads_batch = int32_t(asked.threads);
        drift::set_flash(params, asked.flash_attention, 0);
        if (!(context = llama_init_from_model(model, params))) {
            throw refusal{"cannot create a context"};
        }
        vocabulary_size = size_t(llama_vocab_n_tokens(llama_model_get_vocab(model)));
    }

    void tell_settings() const {
        tell_setting("processor", processor());
        // The generated one is in the cache, which marks a use by the file's time.
        if (std::getenv("PINPROOF_MODEL")) {
            tell_setting("model file", file_identity(model_file));
        }
        tell_setting("device",
                     device ? ggml_backend_dev_name(device) + (": " + std::string(ggml_backend_dev_description(device)))
                            : "CPU");
        tell_setting("accelerators", device_names(is_accelerator));
        tell_setting("clock", clock.discounts_waiting() ? "elapsed, less the wait for a core" : "elapsed");
        tell_setting("vocabulary", std::to_string(vocabulary_size));
        tell_setting("threads", std::to_string(llama_n_threads(context)));
        tell_setting("threads for a batch", std::to_string(llama_n_threads_batch(context)));
        tell_setting("n_ctx", std::to_string(llama_n_ctx(context)));
        tell_setting("n_batch", std::to_string(llama_n_batch(context)));
        tell_setting("n_ubatch", std::to_string(llama_n_ubatch(context)));
    }

    // The text's tokens, over and over. A timed run does not tokenise.
    void choose_prompt() {
        if (!asked.keeps_logits) {
            return;
        }
        const int32_t length = int32_t(std::strlen(text));
        std::vector<llama_token> own(4 * size_t(length));
        const int32_t count =
            llama_tokenize(llama_model_get_vocab(model), text, length, own.data(), int32_t(own.size()), true, false);
        if (count < 2) {
            throw refusal{"cannot tokenise the prompt"};
        }
        // The first may be the start of a text, which is not repeated.
        for (size_t place = tokens.size(); place < asked.prompt + asked.prefill; place++) {
            tokens.push_back(own[place == 0 ? 0 : 1 + (place - 1) % size_t(count - 1)]);
        }
        write(record::prompt);
        write_list(own.data(), size_t(count));
        write_list(tokens.data(), asked.prompt + asked.prefill);
    }

    void decode(llama_batch batch) {
        if (llama_decode(context, batch) != 0) {
            throw refusal{"refuses to decode"};
        }
    }

    // Asking for logits waits for the device.
    const float * logits(int32_t place) {
        const float * row = llama_get_logits_ith(context, place);
        return row ? row : throw refusal{"gives no logits"};
    }

    void feed(uint32_t from, uint32_t to) {
        const float * row = nullptr;
        clock.add([&] {
            decode(llama_batch_get_one(&tokens.at(from), int32_t(to - from)));
            row = logits(-1);
        });
        tell_row(row);
    }

    // Gives the same rows as the steps of `run` do.
    void feed_at_once(uint32_t batched, uint32_t all) {
        std::vector<uint32_t> rows = {asked.prompt - 1, asked.prompt - 1};
        for (uint32_t place = batched - 1; place < all && rows.size() < kept_rows; place++) {
            rows.push_back(place);
        }
        std::vector<int8_t> is_output(rows.back() + 1);
        for (const uint32_t place : rows) {
            is_output[place] = true;
        }
        llama_batch batch = llama_batch_get_one(tokens.data(), int32_t(is_output.size()));
        batch.logits = is_output.data();
        decode(batch);
        for (const uint32_t place : rows) {
            tell_row(logits(int32_t(place)));
        }
    }

    void tell_row(const float * row) {
        likeliest = llama_token(std::max_element(row, row + vocabulary_size) - row);
        uint64_t digest = 0;
        for (size_t token = 0; token < vocabulary_size; token++) {
            uint32_t bits;
            std::memcpy(&bits, row + token, sizeof bits);
            digest += mix(uint64_t(token) << 32 | bits);
        }
        write(record::row);
        write(likeliest);
        write(digest);
        const bool is_kept = asked.keeps_logits && rows_told++ < kept_rows;
        write_list(reinterpret_cast<const char *>(row), is_kept ? vocabulary_size * sizeof(float) : 0);
    }

    const script & asked;
    std::vector<llama_token> tokens;
    stopwatch clock;
    ggml_backend_dev_t device = nullptr, offloaded[2] = {};
    llama_model * model = nullptr;
    llama_context * context = nullptr;
    size_t vocabulary_size = 0, rows_told = 0;
    llama_token likeliest = 0;
};

void log_errors(ggml_log_level level, const char * line, void *) {
    if (level == GGML_LOG_LEVEL_ERROR) {
        std::fputs(line, stderr);
    }
}

}  // namespace

// The backends start in the worker, since drivers do not survive a fork.
std::string start(const std::vector<std::string> & arguments) {
    model_file = arguments.empty() ? std::getenv("PINPROOF_MODEL") : arguments[0];
    lift_memory_limit();
    llama_log_set(log_errors, nullptr);
    return "";
}

void serve(reader & request) {
    const script asked = {request.u32(),           request.flag(), request.u32(),
                          request.u32(),           request.u32(),  request.list<llama_token>(),
                          request.flag(),          request.flag(), request.flag(),
                          request.read<uint64_t>()};
    try {
        with_layout(asked.layout, [&] { session(asked).run(); });
    } catch (const refusal & cause) {
        write(record::refused);
        write_text(cause.what);
    }
}

}  // namespace pinproof
