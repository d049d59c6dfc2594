// Ops in which each output comes from one element of each operand: unary, gated, binary and scaling.
#include "shared.h"

static double clamp(double x, double low, double high) {
    return fmin(fmax(x, low), high);
}

// clang-format off
static double same(double x)        { return x; }
static double neg(double x)         { return -x; }
static double sgn(double x)         { return (x > 0) - (x < 0); }
static double step(double x)        { return x > 0; }
static double relu(double x)        { return x > 0 ? x : 0; }
static double sqr(double x)         { return x * x; }
static double elu(double x)         { return x > 0 ? x : expm1(x); }
static double sigmoid(double x)     { return 1 / (1 + exp(-x)); }
static double silu(double x)        { return x * sigmoid(x); }
static double softplus(double x)    { return log1p(exp(x)); }
static double hardsigmoid(double x) { return clamp((x + 3) / 6, 0, 1); }
static double hardswish(double x)   { return x * hardsigmoid(x); }
static double gelu(double x)        { return x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x))) / 2; }
static double gelu_erf(double x)    { return x * erfc(-x / sqrt(2)) / 2; }
static double gelu_quick(double x)  { return x * sigmoid(1.702 * x); }
// clang-format on

typedef enum {
    // No step of the computation rounds.
    EXACT,
    ROUNDS,
    // Its usual formula adds numbers near 1 that cancel.
    CANCELS,
    // It may be looked up in a table of f16 results for f16 arguments.
    TABULATED,
} accuracy;

typedef struct {
    const char *name, *gated_name;
    double (*function)(double);
    accuracy accuracy;
} unary;

static const unary unaries[] = {
    {"abs", "", fabs, EXACT},
    {"neg", "", neg, EXACT},
    {"sgn", "", sgn, EXACT},
    {"step", "", step, EXACT},
    {"floor", "", floor, EXACT},
    {"ceil", "", ceil, EXACT},
    {"round", "", round, EXACT},
    {"trunc", "", trunc, EXACT},
    {"cont", "", same, EXACT},
    {"cpy", "", same, EXACT},
    {"relu", "reglu", relu, EXACT},
    {"sqr", "", sqr, ROUNDS},
    {"sqrt", "", sqrt, ROUNDS},
    {"log", "", log, ROUNDS},
    {"exp", "", exp, ROUNDS},
    {"sin", "", sin, ROUNDS},
    {"cos", "", cos, ROUNDS},
    {"sigmoid", "", sigmoid, ROUNDS},
    {"silu", "swiglu", silu, ROUNDS},
    {"tanh", "", tanh, CANCELS},
    {"elu", "", elu, CANCELS},
    {"expm1", "", expm1, CANCELS},
    {"softplus", "", softplus, CANCELS},
    {"hardsigmoid", "", hardsigmoid, CANCELS},
    {"hardswish", "", hardswish, CANCELS},
    {"gelu_erf", "geglu_erf", gelu_erf, CANCELS},
    {"gelu", "geglu", gelu, TABULATED},
    {"gelu_quick", "geglu_quick", gelu_quick, TABULATED},
};

typedef struct {
    double value, bound;
} estimate;

// The error is what a slightly wrong argument would change, and the rounding of the result.
static estimate apply(const unary * op, double x, double step) {
    const double y = op->function(x);
    if (op->accuracy == EXACT) {
        return (estimate){y, 0};
    }
    const double relative = 4 * step + (op->accuracy == TABULATED ? 1.25 * ref_unit(REF_F16) : 0);
    const double moved = fmax(fabs(op->function(x * (1 + relative)) - y), fabs(op->function(x * (1 - relative)) - y));
    const double cancelled = op->accuracy == ROUNDS ? 0 : 2 * step * fmax(1, fabs(x));
    return (estimate){y, moved + relative * fabs(y) + cancelled};
}

// What the loop over the elements needs of a case, looked up once.
typedef struct {
    const unary * unary;
    double step, first, second;
} settings;

typedef estimate (*formula)(const settings * s, double x, double y);

static estimate rounded(const settings * s, double value) {
    return (estimate){value, s->step * fabs(value)};
}

static estimate times(const settings * s, estimate e, double factor) {
    return (estimate){e.value * factor, (e.bound + 2 * s->step * fabs(e.value)) * fabs(factor)};
}

// clang-format off
static estimate alone(const settings * s, double x, double y)    { (void)y; return apply(s->unary, x, s->step); }
static estimate gated(const settings * s, double x, double y)    { return times(s, apply(s->unary, x, s->step), y); }
static estimate add(const settings * s, double x, double y)      { return rounded(s, x + y); }
static estimate subtract(const settings * s, double x, double y) { return rounded(s, x - y); }
static estimate product(const settings * s, double x, double y)  { return rounded(s, x * y); }
static estimate divide(const settings * s, double x, double y)   { return rounded(s, x / y); }
static estimate leaky(const settings * s, double x, double y)    { (void)y; return rounded(s, x > 0 ? x : s->first * x); }
static estimate limit(const settings * s, double x, double y)    { (void)y; return (estimate){clamp(x, s->first, s->second), 0}; }
// clang-format on

static estimate scale(const settings * s, double x, double y) {
    (void)y;
    return (estimate){x * s->first + s->second, s->step * (fabs(x * s->first) + fabs(s->second))};
}

static const unary swish = {"", "", silu, ROUNDS};

static estimate swiglu_oai(const settings * s, double x, double y) {
    const estimate gate = apply(&swish, s->second * fmin(x, s->first), s->step);
    return times(s, gate, (clamp(y, -s->first, s->first) + 1) / s->second);
}

static estimate swiglu_clamp(const settings * s, double x, double y) {
    return times(s, apply(&swish, fmin(x, s->first), s->step), clamp(y, -s->first, s->first));
}

static const struct {
    const char *name, *first, *second;
    formula formula;
} formulas[] = {
    {"add", "", "", add},
    {"sub", "", "", subtract},
    {"mul", "", "", product},
    {"div", "", "", divide},
    {"scale", "scale", "bias", scale},
    {"leaky_relu", "slope", "", leaky},
    {"clamp", "min", "max", limit},
    {"swiglu_oai", "limit", "alpha", swiglu_oai},
    {"swiglu_clamp", "limit", "", swiglu_clamp},
};

static formula find_formula(const ref_case * c, settings * s) {
    for (size_t i = 0; i < COUNT(unaries); i++) {
        s->unary = &unaries[i];
        if (strcmp(c->op, unaries[i].name) == 0 || strcmp(c->op, unaries[i].gated_name) == 0) {
            return strcmp(c->op, unaries[i].name) == 0 ? alone : gated;
        }
    }
    for (size_t i = 0; i < COUNT(formulas); i++) {
        if (strcmp(c->op, formulas[i].name) == 0) {
            s->first = parameter(c, formulas[i].first, 0);
            s->second = parameter(c, formulas[i].second, 0);
            return formulas[i].formula;
        }
    }
    return NULL;
}

bool expect_pointwise(const ref_case * c, ref_result * result) {
    settings s = {.step = step_error(c)};
    const formula compute = find_formula(c, &s);
    if (!compute) {
        return false;
    }
    const ref_operand *a = operand(c, "a"), *b = operand(c, "b");
    const int64_t length = c->output_shape[0];
    // A gated op with one operand takes the gate from one half of each row and its factor from the other.
    const int64_t half = compute == gated && !b ? length : 0, gate = parameter(c, "swapped", 0) != 0 ? half : 0;
    // Its gate may be stored before it is multiplied.
    const double restored = compute == gated ? ref_unit(c->output) : 0;
    const double lost = compute == gated ? ref_tiniest(c->output) : 0;
    for (int64_t row = 0; row < row_count(c->output_shape); row++) {
        const double *xs = a->rows[row].values + gate, *sizes = a->rows[row].sizes + gate;
        const double * ys = b ? repeated_row(b, c->output_shape, row)->values : a->rows[row].values + half - gate;
        for (int64_t i = 0; i < length; i++) {
            const double y = ys[b ? i % b->shape[0] : i];
            const estimate e = compute(&s, xs[i], y);
            const double decoding = a->storage == REF_BLOCKS ? 4 * s.step * sizes[i] : 0;
            result->values[row * length + i] = e.value;
            result->bounds[row * length + i] = e.bound + restored * fabs(e.value) + lost * fabs(y) + decoding;
        }
    }
    return true;
}
