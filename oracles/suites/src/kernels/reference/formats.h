// Reading the parts of a block.
#pragma once

#include "shared.h"

// The `width` bits from bit `start` of a little-endian string of bytes.
static inline int field(const uint8_t * bytes, int start, int width) {
    int bits = 0;
    for (int byte = (start + width - 1) / 8; byte >= start / 8; byte--) {
        bits = bits << 8 | bytes[byte];
    }
    return bits >> start % 8 & ((1 << width) - 1);
}

// Code `i` of `bits` bits, where each `run` of bytes holds one run of codes in its low bits, the next above it.
int split_code(const uint8_t * codes, int i, int run, int bits);

double f16(const uint8_t * bytes, int i);
double bf16(const uint8_t * bytes, int i);

double read_tbq3_0(const uint8_t * block, int i);
double read_tbq4_0(const uint8_t * block, int i);
double read_tbq3_tcq(const uint8_t * block, int i);
double read_qjl_sketch(const uint8_t * block, int i);
double read_polar(const uint8_t * block, int i);
double read_polar_residual(const uint8_t * block, int i);
double read_polar_rotated(const uint8_t * block, int i);
double read_polar_rotated_residual(const uint8_t * block, int i);
