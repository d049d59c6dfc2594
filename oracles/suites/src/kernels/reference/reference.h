// What each op must give, in double precision, and how far a correct kernel may stray from it.
// Written from the ops' definitions. It includes nothing of ggml's.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum { REF_F32, REF_F16, REF_BF16, REF_INTEGERS, REF_BLOCKS } ref_storage;

// How a type's bytes become numbers.
typedef struct {
    const char * name;
    // For a format that an op reads in its own way, the fill that asks for that reading.
    const char * reading;
    ref_storage storage;
    int64_t elements;
    size_t bytes;
    // Numbers that one block decodes to; more than its elements only for a sketch.
    int64_t width;
    // Number `i` of a block.
    double (*decode)(const uint8_t * block, int i);
} ref_format;

// Null if the format is unknown. All three must match, because forks reuse names.
const ref_format * ref_find_format(const char * name, int64_t elements, size_t bytes, const char * reading);

// Stores the nearest number that a type of single elements has.
void ref_encode(ref_storage storage, double value, uint8_t * bytes);

typedef struct {
    const double * values;
    // What rounding errors scale with: each value's size, or the largest in its block.
    const double * sizes;
    // The Euclidean norm of the sizes.
    double norm;
} ref_row;

// Rows may be read up to this many numbers past their end.
enum { REF_SLACK = 8 };

typedef struct {
    const char * name;
    int64_t shape[4];
    ref_storage storage;
    int64_t block;
    // Rounding to 16 bits, or to 8 bits in blocks of up to this many, changes no value. 0 if it may.
    int64_t exact_block;
    // Every value is 1 or -1.
    bool is_signs;
    const ref_row * rows;
} ref_operand;

typedef struct {
    const char * name;
    double value;
} ref_parameter;

// The arithmetic that a device may use.
typedef enum { REF_SINGLE, REF_HALF_FOR_F16, REF_HALF_FOR_ALL } ref_arithmetic;

typedef struct {
    const char * op;
    const ref_operand * operands;
    size_t operand_count;
    const ref_parameter * parameters;
    size_t parameter_count;
    ref_arithmetic arithmetic;
    ref_storage output;
    int64_t output_shape[4];
} ref_case;

typedef struct {
    // One of each for every output. A bound of NaN marks a result that is undefined: zero and NaN both pass.
    double * values;
    double * bounds;
    // No softmax in the case had logits far enough apart to tell whether the kernel computed them.
    bool is_flat;
    // Whether the bounds may leave out terms that take long to add up, and whether they do. An output within
    // such a bound is within the whole one, and most are.
    bool may_be_partial, is_partial;
} ref_result;

// False if there is no reference for this case.
bool ref_expect(const ref_case * c, ref_result * result);

// Turns the indices that a sort gave into the values they point at, so that ties may fall either way.
void ref_follow_indices(const ref_case * c, double * outputs);

// The relative error of storing a number, and the error near zero.
double ref_unit(ref_storage storage);
double ref_tiniest(ref_storage storage);

#ifdef __cplusplus
}
#endif
