// An input tensor: its shape in memory, its rows, and the same rows as the reference sees them.
#pragma once

#include "pool.h"

namespace pinproof {

// Every float type reads this as NaN, so a kernel that uses what it should not gives itself away.
constexpr uint8_t poison = 0xff;

// Mirrors `Layout` in case.rs.
enum class layout : uint8_t { plain, padded, longer, permuted, transposed };

struct operand {
    std::string name, type_name, fill;
    int64_t shape[4];
    layout arranged;
    // Indices are below this.
    uint32_t limit;

    ggml_tensor * tensor = nullptr;
    region memory = {};
    const pool * source = nullptr;
    std::vector<const uint8_t *> row_bytes;
    std::vector<ref_row> rows;
    std::vector<int32_t> indices;
    std::vector<int64_t> wide_indices;
    std::vector<double> index_values;

    explicit operand(reader & request) : name(request.text()), type_name(request.text()), fill(request.text()) {
        std::generate(shape, shape + 4, [&] { return request.u32(); });
        arranged = layout(request.tag());
        limit = request.u32();
    }

    bool fits(ggml_type type) const {
        const int64_t block = ggml_blck_size(type);
        const bool is_plain = block == 1 && pools::format_of(type);
        return pools::can_decode(type, fill) && shape[0] % block == 0 &&
               (is_plain || (arranged != layout::transposed && !is_for_single_elements()));
    }

    void declare(ggml_context * context, ggml_type type) {
        tensor = ggml_new_tensor(context, type, 4, shape);
        size_t * strides = tensor->nb;
        const size_t padding = arranged == layout::padded ? strides[0] * (ggml_blck_size(type) == 1 ? 8 : 1) : 0;
        strides[1] += padding;
        strides[2] = strides[1] * size_t(shape[1] + (arranged == layout::longer ? 3 : 0));
        strides[3] = strides[2] * size_t(shape[2]);
        if (arranged == layout::permuted) {
            strides[2] = strides[1];
            strides[1] *= size_t(shape[2]);
        } else if (arranged == layout::transposed) {
            strides[1] = strides[0];
            strides[0] *= size_t(shape[1]);
        }
    }

    void choose_rows(pools & from, uint32_t seed) {
        random_stream random(seed ^ digest(name.data(), name.size()));
        const size_t count = size_t(ggml_nrows(tensor)), length = size_t(shape[0] / ggml_blck_size(tensor->type));
        if (tensor->type == GGML_TYPE_I32 || tensor->type == GGML_TYPE_I64) {
            return choose_indices(random, count, length);
        }
        source = &from.get(tensor->type, fill == "nan-tail" ? "normal" : fill, shape[0]);
        const pool * unused = fill == "nan-tail" ? &from.get(tensor->type, "nan", shape[0]) : nullptr;
        const size_t step = size_t(std::max<int64_t>(1, grid_block(fill))), edge = source->blocks / 2;
        const size_t windows = (source->blocks - length) / step + 1, first_visible = 1 + random.below(length);
        const bool is_causal = fill == "causal", has_tail = fill == "masked-tail", is_window = fill == "window";
        rows.reserve(count);
        row_bytes.reserve(count);
        for (size_t row = 0, i1 = 0; row < count; row++, i1 = i1 + 1 == size_t(shape[1]) ? 0 : i1 + 1) {
            const size_t first = is_causal   ? edge - std::min(length, first_visible + i1)
                                 : has_tail  ? edge - used_part(length)
                                 : is_window ? edge - (random.below(4) == 0 ? 0 : 1 + random.below(length))
                                             : step * random.below(windows);
            const pool & own = unused && i1 >= used_part(size_t(shape[1])) ? *unused : *source;
            rows.push_back(own.row(first, length));
            row_bytes.push_back(own.bytes + first * own.block_bytes);
        }
    }

    void write(arena & from) {
        memory = from.take(ggml_nbytes(tensor), 256);
        const size_t covered = ggml_is_contiguous(tensor) ? memory.size : 0;
        std::memset(memory.start + covered, poison, memory.room - covered);
        restore();
    }

    void restore() {
        each_piece([](uint8_t * to, const uint8_t * from, size_t size) { std::memcpy(to, from, size); });
    }

    bool is_intact() {
        bool same = true;
        each_piece([&](uint8_t * to, const uint8_t * from, size_t size) { same &= std::memcmp(to, from, size) == 0; });
        return same;
    }

    ref_operand for_reference() const {
        const ref_format * format = pools::format_of(tensor->type, fill);
        return {name.c_str(),
                {shape[0] / ggml_blck_size(tensor->type) * int64_t(source ? source->width : 1), shape[1], shape[2],
                 shape[3]},
                format ? format->storage : REF_BLOCKS,
                ggml_blck_size(tensor->type),
                fill == "zeros" ? INT64_MAX : grid_block(fill),
                fill == "signs" || fill == "ones",
                rows.data()};
    }

private:
    bool is_for_single_elements() const {
        return fill != "normal" && fill != "sketch" && fill != "residual" && fill.rfind("rotated", 0) != 0;
    }

    // A cache's last third is masked and holds no data.
    static size_t used_part(size_t count) { return count - count / 3; }

    void choose_indices(random_stream & random, size_t count, size_t length) {
        std::vector<int32_t> deck(fill == "distinct" ? limit : 0);
        std::generate(deck.begin(), deck.end(), [next = 0]() mutable { return next++; });
        for (size_t i = 0; i < count * length; i++) {
            const size_t dealt = i % length;
            if (!deck.empty()) {
                std::swap(deck[dealt], deck[dealt + random.below(limit - dealt)]);
            }
            indices.push_back(deck.empty() ? int32_t(random.below(limit)) : deck[dealt]);
        }
        index_values.assign(indices.begin(), indices.end());
        wide_indices.assign(indices.begin(), indices.end());
        for (size_t start = 0; start < indices.size(); start += length) {
            rows.push_back({&index_values[start], &index_values[start], 0});
            const void * own =
                tensor->type == GGML_TYPE_I64 ? static_cast<void *>(&wide_indices[start]) : &indices[start];
            row_bytes.push_back(static_cast<const uint8_t *>(own));
        }
    }

    // Calls `visit` with the place, the source and the size of each run of adjacent bytes.
    template <typename Visit>
    void each_piece(Visit visit) {
        const size_t * strides = tensor->nb;
        const size_t size = ggml_row_size(tensor->type, shape[0]);
        const size_t piece = arranged == layout::transposed ? ggml_type_size(tensor->type) : size;
        const uint8_t * const * row = row_bytes.data();
        for (int64_t i3 = 0; i3 < shape[3]; i3++) {
            for (int64_t i2 = 0; i2 < shape[2]; i2++) {
                for (int64_t i1 = 0; i1 < shape[1]; i1++, row++) {
                    uint8_t * place = memory.start + i3 * strides[3] + i2 * strides[2] + i1 * strides[1];
                    for (size_t done = 0; done < size; done += piece, place += strides[0]) {
                        visit(place, *row + done, piece);
                    }
                }
            }
        }
    }
};

}  // namespace pinproof
