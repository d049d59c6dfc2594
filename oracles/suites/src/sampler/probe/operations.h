// The ggml ops that sampling graphs use, as the CPU backend defines them. That backend takes too long to compile.
#pragma once

#include "ggml.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string_view>
#include <vector>

namespace pinproof {

// Thrown for a node that cannot be computed here. Its case is then not compared.
struct unknown_operation {};

// The elements of a tensor, as rows.
template <typename Element>
struct rows {
    explicit rows(const ggml_tensor * tensor)
        : data(static_cast<Element *>(tensor->data)), width(tensor->ne[0]), count(tensor->ne[1]), size(width * count) {
        const bool has_type =
            tensor->type == GGML_TYPE_F32 ? !std::is_integral_v<Element> : std::is_integral_v<Element>;
        if (!has_type) {
            throw unknown_operation{};
        }
    }

    // The backend asserts this too.
    Element * operator[](int64_t row) const {
        if (row < 0 || row >= count) {
            std::abort();
        }
        return data + row * width;
    }

    Element * data;
    int64_t width, count, size;
};

template <typename Value>
Value parameter(const ggml_tensor * node, int place) {
    Value value;
    std::memcpy(&value, node->op_params + place, sizeof value);
    return value;
}

template <typename From, typename To, typename Map>
void map_elements(ggml_tensor * node, Map map) {
    const rows<From> from(node->src[0]);
    std::transform(from.data, from.data + from.size, rows<To>(node).data, map);
}

// The second operand is repeated to the shape of the first.
inline void combine(ggml_tensor * node, float (*with)(float, float)) {
    const rows<float> left(node->src[0]), right(node->src[1]), to(node);
    for (int64_t row = 0; row < to.count; row++) {
        const float *ours = left[row], *theirs = right[row % right.count];
        for (int64_t i = 0; i < to.width; i++) {
            to.data[row * to.width + i] = with(ours[i], theirs[i < right.width ? i : i % right.width]);
        }
    }
}

inline void soft_max(const float * from, float * to, int64_t size, float scale) {
    float most = -INFINITY;
    for (int64_t i = 0; i < size; i++) {
        most = std::max(most, from[i] * scale);
    }
    double sum = 0;
    for (int64_t i = 0; i < size; i++) {
        sum += to[i] = std::exp(from[i] * scale - most);
    }
    for (int64_t i = 0; i < size; i++) {
        to[i] *= float(1 / sum);
    }
}

// Backends differ in how they order ties and NaN. Here the earlier tie comes first, and NaN last.
inline void rank(ggml_tensor * node, bool is_descending) {
    const rows<float> from(node->src[0]);
    const rows<int32_t> to(node);
    std::vector<std::pair<float, int32_t>> keys(from.width);
    for (int64_t row = 0; row < from.count; row++) {
        for (int32_t i = 0; i < from.width; i++) {
            const float value = from[row][i];
            keys[i] = {std::isnan(value) ? INFINITY : is_descending ? -value : value, i};
        }
        std::sort(keys.begin(), keys.end());
        std::transform(keys.begin(), keys.begin() + to.width, to[row], [](const auto & key) { return key.second; });
    }
}

template <typename Element>
void move_rows(ggml_tensor * node, bool gathers) {
    const rows<Element> from(node->src[0]), to(node);
    const rows<int32_t> places(node->src[1]);
    for (int64_t i = 0; i < places.size; i++) {
        std::copy_n(from[gathers ? places.data[i] : i], to.width, to[gathers ? i : places.data[i]]);
    }
}

inline void convert(ggml_tensor * node) {
    if (node->type == node->src[0]->type) {
        std::memmove(node->data, node->src[0]->data, ggml_nbytes(node));
    } else if (node->type == GGML_TYPE_F32) {
        map_elements<int32_t, float>(node, [](int32_t value) { return float(value); });
    } else {
        map_elements<float, int32_t>(node, [](float value) { return std::abs(value) < 2e9f ? int32_t(value) : -1; });
    }
}

inline bool is_plain(const ggml_tensor * tensor) {
    return tensor == nullptr || ((tensor->type == GGML_TYPE_F32 || tensor->type == GGML_TYPE_I32) &&
                                 tensor->ne[2] * tensor->ne[3] == 1 && ggml_is_contiguous(tensor));
}

// Ops go by name, since not every tree has each one's constant.
inline void compute(ggml_tensor * node) {
    const std::string_view op = ggml_op_desc(node);
    if (op == "RESHAPE" || op == "VIEW" || op == "NONE") {
        return;
    }
    if (!is_plain(node) || !is_plain(node->src[0]) || !is_plain(node->src[1])) {
        throw unknown_operation{};
    }
    const float first = parameter<float>(node, 0), second = parameter<float>(node, 1);
    const auto each = [&](auto map) { map_elements<float, float>(node, map); };
    const auto each_row = [&](auto action) {
        const rows<float> from(node->src[0]);
        for (int64_t row = 0; row < from.count; row++) {
            action(from[row], from.width, row);
        }
    };
    if (op == "GET_ROWS" || op == "SET_ROWS") {
        (node->type == GGML_TYPE_F32 ? move_rows<float> : move_rows<int32_t>)(node, op == "GET_ROWS");
    } else if (op == "CPY" || op == "CONT" || op == "DUP") {
        convert(node);
    } else if (op == "ADD") {
        combine(node, [](float a, float b) { return a + b; });
    } else if (op == "SUB") {
        combine(node, [](float a, float b) { return a - b; });
    } else if (op == "MUL") {
        combine(node, [](float a, float b) { return a * b; });
    } else if (op == "DIV") {
        combine(node, [](float a, float b) { return a / b; });
    } else if (op == "SCALE") {
        each([&](float value) { return second == 0 ? value * first : value * first + second; });
    } else if (op == "CLAMP") {
        each([&](float value) { return std::max(first, std::min(second, value)); });
    } else if (op == "FILL") {
        each([&](float) { return first; });
    } else if (op == "STEP") {
        each([](float value) { return float(value > 0); });
    } else if (op == "LOG") {
        each([](float value) { return std::log(value); });
    } else if (op == "EXP") {
        each([](float value) { return std::exp(value); });
    } else if (op == "SUM") {
        const rows<float> from(node->src[0]);
        *rows<float>(node).data = float(std::accumulate(from.data, from.data + from.size, 0.0));
    } else if (op == "CUMSUM") {
        each_row([&](float * from, int64_t size, int64_t row) {
            std::partial_sum(from, from + size, rows<float>(node)[row]);
        });
    } else if (op == "SOFT_MAX" && node->src[1] == nullptr) {
        each_row([&](float * from, int64_t size, int64_t row) { soft_max(from, rows<float>(node)[row], size, first); });
    } else if (op == "ARGMAX") {
        // The last of equal ones wins.
        each_row([&](float * from, int64_t size, int64_t row) {
            int32_t best = 0;
            for (int32_t i = 1; i < size; i++) {
                best = from[i] >= from[best] ? i : best;
            }
            rows<int32_t>(node).data[row] = best;
        });
    } else if (op == "ARGSORT" || op == "TOP_K") {
        rank(node, op == "TOP_K" || parameter<int32_t>(node, 0) == GGML_SORT_ORDER_DESC);
    } else {
        throw unknown_operation{};
    }
}

}  // namespace pinproof
