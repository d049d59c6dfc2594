// Attention: softmax(scale * Q K) V, for ggml_flash_attn_ext and for the fused op on QJL keys.
#include "shared.h"

// Elements of the output that are summed at once, and positions whose weights then stay in the nearest cache.
enum { ELEMENTS_AT_ONCE = REF_SLACK, POSITIONS_AT_ONCE = 32 };

typedef struct {
    const ref_case * c;
    ref_operand q;
    const ref_operand *k, *v, *mask, *sinks;
    // Whether the heads of Q come before its queries.
    bool is_heads_first;
    int64_t heads, queries, positions;
    row_group group;
    // For each position: each lane's weight, and its share of the error for each unit of the value's size.
    lanes *weights, *shares;
    // For each element of a value: the weighted sums of the values, and of their sizes.
    lanes *sums, *errors;
} attention;

static void find_logits(const attention * a, const ref_row * keys) {
    const double scale = parameter(a->c, "scale", 1), cap = parameter(a->c, "softcap", 0), step = step_error(a->c);
    const lanes error = fabs(scale) * *(const lanes *)a->group.error;
    multiply(&a->group, keys, a->positions, a->weights);
    for (int64_t t = 0; t < a->positions; t++) {
        a->weights[t] *= scale;
        a->shares[t] = error * keys[t].norm;
        if (cap != 0) {
            lanes doubled = a->weights[t] * (2 / cap);
            exponentiate(&doubled);
            a->shares[t] += 2 * step * SIZE(a->weights[t]);
            a->weights[t] = cap * (1 - 2 / (doubled + 1));
        }
    }
}

// Turns the weights' errors into shares of the output's, and gives the error that every output may have.
// A kernel may keep the running sum of f16 values in f16. Each term is then rounded again at every later
// position, and once more wherever a new maximum rescales the sum.
static void allow_for_sums(const attention * a, const softmax_summary summaries[LANES], double least[LANES]) {
    lanes later, half, summing;
    for (int lane = 0; lane < LANES; lane++) {
        // Even weights on 1 and -1 give sums of whole numbers. A kernel that cannot count them gets no excuse.
        const bool is_exact = summaries[lane].is_even && a->v->is_signs;
        const bool is_half = !is_exact && (a->v->storage == REF_F16 || a->c->arithmetic == REF_HALF_FOR_ALL);
        later[lane] = (double)summaries[lane].open;
        half[lane] = is_half ? ref_unit(REF_F16) : 0;
        summing[lane] = (sqrt(later[lane]) + 4) * step_error(a->c);
        least[lane] = is_half ? 4 * ref_tiniest(REF_F16) * later[lane] * summaries[lane].largest_weight : 0;
        least[lane] = summaries[lane].open == 0 && !a->sinks ? NAN : least[lane];
    }
    for (int64_t t = 0; t < a->positions; t++) {
        later -= WHERE(a->weights[t] > 0, ALL(1), ALL(0));
        const lanes roundings = later + WHERE(later < 8, later, ALL(8)) + 3;
        a->shares[t] = a->weights[t] * (a->shares[t] + summing + half * roundings);
    }
}

// Adds rows, each times its factors, to the sums.
static void accumulate(lanes * sums, int64_t length, const double * const * rows, const lanes * factors, int count) {
    for (int64_t first = 0; first < length; first += ELEMENTS_AT_ONCE) {
        lanes part[ELEMENTS_AT_ONCE] = {0};
        for (int place = 0; place < count; place++) {
            for (int i = 0; i < ELEMENTS_AT_ONCE; i++) {
                part[i] += factors[place] * rows[place][first + i];
            }
        }
        for (int i = 0; i < ELEMENTS_AT_ONCE; i++) {
            sums[first + i] += part[i];
        }
    }
}

// The values times the weights, or their sizes times the shares. With a `step` above 1, only every so many
// positions count, and those with a weight far above the mean.
static void mix(const attention * a, const ref_row * values, bool is_errors, int64_t step) {
    lanes *sums = is_errors ? a->errors : a->sums, factors[POSITIONS_AT_ONCE];
    memset(sums, 0, (size_t)(a->errors - a->sums) * sizeof(lanes));
    const double * rows[POSITIONS_AT_ONCE];
    const double heavy = 32 / (double)a->positions;
    int count = 0;
    for (int64_t t = 0; t < a->positions; t++) {
        rows[count] = is_errors ? values[t].sizes : values[t].values;
        factors[count] = is_errors ? a->shares[t] : a->weights[t];
        // What a masked position holds must not matter, even if it is NaN.
        const lane_bits counts = ~(a->weights[t] <= ALL((t & (step - 1)) == 0 ? 0 : heavy));
        count += memcmp(&counts, &(lane_bits){0}, sizeof counts) != 0;
        if (count == POSITIONS_AT_ONCE || t + 1 == a->positions) {
            accumulate(sums, a->v->shape[0], rows, factors, count);
            count = 0;
        }
    }
}

// All the queries that share one head of keys and values: those of neighbouring heads.
static void attend(attention * a, int64_t key_head, int64_t sequence, ref_result * result) {
    const int64_t sharing = a->heads / a->k->shape[2], count = sharing * a->queries, length = a->v->shape[0];
    const ref_operand * mask = a->mask;
    for (int64_t first = 0; first < count; first += LANES) {
        softmax_options options[LANES];
        int64_t starts[LANES];
        // Spare lanes repeat the first.
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t row = first + lane < count ? first + lane : first;
            const int64_t head = key_head * sharing + row / a->queries, query = row % a->queries;
            const ref_row * q =
                a->is_heads_first ? row_at(&a->q, head, query, sequence) : row_at(&a->q, query, head, sequence);
            set_lane(&a->group, lane, q, a->c, a->k, &a->q);
            starts[lane] = ((sequence * a->queries + query) * a->heads + head) * length;
            options[lane] = (softmax_options){
                .mask = mask ? row_at(mask, query, head % mask->shape[2], sequence % mask->shape[3])->values : NULL,
                .max_bias = parameter(a->c, "max_bias", 0),
                .head = head,
                .heads = a->heads,
                .sink = a->sinks ? a->sinks->rows->values[head] : -INFINITY,
            };
        }
        softmax_summary summaries[LANES];
        double least[LANES];
        find_logits(a, row_at(a->k, 0, key_head, sequence));
        softmax(a->c, options, a->positions, a->weights, a->shares, summaries);
        allow_for_sums(a, summaries, least);
        mix(a, row_at(a->v, 0, key_head, sequence), false, 1);
        mix(a, row_at(a->v, 0, key_head, sequence), true, result->is_partial ? 8 : 1);
        for (int lane = 0; lane < LANES && first + lane < count; lane++) {
            result->is_flat &= summaries[lane].is_flat;
            for (int64_t i = 0; i < length; i++) {
                const double sum = result->values[starts[lane] + i] = a->sums[i][lane];
                const double shared = fabs(sum) * summaries[lane].shared_error;
                result->bounds[starts[lane] + i] = a->errors[i][lane] + shared + least[lane];
            }
        }
    }
}

bool expect_attention(const ref_case * c, ref_result * result) {
    const bool is_fused = strcmp(c->op, "fused_attn_qjl_tbq") == 0;
    if (!is_fused && strcmp(c->op, "flash_attn_ext") != 0) {
        return false;
    }
    attention a = {.c = c, .q = *operand(c, "q"), .k = operand(c, "k"), .v = operand(c, "v")};
    if (memcmp(a.k->shape + 1, a.v->shape + 1, 3 * sizeof *a.k->shape) != 0) {
        return false;
    }
    a.mask = operand(c, "mask");
    a.sinks = operand(c, "sinks");
    a.is_heads_first = is_fused;
    // The fused op takes its queries as they are.
    a.q.exact_block = is_fused ? INT64_MAX : a.q.exact_block;
    a.heads = c->output_shape[1];
    a.queries = c->output_shape[2];
    a.positions = a.k->shape[1];
    a.group = new_group(a.q.shape[0]);
    const size_t room = (size_t)a.positions + 1, elements = (size_t)a.v->shape[0] + ELEMENTS_AT_ONCE;
    a.weights = aligned_alloc(sizeof(lanes), 2 * (room + elements) * sizeof(lanes));
    a.shares = a.weights + room;
    a.sums = a.shares + room;
    a.errors = a.sums + elements;
    result->is_flat = true;
    result->is_partial = result->may_be_partial && a.positions >= 256;
    for (int64_t sequence = 0; sequence < c->output_shape[3]; sequence++) {
        for (int64_t key_head = 0; key_head < a.k->shape[2]; key_head++) {
            attend(&a, key_head, sequence, result);
        }
    }
    free(a.weights);
    free(a.group.columns);
    return true;
}
