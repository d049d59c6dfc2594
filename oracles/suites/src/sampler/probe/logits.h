// The logits of a case. Bulk data travels as a seed and is expanded here, alike on both sides.
#pragma once

#include "probe.h"

#include <cmath>

namespace pinproof {

class logit_source {
public:
    // Draws are windows into one pool of nearly normal numbers, which costs far less than a generator.
    static void fill_pool() {
        for (size_t i = 0; i < pool_size; i++) {
            const uint64_t bits = mix(i + 1);
            const uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
            pool[i] = (float(sum) - 131070.0f) / 37837.0f;
        }
    }

    explicit logit_source(reader & request) : is_seeded(request.flag()) {
        if (is_seeded) {
            count = request.u32();
            form = shape(request.tag());
            scale = request.f32();
            seed = request.u32();
        } else {
            given = request.list<float>();
            count = given.size();
        }
        if (count > pool_size / 2) {
            fail("too many logits");
        }
    }

    size_t size() const { return count; }

    void rewind() { draws = 0; }

    // Calls store(index, logit) for each logit of the next draw.
    template <typename Store>
    void next(Store store) {
        const size_t total = count;
        const float times = scale;
        const float * noise = is_seeded ? pool + mix(uint64_t(seed) << 32 | draws++) % (pool_size / 2) : given.data();
        if (form == shape::normal) {
            for (size_t i = 0; i < total; i++) {
                store(i, noise[i] * times);
            }
            return;
        }
        for (size_t i = 0; i < total; i++) {
            store(i, shaped(noise, i));
        }
    }

private:
    enum class shape : uint8_t { normal, equal, ascending, descending, ties, masked, dominant, hostile };

    float shaped(const float * noise, size_t i) const {
        const float value = noise[i] * scale;
        switch (form) {
            case shape::equal:
                return scale;
            case shape::ascending:
                return scale * (4.0f * float(i) / float(count) - 2.0f);
            case shape::descending:
                return scale * (2.0f - 4.0f * float(i) / float(count));
            case shape::ties:
                return scale * float(int(2.0f * noise[i]));
            case shape::masked:
                return noise[i + 1] > 0.0f ? -INFINITY : value;
            case shape::dominant:
                return i == seed % count ? value + 20.0f : value;
            case shape::hostile:
                return noise[i + 1] > 1.5f ? NAN : noise[i + 1] < -1.5f ? INFINITY : value;
            default:
                return value;
        }
    }

    static constexpr size_t pool_size = size_t(1) << 17;
    static inline float pool[pool_size];

    bool is_seeded;
    std::vector<float> given;
    size_t count = 0;
    shape form = shape::normal;
    float scale = 1.0f;
    uint32_t seed = 0;
    uint32_t draws = 0;
};

}  // namespace pinproof
