// Rotary position embedding, with YaRN and with one position for each section of a row.
#include "shared.h"

enum { NEOX = 2, SECTIONS = 8 };

// The pair whose wave makes this many turns over the context that the model was trained on.
static double pair_turning(const ref_case * c, double turns) {
    return parameter(c, "dims", 0) * log(parameter(c, "context", 0) / (2 * pi * turns)) /
           (2 * log(parameter(c, "base", 0)));
}

// YaRN leaves fast waves as they are and stretches slow ones; this is the factor on a pair's angle.
static double stretch(const ref_case * c, int64_t pair) {
    const double scale = parameter(c, "freq_scale", 1), extrapolation = parameter(c, "ext_factor", 0);
    if (extrapolation == 0) {
        return scale;
    }
    const double low = fmax(0, floor(pair_turning(c, parameter(c, "beta_fast", 32))));
    const double high = fmin(parameter(c, "dims", 0) - 1, ceil(pair_turning(c, parameter(c, "beta_slow", 1))));
    const double kept = extrapolation * (1 - fmin(1, fmax(0, ((double)pair - low) / fmax(0.001, high - low))));
    return scale * (1 - kept) + kept;
}

static int64_t section_of(const ref_case * c, int64_t pair) {
    const char * names[] = {"section_0", "section_1", "section_2", "section_3"};
    int64_t ends[4], section = 0;
    for (int i = 0; i < 4; i++) {
        ends[i] = (i > 0 ? ends[i - 1] : 0) + (int64_t)parameter(c, names[i], 0);
    }
    while (ends[3] > 0 && pair % ends[3] >= ends[section]) {
        section++;
    }
    return section;
}

bool expect_rope(const ref_case * c, ref_result * result) {
    const int mode = (int)parameter(c, "mode", 0);
    if (strncmp(c->op, "rope", strlen("rope")) != 0 || (mode != 0 && mode != NEOX && mode != SECTIONS)) {
        return false;
    }
    const ref_operand *a = operand(c, "a"), *factors = operand(c, "factors");
    const double * positions = operand(c, "positions")->rows->values;
    const int64_t length = a->shape[0], pairs = (int64_t)parameter(c, "dims", 0) / 2, rows = row_count(a->shape);
    const double base = parameter(c, "base", 0), step = step_error(c);
    const bool is_yarn = parameter(c, "ext_factor", 0) != 0;
    const double gain = parameter(c, "attn_factor", 1) * (is_yarn ? 1 - 0.1 * log(parameter(c, "freq_scale", 1)) : 1);
    for (int64_t row = 0; row < rows; row++) {
        memcpy(result->values + row * length, a->rows[row].values, (size_t)length * sizeof(double));
        memset(result->bounds + row * length, 0, (size_t)length * sizeof(double));
    }
    for (int64_t pair = 0; pair < pairs; pair++) {
        const double wave = pow(base, -(double)pair / (double)pairs) / (factors ? factors->rows->values[pair] : 1);
        const double frequency = wave * stretch(c, pair);
        const int64_t first = mode == 0 ? 2 * pair : pair, second = first + (mode == 0 ? 1 : pairs);
        const double * own = positions + a->shape[2] * section_of(c, pair);
        for (int64_t row = 0; row < rows; row++) {
            const double position = own[row / a->shape[1] % a->shape[2]], angle = position * frequency;
            const double x = gain * a->rows[row].values[first], y = gain * a->rows[row].values[second];
            // Kernels reach a pair's frequency by multiplying that of the pair before it.
            const double angle_error = step * (angle * ((double)pair + log(base) + 4) + is_yarn * position * wave);
            double *values = result->values + row * length, *bounds = result->bounds + row * length;
            values[first] = x * cos(angle) - y * sin(angle);
            values[second] = x * sin(angle) + y * cos(angle);
            bounds[first] = bounds[second] = (fabs(x) + fabs(y)) * (angle_error + 4 * step);
        }
    }
    return true;
}
