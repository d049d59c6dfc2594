// A context, and a ledger of what each of its sequences should hold.
#pragma once

#include "cold.h"

#include <set>

namespace pinproof {

class history {
public:
    history(const options & of_case, const terms & of_request) : chosen(of_case), rules(of_request) { load(); }

    const options chosen;
    const terms & rules;
    std::vector<cells> ledger;

    context & live() { return *current; }
    int sequences() const { return chosen.n_seq_max; }
    bool is_recurrent() const { return chosen.kind == family::recurrent; }
    int new_identity() { return identities++; }

    void unload() {
        current.reset();
        source.reset();
    }

    void load() {
        source.emplace(chosen);
        renew();
        current->tell_settings();
    }

    // A new context with the same adapters.
    void renew() {
        current.emplace(*source, chosen);
        ledger.assign(size_t(sequences()), {});
        if (adapters != scales()) {
            current->adapt(adapters);
        }
    }

    void adapt(const scales & wanted) { current->adapt(adapters = wanted); }

    // The cells that are free to a sequence.
    int room(int sequence) const {
        const int size = int(llama_n_ctx(current->get()));
        if (!current->is_unified) {
            return size / sequences() - int(ledger[sequence].size());
        }
        std::set<int> taken;
        for (const cells & held : ledger) {
            for (const cell & own : held) {
                taken.insert(own.identity);
            }
        }
        return size - int(taken.size());
    }

    // How many tokens each of `count` neighbours can surely take. A window's own cache may hold fewer.
    int room_for_each(int first, int count) const {
        int least = INT_MAX;
        for (int offset = 0; offset < count; offset++) {
            least = std::min(least, room((first + offset) % sequences()));
        }
        return current->is_unified ? least / count : least;
    }

    // Whether a refusal of so many tokens would be a fault.
    bool surely_fits(int first, int count, int tokens) const {
        return is_recurrent() || (chosen.kind == family::plain && tokens <= room_for_each(first, count));
    }

    // Returns false if there was no room.
    bool decode(int first, int count, int tokens, bool is_checked = true) {
        tokens = std::min(tokens, int(llama_n_batch(current->get())) / count);
        const bool fits = surely_fits(first, count, tokens);
        const std::vector<cells> before = ledger;
        const int status = current->decode(extend(first, count, tokens));
        if (status == 1 && !fits) {
            tell::answer("finds no room", "llama_decode gives 1");
            ledger = before;
            return false;
        }
        if (status != 0) {
            tell::broken(status == 1 ? "refuses a decode that fits" : "fails a decode",
                         "llama_decode gives " + std::to_string(status));
        }
        for (int offset = 0; is_checked && offset < count; offset++) {
            const cells & held = ledger[(first + offset) % sequences()];
            std::vector<size_t> outputs = {held.size() - size_t(tokens), held.size() - 1};
            outputs.resize(tokens > 1 ? 2 : 1);
            const auto cold = cold_logits(*source, chosen, held, outputs);
            for (size_t output = 0; output < cold.size(); output++) {
                tell::logits(current->logits(output * (tokens - 1) * count + offset), cold[output], rules.bound);
            }
        }
        return true;
    }

    void fill(int spare) {
        const int total = is_recurrent() ? 0 : room_for_each(0, sequences()) - spare;
        const int most = int(llama_n_batch(current->get())) / sequences();
        tell::answer("fills the cache", std::to_string(total) + " tokens for each sequence");
        for (int left = total; left > 0 && decode(0, sequences(), left, false);) {
            left -= most;
        }
    }

    void cancel(int sequence, int tokens, int after) {
        tokens = std::min(tokens, int(llama_n_batch(current->get())));
        if (tokens <= after || (!is_recurrent() && tokens > room(sequence))) {
            return;
        }
        const size_t before = ledger[sequence].size();
        const std::vector<entry> batch = extend(sequence, 1, tokens);
        // The cells of a physical batch are taken before it is computed, so both sides stop in the same one.
        struct limit {
            llama_memory_t memory;
            entry first_refused;
        } stop = {current->memory(), batch[after]};
        const auto is_beyond = [](void * data) {
            const limit & at = *static_cast<limit *>(data);
            return llama_memory_seq_pos_max(at.memory, at.first_refused.sequence) >= at.first_refused.position;
        };
        llama_set_abort_callback(current->get(), is_beyond, &stop);
        const int status = current->decode(batch);
        llama_set_abort_callback(current->get(), nullptr, nullptr);
        if (status != 2 && (status != 1 || chosen.kind != family::sliding_window)) {
            tell::broken("does not cancel a decode", "llama_decode gives " + std::to_string(status));
        }
        if (is_recurrent()) {
            return remove(sequence, part::all, 0);  // its state cannot be wound back
        }
        const llama_pos last = llama_memory_seq_pos_max(current->memory(), sequence);
        const int kept = std::clamp(last + 1 - batch[0].position, 0, after);
        tell::answer("keeps part of a cancelled decode", std::to_string(kept) + " tokens");
        ledger[sequence].resize(before + size_t(kept));
    }

    void remove(int sequence, part which, size_t count) {
        cells & held = ledger[sequence];
        if (which == part::all || (which != part::inner && count >= held.size())) {
            if (!llama_memory_seq_rm(current->memory(), sequence, -1, -1)) {
                tell::broken("refuses to remove a whole sequence");
            }
            held.clear();
        } else if (which == part::last) {
            remove_cells(sequence, held.size() - count, held.size());
        } else if (const size_t start = which == part::inner; !is_recurrent() && start + count < held.size()) {
            remove_cells(sequence, start, start + count);
        }
    }

    void copy(int from, int to, size_t but) {
        if (from == to || ledger[from].size() <= but) {
            return;
        }
        const bool shares = current->is_unified || is_recurrent();
        const bool is_partial = but > 0 && current->is_unified && !is_recurrent();
        remove(to, part::all, 0);
        cells & copied = ledger[to] = ledger[from];
        copied.resize(copied.size() - (is_partial ? but : 0));
        llama_memory_seq_cp(current->memory(), from, to, -1, is_partial ? copied.back().position + 1 : -1);
        for (cell & own : copied) {
            own.identity = shares ? own.identity : new_identity();
        }
    }

    void keep(int sequence) {
        // Where each sequence has a cache of its own, the call reaches no other.
        if (current->is_unified || is_recurrent()) {
            llama_memory_seq_keep(current->memory(), sequence);
            const cells kept = ledger[sequence];
            ledger.assign(ledger.size(), {});
            ledger[sequence] = kept;
        }
    }

    void shift(int sequence, size_t after, int by) {
        cells & held = ledger[sequence];
        after = is_recurrent() ? 0 : after;
        if (after >= held.size() || is_shared(sequence, after)) {
            return;
        }
        if (!llama_memory_can_shift(current->memory())) {
            return tell::answer("cannot shift", "llama_memory_can_shift gives false");
        }
        const llama_pos from = held[after].position;
        by = std::max(by, -from);
        size_t staying = after;
        while (staying > 0 && held[staying - 1].position >= from + by) {
            staying--;
        }
        if (staying < after) {
            remove_cells(sequence, staying, after);
        }
        llama_memory_seq_add(current->memory(), sequence, from, -1, by);
        for (cell & own : held) {
            own.position += own.position >= from ? by : 0;
        }
    }

    void clear(clearing how) {
        if (how != clearing::any_sequence) {
            llama_memory_clear(current->memory(), how == clearing::with_data);
        } else if (!llama_memory_seq_rm(current->memory(), -1, -1, -1)) {
            return tell::answer("refuses to remove any sequence", "llama_memory_seq_rm gives false");
        }
        ledger.assign(ledger.size(), {});
    }

    // `may_expose` is for a step that can bring tokens back into a window which has already dropped them.
    void check_positions(bool may_expose) {
        for (int sequence = 0; sequence < sequences(); sequence++) {
            const cells & held = ledger[sequence];
            const llama_pos least = llama_memory_seq_pos_min(current->memory(), sequence);
            const llama_pos most = llama_memory_seq_pos_max(current->memory(), sequence);
            const llama_pos first = held.empty() ? -1 : held.front().position;
            const llama_pos last = held.empty() ? -1 : held.back().position;
            const llama_pos needed = first_needed(held);
            if (may_expose && chosen.kind == family::sliding_window && (least > needed || (most < 0 && last >= 0))) {
                tell::answer("has dropped part of a window", "sequence " + std::to_string(sequence) + " starts anew");
                remove(sequence, part::all, 0);
            } else if (most != last || least < first || least > needed) {
                const auto range = [](int from, int to) {
                    return to < 0 ? "nothing" : std::to_string(from) + " to " + std::to_string(to);
                };
                tell::broken("holds the wrong positions", "sequence " + std::to_string(sequence) + " has " +
                                                              range(least, most) + ", not " + range(first, last));
            }
        }
    }

private:
    std::optional<model> source;
    std::optional<context> current;
    scales adapters;
    int identities = 0;
    uint64_t drawn = 0;

    // Adds new tokens to the ledger, and returns them as a batch whose outputs are each sequence's first and last.
    std::vector<entry> extend(int first, int count, int tokens) {
        std::vector<entry> batch;
        const int vocabulary = source->vocabulary_size();
        for (int turn = 0; turn < tokens; turn++) {
            for (int offset = 0; offset < count; offset++) {
                const int sequence = (first + offset) % sequences();
                cells & held = ledger[sequence];
                const llama_token token = llama_token(mix(++drawn) % uint64_t(vocabulary));
                held.push_back({token, held.empty() ? 0 : held.back().position + 1, adapters, new_identity()});
                batch.push_back({token, held.back().position, sequence, turn == 0 || turn + 1 == tokens});
            }
        }
        return batch;
    }

    void remove_cells(int sequence, size_t start, size_t end) {
        cells & held = ledger[sequence];
        const llama_pos to = end < held.size() ? held[end].position : -1;
        if (llama_memory_seq_rm(current->memory(), sequence, start > 0 ? held[start].position : -1, to)) {
            held.erase(held.begin() + start, held.begin() + end);
        } else if (is_recurrent()) {
            tell::answer("cannot wind its state back", "llama_memory_seq_rm gives false");
        } else {
            tell::broken("refuses to remove tokens");
        }
    }

    // A cell has one position, so shifting it would move it in the other sequences too.
    bool is_shared(int sequence, size_t start) const {
        const cells & held = ledger[sequence];
        std::set<int> moving;
        for (size_t place = is_recurrent() ? held.size() - 1 : start; place < held.size(); place++) {
            moving.insert(held[place].identity);
        }
        const auto moves = [&](const cell & other) { return moving.count(other.identity) > 0; };
        return std::any_of(ledger.begin(), ledger.end(), [&](const cells & other) {
            return &other != &held && std::any_of(other.begin(), other.end(), moves);
        });
    }

    // The first position that the next token attends to.
    llama_pos first_needed(const cells & held) const {
        const int reach = is_recurrent() ? 1 : chosen.kind == family::plain ? INT_MAX : rules.window - 1;
        const auto is_needed = [&](const cell & own) { return held.back().position - own.position < reach; };
        return held.empty() ? -1 : std::find_if(held.begin(), held.end(), is_needed)->position;
    }
};

}  // namespace pinproof
