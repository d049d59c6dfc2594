// A small fork of ggml for the tests: QJL, TurboQuant and Polar attention ops, in single precision.
// It takes the place of an empty source of the CPU backend. The tests edit it to plant faults.
#include "ggml-cpu.h"
#include "ggml.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

namespace {

using row = std::vector<float>;

// The options of a node, which ggml hands back as its user data.
enum : intptr_t { with_residual = 1, rotated = 2 };

void hadamard(float * values, int count) {
    for (int half = 1; half < count; half *= 2) {
        for (int i = 0; i < count; i += (i + 1) % half == 0 ? half + 1 : 1) {
            const float low = values[i], high = values[i + half];
            values[i] = low + high;
            values[i + half] = low - high;
        }
    }
}

float half_at(const uint8_t * bytes) {
    return ggml_fp16_to_fp32(ggml_fp16_t(bytes[0] | bytes[1] << 8));
}

float level(const row & upper, unsigned code) {
    return code < upper.size() ? -upper[upper.size() - 1 - code] : upper[code - upper.size()];
}

row sketch(const uint8_t * bytes) {
    const float size = 1.2533141f / 256 * ggml_bf16_to_fp32({uint16_t(bytes[32] | bytes[33] << 8)});
    row values(256);
    for (int j = 0; j < 256; j++) {
        values[j] = bytes[j / 8] >> j % 8 & 1 ? size : -size;
    }
    return values;
}

row turbo(const uint8_t * bytes, int bits) {
    static const row three = {0.2450942f, 0.7560053f, 1.3439093f, 2.1519457f};
    static const row four = {0.1283243f, 0.3878412f, 0.6564307f, 0.9419147f,
                             1.2557391f, 1.6175243f, 2.0685055f, 2.7321365f};
    row values(128);
    for (float * block = values.data(); block < values.data() + 128; block += 32, bytes += 2 + 4 * bits) {
        for (int j = 0; j < 32; j++) {
            uint32_t eight = 0;
            std::memcpy(&eight, bytes + 2 + j / 8 * 3, 3);
            block[j] =
                bits == 3 ? level(three, eight >> j % 8 * 3 & 7) : level(four, bytes[2 + j % 16] >> j / 16 * 4 & 15);
        }
        hadamard(block, 32);
        for (int i = 0; i < 32; i++) {
            block[i] *= (0xa5964b2du >> i & 1 ? 1 : -1) * half_at(bytes) / std::sqrt(32.0f);
        }
    }
    return values;
}

row polar(const uint8_t * bytes, intptr_t options) {
    static const row levels = {0.1317577823f, 0.3978971029f, 0.6723921169f, 0.9626409783f,
                               1.279739752f,  1.643041510f,  2.093562707f,  2.754354807f};
    const float residual = options & with_residual ? (bytes[66] & 1 ? 0.5f : -0.5f) / std::sqrt(128.0f) : 0;
    row values(128);
    uint32_t state = 42;
    for (int j = 0; j < 128; j++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        const float code = level(levels, bytes[2 + j / 2] >> j % 2 * 4 & 15);
        values[j] = (code + (state & 1 ? residual : -residual)) * half_at(bytes) / 128;
    }
    hadamard(values.data(), options & rotated ? 1 : 128);
    return values;
}

const uint8_t * at(const ggml_tensor * tensor, int64_t i1, int64_t i2, int64_t i3) {
    return static_cast<const uint8_t *>(tensor->data) + i1 * tensor->nb[1] + i2 * tensor->nb[2] + i3 * tensor->nb[3];
}

row cached(const ggml_tensor * cache, int64_t token, int64_t head, int64_t sequence, intptr_t options) {
    const std::string type = ggml_type_name(cache->type);
    const uint8_t * bytes = at(cache, token, head, sequence);
    return type == "qjl1_256"   ? sketch(bytes)
           : type == "q4_polar" ? polar(bytes, options)
                                : turbo(bytes, type[3] - '0');
}

// With values, the node's user data is the bits of its scale.
void compute(ggml_tensor * result, int thread, int threads, void * data) {
    const ggml_tensor *q = result->src[0], *k = result->src[1], *v = result->src[2];
    for (int64_t work = thread; work < ggml_nrows(q); work += threads) {
        const int64_t head = work % q->ne[1], query = work / q->ne[1] % q->ne[2], sequence = work / q->ne[1] / q->ne[2];
        const int64_t key_head = head / (q->ne[1] / k->ne[2]);
        const float * asked = reinterpret_cast<const float *>(at(q, head, query, sequence));
        row scores(size_t(k->ne[1]));
        for (int64_t token = 0; token < k->ne[1]; token++) {
            const row key = cached(k, token, key_head, sequence, reinterpret_cast<intptr_t>(data));
            for (size_t i = 0; i < key.size(); i++) {
                scores[token] += key[i] * asked[i];
            }
        }
        row mixed(128);
        if (v) {
            float scale, top = -INFINITY, total = 0;
            std::memcpy(&scale, &data, sizeof scale);
            std::for_each(scores.begin(), scores.end(), [&](float & score) { top = std::max(top, score *= scale); });
            std::for_each(scores.begin(), scores.end(), [&](float & score) { total += score = std::exp(score - top); });
            for (int64_t token = 0; token < k->ne[1]; token++) {
                const row value = cached(v, token, key_head, sequence, 0);
                for (size_t i = 0; i < value.size(); i++) {
                    mixed[i] += scores[token] / total * value[i];
                }
            }
        }
        const row & output = v ? mixed : scores;
        std::copy(output.begin(), output.end(), static_cast<float *>(result->data) + work * result->ne[0]);
    }
}

ggml_tensor * node(ggml_context * context, ggml_tensor * q, ggml_tensor * k, ggml_tensor * v, intptr_t data) {
    ggml_tensor * operands[] = {q, k, v};
    return ggml_custom_4d(context, GGML_TYPE_F32, v ? 128 : k->ne[1], q->ne[1], q->ne[2], q->ne[3], operands, v ? 3 : 2,
                          compute, GGML_N_TASKS_MAX, reinterpret_cast<void *>(data));
}

}  // namespace

extern "C" {

ggml_tensor * ggml_attn_score_qjl(ggml_context * context, ggml_tensor * q, ggml_tensor * k, int) {
    return node(context, q, k, nullptr, 0);
}

ggml_tensor * ggml_attn_score_tbq(ggml_context * context, ggml_tensor * q, ggml_tensor * k, int) {
    return node(context, q, k, nullptr, 0);
}

ggml_tensor * ggml_attn_score_polar(ggml_context * context, ggml_tensor * q, ggml_tensor * k, int, bool residual) {
    return node(context, q, k, nullptr, residual);
}

ggml_tensor * ggml_attn_score_polar_preht(ggml_context * context, ggml_tensor * q, ggml_tensor * k, int,
                                          bool residual) {
    return node(context, q, k, nullptr, residual + rotated);
}

ggml_tensor * ggml_fused_attn_qjl_tbq(ggml_context * context, ggml_tensor * q, ggml_tensor * k, ggml_tensor * v, int,
                                      float scale) {
    uint32_t bits;
    std::memcpy(&bits, &scale, sizeof bits);
    return node(context, q, k, v, bits);
}
}
