// How each op is added to a graph. A call that the subject's headers do not have makes its op absent.
#pragma once

#include "operand.h"

#include "ggml-cpu.h"

#include <map>
#include <type_traits>

// Older trees have only the deprecated forms.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace pinproof {

struct call {
    ggml_context * ctx = nullptr;
    std::vector<operand> operands;
    std::map<std::string, double> parameters;
    // What has been built so far.
    ggml_tensor * result = nullptr;
    // With `twice`, the same op earlier in the graph. Like a model's layer, it leaves counters and scratch used.
    ggml_tensor * earlier = nullptr;

    ggml_tensor * operator[](const std::string & name) const {
        const auto found = std::find_if(operands.begin(), operands.end(), [&](auto & one) { return one.name == name; });
        return found == operands.end() ? nullptr : found->tensor;
    }

    float real(const char * name, float otherwise = 0) const {
        const auto found = parameters.find(name);
        return found == parameters.end() ? otherwise : float(found->second);
    }

    int whole(const char * name, int otherwise = 0) const { return int(real(name, float(otherwise))); }
};

using builder = ggml_tensor * (*)(const call &);

// By name. `op.option` is applied after `op` to a case that has an operand or parameter called `option`.
// An absent one is null.
class builder_table : public std::map<std::string, builder> {
public:
    // The first form of a name that the subject has is kept.
    template <typename Build>
    void add(const char * name, Build build) {
        builder & entry = (*this)[name];
        if constexpr (std::is_invocable_v<Build, const call &>) {
            entry = entry ? entry : build;
        }
    }
};

// clang-format off
#define NAMED(name, ...) table.add(name, [](const auto & c) -> decltype((void)(__VA_ARGS__), (ggml_tensor *)nullptr) { return (__VA_ARGS__); })
#define OP(name, ...)    NAMED(#name, ggml_##name(c.ctx, __VA_ARGS__))
#define UNARY(name)      OP(name, c["a"])
#define BINARY(name)     OP(name, c["a"], c["b"])
#define GATED(name)      NAMED(#name, c["b"] ? ggml_##name##_split(c.ctx, c["a"], c["b"]) : c.whole("swapped") ? ggml_##name##_swapped(c.ctx, c["a"]) : ggml_##name(c.ctx, c["a"]))
#define YARN             c.whole("mode"), c.whole("context"), c.real("base"), c.real("freq_scale", 1), c.real("ext_factor"), c.real("attn_factor", 1), c.real("beta_fast", 32), c.real("beta_slow", 1)
#define KEY_HEADS        int(c["k"]->ne[2])

inline int * rope_sections(const call & c) {
    static int sections[4];
    std::generate(sections, sections + 4, [&, i = 0]() mutable { return c.whole(("section_" + std::to_string(i++)).c_str()); });
    return sections;
}

inline builder_table all_builders() {
    builder_table table;
    OP(flash_attn_ext, c["q"], c["k"], c["v"], c["mask"], c.real("scale", 1), c.real("max_bias"), c.real("softcap"));
    NAMED("flash_attn_ext.sinks", ggml_flash_attn_ext_add_sinks(c.result, c["sinks"]), c.result);
    NAMED("flash_attn_ext.precise", ggml_prec_set_acc(c.result, GGML_PREC_F32), c.result);
    NAMED("flash_attn_ext.precise", ggml_flash_attn_ext_set_prec(c.result, GGML_PREC_F32), c.result);
    // An option of the plan, which execution.h sets.
    NAMED("flash_attn_ext.use_ref", (void)sizeof(ggml_graph_plan(ggml_new_graph(c.ctx), 1, nullptr).use_ref), c.result);

    OP(attn_score_qjl, c["q"], c["k"], KEY_HEADS);
    OP(attn_score_tbq, c["q"], c["k"], KEY_HEADS);
    OP(attn_score_polar, c["q"], c["k"], KEY_HEADS, c.whole("residual") != 0);
    OP(attn_score_polar_preht, c["q"], c["k"], KEY_HEADS, c.whole("residual") != 0);
    OP(fused_attn_qjl_tbq, c["q"], c["k"], c["v"], KEY_HEADS, c.real("scale", 1));

    BINARY(mul_mat);
    OP(mul_mat_id, c["a"], c["b"], c["ids"]);
    BINARY(out_prod);

    NAMED("soft_max", ggml_soft_max_ext(c.ctx, c["a"], c["mask"], c.real("scale", 1), c.real("max_bias")));
    NAMED("soft_max.sinks", ggml_soft_max_add_sinks(c.result, c["sinks"]), c.result);
    NAMED("rope", ggml_rope_ext(c.ctx, c["a"], c["positions"], c["factors"], c.whole("dims"), YARN));
    OP(rope_multi, c["a"], c["positions"], c["factors"], c.whole("dims"), rope_sections(c), YARN);

    OP(norm, c["a"], c.real("eps"));
    OP(rms_norm, c["a"], c.real("eps"));
    NAMED("rms_norm.weight", ggml_mul(c.ctx, c.result, c["weight"]));
    OP(l2_norm, c["a"], c.real("eps"));
    OP(group_norm, c["a"], c.whole("groups"), c.real("eps"));
    OP(scale, c["a"], c.real("scale"));
    NAMED("scale.bias", ggml_scale_bias(c.ctx, c["a"], c.real("scale"), c.real("bias")));
    OP(argsort, c["a"], c.whole("descending") ? GGML_SORT_ORDER_DESC : GGML_SORT_ORDER_ASC);
    // While top_k was a view of a whole sort, it was no op of its own.
    NAMED("top_k", (void)sizeof(ggml_argsort_top_k(c.ctx, c["a"], 1)), ggml_top_k(c.ctx, c["a"], c.whole("k")));
    UNARY(argmax); UNARY(sum_rows); UNARY(mean); UNARY(cumsum);

    UNARY(abs); UNARY(sgn); UNARY(neg); UNARY(step); UNARY(tanh); UNARY(elu); UNARY(relu); UNARY(sigmoid);
    UNARY(gelu); UNARY(gelu_erf); UNARY(gelu_quick); UNARY(silu); UNARY(hardswish); UNARY(hardsigmoid);
    UNARY(exp); UNARY(expm1); UNARY(softplus); UNARY(floor); UNARY(ceil); UNARY(round); UNARY(trunc);
    UNARY(sqr); UNARY(sqrt); UNARY(log); UNARY(sin); UNARY(cos);
    OP(leaky_relu, c["a"], c.real("slope"), false);
    OP(clamp, c["a"], c.real("min"), c.real("max"));
    OP(xielu, c["a"], c.real("alpha_n"), c.real("alpha_p"), c.real("beta"), c.real("eps"));
    GATED(reglu); GATED(geglu); GATED(geglu_erf); GATED(geglu_quick); GATED(swiglu);
    OP(swiglu_oai, c["a"], c["b"], c.real("alpha"), c.real("limit"));
    OP(swiglu_clamp, c["a"], c["b"], c.real("limit"));
    BINARY(add); BINARY(sub); BINARY(mul); BINARY(div);
    OP(add_id, c["a"], c["b"], c["ids"]);

    NAMED("cpy", ggml_cpy(c.ctx, c["a"], c["target"]));
    UNARY(cont);
    OP(get_rows, c["a"], c["ids"]);
    OP(set_rows, c["target"], c["a"], c["ids"]);
    OP(concat, c["a"], c["b"], c.whole("axis"));
    BINARY(repeat);
    OP(pad, c["a"], c.whole("p0"), c.whole("p1"), c.whole("p2"), c.whole("p3"));
    OP(roll, c["a"], c.whole("p0"), c.whole("p1"), c.whole("p2"), c.whole("p3"));
    OP(diag_mask_inf, c["a"], c.whole("past"));

    OP(ssm_conv, c["x"], c["kernel"]);
    OP(ssm_scan, c["state"], c["x"], c["dt"], c["a"], c["b"], c["c"], c["ids"], 1);
    OP(ssm_scan, c["state"], c["x"], c["dt"], c["a"], c["b"], c["c"], c["ids"]);
    OP(rwkv_wkv6, c["k"], c["v"], c["r"], c["first"], c["decay"], c["state"]);
    OP(rwkv_wkv7, c["r"], c["decay"], c["k"], c["v"], c["a"], c["b"], c["state"]);
    OP(gated_linear_attn, c["k"], c["v"], c["q"], c["decay"], c["state"], c.real("scale", 1));
    OP(gated_delta_net, c["q"], c["k"], c["v"], c["decay"], c["beta"], c["state"], 1);
    OP(gated_delta_net, c["q"], c["k"], c["v"], c["decay"], c["beta"],
       ggml_reshape_3d(c.ctx, c["state"], ggml_nelements(c["state"]) / c["v"]->ne[3], 1, c["v"]->ne[3]));
    return table;
}
// clang-format on

}  // namespace pinproof
