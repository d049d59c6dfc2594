// Reducing an output to the few numbers that the judge needs.
#pragma once

#include "execution.h"

namespace pinproof {

// Mirrors `Measures` in report.rs.
struct measures {
    uint64_t bits;
    // Of where the NaNs and infinities are.
    uint64_t pattern;
    uint32_t unwritten, not_finite, not_zero, beyond_bound, unlike_first, worst_place;
    // The largest error as a multiple of its bound, and that output's value, reference and bound.
    double worst, value, expected, bound;
    double largest_error, squared_error, squared_value, largest_change;
};

class meter {
public:
    meter(const ref_case & described, const ggml_tensor * result, bool is_prefilled, arena & memory)
        : described(described), type(result->type), format(pools::format_of(type)), is_prefilled(is_prefilled) {
        width = described.output == REF_BLOCKS ? sizeof(float) : ggml_type_size(result->type);
        count = size_t(ggml_nelements(result));
        unpacked = memory.take_array<float>(count);
        first_bytes = memory.take(count * width).start;
        first = memory.take_array<double>(count);
        values = memory.take_array<double>(count);
        reference = {memory.take_array<double>(count), memory.take_array<double>(count), false, true, false};
    }

    size_t size() const { return count; }
    const double * first_values() const { return first; }
    bool consult_reference() { return has_reference = ref_expect(&described, &reference); }
    bool is_flat() const { return has_reference && reference.is_flat; }

    // Blocks are compared by what they decode to: under a scale of zero, their codes may be anything.
    const uint8_t * unpack(const uint8_t * bytes) {
        if (described.output != REF_BLOCKS) {
            return bytes;
        }
        if (!format) {
            ggml_get_type_traits(type)->to_float(bytes, unpacked, int64_t(count));
        }
        const size_t block = size_t(ggml_blck_size(type)), block_bytes = ggml_type_size(type);
        for (size_t i = 0; i < count; i++) {
            const float value =
                format ? float(format->decode(bytes + i / block * block_bytes, int(i % block))) : unpacked[i];
            unpacked[i] = value == 0 ? 0 : value;
        }
        return reinterpret_cast<const uint8_t *>(unpacked);
    }

    // The first output that this is given is the one that later ones are compared with.
    measures measure(const uint8_t * bytes) {
        if (of_first && std::memcmp(bytes, first_bytes, count * width) == 0) {
            return *of_first;
        }
        measures found = {};

        double * own = of_first ? values : first;
        decode(bytes, own, found);
        // Which NaN an operation gives depends on the order of its operands, and means nothing.
        std::replace_if(
            own, own + count, [](double value) { return std::isnan(value); }, double(NAN));
        found.bits = digest(own, count * sizeof *own);
        if (of_first) {
            compare_with_first(own, found);
        } else {
            std::memcpy(first_bytes, bytes, count * width);
        }
        if (has_reference && described.output == REF_INTEGERS) {
            own = static_cast<double *>(std::memmove(values, own, count * sizeof *own));
            ref_follow_indices(&described, own);
        }
        if (has_reference) {
            found = compared_with_reference(own, found);
        }
        of_first = of_first.value_or(found);
        return found;
    }

private:
    void decode(const uint8_t * bytes, double * into, measures & found) const {
        if (described.output == REF_F32 || described.output == REF_BLOCKS) {
            std::copy_n(reinterpret_cast<const float *>(bytes), count, into);
        } else {
            for (size_t i = 0; i < count; i++) {
                into[i] = format->decode(bytes + i * width, 0);
            }
        }
        for (size_t i = 0; i < count; i++) {
            found.unwritten +=
                is_prefilled && bytes[i * width] == unwritten && is_filled_with(bytes + i * width, width, unwritten);
            found.not_zero += into[i] != 0;
            if (std::isfinite(into[i])) {
                found.squared_value += into[i] * into[i];
            } else {
                found.not_finite++;
                found.pattern += mix(3 * i + (std::isnan(into[i]) ? 1 : into[i] > 0 ? 2 : 3));
            }
        }
    }

    void compare_with_first(const double * own, measures & found) const {
        for (size_t i = 0; i < count; i++) {
            if (std::memcmp(own + i, first + i, sizeof *own) != 0) {
                const double change = std::fabs(own[i] - first[i]);
                found.unlike_first++;
                found.largest_change = std::max(found.largest_change, std::isnan(change) ? INFINITY : change);
            }
        }
    }

    // The error of an output whose reference or value is not an ordinary number.
    double odd_error(double value, double expected, double bound) const {
        const double largest = described.output == REF_F16 ? 65504 : 0x1.fep127;
        const bool may_overflow = std::isinf(value) && value * expected > 0 && std::fabs(expected) + bound > largest;
        const bool is_undefined = std::isnan(bound) && (value == 0 || std::isnan(value));
        const bool is_alike = value == expected || (std::isnan(value) && std::isnan(expected));
        return may_overflow || is_undefined || is_alike ? 0 : INFINITY;
    }

    // Any error that is near a partial bound is measured against the whole one.
    measures compared_with_reference(const double * own, const measures & found) {
        const measures compared = with_errors(own, found);
        if (!reference.is_partial || compared.worst <= 0.5) {
            return compared;
        }
        reference.may_be_partial = false;
        consult_reference();
        return with_errors(own, found);
    }

    measures with_errors(const double * own, measures found) const {
        for (size_t i = 0; i < count; i++) {
            const double expected = reference.values[i], bound = reference.bounds[i];
            double error = std::fabs(own[i] - expected);
            error = std::isfinite(error + bound) ? error : odd_error(own[i], expected, bound);
            found.squared_error += error * error;
            found.largest_error = std::max(found.largest_error, error);
            const double allowed = std::isfinite(bound) ? bound : 0;
            found.beyond_bound += error > allowed;
            if (error > found.worst * allowed) {
                found.worst = error / allowed;
                found.worst_place = uint32_t(i);
                found.value = own[i];
                found.expected = expected;
                found.bound = allowed;
            }
        }
        return found;
    }

    const ref_case & described;
    const ggml_type type;
    const ref_format * const format;
    const bool is_prefilled;
    size_t width, count;
    float * unpacked;
    uint8_t * first_bytes;
    double *first, *values;
    ref_result reference;
    bool has_reference = false;
    std::optional<measures> of_first;
};

}  // namespace pinproof
