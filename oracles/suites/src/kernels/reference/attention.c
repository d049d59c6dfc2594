// Attention: softmax(scale * Q K) V, for ggml_flash_attn_ext and for the fused op on QJL keys.
#include "shared.h"

// Elements of the output that are summed at once.
enum { ELEMENTS_AT_ONCE = REF_SLACK };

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
    // One lane's logits and errors, and the positions that any lane attends to.
    double *logits, *errors;
    int64_t * attended;
} attention;

typedef struct {
    int64_t head, query, sequence;
    softmax_summary summary;
    double least_error;
} query_row;

// A kernel may keep the running sum of f16 values in f16. Each term is then rounded again at every later
// position, and once more wherever a new maximum rescales the sum.
static void allow_half_sums(const attention * a, query_row * row) {
    int64_t later = row->summary.open;
    for (int64_t t = 0; t < a->positions; t++) {
        later -= a->logits[t] > 0;
        a->errors[t] += ref_unit(REF_F16) * (double)(later + (later < 8 ? later : 8) + 3);
    }
    row->least_error = ref_tiniest(REF_F16) * (double)row->summary.open * row->summary.largest_weight * 4;
}

// Turns one lane of products into weights.
static void weigh(const attention * a, int lane, const ref_row * keys, query_row * row) {
    const double scale = parameter(a->c, "scale", 1), cap = parameter(a->c, "softcap", 0);
    for (int64_t t = 0; t < a->positions; t++) {
        a->logits[t] = scale * a->weights[t][lane];
        a->errors[t] = fabs(scale) * a->group.error[lane] * keys[t].norm;
    }
    for (int64_t t = 0; cap != 0 && t < a->positions; t++) {
        // The tanh by way of exp, which is several times as fast and exact enough in double precision.
        a->errors[t] += 2 * step_error(a->c) * fabs(a->logits[t]);
        a->logits[t] = cap * (1 - 2 / (exp(2 * a->logits[t] / cap) + 1));
    }
    const ref_operand * mask = a->mask;
    const softmax_options options = {
        .mask =
            mask ? row_at(mask, row->query, row->head % mask->shape[2], row->sequence % mask->shape[3])->values : NULL,
        .max_bias = parameter(a->c, "max_bias", 0),
        .head = row->head,
        .heads = a->heads,
        .sink = a->sinks ? a->sinks->rows->values[row->head] : -INFINITY,
    };
    row->summary = softmax(a->c, options, a->positions, a->logits, a->errors);
    // Even weights on 1 and -1 give sums of whole numbers. A kernel that cannot count them gets no excuse.
    const bool is_exact = row->summary.is_even && a->v->is_signs;
    if (!is_exact && (a->v->storage == REF_F16 || a->c->arithmetic == REF_HALF_FOR_ALL)) {
        allow_half_sums(a, row);
    }
    const double summing = (sqrt((double)row->summary.open) + 4) * step_error(a->c);
    for (int64_t t = 0; t < a->positions; t++) {
        a->weights[t][lane] = a->logits[t];
        a->shares[t][lane] = a->logits[t] * (a->errors[t] + summing);
    }
}

static void mix(const attention * a, const ref_row * values, const query_row * rows, int filled, ref_result * result) {
    // What a masked position holds must not matter, even if it is NaN.
    int64_t count = 0;
    for (int64_t t = 0; t < a->positions; t++) {
        bool is_attended = false;
        for (int lane = 0; lane < filled; lane++) {
            is_attended |= a->weights[t][lane] != 0;
        }
        a->attended[count] = t;
        count += is_attended;
    }
    const int64_t length = a->v->shape[0];
    for (int64_t first = 0; first < length; first += ELEMENTS_AT_ONCE) {
        lanes sums[ELEMENTS_AT_ONCE] = {0}, errors[ELEMENTS_AT_ONCE] = {0};
        for (int64_t place = 0; place < count; place++) {
            const int64_t t = a->attended[place];
            for (int i = 0; i < ELEMENTS_AT_ONCE; i++) {
                sums[i] += a->weights[t] * values[t].values[first + i];
                errors[i] += a->shares[t] * values[t].sizes[first + i];
            }
        }
        double by_lane[2][ELEMENTS_AT_ONCE][LANES];
        for (int i = 0; i < ELEMENTS_AT_ONCE; i++) {
            *(lanes *)by_lane[0][i] = sums[i];
            *(lanes *)by_lane[1][i] = errors[i];
        }
        for (int lane = 0; lane < filled; lane++) {
            const query_row * row = &rows[lane];
            const int64_t start = ((row->sequence * a->queries + row->query) * a->heads + row->head) * length + first;
            const double least = row->summary.open == 0 && !a->sinks ? NAN : row->least_error;
            for (int i = 0; i < ELEMENTS_AT_ONCE && first + i < length; i++) {
                const double sum = by_lane[0][i][lane];
                result->values[start + i] = sum;
                result->bounds[start + i] = by_lane[1][i][lane] + fabs(sum) * row->summary.shared_error + least;
            }
        }
    }
}

// All the queries that share one head of keys and values: those of neighbouring heads.
static void attend(attention * a, int64_t key_head, int64_t sequence, ref_result * result) {
    const int64_t sharing = a->heads / a->k->shape[2], count = sharing * a->queries;
    const ref_row * keys = row_at(a->k, 0, key_head, sequence);
    for (int64_t first = 0; first < count; first += LANES) {
        const int filled = count - first < LANES ? (int)(count - first) : LANES;
        query_row rows[LANES];
        for (int lane = 0; lane < filled; lane++) {
            const int64_t head = key_head * sharing + (first + lane) / a->queries, query = (first + lane) % a->queries;
            rows[lane] = (query_row){.head = head, .query = query, .sequence = sequence};
            const ref_row * q =
                a->is_heads_first ? row_at(&a->q, head, query, sequence) : row_at(&a->q, query, head, sequence);
            set_lane(&a->group, lane, q, a->c, a->k, &a->q);
        }
        multiply(&a->group, keys, a->positions, a->weights);
        for (int lane = 0; lane < filled; lane++) {
            weigh(a, lane, keys, &rows[lane]);
            result->is_flat &= rows[lane].summary.is_flat;
        }
        mix(a, row_at(a->v, 0, key_head, sequence), rows, filled, result);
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
    const size_t room = (size_t)a.positions + 1;
    a.weights = calloc(2 * room, sizeof(lanes));
    a.shares = a.weights + room;
    a.logits = malloc(2 * room * sizeof(double));
    a.errors = a.logits + room;
    a.attended = malloc(room * sizeof(int64_t));
    result->is_flat = true;
    for (int64_t sequence = 0; sequence < c->output_shape[3]; sequence++) {
        for (int64_t key_head = 0; key_head < a.k->shape[2]; key_head++) {
            attend(&a, key_head, sequence, result);
        }
    }
    free(a.attended);
    free(a.logits);
    free(a.weights);
    free(a.group.columns);
    return true;
}
