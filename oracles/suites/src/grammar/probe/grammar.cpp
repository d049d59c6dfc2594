// The grammar suite's probe. It drives the engine only through the public sampler calls.
#include "subject.h"

#include "llama.h"

#include <sys/mman.h>

#include <cmath>

namespace pinproof {

std::string convert(const std::string & schema);
bool tells_types();
std::vector<uint8_t> types_of(const std::string & schema);

namespace {

// These mirror request.rs and engine/script.rs.
enum class job : uint8_t { convert, run, types };
enum class record : uint8_t { grammar, parsed, fed, mask, action, types };
enum class action : uint8_t { accept, reset, clone };
enum class step : uint8_t { accept, repeat, walk, reset, clone };

// The end of some readable memory. A multiple of every page size keeps it on a page's edge.
constexpr size_t fenced_size = 1 << 18;
char * fence;

void put_up_fence() {
    void * pages = mmap(nullptr, 2 * fenced_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages, fenced_size, PROT_READ | PROT_WRITE) != 0) {
        fail("no memory for the text of grammars");
    }
    fence = static_cast<char *>(pages) + fenced_size;
}

// A copy that ends at the fence, if it fits, so that a parser which reads past the end always crashes.
const char * fenced(const std::string & text) {
    const size_t size = text.size() + 1;
    return size > fenced_size ? text.c_str() : static_cast<char *>(std::memcpy(fence - size, text.c_str(), size));
}

class constraint {
public:
    constraint(llama_sampler * sampler, uint32_t vocabulary_size) : sampler(sampler), size(vocabulary_size) {
        write(record::parsed);
        write(sampler != nullptr);
    }

    ~constraint() { llama_sampler_free(sampler); }

    bool is_parsed() const { return sampler != nullptr; }

    void feed(const std::vector<llama_token> & text, llama_token end) const {
        llama_sampler * copy = llama_sampler_clone(sampler);
        uint32_t fed = 0;
        for (; fed < text.size() && allows(copy, text[fed]); fed++) {
            llama_sampler_accept(copy, text[fed]);
        }
        const bool is_complete = fed == text.size() && allows(copy, end);
        llama_sampler_free(copy);
        write(record::fed);
        write(fed);
        write(is_complete);
    }

    void take_steps(reader & request, bool every_mask) {
        for (uint32_t count = request.u32(); count > 0; count--) {
            const step kind = step(request.tag());
            if (kind == step::walk) {
                const uint32_t seed = request.u32();
                walk(seed, request.u32());
                continue;
            }
            if (every_mask) {
                write_mask();
            }
            if (kind == step::reset) {
                announce(action::reset);
                llama_sampler_reset(sampler);
            } else if (kind == step::clone) {
                announce(action::clone);
                llama_sampler * copy = llama_sampler_clone(sampler);
                llama_sampler_free(sampler);
                sampler = copy;
            } else {
                const llama_token token = request.i32();
                for (uint32_t times = kind == step::repeat ? request.u32() : 1; times > 0; times--) {
                    accept(token);
                }
            }
        }
        write_mask();
    }

private:
    static bool allows(llama_sampler * sampler, llama_token token) {
        llama_token_data item = {token, 0.0f, 0.0f};
        llama_token_data_array list = {&item, 1, -1, false};
        llama_sampler_apply(sampler, &list);
        return list.size == 1 && list.data[0].logit != -INFINITY;
    }

    static void announce(action what) {
        write(record::action);
        write(what);
    }

    void accept(llama_token token) {
        announce(action::accept);
        write(token);
        llama_sampler_accept(sampler, token);
    }

    std::vector<uint8_t> write_mask() const {
        // Backwards, so that a place in the list is not a token's id.
        std::vector<llama_token_data> items(size);
        for (uint32_t place = 0; place < size; place++) {
            items[place] = {llama_token(size - 1 - place), 0.0f, 0.0f};
        }
        llama_token_data_array list = {items.data(), items.size(), -1, false};
        llama_sampler_apply(sampler, &list);
        std::vector<uint8_t> mask((size + 7) / 8);
        for (size_t place = 0; place < list.size; place++) {
            const uint32_t id = uint32_t(list.data[place].id);
            if (id < size && list.data[place].logit == 0.0f) {
                mask[id / 8] |= uint8_t(1 << id % 8);
            }
        }
        write(record::mask);
        write_list(mask.data(), mask.size());
        return mask;
    }

    // Takes the allowed token of the lowest rank. A token's rank does not depend on the others, so
    // two sides whose masks differ still tend to take the same one, and the comparison goes on.
    void walk(uint32_t seed, uint32_t length) {
        const uint32_t first_byte = size - 256;
        for (uint32_t taken = 0; taken < length; taken++) {
            const std::vector<uint8_t> mask = write_mask();
            llama_token best = -1;
            uint64_t lowest = UINT64_MAX;
            for (uint32_t id = 0; id < size; id++) {
                if ((mask[id / 8] >> id % 8 & 1) && !llama_vocab_is_eog(vocabulary(), llama_token(id))) {
                    // Bytes are many and dull, so the other tokens get a head start.
                    const uint64_t rank = mix(mix(uint64_t(seed) << 32 | taken) + id) >> (id < first_byte ? 3 : 1);
                    best = rank < lowest ? llama_token(id) : best;
                    lowest = rank < lowest ? rank : lowest;
                }
            }
            if (best < 0) {
                return;
            }
            accept(best);
        }
    }

    llama_sampler * sampler;
    uint32_t size;
};

void run_script(reader & request, uint32_t vocabulary_size) {
    const bool every_mask = request.flag();
    const std::string text = request.text(), start = request.text();
    llama_sampler * sampler;
    if (request.flag()) {
        const std::vector<std::string> patterns = request.texts();
        const std::vector<llama_token> tokens = request.list<llama_token>();
        sampler = llama_sampler_init_grammar_lazy_patterns(vocabulary(), fenced(text), start.c_str(),
                                                           c_strings(patterns).data(), patterns.size(), tokens.data(),
                                                           tokens.size());
    } else {
        sampler = llama_sampler_init_grammar(vocabulary(), fenced(text), start.c_str());
    }
    constraint grammar(sampler, vocabulary_size);
    if (grammar.is_parsed()) {
        grammar.take_steps(request, every_mask);
    }
}

}  // namespace

std::string start(const std::vector<std::string> & arguments) {
    put_up_fence();
    std::string features = load_vocabularies(arguments);
    if constexpr (PINPROOF_CONVERTER) {
        features += tells_types() ? " schema-converter schema-types" : " schema-converter";
    }
    return features;
}

void serve(reader & request) {
    const uint32_t vocabulary_size = request.u32();
    const llama_token end = request.i32();
    const job kind = job(request.tag());
    if (kind == job::run) {
        return run_script(request, vocabulary_size);
    }
    if constexpr (PINPROOF_CONVERTER) {
        if (kind == job::types) {
            const std::vector<uint8_t> admitted = types_of(request.text());
            write(record::types);
            return write_list(admitted.data(), admitted.size());
        }
        const std::string text = convert(request.text());
        write(record::grammar);
        write_text(text);
        const constraint grammar(llama_sampler_init_grammar(vocabulary(), text.c_str(), "root"), vocabulary_size);
        for (uint32_t count = grammar.is_parsed() ? request.u32() : 0; count > 0; count--) {
            grammar.feed(request.list<llama_token>(), end);
        }
    }
}

}  // namespace pinproof
