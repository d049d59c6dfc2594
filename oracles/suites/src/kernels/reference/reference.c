// Finds a case's reference, and allows for storing its result.
#include "shared.h"

const ref_operand * operand(const ref_case * c, const char * name) {
    for (size_t i = 0; i < c->operand_count; i++) {
        if (strcmp(c->operands[i].name, name) == 0) {
            return &c->operands[i];
        }
    }
    return NULL;
}

double parameter(const ref_case * c, const char * name, double otherwise) {
    for (size_t i = 0; i < c->parameter_count; i++) {
        if (strcmp(c->parameters[i].name, name) == 0) {
            return c->parameters[i].value;
        }
    }
    return otherwise;
}

double step_error(const ref_case * c) {
    // A GPU's exp, sin and division are faster than they are exact.
    return c->arithmetic == REF_HALF_FOR_ALL ? 0x1p-19 : 0x1p-23;
}

double ref_unit(ref_storage storage) {
    return storage == REF_F16 ? 0x1p-11 : storage == REF_BF16 ? 0x1p-8 : storage == REF_F32 ? 0x1p-24 : 0;
}

double ref_tiniest(ref_storage storage) {
    // Kernels may flush what is below the smallest normal float, and their exp stops a little above that.
    return storage == REF_F16 ? 0x1p-24 : ref_unit(storage) > 0 ? 0x1p-110 : 0;
}

bool ref_expect(const ref_case * c, ref_result * result) {
    result->is_flat = result->is_partial = false;
    if (c->output == REF_BLOCKS ||
        !(expect_attention(c, result) || expect_product(c, result) || expect_pointwise(c, result) ||
          expect_rows(c, result) || expect_rope(c, result) || expect_softmax(c, result))) {
        return false;
    }
    const double unit = ref_unit(c->output), tiniest = ref_tiniest(c->output);
    const int64_t count = c->output_shape[0] * row_count(c->output_shape);
    for (int64_t i = 0; i < count; i++) {
        result->bounds[i] += unit * (fabs(result->values[i]) + result->bounds[i]) + tiniest;
    }
    return true;
}
