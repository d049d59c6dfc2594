// A context, and a ledger of what each of its sequences should hold.
#pragma once

#include "cold.h"

#include <climits>
#include <set>
#include <utility>

namespace pinproof {

class history {
public:
    history(const options & of_case, const terms & of_request) : chosen(of_case), rules(of_request) { load(); }

    const options chosen;
    const terms & rules;
    std::vector<cells> ledger;

    context & live() { return *current; }
    llama_memory_t memory() const { return current->memory(); }
    int sequences() const { return chosen.n_seq_max; }
    int batch_size() const { return int(llama_n_batch(current->get())); }
    int vocabulary_size() const { return source->vocabulary_size(); }
    family kind() const { return source->kind; }
    bool is_recurrent() const { return kind() == family::recurrent; }
    int new_identity() { return identities++; }

    void unload() {
        cold.reset();
        current.reset();
        source.reset();
    }

    void load() {
        source.emplace(chosen, rules);
        cold.emplace(*source, chosen);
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
        if (steering) {
            current->steer(steering);
        }
    }

    void adapt(const scales & wanted) { current->adapt(adapters = wanted); }
    void steer(int8_t halves) { current->steer(steering = halves); }

    void reload_adapters() {
        cold.emplace(*source, chosen);
        current->adapt({});
        source->free_adapters();
        current->adapt(adapters);
    }

    // The cells that are free to a sequence.
    int room(int sequence) const {
        const int size = int(llama_n_ctx(current->get()));
        if (!current->is_unified) {
            return size / sequences() - int(ledger[sequence].size());
        }
        std::vector<char> is_taken(size_t(identities), 0);
        int taken = 0;
        for (const cells & held : ledger) {
            for (const cell & own : held) {
                taken += !std::exchange(is_taken[own.identity], 1);
            }
        }
        return size - taken;
    }

    // How many tokens each of `count` neighbours can surely take. A window's own cache may hold fewer.
    int room_for_each(int first, int count) const {
        if (current->is_unified) {
            return room(first) / count;
        }
        int least = INT_MAX;
        for (int offset = 0; offset < count; offset++) {
            least = std::min(least, room((first + offset) % sequences()));
        }
        return least;
    }

    // Whether a refusal of so many tokens would be a fault.
    bool surely_fits(int first, int count, int tokens) const {
        return is_recurrent() || (kind() == family::plain && tokens <= room_for_each(first, count));
    }

    // A cell has one position, so moving it would move it in the other sequences too.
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

    // Adds new tokens to the ledger, and returns them as a batch whose outputs are each sequence's first and last.
    std::vector<entry> extend(int first, int count, int tokens) {
        std::vector<entry> batch;
        const int vocabulary = vocabulary_size();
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

    // Tells `warm`, the logits of a sequence's cells at `places`. Without `has_reference` only the other side judges.
    void check_logits(int sequence, const std::vector<size_t> & places, const outputs & warm, bool has_reference) {
        const cells & held = ledger[sequence];
        const auto is_disturbed = [](const cell & own) { return own.is_disturbed; };
        has_reference = has_reference && !(chosen.is_users && std::any_of(held.begin(), held.end(), is_disturbed));
        const auto errors = has_reference ? cold->errors(held, steering, places, warm) : std::vector<float>();
        for (size_t output = 0; output < warm.size(); output++) {
            tell::logits(warm[output], has_reference ? std::optional(errors[output]) : std::nullopt, source->bound);
        }
    }

    // `may_expose` is for a step that can bring tokens back into a window which has already dropped them.
    void check_positions(bool may_expose) {
        for (int sequence = 0; sequence < sequences(); sequence++) {
            const cells & held = ledger[sequence];
            const llama_pos least = llama_memory_seq_pos_min(memory(), sequence);
            const llama_pos most = llama_memory_seq_pos_max(memory(), sequence);
            const llama_pos first = held.empty() ? -1 : held.front().position;
            const llama_pos last = held.empty() ? -1 : held.back().position;
            const llama_pos needed = first_needed(held);
            if (may_expose && kind() == family::sliding_window && (least > needed || (most < 0 && last >= 0))) {
                tell::answer("has dropped part of a window", "sequence " + std::to_string(sequence) + " starts anew");
                forget(sequence);
            } else if (most != last || least < first || least > needed) {
                const auto range = [](int from, int to) {
                    return to < 0 ? "nothing" : std::to_string(from) + " to " + std::to_string(to);
                };
                tell::broken("holds the wrong positions", "sequence " + std::to_string(sequence) + " has " +
                                                              range(least, most) + ", not " + range(first, last));
            }
        }
    }

    void forget(int sequence) {
        if (!llama_memory_seq_rm(memory(), sequence, -1, -1)) {
            tell::broken("refuses to remove a whole sequence");
        }
        ledger[sequence].clear();
    }

private:
    std::optional<model> source;
    std::optional<context> current;
    std::optional<reference> cold;
    scales adapters;
    int8_t steering = 0;
    int identities = 0;
    uint64_t drawn = 0;

    // The first position that the next token attends to.
    llama_pos first_needed(const cells & held) const {
        const int reach = is_recurrent() ? 1 : kind() == family::plain ? INT_MAX : source->window - 1;
        const auto is_needed = [&](const cell & own) { return held.back().position - own.position < reach; };
        return held.empty() ? -1 : std::find_if(held.begin(), held.end(), is_needed)->position;
    }
};

}  // namespace pinproof
