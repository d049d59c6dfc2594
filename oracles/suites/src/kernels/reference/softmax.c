// The softmax, with masks, ALiBi and sinks, alone and for attention.
#include "shared.h"

// Logits whose deviation is below this give nearly equal weights.
static const double flat_deviation = 0.25;

// ALiBi's slopes fall geometrically over the largest power of two of heads; the rest lie between them.
static double slope(softmax_options options) {
    int64_t whole = 1;
    while (2 * whole <= options.heads) {
        whole *= 2;
    }
    const double place = options.head < whole ? (double)options.head + 1 : (double)(options.head - whole) + 0.5;
    return options.max_bias > 0 ? exp2(-options.max_bias * place / (double)whole) : 1;
}

// At least expm1(x), and cheaper for the small errors that are usual.
static double growth(double x) {
    return x < 1 ? x + x * x : expm1(x);
}

softmax_summary softmax(const ref_case * c, softmax_options options, int64_t count, double * logits, double * errors) {
    const double step = step_error(c), factor = slope(options);
    const double mask_steps = options.max_bias > 0 ? (double)options.heads + 4 : 1;
    softmax_summary summary = {.is_even = true};
    double top = options.sink, sum = 0, squares = 0;
    for (int64_t t = 0; t < count; t++) {
        const double bias = options.mask ? factor * options.mask[t] : 0;
        if (bias == -INFINITY) {
            logits[t] = -INFINITY;
            continue;
        }
        summary.open++;
        summary.is_even &= logits[t] == 0 && errors[t] == 0 && bias == 0;
        sum += logits[t];
        squares += logits[t] * logits[t];
        errors[t] += step * (4 * fabs(logits[t]) + mask_steps * fabs(bias));
        logits[t] += bias;
        top = logits[t] > top ? logits[t] : top;
    }
    const double open = (double)summary.open;
    summary.is_flat = !(squares * open - sum * sum > flat_deviation * flat_deviation * open * open);

    double total = options.sink == -INFINITY ? 0 : exp(options.sink - top);
    double spread = total > 0 ? total * step * (top - options.sink + 4) : 0, least = total - spread;
    for (int64_t t = 0; t < count; t++) {
        const bool is_open = logits[t] != -INFINITY;
        errors[t] = is_open ? growth(errors[t] + step * (top - logits[t] + 4)) : 0;
        logits[t] = is_open ? exp(logits[t] - top) : 0;
        total += logits[t];
        spread += logits[t] * errors[t];
        least += logits[t] / (1 + errors[t]);
    }
    if (summary.open == 0) {
        return summary;
    }
    for (int64_t t = 0; t < count; t++) {
        logits[t] /= total;
        errors[t] *= total / least;
        summary.largest_weight = logits[t] > summary.largest_weight ? logits[t] : summary.largest_weight;
    }
    summary.shared_error = spread / least + (sqrt(open) + 4) * step;
    return summary;
}

bool expect_softmax(const ref_case * c, ref_result * result) {
    if (strcmp(c->op, "soft_max") != 0) {
        return false;
    }
    const ref_operand *a = operand(c, "a"), *mask = operand(c, "mask"), *sinks = operand(c, "sinks");
    const int64_t length = a->shape[0];
    const double scale = parameter(c, "scale", 1);
    result->is_flat = true;
    for (int64_t row = 0; row < row_count(a->shape); row++) {
        double *weights = result->values + row * length, *bounds = result->bounds + row * length;
        for (int64_t i = 0; i < length; i++) {
            weights[i] = scale * a->rows[row].values[i];
            bounds[i] = 0;
        }
        const int64_t head = row / a->shape[1] % a->shape[2];
        const softmax_options options = {
            .mask = mask ? repeated_row(mask, a->shape, row)->values : NULL,
            .max_bias = parameter(c, "max_bias", 0),
            .head = head,
            .heads = a->shape[2],
            .sink = sinks ? sinks->rows->values[head] : -INFINITY,
        };
        const softmax_summary summary = softmax(c, options, length, weights, bounds);
        result->is_flat &= summary.is_flat;
        for (int64_t i = 0; i < length; i++) {
            bounds[i] = summary.open == 0 && !sinks ? NAN : weights[i] * (bounds[i] + summary.shared_error);
        }
    }
    return true;
}
