// The steps that remove, copy and move what the memory holds.
#pragma once

#include "decoding.h"

namespace pinproof {

inline void disturb(cells & held, size_t start) {
    std::for_each(held.begin() + start, held.end(), [](cell & own) { own.is_disturbed = true; });
}

inline void remove_cells(history & own, int sequence, size_t start, size_t end) {
    cells & held = own.ledger[sequence];
    const llama_pos to = end < held.size() ? held[end].position : -1;
    if (llama_memory_seq_rm(own.memory(), sequence, start > 0 ? held[start].position : -1, to)) {
        held.erase(held.begin() + start, held.begin() + end);
        disturb(held, start);
    } else if (own.is_recurrent()) {
        tell::answer("cannot wind its state back", "llama_memory_seq_rm gives false");
    } else {
        tell::broken("refuses to remove tokens");
    }
}

inline void remove(history & own, int sequence, part which, size_t count) {
    const size_t size = own.ledger[sequence].size(), start = which == part::inner;
    if (which == part::all || (which != part::inner && count >= size)) {
        own.forget(sequence);
    } else if (which == part::last) {
        remove_cells(own, sequence, size - count, size);
    } else if (own.is_recurrent() || size < start + 2) {
        tell::left_out();
    } else {
        remove_cells(own, sequence, start, std::min(start + count, size - 1));
    }
}

// Removes from every sequence at once.
inline void cut(history & own, llama_pos from) {
    if (own.is_recurrent()) {
        return tell::left_out();
    }
    if (!llama_memory_seq_rm(own.memory(), -1, from, -1)) {
        return tell::answer("refuses to remove any sequence", "llama_memory_seq_rm gives false");
    }
    for (cells & held : own.ledger) {
        while (!held.empty() && held.back().position >= from) {
            held.pop_back();
        }
    }
}

inline void copy(history & own, int from, int to, size_t but) {
    const size_t size = own.ledger[from].size();
    if (from == to || size == 0) {
        return tell::left_out();
    }
    // Elsewhere the call takes a whole sequence, and replaces the target by itself.
    const bool adds_to_cells = own.live().is_unified && !own.is_recurrent();
    but = std::min(but, size - 1);
    if (adds_to_cells || own.chosen.is_users) {
        own.forget(to);
    }
    cells & copied = own.ledger[to] = own.ledger[from];
    const bool is_partial = adds_to_cells && but > 0;
    copied.resize(is_partial ? size - but : size);
    llama_memory_seq_cp(own.memory(), from, to, -1, is_partial ? copied.back().position + 1 : -1);
    for (cell & next : copied) {
        next.identity = adds_to_cells || own.is_recurrent() ? next.identity : own.new_identity();
    }
    if (!is_partial && but > 0) {
        remove_cells(own, to, size - but, size);
    }
}

inline void keep(history & own, int sequence) {
    // Where each sequence has a cache of its own, the call reaches no other.
    if (!own.live().is_unified && !own.is_recurrent()) {
        return tell::left_out();
    }
    llama_memory_seq_keep(own.memory(), sequence);
    const cells kept = own.ledger[sequence];
    own.ledger.assign(own.ledger.size(), {});
    own.ledger[sequence] = kept;
}

// The first cell that moves, if any can. A recurrent state moves as a whole.
inline std::optional<size_t> first_to_move(history & own, int sequence, size_t after) {
    const cells & held = own.ledger[sequence];
    const size_t start = own.is_recurrent() || held.empty() ? 0 : std::min(after, held.size() - 1);
    if (held.empty() || own.is_shared(sequence, start)) {
        tell::left_out();
    } else if (!llama_memory_can_shift(own.memory())) {
        tell::answer("cannot shift", "llama_memory_can_shift gives false");
    } else {
        return start;
    }
    return std::nullopt;
}

inline void shift(history & own, int sequence, size_t after, int by, std::optional<uint8_t> only) {
    const std::optional<size_t> start = first_to_move(own, sequence, after);
    if (!start) {
        return;
    }
    cells & held = own.ledger[sequence];
    const size_t end =
        only && !own.is_recurrent() ? std::min(*start + std::max<size_t>(*only, 1), held.size()) : held.size();
    const llama_pos from = held[*start].position, last = held[end - 1].position;
    by = std::max(by, -from);
    size_t before = *start, behind = end;
    while (before > 0 && held[before - 1].position >= from + by) {
        before--;
    }
    while (behind < held.size() && held[behind].position <= last + by) {
        behind++;
    }
    if (end < behind) {
        remove_cells(own, sequence, end, behind);
    }
    if (before < *start) {
        remove_cells(own, sequence, before, *start);
    }
    llama_memory_seq_add(own.memory(), sequence, from, only ? last + 1 : -1, by);
    for (cell & next : held) {
        next.position += next.position >= from && next.position <= last ? by : 0;
    }
    disturb(held, before);
}

// Cells then share positions, as no cold run's can. So the next logits are for the other side to judge.
inline void divide(history & own, int sequence, int by) {
    if (!first_to_move(own, sequence, 0)) {
        return;
    }
    llama_memory_seq_div(own.memory(), sequence, -1, -1, by);
    for (cell & next : own.ledger[sequence]) {
        next.position /= by;
    }
    own.check_positions(true);
    decode(own, sequence, 1, 1, judged::by_the_other_side);
    own.forget(sequence);
}

inline void clear(history & own, clearing how) {
    if (how != clearing::any_sequence) {
        llama_memory_clear(own.memory(), how == clearing::with_data);
    } else if (!llama_memory_seq_rm(own.memory(), -1, -1, -1)) {
        return tell::answer("refuses to remove any sequence", "llama_memory_seq_rm gives false");
    }
    own.ledger.assign(own.ledger.size(), {});
}

}  // namespace pinproof
