//! The generators reach the shapes that they are meant to, from any source of choices.

use pinproof_core::{Choices, Generated, Hints, Suite};
use pinproof_suites::{
    grammar::Grammar,
    kernels::{Kernels, Op},
    loader::Loader,
    sampler::Sampler,
    state::State,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regex::Regex;
use std::fmt::Debug;

fn hints() -> Hints {
    let features =
        "adaptive-p softmax copy sample common grammar-first generation-prompt reasoning-budget schema-converter";
    let of_ggml = "type:q4_0:32:18 type:q4_K:256:144 flash_attn_ext.sinks unpadded-mask"
        .split(' ')
        .chain(Op::all().map(|(op, _)| op.name()));
    Hints::new(features.split(' ').chain(of_ggml).map(String::from).collect(), &[777.0, 0.3125])
}

fn assert_reaches<S: Suite>(suite: &S, shapes: &[&str]) {
    let hints = hints();
    let cases = (0..suite.default_cases()).map(|index| suite.generate(&mut Choices::seeded(1, index), &hints));
    let all: Vec<String> = cases.map(|case| serde_json::to_string(&case).unwrap()).collect();
    for shape in shapes.iter().map(|shape| Regex::new(shape).unwrap()) {
        assert!(all.iter().any(|case| shape.is_match(case)), "no case matches {shape}");
    }
}

#[test]
fn the_default_sampler_budget_reaches_rare_shapes() {
    let stages = "greedy dist top-k top-p min-p typical temp temp-ext xtc top-n-sigma mirostat mirostat-v2 penalties dry \
                  adaptive-p logit-bias infill softmax grammar null";
    let alone: Vec<String> = stages.split(' ').map(|stage| format!(r#""alone":\{{?"{stage}""#)).collect();
    assert_reaches(&Sampler, &alone.iter().map(String::as_str).collect::<Vec<_>>());
    assert_reaches(
        &Sampler,
        &[
            r#""given":\[\]"#,
            "NaN",
            r#""count":1025"#,
            r#""count":32000"#,
            r#""wrapped".*"sample""#,
            r#""without_eot":true.*infill"#,
            r#""reasoning".*"emit""#,
            r#""k":778"#,
            "0.3125",
            r#""copy".*"reset""#,
        ],
    );
}

#[test]
fn the_default_grammar_budget_reaches_rare_shapes() {
    assert_reaches(
        &Grammar,
        &[
            r#""schema":\{\}"#,
            r#""maxLength":2001"#,
            r#""minimum":-\d+\.5"#,
            r#"imum":\d{19}"#,
            r#"\(\?:"#,
            r"anyOf/1",
            "778",
            r#""start":"s""#,
            r#""lazy".*"clone""#,
            r"!<\[",
            r"\({255}",
            r"\\r\\n",
        ],
    );
}

#[test]
fn the_default_kernel_budget_reaches_every_op_and_rare_shapes() {
    let ops: Vec<String> = Op::all().map(|(op, _)| format!(r#""op":"{}""#, op.name())).collect();
    assert_reaches(&Kernels, &ops.iter().map(String::as_str).collect::<Vec<_>>());
    assert_reaches(
        &Kernels,
        &[
            r#""k","type":"f16","shape":\[\d+,513,"#,
            r#""k","type":"\w+","shape":\[\d+,778,"#,
            r#"q4_K.*"repacked""#,
            r#""sinks".*"max_bias".*"softcap""#,
            "i64",
        ],
    );
}

#[test]
fn the_default_state_budget_reaches_rare_shapes() {
    assert_reaches(
        &State,
        &[
            r#""kv_unified":true.*"fill".*"restore""#,
            r#""kv_unified":false.*"shift":\{"sequence":[1-3]"#,
            r#""recurrent".*"copy""#,
            r#""sliding-window".*"cancel""#,
            r#""quantised":true.*"adapters""#,
            r#""type_v":"q8_0""#,
            r#""mmap":false,"mlock":true"#,
            r#""n_ctx":(99|100|101),"#,
            "switch",
        ],
    );
}

fn survives_json<S: Suite<Case: PartialEq + Debug>>(suite: &S, case: S::Case) {
    assert_eq!(serde_json::from_str::<S::Case>(&serde_json::to_string(&case).unwrap()).unwrap(), case);
    assert!(!suite.title(&case).contains('\n'));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, cases: 1500, ..Config::default() })]

    #[test]
    fn seeded_cases_survive_json(
        sampler in Generated(|choices: &mut Choices| Sampler.generate(choices, &hints())),
        grammar in Generated(|choices: &mut Choices| Grammar.generate(choices, &hints())),
    ) {
        survives_json(&Sampler, sampler);
        survives_json(&Grammar, grammar);
    }

    #[test]
    fn any_bytes_make_a_case(bytes in proptest::collection::vec(any::<u8>(), 0..400)) {
        let choices = || Choices::from_bytes(arbitrary::Unstructured::new(&bytes));
        survives_json(&Sampler, Sampler.generate(&mut choices(), &hints()));
        survives_json(&Grammar, Grammar.generate(&mut choices(), &hints()));
        survives_json(&Kernels, Kernels.generate(&mut choices(), &hints()));
        survives_json(&Loader, Loader.generate(&mut choices(), &hints()));
        survives_json(&State, State.generate(&mut choices(), &hints()));
    }
}
