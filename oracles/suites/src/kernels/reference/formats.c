// The number formats and upstream's block formats, each as a formula for one element.
#include "formats.h"

static double f32(const uint8_t * bytes, int i) {
    float value;
    memcpy(&value, bytes + 4 * i, sizeof value);
    return value;
}

static double i32(const uint8_t * bytes, int i) {
    int32_t value;
    memcpy(&value, bytes + 4 * i, sizeof value);
    return value;
}

double f16(const uint8_t * bytes, int i) {
    const int fraction = field(bytes, 16 * i, 10), exponent = field(bytes, 16 * i + 10, 5);
    const double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                        : exponent == 0 ? fraction * 0x1p-24
                                        : (1024 + fraction) * 0x1p-25 * (1 << exponent);
    return bytes[2 * i + 1] >> 7 ? -size : size;
}

double bf16(const uint8_t * bytes, int i) {
    return f32((const uint8_t[]){0, 0, bytes[2 * i], bytes[2 * i + 1]}, 0);
}

// A float of 16 bits with this many of them in its fraction.
static uint16_t to_16_bits(double value, int fraction_bits) {
    const int infinity = 0x7fff >> fraction_bits << fraction_bits, least_exponent = 2 - (1 << (14 - fraction_bits));
    if (isnan(value)) {
        return 0x7fff;
    }
    const int exponent = (int)fmin(fmax(logb(value), least_exponent), 1000);
    const double bits =
        ldexp(exponent - least_exponent, fraction_bits) + rint(ldexp(fabs(value), fraction_bits - exponent));
    return (uint16_t)((signbit(value) ? 0x8000 : 0) | (int)fmin(bits, infinity));
}

void ref_encode(ref_storage storage, double value, uint8_t * bytes) {
    if (storage == REF_F32) {
        memcpy(bytes, &(float){(float)value}, 4);
    } else if (storage == REF_INTEGERS) {
        memcpy(bytes, &(int32_t){(int32_t)value}, 4);
    } else {
        memcpy(bytes, &(uint16_t){to_16_bits(value, storage == REF_F16 ? 10 : 7)}, 2);
    }
}

int split_code(const uint8_t * codes, int i, int run, int bits) {
    const int per_byte = 8 / bits;
    return field(codes + i / (run * per_byte) * run + i % run, i / run % per_byte * bits, bits);
}

static const int nonlinear[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
static const double fp4[16] = {0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6};

static int five_bits(const uint8_t * codes, int i) {
    return split_code(codes + 4, i, 16, 4) | field(codes, i, 1) << 4;
}

// clang-format off
static double q1_0(const uint8_t * b, int i)   { return f16(b, 0) * (2 * field(b + 2, i, 1) - 1); }
static double q2_0(const uint8_t * b, int i)   { return f16(b, 0) * (field(b + 2, 2 * i, 2) - 1); }
static double q4_0(const uint8_t * b, int i)   { return f16(b, 0) * (split_code(b + 2, i, 16, 4) - 8); }
static double q4_1(const uint8_t * b, int i)   { return f16(b, 0) * split_code(b + 4, i, 16, 4) + f16(b, 1); }
static double q5_0(const uint8_t * b, int i)   { return f16(b, 0) * (five_bits(b + 2, i) - 16); }
static double q5_1(const uint8_t * b, int i)   { return f16(b, 0) * five_bits(b + 4, i) + f16(b, 1); }
static double q8_0(const uint8_t * b, int i)   { return f16(b, 0) * (int8_t)b[2 + i]; }
static double iq4_nl(const uint8_t * b, int i) { return f16(b, 0) * nonlinear[split_code(b + 2, i, 16, 4)]; }
static double mxfp4(const uint8_t * b, int i)  { return ldexp(fp4[split_code(b + 1, i, 16, 4)], b[0] - 127); }
static double tq2_0(const uint8_t * b, int i)  { return f16(b + 64, 0) * (split_code(b, i, 32, 2) - 1); }
// clang-format on

static double q2_k(const uint8_t * b, int i) {
    return f16(b + 80, 0) * (b[i / 16] & 15) * split_code(b + 16, i, 32, 2) - f16(b + 80, 1) * (b[i / 16] >> 4);
}

static double q3_k(const uint8_t * b, int i) {
    const int scale = split_code(b + 96, i / 16, 8, 4) | split_code(b + 104, i / 16, 4, 2) << 4;
    const int code = split_code(b + 32, i, 32, 2) | split_code(b, i, 32, 1) << 2;
    return f16(b + 108, 0) * (scale - 32) * (code - 4);
}

// Eight scales, or eight minima, of six bits. The last four borrow the spare bits of the first four.
static int six_bits(const uint8_t * packed, int is_minimum, int j) {
    const uint8_t * own = packed + 4 * is_minimum;
    return j < 4 ? own[j] & 63 : field(packed + j + 4, 4 * is_minimum, 4) | own[j - 4] >> 6 << 4;
}

static double scaled_with_minimum(const uint8_t * b, int i, int code) {
    return f16(b, 0) * six_bits(b + 4, 0, i / 32) * code - f16(b, 1) * six_bits(b + 4, 1, i / 32);
}

static double q4_k(const uint8_t * b, int i) {
    return scaled_with_minimum(b, i, split_code(b + 16, i, 32, 4));
}

static double q5_k(const uint8_t * b, int i) {
    return scaled_with_minimum(b, i, split_code(b + 48, i, 32, 4) | split_code(b + 16, i, 32, 1) << 4);
}

static double q6_k(const uint8_t * b, int i) {
    const int code = split_code(b, i, 64, 4) | split_code(b + 128, i, 32, 2) << 4;
    return f16(b + 208, 0) * (int8_t)b[192 + i / 16] * (code - 32);
}

static double iq4_xs(const uint8_t * b, int i) {
    const int scale = field(b + 4, i / 32 * 4, 4) | field(b + 2, i / 32 * 2, 2) << 4;
    return f16(b, 0) * (scale - 32) * nonlinear[split_code(b + 8, i, 16, 4)];
}

static const ref_format formats[] = {
    {"f32", NULL, REF_F32, 1, 4, 1, f32},
    {"f16", NULL, REF_F16, 1, 2, 1, f16},
    {"bf16", NULL, REF_BF16, 1, 2, 1, bf16},
    {"i32", NULL, REF_INTEGERS, 1, 4, 1, i32},
    // Only ever indices, which fit in the lower half.
    {"i64", NULL, REF_INTEGERS, 1, 8, 1, i32},
    {"q1_0", NULL, REF_BLOCKS, 128, 18, 128, q1_0},
    {"q2_0", NULL, REF_BLOCKS, 64, 18, 64, q2_0},
    {"q4_0", NULL, REF_BLOCKS, 32, 18, 32, q4_0},
    {"q4_1", NULL, REF_BLOCKS, 32, 20, 32, q4_1},
    {"q5_0", NULL, REF_BLOCKS, 32, 22, 32, q5_0},
    {"q5_1", NULL, REF_BLOCKS, 32, 24, 32, q5_1},
    {"q8_0", NULL, REF_BLOCKS, 32, 34, 32, q8_0},
    {"iq4_nl", NULL, REF_BLOCKS, 32, 18, 32, iq4_nl},
    {"mxfp4", NULL, REF_BLOCKS, 32, 17, 32, mxfp4},
    {"tq2_0", NULL, REF_BLOCKS, 256, 66, 256, tq2_0},
    {"q2_K", NULL, REF_BLOCKS, 256, 84, 256, q2_k},
    {"q3_K", NULL, REF_BLOCKS, 256, 110, 256, q3_k},
    {"q4_K", NULL, REF_BLOCKS, 256, 144, 256, q4_k},
    {"q5_K", NULL, REF_BLOCKS, 256, 176, 256, q5_k},
    {"q6_K", NULL, REF_BLOCKS, 256, 210, 256, q6_k},
    {"iq4_xs", NULL, REF_BLOCKS, 256, 136, 256, iq4_xs},
    {"tbq3_0", NULL, REF_BLOCKS, 32, 14, 32, read_tbq3_0},
    {"tbq4_0", NULL, REF_BLOCKS, 32, 18, 32, read_tbq4_0},
    {"tbq3_tcq", NULL, REF_BLOCKS, 128, 52, 128, read_tbq3_tcq},
    {"qjl1_256", "sketch", REF_BLOCKS, 128, 34, 256, read_qjl_sketch},
    {"q4_polar", "residual", REF_BLOCKS, 128, 82, 128, read_polar_residual},
    {"q4_polar", "rotated", REF_BLOCKS, 128, 82, 128, read_polar_rotated},
    {"q4_polar", "rotated-residual", REF_BLOCKS, 128, 82, 128, read_polar_rotated_residual},
    {"q4_polar", NULL, REF_BLOCKS, 128, 82, 128, read_polar},
};

const ref_format * ref_find_format(const char * name, int64_t elements, size_t bytes, const char * reading) {
    for (const ref_format * format = formats; format < formats + COUNT(formats); format++) {
        if (strcmp(format->name, name) == 0 && format->elements == elements && format->bytes == bytes &&
            (!format->reading || strcmp(format->reading, reading) == 0)) {
            return format;
        }
    }
    return NULL;
}
