// Saving a context or a sequence, and restoring what was saved last.
#pragma once

#include "editing.h"

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace pinproof {

// A file that leaves nothing behind, however the case ends.
class passing_file {
public:
    // The probe server lets no file grow much larger.
    static constexpr size_t most_bytes = 1000000;

    explicit passing_file(const bytes & content = {}) : handle(memfd_create("state", 0)) {
        if (handle < 0 || ::write(handle, content.data(), content.size()) != ssize_t(content.size())) {
            fail("cannot make a file in memory");
        }
    }
    passing_file(const passing_file &) = delete;
    ~passing_file() { close(handle); }

    std::string path() const { return "/proc/self/fd/" + std::to_string(handle); }

    bytes content() const {
        bytes all(size_t(lseek(handle, 0, SEEK_END)));
        if (pread(handle, all.data(), all.size(), 0) != ssize_t(all.size())) {
            fail("cannot read a file in memory");
        }
        return all;
    }

private:
    int handle;
};

// Makes NaN of the tensors' values, and spares the counts between them: those have a zero among any few bytes.
inline void poison(bytes & blob) {
    constexpr ptrdiff_t margin = 8;
    for (uint8_t *start = blob.data(), *last = start + blob.size(); start < last; start++) {
        uint8_t * end = std::find(start, last, 0);
        if (end - start > 4 * margin) {
            std::fill(start + margin, end - margin, 0xff);
        }
        start = std::min(end, last - 1);
    }
}

// What a server does to take back tokens: it keeps only the part of the state that a removal cannot bring back.
inline void rewind([[maybe_unused]] history & own, [[maybe_unused]] int sequence, [[maybe_unused]] int tokens) {
#ifdef LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
    constexpr auto partial = LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY;
    const cells before = own.ledger[sequence];
    // Revisions differ in whether the restored cells are still shared.
    if (before.empty() || (!own.is_recurrent() && own.is_shared(sequence, 0))) {
        return tell::left_out();
    }
    llama_context * live = own.live().get();
    bytes blob(llama_state_seq_get_size_ext(live, sequence, partial));
    if (llama_state_seq_get_data_ext(live, blob.data(), blob.size(), sequence, partial) != blob.size()) {
        tell::broken("fails a save");
    }
    decode(own, sequence, 1, tokens);
    if (llama_state_seq_set_data_ext(live, blob.data(), blob.size(), sequence, partial) != blob.size()) {
        tell::answer("refuses a checkpoint", "there may be no room");
        return own.forget(sequence);
    }
    if (!llama_memory_seq_rm(own.memory(), sequence, before.back().position + 1, -1)) {
        tell::broken("refuses to remove tokens");
    }
    own.ledger[sequence] = before;
#else
    tell::left_out();
#endif
}

struct restoring {
    int sequence;
    bool is_fresh;
    size_t percent;
    bool is_poisoned;
};

class shelf {
public:
    bool has_refused_other_side = false;

    // The whole context unless a sequence is given.
    void save(history & from, std::optional<int> sequence, bool wants_file) {
        llama_context * live = from.live().get();
        is_whole = !sequence;
        ledger = is_whole ? from.ledger : std::vector<cells>{from.ledger[*sequence]};
        const size_t size = is_whole ? llama_state_get_size(live) : llama_state_seq_get_size(live, *sequence);
        is_file = wants_file && size < passing_file::most_bytes;
        size_t written;
        if (is_file) {
            const passing_file file;
            const std::string path = file.path();
            written = is_whole ? llama_state_save_file(live, path.c_str(), prompt.data(), prompt.size())
                               : llama_state_seq_save_file(live, path.c_str(), *sequence, prompt.data(), prompt.size());
            blob = file.content();
        } else {
            blob.assign(size, 0);
            written = is_whole ? llama_state_get_data(live, blob.data(), size)
                               : llama_state_seq_get_data(live, blob.data(), size, *sequence);
        }
        if (written == 0 || (written != blob.size() && !(is_file && is_whole))) {
            tell::broken("fails a save", std::to_string(written) + " of " + std::to_string(blob.size()) + " bytes");
        }
        tell::saved(is_whole, blob);
        given = saves < from.rules.given_blobs.size() ? from.rules.given_blobs[saves] : bytes();
        saves++;
    }

    void restore(history & into, const restoring & how) {
        const int sequence = how.sequence;
        const bool is_cut = how.percent < 100, is_given = !is_cut && !given.empty();
        if (blob.empty() || (is_cut && is_file && !ends_in_values())) {
            return tell::left_out();
        }
        if (how.is_fresh) {
            into.renew();
        }
        bytes content = is_given ? given : blob;
        if (is_cut) {
            content.resize(is_file ? blob.size() - 1 : std::max<size_t>(1, blob.size() * how.percent / 100));
        }
        if (is_cut && how.is_poisoned) {
            poison(content);
        }
        const bool is_loaded = load(into.live().get(), sequence, content);
        if (is_loaded && is_cut) {
            tell::broken(is_file ? "accepts a truncated file" : "accepts a truncated state");
        } else if (is_loaded && is_whole) {
            into.ledger = ledger;
        } else if (is_loaded) {
            into.ledger[sequence] = ledger[0];
            for (cell & own : into.ledger[sequence]) {
                own.identity = into.new_identity();
            }
        } else {
            if (is_given) {
                tell::answer("refuses the other side's state", "");
                has_refused_other_side = true;
            } else if (!is_cut) {
                excuse_refusal(into, sequence);
            }
            note_what_is_left(into, sequence);
        }
    }

private:
    static constexpr std::array<llama_token, 3> prompt = {5, 3, 8};
    // `given` is what the other side saved at that step, if it stands in.
    bytes blob, given;
    std::vector<cells> ledger;
    bool is_whole = false, is_file = false;
    size_t saves = 0;

    // Some revisions use uninitialised memory for what a file lacks. If that were a count, no result would repeat.
    bool ends_in_values() const {
        const auto holds_any = [](const cells & held) { return !held.empty(); };
        return std::any_of(ledger.begin(), ledger.end(), holds_any) && std::count(blob.end() - 4, blob.end(), 0) < 4;
    }

    bool load(llama_context * live, int sequence, const bytes & content) const {
        if (!is_file) {
            return 0 < (is_whole ? llama_state_set_data(live, content.data(), content.size())
                                 : llama_state_seq_set_data(live, content.data(), content.size(), sequence));
        }
        const passing_file file(content);
        const std::string path = file.path();
        std::array<llama_token, prompt.size()> tokens = {};
        size_t count = 0;
        const bool is_loaded =
            is_whole
                ? llama_state_load_file(live, path.c_str(), tokens.data(), tokens.size(), &count)
                : llama_state_seq_load_file(live, path.c_str(), sequence, tokens.data(), tokens.size(), &count) > 0;
        if (is_loaded && (count != prompt.size() || tokens != prompt)) {
            tell::broken("restores other tokens than it saved");
        }
        return is_loaded;
    }

    void excuse_refusal(history & into, int sequence) const {
        const cells held = std::exchange(into.ledger[sequence], {});
        if (is_whole || into.surely_fits(sequence, 1, int(ledger[0].size()))) {
            tell::broken("refuses a restore that fits");
        }
        into.ledger[sequence] = held;
        tell::answer("refuses a restore", "there may be no room");
    }

    // What was to be replaced may be as it was, or empty. All else must be as it was.
    void note_what_is_left(history & into, int sequence) const {
        for (int own = 0; own < into.sequences(); own++) {
            const bool is_emptied = llama_memory_seq_pos_max(into.memory(), own) < 0;
            if ((is_whole || own == sequence) && is_emptied && !into.ledger[own].empty()) {
                tell::answer("empties a sequence when it refuses", "sequence " + std::to_string(own));
                into.ledger[own].clear();
            }
        }
    }
};

}  // namespace pinproof
