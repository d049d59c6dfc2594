// Ops that take each row as a whole: norms, sums, sorts and look-ups.
#include "shared.h"

typedef struct {
    const ref_case * c;
    const ref_row * input;
    int64_t length;
    double *values, *bounds;
} row_task;

static double sum_of(const double * values, int64_t length) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        sum += values[i];
    }
    return sum;
}

static double summing_error(const row_task * task) {
    return (sqrt((double)task->length) + 4) * step_error(task->c);
}

static void standardise(const row_task * task, double mean, double mean_error) {
    const double * x = task->input->values;
    double squares = 0;
    for (int64_t i = 0; i < task->length; i++) {
        squares += (x[i] - mean) * (x[i] - mean);
    }
    const double eps = parameter(task->c, "eps", 0);
    const bool is_l2 = strcmp(task->c->op, "l2_norm") == 0;
    const double divisor = is_l2 ? fmax(sqrt(squares), eps) : sqrt(squares / (double)task->length + eps);
    const double shift = mean_error / divisor;
    for (int64_t i = 0; i < task->length; i++) {
        task->values[i] = (x[i] - mean) / divisor;
        task->bounds[i] = shift + fabs(task->values[i]) * (summing_error(task) + shift * shift);
    }
}

static void centred_norm(const row_task * task) {
    const double length = (double)task->length;
    standardise(task, sum_of(task->input->values, task->length) / length,
                summing_error(task) * sum_of(task->input->sizes, task->length) / length);
}

static void plain_norm(const row_task * task) {
    standardise(task, 0, 0);
}

static void total(const row_task * task) {
    const double divisor = strcmp(task->c->op, "mean") == 0 ? (double)task->length : 1;
    task->values[0] = sum_of(task->input->values, task->length) / divisor;
    task->bounds[0] = summing_error(task) * sum_of(task->input->sizes, task->length) / divisor;
}

static void running_total(const row_task * task) {
    double sum = 0, size = 0;
    for (int64_t i = 0; i < task->length; i++) {
        task->values[i] = sum += task->input->values[i];
        task->bounds[i] = summing_error(task) * (size += task->input->sizes[i]);
    }
}

static int ascending(const void * a, const void * b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static int descending(const void * a, const void * b) {
    return ascending(b, a);
}

static void sort(const row_task * task) {
    double * sorted = malloc((size_t)task->length * sizeof(double));
    memcpy(sorted, task->input->values, (size_t)task->length * sizeof(double));
    const bool falls = strcmp(task->c->op, "top_k") == 0 || parameter(task->c, "descending", 0) != 0;
    qsort(sorted, (size_t)task->length, sizeof(double), falls ? descending : ascending);
    for (int64_t i = 0; i < task->c->output_shape[0]; i++) {
        task->values[i] = sorted[i];
        task->bounds[i] = 0;
    }
    free(sorted);
}

void ref_follow_indices(const ref_case * c, double * outputs) {
    const bool is_top_k = strcmp(c->op, "top_k") == 0;
    if (!is_top_k && strcmp(c->op, "argsort") != 0) {
        return;
    }
    const ref_operand * a = operand(c, "a");
    const int64_t length = a->shape[0], kept = c->output_shape[0];
    bool * is_taken = malloc((size_t)length);
    for (int64_t row = 0; row < row_count(a->shape); row++, outputs += kept) {
        memset(is_taken, 0, (size_t)length);
        bool are_valid = true;
        for (int64_t i = 0; i < kept; i++) {
            const int64_t index = (int64_t)outputs[i];
            const bool is_valid = index >= 0 && index < length && !is_taken[index];
            outputs[i] = is_valid ? a->rows[row].values[index] : NAN;
            is_taken[is_valid ? index : 0] |= is_valid;
            are_valid &= is_valid;
        }
        // top_k promises no order.
        if (is_top_k && are_valid) {
            qsort(outputs, (size_t)kept, sizeof(double), descending);
        }
    }
    free(is_taken);
}

static void copy(const row_task * task) {
    for (int64_t i = 0; i < task->length; i++) {
        task->values[i] = task->input->values[i];
        task->bounds[i] = 4 * step_error(task->c) * task->input->sizes[i];
    }
}

static const struct {
    const char * name;
    void (*compute)(const row_task * task);
} row_ops[] = {
    {"norm", centred_norm}, {"rms_norm", plain_norm},  {"l2_norm", plain_norm}, {"sum_rows", total}, {"mean", total},
    {"argsort", sort},      {"cumsum", running_total}, {"top_k", sort},         {"get_rows", copy},
};

static const ref_row * input_of(const ref_case * c, const ref_operand * a, int64_t row) {
    const ref_operand * ids = operand(c, "ids");
    if (!ids) {
        return &a->rows[row];
    }
    const int64_t batch = row / ids->shape[0];
    return row_at(a, (int64_t)ids->rows[batch].values[row % ids->shape[0]], batch % a->shape[2], batch / a->shape[2]);
}

bool expect_rows(const ref_case * c, ref_result * result) {
    size_t op = 0;
    while (op < COUNT(row_ops) && strcmp(c->op, row_ops[op].name) != 0) {
        op++;
    }
    if (op == COUNT(row_ops)) {
        return false;
    }
    const ref_operand *a = operand(c, "a"), *weight = operand(c, "weight");
    const int64_t width = c->output_shape[0];
    for (int64_t row = 0; row < row_count(c->output_shape); row++) {
        const row_task task = {c, input_of(c, a, row), a->shape[0], result->values + row * width,
                               result->bounds + row * width};
        row_ops[op].compute(&task);
        const double * factors = weight ? repeated_row(weight, c->output_shape, row)->values : NULL;
        for (int64_t i = 0; weight && i < width; i++) {
            task.values[i] *= factors[i % weight->shape[0]];
            task.bounds[i] *= fabs(factors[i % weight->shape[0]]);
        }
    }
    return true;
}
