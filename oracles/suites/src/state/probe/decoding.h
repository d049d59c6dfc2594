// The steps that decode.
#pragma once

#include "history.h"

namespace pinproof {

enum class judged { not_at_all, by_the_other_side, by_a_cold_run };

inline std::string decode_gives(int status) {
    return "llama_decode gives " + std::to_string(status);
}

// Returns false if there was no room.
inline bool submit(history & own, const std::vector<entry> & batch, bool surely_fits) {
    const int status = own.live().decode(batch);
    if (status == 1 && !surely_fits) {
        tell::answer("finds no room", decode_gives(status));
    } else if (status != 0) {
        tell::broken(status == 1 ? "refuses a decode that fits" : "fails a decode", decode_gives(status));
    }
    return status == 0;
}

// Returns false if there was no room.
inline bool decode(history & own, int first, int count, int tokens, judged how = judged::by_a_cold_run) {
    tokens = std::min(tokens, own.batch_size() / count);
    const bool fits = own.surely_fits(first, count, tokens);
    const std::vector<cells> before = own.ledger;
    if (!submit(own, own.extend(first, count, tokens), fits)) {
        own.ledger = before;
        return false;
    }
    for (int offset = 0; how != judged::not_at_all && offset < count; offset++) {
        const int sequence = (first + offset) % own.sequences();
        std::vector<size_t> places = {before[sequence].size()};
        outputs warm = {own.live().logits(size_t(offset))};
        if (tokens > 1) {
            places.push_back(own.ledger[sequence].size() - 1);
            warm.push_back(own.live().logits(size_t((tokens - 1) * count + offset)));
        }
        own.check_logits(sequence, places, warm, how == judged::by_a_cold_run);
    }
    return true;
}

inline void fill(history & own, int spare) {
    const int total = own.is_recurrent() ? 0 : own.room_for_each(0, own.sequences()) - spare;
    tell::answer("fills the cache", std::to_string(total) + " tokens for each sequence");
    for (int left = total; left > 0 && decode(own, 0, own.sequences(), left, judged::not_at_all);) {
        left -= own.batch_size() / own.sequences();
    }
}

// One prompt for all the sequences of an empty cache, each token in one cell.
inline void share(history & own, int tokens) {
    const auto is_empty = [](const cells & held) { return held.empty(); };
    if (!own.live().is_unified || own.is_recurrent() || !std::all_of(own.ledger.begin(), own.ledger.end(), is_empty)) {
        return tell::left_out();
    }
    tokens = std::min(tokens, own.batch_size());
    const bool fits = own.surely_fits(0, 1, tokens);
    std::vector<entry> batch = own.extend(0, 1, tokens);
    for (entry & next : batch) {
        next.sequences = own.sequences();
    }
    const cells prompt = submit(own, batch, fits) ? own.ledger[0] : cells();
    own.ledger.assign(own.ledger.size(), prompt);
    if (!prompt.empty()) {
        own.check_logits(0, {prompt.size() - 1}, {own.live().logits(prompt.size() - 1)}, true);
    }
}

// A sound token and then one that is not. Refused, the batch must leave no trace.
inline void misdecode(history & own, int sequence, mistake kind) {
    constexpr llama_seq_id beyond_any_limit = 100000;
    const cells before = own.ledger[sequence];
    std::vector<entry> batch = own.extend(sequence, 1, 2);
    own.ledger[sequence] = before;
    batch[1].token = kind == mistake::token ? own.vocabulary_size() : batch[1].token;
    batch[1].sequence = kind == mistake::sequence ? beyond_any_limit : sequence;
    batch[1].position += kind == mistake::position ? 1 : 0;
    const int status = own.live().decode(batch);
    tell::answer(status == 0 ? "takes an invalid batch" : "refuses an invalid batch", decode_gives(status));
    if (status == 0) {
        throw tell::ended();
    }
}

inline void cancel(history & own, int sequence, int tokens, int after) {
    tokens = std::min(tokens, own.batch_size());
    if (tokens <= after || (!own.is_recurrent() && tokens > own.room(sequence))) {
        return tell::left_out();
    }
    const size_t before = own.ledger[sequence].size();
    const std::vector<entry> batch = own.extend(sequence, 1, tokens);
    // The cells of a physical batch are taken before it is computed, so both sides stop in the same one.
    struct limit {
        llama_memory_t memory;
        entry first_refused;
    } stop = {own.memory(), batch[after]};
    const auto is_beyond = [](void * data) {
        const limit & at = *static_cast<limit *>(data);
        return llama_memory_seq_pos_max(at.memory, at.first_refused.sequence) >= at.first_refused.position;
    };
    llama_set_abort_callback(own.live().get(), is_beyond, &stop);
    const int status = own.live().decode(batch);
    llama_set_abort_callback(own.live().get(), nullptr, nullptr);
    if (status != 2 && (status != 1 || own.kind() != family::sliding_window)) {
        tell::broken("does not cancel a decode", decode_gives(status));
    }
    if (own.is_recurrent()) {
        return own.forget(sequence);  // its state cannot be wound back
    }
    const llama_pos last = llama_memory_seq_pos_max(own.memory(), sequence);
    const int kept = std::clamp(last + 1 - batch[0].position, 0, after);
    tell::answer("keeps part of a cancelled decode", std::to_string(kept) + " tokens");
    own.ledger[sequence].resize(before + size_t(kept));
}

}  // namespace pinproof
