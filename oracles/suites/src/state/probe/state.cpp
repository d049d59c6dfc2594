// Runs one history through the library's public interface, and tells what it sees.
#include "saving.h"

#include <cstdio>
#include <functional>

namespace pinproof {
namespace {

struct step {
    action kind;
    std::function<void(history &, shelf &)> run;
};

void switch_models(history & own) {
    own.unload();
    options chosen = own.chosen;
    chosen.kind = chosen.kind == family::plain ? family::sliding_window : family::plain;
    // The bound was chosen for the case's own model.
    chosen.type_k = chosen.type_v = cache_type::f16;
    history(chosen, own.rules).decode(0, 1, 2);
    own.load();
}

step read_step(reader & request, int sequences) {
    const auto sequence = [&] { return request.tag() % sequences; };
    const auto count = [&] { return std::max<int>(1, request.tag()); };
    const action kind = request.read<action>();
    switch (kind) {
        case action::decode: {
            const int first = sequence(), neighbours = std::min(count(), sequences), tokens = count();
            return {kind, [=](history & own, shelf &) { own.decode(first, neighbours, tokens); }};
        }
        case action::fill:
            return {kind, [spare = request.tag()](history & own, shelf &) { own.fill(spare); }};
        case action::cancel: {
            const int which = sequence(), tokens = count(), after = request.tag();
            return {kind, [=](history & own, shelf &) { own.cancel(which, tokens, after); }};
        }
        case action::remove: {
            const int which = sequence();
            const part where = request.read<part>();
            return {kind, [=, tokens = count()](history & own, shelf &) { own.remove(which, where, tokens); }};
        }
        case action::copy: {
            const int from = sequence(), to = sequence(), but = request.tag();
            return {kind, [=](history & own, shelf &) { own.copy(from, to, but); }};
        }
        case action::keep:
            return {kind, [which = sequence()](history & own, shelf &) { own.keep(which); }};
        case action::shift: {
            const int which = sequence(), after = request.tag(), by = request.read<int8_t>();
            return {kind, [=](history & own, shelf &) { own.shift(which, after, by); }};
        }
        case action::clear:
            return {kind, [how = request.read<clearing>()](history & own, shelf &) { own.clear(how); }};
        case action::save: {
            const std::optional<int> which = request.flag() ? std::optional(sequence()) : std::nullopt;
            const bool in_file = request.flag();
            return {kind, [=](history & own, shelf & saved) { saved.save(own, which, in_file); }};
        }
        case action::restore: {
            const int which = sequence(), is_fresh = request.flag(), percent = request.tag();
            return {kind, [=](history & own, shelf & saved) { saved.restore(own, which, is_fresh, percent); }};
        }
        case action::adapt: {
            const scales wanted = {read_optional<int8_t>(request), read_optional<int8_t>(request)};
            return {kind, [=](history & own, shelf &) { own.adapt(wanted); }};
        }
        case action::swap:
            return {kind, [](history & own, shelf &) { switch_models(own); }};
    }
    fail("an unknown step");
}

// Whatever the steps did to a sequence shows in the logits of one more token.
void close(history & own) {
    for (int sequence = 0; sequence < own.sequences(); sequence++) {
        for (int tries = 0; tries < 2 && !own.ledger[sequence].empty() && !own.decode(sequence, 1, 1); tries++) {
            own.remove(sequence, part::last, 1);
            own.check_positions(true);
        }
    }
}

void log_errors(ggml_log_level level, const char * text, void *) {
    if (level == GGML_LOG_LEVEL_ERROR) {
        std::fputs(text, stderr);
    }
}

}  // namespace

std::string start(const std::vector<std::string> & arguments) {
    model_files = arguments;
    lift_memory_limit();
    llama_log_set(log_errors, nullptr);
    llama_backend_init();
    return "";
}

void serve(reader & request) {
    const options chosen = request.read<options>();
    std::vector<step> steps(request.u32());
    for (step & next : steps) {
        next = read_step(request, std::max<int>(1, chosen.n_seq_max));
    }
    const terms rules = read_terms(request);
    try {
        history own(chosen, rules);
        shelf saved;
        uint32_t number = 0;
        for (const auto & [kind, run] : steps) {
            tell::step(number++);
            run(own, saved);
            own.check_positions(kind == action::remove || kind == action::shift || kind == action::copy);
        }
        tell::step(number);
        close(own);
    } catch (const tell::ended &) {
        // The last event says why.
    }
}

}  // namespace pinproof
