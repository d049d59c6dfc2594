// Dot products, and the ops that are nothing else: matrix products and attention scores.
#include "shared.h"

// Rows of weights that are multiplied at once, so that the additions do not wait for each other.
enum { ROWS_AT_ONCE = 8 };

row_group new_group(int64_t length) {
    const size_t size = (size_t)length * sizeof(lanes);
    return (row_group){.length = length, .columns = memset(aligned_alloc(sizeof(lanes), size), 0, size)};
}

// The norm of what rounding a row of activations to match the weights may change in it.
static double rounding(const ref_row * row, int64_t length, const ref_operand * a, const ref_operand * b) {
    if (a->storage == REF_F32 || a->storage == b->storage || a->block <= b->exact_block) {
        return 0;
    }
    if (a->storage != REF_BLOCKS) {
        return ref_unit(a->storage) * row->norm + ref_tiniest(a->storage) * sqrt((double)length);
    }
    double largest = 0;
    for (int64_t i = 0; i < length; i++) {
        largest = row->sizes[i] > largest ? row->sizes[i] : largest;
    }
    // Each value moves by up to half of one of 127 steps. The moves are independent, and 5 of them in a
    // row is over 8 deviations. A block's scale and sum are then stored in 16 bits.
    return 5 * largest / 254 + 2 * ref_unit(REF_F16) * row->norm;
}

void set_lane(row_group * group, int lane, const ref_row * row, const ref_case * c, const ref_operand * a,
              const ref_operand * b) {
    for (int64_t i = 0; i < group->length; i++) {
        group->columns[i][lane] = row->values[i];
    }
    const bool sums_in_half =
        c->arithmetic == REF_HALF_FOR_ALL || (c->arithmetic == REF_HALF_FOR_F16 && a->storage == REF_F16);
    const double half = sums_in_half ? 4 * ref_unit(a->storage == REF_BF16 ? REF_BF16 : REF_F16) : 0;
    const double summing = (sqrt((double)group->length) / 2 + 4) * step_error(c) + half;
    group->error[lane] = summing * row->norm + rounding(row, group->length, a, b);
}

void multiply(const row_group * group, const ref_row * rows, int64_t count, lanes * products) {
    for (int64_t first = 0; first < count; first += ROWS_AT_ONCE) {
        const double * values[ROWS_AT_ONCE];
        lanes sums[ROWS_AT_ONCE];
        for (int j = 0; j < ROWS_AT_ONCE; j++) {
            values[j] = rows[first + j < count ? first + j : first].values;
            sums[j] = (lanes){0};
        }
        for (int64_t i = 0; i < group->length; i++) {
            for (int j = 0; j < ROWS_AT_ONCE; j++) {
                sums[j] += group->columns[i] * values[j][i];
            }
        }
        for (int j = 0; j < ROWS_AT_ONCE; j++) {
            products[first + j < count ? first + j : count] = sums[j];
        }
    }
}

// The matrix of weights that output row (i1, i2, i3) takes.
typedef const ref_row * (*matrix_choice)(const ref_case * c, const ref_operand * a, int64_t i1, int64_t i2, int64_t i3);

static const ref_row * by_batch(const ref_case * c, const ref_operand * a, int64_t i1, int64_t i2, int64_t i3) {
    (void)i1;
    return row_at(a, 0, i2 / (c->output_shape[2] / a->shape[2]), i3 / (c->output_shape[3] / a->shape[3]));
}

static const ref_row * by_expert(const ref_case * c, const ref_operand * a, int64_t i1, int64_t i2, int64_t i3) {
    (void)i3;
    return row_at(a, 0, (int64_t)row_at(operand(c, "ids"), i2, 0, 0)->values[i1], 0);
}

static const ref_row * by_head(const ref_case * c, const ref_operand * a, int64_t i1, int64_t i2, int64_t i3) {
    (void)i2;
    return row_at(a, 0, i1 / (c->output_shape[1] / a->shape[2]), i3);
}

static void products(const ref_case * c, const ref_operand * a, const ref_operand * b, matrix_choice choose,
                     ref_result * result) {
    const int64_t * shape = c->output_shape;
    row_group group = new_group(b->shape[0]);
    lanes * sums = malloc((size_t)(shape[0] + 1) * sizeof(lanes));
    for (int64_t first = 0, filled; first < row_count(shape); first += filled) {
        const ref_row * matrix = NULL;
        for (filled = 0; filled < LANES && first + filled < row_count(shape); filled++) {
            const int64_t row = first + filled;
            const ref_row * own = choose(c, a, row % shape[1], row / shape[1] % shape[2], row / shape[1] / shape[2]);
            if (matrix && own != matrix) {
                break;
            }
            matrix = own;
            set_lane(&group, (int)filled, repeated_row(b, shape, row), c, a, b);
        }
        multiply(&group, matrix, shape[0], sums);
        for (int lane = 0; lane < filled; lane++) {
            for (int64_t i = 0; i < shape[0]; i++) {
                result->values[(first + lane) * shape[0] + i] = sums[i][lane];
                result->bounds[(first + lane) * shape[0] + i] = group.error[lane] * matrix[i].norm;
            }
        }
    }
    free(sums);
    free(group.columns);
}

bool expect_product(const ref_case * c, ref_result * result) {
    if (strcmp(c->op, "mul_mat") == 0 || strcmp(c->op, "mul_mat_id") == 0) {
        products(c, operand(c, "a"), operand(c, "b"), operand(c, "ids") ? by_expert : by_batch, result);
        return true;
    }
    if (strncmp(c->op, "attn_score_", strlen("attn_score_")) == 0) {
        // These ops take their queries as they are.
        ref_operand q = *operand(c, "q");
        q.exact_block = INT64_MAX;
        products(c, operand(c, "k"), &q, by_head, result);
        return true;
    }
    return false;
}
