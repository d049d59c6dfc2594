// Runs one history through the library's public interface, and tells what it sees.
#include "saving.h"

#include <malloc.h>

#include <cstdio>
#include <functional>
#include <sstream>

namespace pinproof {
namespace {

struct step {
    action kind;
    std::function<void(history &, shelf &)> run;
};

void switch_models(history & own) {
    own.unload();
    options chosen = own.chosen;
    chosen.is_users = false;
    chosen.kind = chosen.kind == family::plain ? family::sliding_window : family::plain;
    // The bound was chosen for the case's own model.
    chosen.type_k = chosen.type_v = cache_type::f16;
    {
        history other(chosen, own.rules);
        decode(other, 0, 1, 2);
    }
    own.load();
}

step read_step(reader & request, int sequences) {
    const auto sequence = [&] { return request.tag() % sequences; };
    const auto count = [&] { return std::max<int>(1, request.tag()); };
    const action kind = request.read<action>();
    switch (kind) {
        case action::decode: {
            const int first = sequence(), neighbours = std::min(count(), sequences), tokens = count();
            return {kind, [=](history & own, shelf &) { decode(own, first, neighbours, tokens); }};
        }
        case action::fill:
            return {kind, [spare = request.tag()](history & own, shelf &) { fill(own, spare); }};
        case action::cancel: {
            const int which = sequence(), tokens = count(), after = request.tag();
            return {kind, [=](history & own, shelf &) { cancel(own, which, tokens, after); }};
        }
        case action::remove: {
            const int which = sequence();
            const part where = request.read<part>();
            return {kind, [=, tokens = count()](history & own, shelf &) { remove(own, which, where, tokens); }};
        }
        case action::copy: {
            const int from = sequence(), to = sequence(), but = request.tag();
            return {kind, [=](history & own, shelf &) { copy(own, from, to, but); }};
        }
        case action::keep:
            return {kind, [which = sequence()](history & own, shelf &) { keep(own, which); }};
        case action::shift: {
            const int which = sequence(), after = request.tag(), by = request.read<int8_t>();
            const std::optional<uint8_t> only = read_optional<uint8_t>(request);
            return {kind, [=](history & own, shelf &) { shift(own, which, after, by, only); }};
        }
        case action::clear:
            return {kind, [how = request.read<clearing>()](history & own, shelf &) { clear(own, how); }};
        case action::save: {
            const std::optional<int> which = request.flag() ? std::optional(sequence()) : std::nullopt;
            const bool in_file = request.flag();
            return {kind, [=](history & own, shelf & saved) { saved.save(own, which, in_file); }};
        }
        case action::restore: {
            const restoring how = {sequence(), request.flag(), request.tag(), request.flag()};
            return {kind, [=](history & own, shelf & saved) { saved.restore(own, how); }};
        }
        case action::adapt: {
            const scales wanted = {read_optional<int8_t>(request), read_optional<int8_t>(request)};
            return {kind, [=](history & own, shelf &) { own.adapt(wanted); }};
        }
        case action::swap:
            return {kind, [](history & own, shelf &) { switch_models(own); }};
        case action::share:
            return {kind, [tokens = count()](history & own, shelf &) { share(own, tokens); }};
        case action::misdecode: {
            const int which = sequence();
            return {kind, [=, how = request.read<mistake>()](history & own, shelf &) { misdecode(own, which, how); }};
        }
        case action::cut:
            return {kind, [from = request.tag()](history & own, shelf &) { cut(own, from); }};
        case action::divide: {
            const int which = sequence(), by = count();
            return {kind, [=](history & own, shelf &) { divide(own, which, by); }};
        }
        case action::rewind: {
            const int which = sequence(), tokens = count();
            return {kind, [=](history & own, shelf &) { rewind(own, which, tokens); }};
        }
        case action::steer:
            return {kind, [halves = request.read<int8_t>()](history & own, shelf &) { own.steer(halves); }};
        case action::reload:
            return {kind, [](history & own, shelf &) { own.reload_adapters(); }};
    }
    fail("an unknown step");
}

// Whatever the steps did to a sequence shows in the logits of one more token.
void close(history & own) {
    for (int sequence = 0; sequence < own.sequences(); sequence++) {
        for (int tries = 0; tries < 2 && !own.ledger[sequence].empty() && !decode(own, sequence, 1, 1); tries++) {
            remove(own, sequence, part::last, 1);
            own.check_positions(true);
        }
    }
}

void log_errors(ggml_log_level level, const char * text, void *) {
    if (level == GGML_LOG_LEVEL_ERROR) {
        std::fputs(text, stderr);
    }
}

// Older revisions fill some 70 MB for each context. To get that from the kernel anew took most of a history's time.
void keep_freed_memory() {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 512 << 20);
#endif
}

// A prefix may keep its CPU backend as a file to load, with its libraries or with its programs.
[[maybe_unused]] void load_backends() {
    std::istringstream folders(std::getenv("LD_LIBRARY_PATH"));
    for (std::string folder; std::getline(folders, folder, ':');) {
        for (const char * place : {"", "/../bin"}) {
            if (!ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)) {
                ggml_backend_load_all_from_path((folder + place).c_str());
            }
        }
    }
}

}  // namespace

std::string start(const std::vector<std::string> & arguments) {
    model_files = arguments;
    lift_memory_limit();
    keep_freed_memory();
    llama_log_set(log_errors, nullptr);
#ifdef PINPROOF_PREBUILT
    load_backends();
#endif
    llama_backend_init();
    const char * size = std::getenv("PINPROOF_MODEL_MIB");
    std::string features = size ? std::string("model-mib=") + size : "";
#ifdef LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
    features += " partial-states";
#endif
    return features;
}

void serve(reader & request) {
    const options chosen = request.read<options>();
    std::vector<step> steps(request.u32());
    for (step & next : steps) {
        next = read_step(request, std::max<int>(1, chosen.n_seq_max));
    }
    const terms rules = read_terms(request);
    if (chosen.is_users && !users_file()) {
        return;
    }
    try {
        history own(chosen, rules);
        shelf saved;
        uint32_t number = 0;
        for (const auto & [kind, run] : steps) {
            tell::step(number++);
            run(own, saved);
            own.check_positions(kind == action::remove || kind == action::shift || kind == action::copy ||
                                kind == action::cut);
            // The rest of the history counts on the restore. It is left to show that the context is still usable.
            if (saved.has_refused_other_side) {
                break;
            }
        }
        tell::step(number);
        close(own);
    } catch (const tell::ended &) {
        // The last event says why.
    }
}

}  // namespace pinproof
