// Saving a context or a sequence, and restoring what was saved last.
#pragma once

#include "history.h"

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

class shelf {
public:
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
        tell::saved(is_whole, blob, from.rules.tells_blobs);
        if (saves < from.rules.given_blobs.size()) {
            blob = from.rules.given_blobs[saves];
        }
        saves++;
    }

    void restore(history & into, int sequence, bool is_fresh, size_t percent) {
        // Some revisions use uninitialised memory for what a file lacks, so no result would repeat.
        const bool is_cut = percent < 100;
        if (blob.empty() || (is_cut && is_file)) {
            return;
        }
        if (is_fresh) {
            into.renew();
        }
        const size_t size = is_cut ? std::max<size_t>(1, blob.size() * percent / 100) : blob.size();
        if (is_cut) {
            tell::answer("is given a truncated state", std::to_string(size) + " of " + std::to_string(blob.size()));
        }
        const bool is_loaded = load(into.live().get(), sequence, bytes(blob.begin(), blob.begin() + size));
        if (is_loaded && is_cut) {
            tell::broken("accepts a truncated state");
        } else if (is_loaded && is_whole) {
            into.ledger = ledger;
        } else if (is_loaded) {
            into.ledger[sequence] = ledger[0];
            for (cell & own : into.ledger[sequence]) {
                own.identity = into.new_identity();
            }
        } else {
            after_refusal(into, sequence, is_cut);
        }
    }

private:
    static constexpr std::array<llama_token, 3> prompt = {5, 3, 8};
    bytes blob;
    std::vector<cells> ledger;
    bool is_whole = false, is_file = false;
    size_t saves = 0;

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

    // What was to be replaced may be as it was, or empty. All else must be as it was.
    void after_refusal(history & into, int sequence, bool is_cut) const {
        if (!is_cut) {
            const cells held = std::exchange(into.ledger[sequence], {});
            if (is_whole || into.surely_fits(sequence, 1, int(ledger[0].size()))) {
                tell::broken("refuses a restore that fits");
            }
            into.ledger[sequence] = held;
            tell::answer("refuses a restore", "there may be no room");
        }
        for (int own = 0; own < into.sequences(); own++) {
            const bool is_emptied = llama_memory_seq_pos_max(into.live().memory(), own) < 0;
            if ((is_whole || own == sequence) && is_emptied && !into.ledger[own].empty()) {
                tell::answer("empties a sequence when it refuses", "sequence " + std::to_string(own));
                into.ledger[own].clear();
            }
        }
    }
};

}  // namespace pinproof
