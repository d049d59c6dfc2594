// Input data. Each type and fill has one pool, made once, and every row of a tensor is a window into it.
// So a case costs a copy, and the reference finds its numbers already decoded.
#pragma once

#include "arena.h"
#include "reference.h"

#include "ggml.h"

#include <algorithm>
#include <cmath>

namespace pinproof {

class random_stream {
public:
    explicit random_stream(uint64_t seed) : state(mix(seed)) {}

    uint64_t next() { return mix(state += 0x9e3779b97f4a7c15u); }
    size_t below(size_t limit) { return size_t((next() >> 32) * limit >> 32); }
    double uniform() { return (double(next() >> 11) + 0.5) * 0x1p-53; }

    double normal() {
        const double radius = std::sqrt(-2 * std::log(uniform()));
        return radius * std::cos(2 * M_PI * uniform());
    }

    double pick(std::initializer_list<double> options) { return options.begin()[below(options.size())]; }

private:
    uint64_t state;
};

// The blocks in which a grid has one step.
inline int64_t grid_block(const std::string & fill) {
    return fill == "grid" ? 32 : fill == "coarse-grid" ? 256 : 0;
}

// Number `i` of the `count` in a pool of single elements. The fills are described in case.rs.
inline double draw(const std::string & fill, size_t i, size_t count, random_stream & random) {
    const double infinity = INFINITY;
    if (const size_t block = size_t(grid_block(fill))) {
        const double whole = std::clamp(std::round(45 * random.normal()), -127.0, 127.0);
        const double step = std::ldexp(1, -5 - int(mix(i / block) % 3));
        return step * (i % 32 == mix(i / 32) % 32 ? random.pick({127, -127}) : whole);
    }
    if (fill == "causal" || fill == "masked-tail") {
        return i < count / 2 ? 0 : -infinity;
    }
    if (fill == "window") {
        return i < count / 2 && i + 40 >= count / 2 ? 0 : -infinity;
    }
    if (fill == "masked-runs" || fill == "biased") {
        const bool is_masked = mix(i / 97) % 3 == 0 || mix(~i / 5) % 5 == 0;
        return is_masked ? -infinity : fill == "biased" ? 2 * random.normal() : 0;
    }
    if (fill == "wide") {
        const size_t kind = random.below(8);
        return kind == 0   ? random.pick({0, -0.0, 0.5, 1, 1.5, 2.5, 3, 10, 20}) * random.pick({1, -1})
               : kind == 1 ? std::exp2(23 * random.uniform() - 16.7) * random.pick({1, -1})
                           : random.normal() * (kind < 5 ? 1.5 : 6);
    }
    if (fill == "extreme") {
        return random.below(3) ? random.normal() : random.pick({0, 1e-40, 100, infinity, NAN}) * random.pick({1, -1});
    }
    return fill == "zeros"      ? 0
           : fill == "ones"     ? 1
           : fill == "nan"      ? NAN
           : fill == "signs"    ? random.pick({1, -1})
           : fill == "ties"     ? double(random.below(5)) - 2
           : fill == "fraction" ? 0.05 + 0.9 * random.uniform()
           : fill == "negative" ? -0.05 - 2 * random.uniform()
           : fill == "small"    ? 0.004 * random.normal()
           : fill == "shifted"  ? 20 + random.normal()
                                : random.normal();
}

struct pool {
    char key[96];
    // Null where only the subject can decode the type.
    const ref_format * format;
    size_t blocks, block_bytes, width;
    uint8_t * bytes;
    double *values, *sizes;
    // The sum of the squared sizes of all blocks before each.
    double * squares;
    // Of the values, so that two sides can tell whether they decode a type alike.
    uint64_t fingerprint;

    ref_row row(size_t first, size_t count) const {
        return {values + first * width, sizes + first * width, std::sqrt(squares[first + count] - squares[first])};
    }
};

class pools {
public:
    pools() : memory(arena::reserve(size_t(1) << 30)), known(new (memory.take_array<list>(1)) list) {}

    static const ref_format * format_of(ggml_type type, const std::string & fill = "") {
        return ref_find_format(ggml_type_name(type), ggml_blck_size(type), ggml_type_size(type), fill.c_str());
    }

    static bool can_decode(ggml_type type, const std::string & fill) {
        return format_of(type, fill) || ggml_get_type_traits(type)->to_float;
    }

    // With room for two rows of `length` elements, and many more of a usual length.
    const pool & get(ggml_type type, const std::string & fill, int64_t length) {
        size_t elements = 1 << 15;
        while (elements < 2 * size_t(length)) {
            elements *= 2;
        }
        const std::string key = std::string(ggml_type_name(type)) + " " + fill + " " + std::to_string(elements);
        pool * end = known->items + known->count;
        pool * found = std::find_if(known->items, end, [&](const pool & other) { return key == other.key; });
        if (found == end) {
            if (known->count == std::size(known->items)) {
                fail("too many kinds of input");
            }
            const stopped_clock ours;
            make(*found, key, type, fill, elements);
            known->count++;
        }
        return *found;
    }

private:
    struct list {
        size_t count = 0;
        pool items[512];
    };

    void make(pool & made, const std::string & key, ggml_type type, const std::string & fill, size_t elements) {
        made = {};
        key.copy(made.key, sizeof made.key - 1);
        made.format = format_of(type, fill);
        made.blocks = elements / size_t(ggml_blck_size(type));
        made.block_bytes = ggml_type_size(type);
        made.width = size_t(made.format ? made.format->width : ggml_blck_size(type));
        made.bytes = memory.take_array<uint8_t>(made.blocks * made.block_bytes);
        made.values = memory.take_array<double>(made.blocks * made.width + REF_SLACK);
        made.sizes = memory.take_array<double>(made.blocks * made.width + REF_SLACK);
        made.squares = memory.take_array<double>(made.blocks + 1);
        random_stream random(digest(key.data(), key.size()));
        for (size_t block = 0; block < made.blocks; block++) {
            uint8_t * bytes = made.bytes + block * made.block_bytes;
            double * values = made.values + block * made.width;
            if (made.format && made.width == 1) {
                ref_encode(made.format->storage, draw(fill, block, made.blocks, random), bytes);
                *values = made.format->decode(bytes, 0);
            } else {
                draw_block(made, type, random, bytes, values);
            }
            double size = 0;
            std::for_each(values, values + made.width, [&](double value) { size = std::max(size, std::fabs(value)); });
            std::fill_n(made.sizes + block * made.width, made.width, size);
            made.squares[block + 1] = made.squares[block] + (std::isfinite(size) ? size * size * made.width : 0);
        }
        made.fingerprint = digest(made.values, made.blocks * made.width * sizeof(double));
    }

    // Random bytes that decode to numbers near 1. They reach every code, and do not depend on a quantiser.
    static void draw_block(const pool & made, ggml_type type, random_stream & random, uint8_t * bytes,
                           double * values) {
        std::vector<float> decoded(made.width);
        for (int attempt = 0; attempt < 20000; attempt++) {
            // A quarter of the bytes come from the block before, and with them often a scale that will do.
            for (size_t at = 0; at < made.block_bytes; at++) {
                const uint64_t word = random.next();
                bytes[at] =
                    bytes != made.bytes && word % 4 == 0 ? *(bytes + at - made.block_bytes) : uint8_t(word >> 8);
            }
            if (!made.format) {
                ggml_get_type_traits(type)->to_float(bytes, decoded.data(), int64_t(made.width));
            }
            double squares = 0;
            size_t i = 0;
            // Most blocks are far too large or small, which their first few numbers show.
            for (; i < made.width && (i != 8 || (squares > 0.05 && squares < 200)); i++) {
                values[i] = made.format ? made.format->decode(bytes, int(i)) : decoded[i];
                squares += values[i] * values[i];
            }
            if (i == made.width && squares > 0.2 * double(i) && squares < 3 * double(i)) {
                return;
            }
        }
        // A decoder that gives nothing usable is the subject's result, and shows in the fingerprint.
        std::memset(bytes, 0, made.block_bytes);
        std::fill_n(values, made.width, 0.0);
    }

    arena & memory;
    list * known;
};

}  // namespace pinproof
