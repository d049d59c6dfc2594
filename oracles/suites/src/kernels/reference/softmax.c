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

// Adds the masks. A closed position gets a logit of minus infinity, and no error.
static void add_masks(const ref_case * c, const softmax_options options[LANES], int64_t count, lanes * logits,
                      lanes * errors, lanes * top, softmax_summary summaries[LANES]) {
    const double step = step_error(c), mask_steps = options->max_bias > 0 ? (double)options->heads + 4 : 1;
    lanes slopes, open = {0}, sum = {0}, squares = {0}, unevenness = {0}, highest = *top;
    for (int lane = 0; lane < LANES; lane++) {
        slopes[lane] = slope(options[lane]);
    }
    for (int64_t t = 0; t < count; t++) {
        lanes bias = {0};
        if (options->mask) {
            const softmax_options * o = options;
            bias = slopes * (lanes){o[0].mask[t], o[1].mask[t], o[2].mask[t], o[3].mask[t],
                                    o[4].mask[t], o[5].mask[t], o[6].mask[t], o[7].mask[t]};
        }
        const lane_bits is_open = bias != -INFINITY;
        const lanes logit = WHERE(is_open, logits[t], ALL(0));
        errors[t] = WHERE(is_open, errors[t] + step * (4 * SIZE(logit) + mask_steps * SIZE(bias)), ALL(0));
        logits[t] = logit + bias;
        open += WHERE(is_open, ALL(1), ALL(0));
        sum += logit;
        squares += logit * logit;
        unevenness += errors[t];
        highest = LARGER(logits[t], highest);
    }
    *top = highest;
    for (int lane = 0; lane < LANES; lane++) {
        const double n = open[lane], spread = squares[lane] * n - sum[lane] * sum[lane];
        summaries[lane] = (softmax_summary){.open = (int64_t)n,
                                            .is_flat = !(spread > flat_deviation * flat_deviation * n * n),
                                            .is_even = unevenness[lane] == 0};
    }
}

void softmax(const ref_case * c, const softmax_options options[LANES], int64_t count, lanes * logits, lanes * errors,
             softmax_summary summaries[LANES]) {
    const double step = step_error(c);
    lanes sinks, top, total, spread;
    for (int lane = 0; lane < LANES; lane++) {
        top[lane] = sinks[lane] = options[lane].sink;
    }
    add_masks(c, options, count, logits, errors, &top, summaries);
    for (int lane = 0; lane < LANES; lane++) {
        total[lane] = sinks[lane] == -INFINITY ? 0 : exp(sinks[lane] - top[lane]);
        spread[lane] = total[lane] > 0 ? total[lane] * step * (top[lane] - sinks[lane] + 4) : 0;
    }
    // The sum of the weights, what errors may add to it, and the least that they may leave of it.
    lanes least = total - spread, largest = {0};
    for (int64_t t = 0; t < count; t++) {
        const lane_bits is_open = logits[t] != -INFINITY;
        lanes weight = logits[t] - top, factor = errors[t] + step * (4 - weight);
        exponentiate(&weight);
        exponentiate(&factor);
        logits[t] = weight = WHERE(is_open, weight, ALL(0));
        factor = WHERE(is_open, factor, ALL(1));
        errors[t] = factor - 1;
        total += weight;
        spread += weight * errors[t];
        least += weight / factor;
        largest = LARGER(weight, largest);
    }
    const lanes share = WHERE(total == 0, ALL(0), 1 / total), growth = WHERE(total == 0, ALL(0), total / least);
    for (int64_t t = 0; t < count; t++) {
        logits[t] *= share;
        errors[t] *= growth;
    }
    for (int lane = 0; lane < LANES; lane++) {
        const double summing = (sqrt((double)summaries[lane].open) + 4) * step;
        summaries[lane].shared_error = spread[lane] * share[lane] * growth[lane] + summing;
        summaries[lane].largest_weight = largest[lane] * share[lane];
    }
}

bool expect_softmax(const ref_case * c, ref_result * result) {
    if (strcmp(c->op, "soft_max") != 0) {
        return false;
    }
    const ref_operand *a = operand(c, "a"), *mask = operand(c, "mask"), *sinks = operand(c, "sinks");
    const int64_t length = a->shape[0], rows = row_count(a->shape);
    const double scale = parameter(c, "scale", 1);
    lanes *weights = malloc(2 * (size_t)length * sizeof(lanes)), *errors = weights + length;
    result->is_flat = true;
    for (int64_t first = 0; first < rows; first += LANES) {
        softmax_options options[LANES];
        softmax_summary summaries[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t row = first + lane < rows ? first + lane : first, head = row / a->shape[1] % a->shape[2];
            options[lane] = (softmax_options){
                .mask = mask ? repeated_row(mask, a->shape, row)->values : NULL,
                .max_bias = parameter(c, "max_bias", 0),
                .head = head,
                .heads = a->shape[2],
                .sink = sinks ? sinks->rows->values[head] : -INFINITY,
            };
            for (int64_t i = 0; i < length; i++) {
                weights[i][lane] = scale * a->rows[row].values[i];
                errors[i][lane] = 0;
            }
        }
        softmax(c, options, length, weights, errors, summaries);
        for (int lane = 0; lane < LANES && first + lane < rows; lane++) {
            const double shared = summaries[lane].open == 0 && !sinks ? NAN : summaries[lane].shared_error;
            result->is_flat &= summaries[lane].is_flat;
            for (int64_t i = 0, place = (first + lane) * length; i < length; i++, place++) {
                result->values[place] = weights[i][lane];
                result->bounds[place] = weights[i][lane] * (errors[i][lane] + shared);
            }
        }
    }
    free(weights);
    return true;
}
