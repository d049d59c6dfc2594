// What the references of several ops have in common.
#pragma once

#include "reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const double pi = 3.14159265358979323846;

// Rows are multiplied this many at a time, one in each lane.
enum { LANES = 8 };
typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

typedef int64_t lane_bits __attribute__((vector_size(sizeof(lanes))));

// Macros, because how a function passes a vector depends on the processor.
#define ALL(value) ((lanes){0} + (value))
#define WHERE(condition, a, b) \
    ((lanes)(((lane_bits)(condition) & (lane_bits)(a)) | (~(lane_bits)(condition) & (lane_bits)(b))))
#define LARGER(a, b) WHERE((a) > (b), a, b)
#define SIZE(a) ((lanes)((lane_bits)(a)&INT64_MAX))

// Replaces each lane by its exponential, to 11 digits. The C library's would take most of a case's time.
static inline void exponentiate(lanes * x) {
    const lanes raised = WHERE(*x < -700, ALL(-700), *x), limited = WHERE(raised > 700, ALL(700), raised);
    // Adding this rounds to a whole number, and leaves it in the low bits.
    const lanes shifted = limited * 1.4426950408889634 + 0x1.8p52;
    const lanes rest = limited - (shifted - 0x1.8p52) * 0.6931471805599453;
    static const double terms[] = {1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1};
    lanes series = ALL(1.0 / 362880);
    for (size_t i = 0; i < COUNT(terms); i++) {
        series = series * rest + terms[i];
    }
    *x = series * (lanes)(((lane_bits)shifted + 1023) << 52);
}

// Null if the case has no such operand.
const ref_operand * operand(const ref_case * c, const char * name);
double parameter(const ref_case * c, const char * name, double otherwise);

// The relative error of one step of the device's arithmetic, with a margin.
double step_error(const ref_case * c);

static inline int64_t row_count(const int64_t shape[4]) {
    return shape[1] * shape[2] * shape[3];
}

static inline const ref_row * row_at(const ref_operand * a, int64_t i1, int64_t i2, int64_t i3) {
    return a->rows + (i3 * a->shape[2] + i2) * a->shape[1] + i1;
}

// The row that meets row number `row` of `shape` when `a` is repeated to fill it.
static inline const ref_row * repeated_row(const ref_operand * a, const int64_t shape[4], int64_t row) {
    const int64_t i1 = row % shape[1], i2 = row / shape[1] % shape[2], i3 = row / shape[1] / shape[2];
    return row_at(a, i1 % a->shape[1], i2 % a->shape[2], i3 % a->shape[3]);
}

// Up to LANES rows of activations, ready to meet the rows of a matrix of weights.
typedef struct {
    int64_t length;
    lanes * columns;
    // A dot product's error is at most this times the norm of the row of weights.
    double error[LANES];
} row_group;

row_group new_group(int64_t length);
// Puts a row of `b` into a lane. How a kernel may round it depends on the weights, `a`.
void set_lane(row_group * group, int lane, const ref_row * row, const ref_case * c, const ref_operand * a,
              const ref_operand * b);
void multiply(const row_group * group, const ref_row * rows, int64_t count, lanes * products);

// One row of a softmax.
typedef struct {
    // Null, or added to the logits, times the slope of the head.
    const double * mask;
    double max_bias;
    int64_t head, heads;
    // A logit that takes its share and has no output; minus infinity for none.
    double sink;
} softmax_options;

typedef struct {
    // Positions that the mask leaves.
    int64_t open;
    // A relative error that all weights share, from that of their sum.
    double shared_error;
    double largest_weight;
    bool is_flat;
    // All weights are the same, and no rounding can make them differ.
    bool is_even;
} softmax_summary;

// For each lane, turns logits and their absolute errors into weights and their relative errors, in place.
void softmax(const ref_case * c, const softmax_options options[LANES], int64_t count, lanes * logits, lanes * errors,
             softmax_summary summaries[LANES]);

// Each is false for a case that it does not cover.
bool expect_attention(const ref_case * c, ref_result * result);
bool expect_product(const ref_case * c, ref_result * result);
bool expect_pointwise(const ref_case * c, ref_result * result);
bool expect_rows(const ref_case * c, ref_result * result);
bool expect_rope(const ref_case * c, ref_result * result);
bool expect_softmax(const ref_case * c, ref_result * result);
