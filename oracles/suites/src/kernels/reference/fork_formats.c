// The QJL, TurboQuant and Polar formats of the elizaOS fork of llama.cpp.
#include "formats.h"

// The upper halves of symmetric tables of levels.
static const float levels_3[] = {0.2450942f, 0.7560053f, 1.3439093f, 2.1519457f};
static const float levels_4[] = {0.1283243f, 0.3878412f, 0.6564307f, 0.9419147f,
                                 1.2557391f, 1.6175243f, 2.0685055f, 2.7321365f};
static const float levels_polar[] = {0.1317577823f, 0.3978971029f, 0.6723921169f, 0.9626409783f,
                                     1.279739752f,  1.643041510f,  2.093562707f,  2.754354807f};
static const float trellis[512] = {
#include "trellis.inc"
};

static double level(const float * upper, int half, int code) {
    return code < half ? -upper[half - 1 - code] : upper[code - half];
}

// Element i of the Hadamard transform of a block's levels.
static double transformed(double (*level_of)(const uint8_t *, int), const uint8_t * block, int count, int i) {
    double sum = 0;
    for (int j = 0; j < count; j++) {
        sum += __builtin_parity((unsigned)(i & j)) ? -level_of(block, j) : level_of(block, j);
    }
    return sum;
}

static double tbq(double (*level_of)(const uint8_t *, int), const uint8_t * block, int i) {
    const double sign = "+-++-+--++-+--+--++-+--++-+--+-+"[i] == '+' ? 1 : -1;
    return sign * f16(block, 0) / sqrt(32) * transformed(level_of, block, 32, i);
}

static double level_3(const uint8_t * block, int j) {
    return level(levels_3, 4, field(block + 2, 3 * j, 3));
}

static double level_4(const uint8_t * block, int j) {
    return level(levels_4, 8, split_code(block + 2, j, 16, 4));
}

double read_tbq3_0(const uint8_t * block, int i) {
    return tbq(level_3, block, i);
}

double read_tbq4_0(const uint8_t * block, int i) {
    return tbq(level_4, block, i);
}

double read_tbq3_tcq(const uint8_t * block, int i) {
    return f16(block, 0) * trellis[field(block + 2, 3 * i, 9)];
}

// A score is the dot product of a query's sketch with this.
double read_qjl_sketch(const uint8_t * block, int i) {
    return sqrt(pi / 2) / 256 * bf16(block + 32, 0) * (2 * field(block, i, 1) - 1);
}

// A score is the dot product of a query that is already transformed with this.
double read_polar_rotated(const uint8_t * block, int i) {
    return f16(block, 0) / 128 * level(levels_polar, 8, field(block + 2, 4 * i, 4));
}

// The residual's direction is fixed: the low bits of an xorshift sequence.
static int residual_sign(int i) {
    static int signs[128];
    for (uint32_t j = 0, state = 42; signs[127] == 0; j++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
        signs[j] = state & 1 ? 1 : -1;
    }
    return signs[i];
}

double read_polar_rotated_residual(const uint8_t * block, int i) {
    const double residual = (block[66] & 1 ? 0.5 : -0.5) * residual_sign(i) / sqrt(128);
    return read_polar_rotated(block, i) + f16(block, 0) / 128 * residual;
}

double read_polar(const uint8_t * block, int i) {
    return transformed(read_polar_rotated, block, 128, i);
}

double read_polar_residual(const uint8_t * block, int i) {
    return transformed(read_polar_rotated_residual, block, 128, i);
}
