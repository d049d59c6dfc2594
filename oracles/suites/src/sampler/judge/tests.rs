use super::*;
use crate::sampler::Real;
use crate::sampler::candidates::Candidate;
use crate::sampler::case::Stage;
use crate::sampler::misuse::Misuse;
use crate::sampler::trace::Answers;
use pinproof_core::probe::{Ending, Reply};

/// Of two candidates, `A` picks the best and `B` the other. `R` is `A` but for rounding, and `N` picks nothing.
/// `T` and `U` order equal logits in two ways, and `V` and `W` pick among them.
fn list(name: &str) -> Candidates {
    let (selected, items, p) = match name {
        "A" => (1, [(0, 0.0), (1, 1.0)], 0.5),
        "R" => (1, [(0, 0.0), (1, 1.0)], 0.500_000_1),
        "B" => (0, [(0, 0.0), (1, 1.0)], 0.5),
        "N" => (-1, [(0, 0.0), (1, 1.0)], 0.5),
        "V" => (0, [(0, 1.0), (1, 1.0)], 0.5),
        "W" => (1, [(0, 1.0), (1, 1.0)], 0.5),
        "T" => (-1, [(0, 1.0), (1, 1.0)], 0.5),
        _ => (-1, [(1, 1.0), (0, 1.0)], 0.5),
    };
    Candidates {
        selected,
        sorted: false,
        items: items.map(|(id, logit)| Candidate { id, logit: Real(logit), p: Real(p) }).into(),
    }
}

/// Words: `1/0=A` is an apply of stage 0 in step 1, `1=A` a result, `1/0+7` an accept, `1/0!crash` and `1!throw` are
/// stops, and `top_k:40` is a default. Stage 0 is greedy, `x` has no definition, and `@0` runs on the backend.
fn trace(words: &str) -> Trace {
    let reply = Reply::new(Ending::Returned, Vec::new());
    let mut trace =
        Trace { reply, calls: Vec::new(), results: Vec::new(), defaults: Vec::new(), stop: None, is_void: false };
    for word in words.split_whitespace() {
        let at = word.find(['=', '+', '!', ':']).unwrap();
        let (place, sign, value) = (&word[..at], &word[at..=at], &word[at + 1..]);
        let (step, label) =
            place.split_once('/').map_or((place, None), |(step, label)| (step, Some(label.replace('@', ON_BACKEND))));
        let step = step.parse().unwrap_or(0);
        match (sign, label) {
            (":", _) => trace.defaults.push((place.into(), value.into())),
            ("!", label) => {
                trace.reply.ending =
                    if value == "crash" { Ending::Crashed("abort".into()) } else { Ending::Threw("error".into()) };
                trace.stop = Some(Stop { step, label, how: value.into() });
            }
            ("+", Some(label)) => trace.calls.push(Call {
                step,
                label,
                operation: Operation::Accept(value.parse().unwrap()),
                output: None,
            }),
            (_, Some(label)) => {
                let operation =
                    Operation::Apply { digest: 0, input: list(if "VW".contains(value) { "T" } else { "N" }) };
                trace.calls.push(Call { step, label, operation, output: Some(list(value)) });
            }
            (_, None) => trace.results.push((step, list(value))),
        }
    }
    trace
}

fn chain(last: Step) -> Case {
    Case::new(Pipeline::Chain(vec![Stage::Greedy]), Logits::Given(Vec::new()), vec![Step::Draw, last])
}

fn common() -> Case {
    Case { pipeline: Pipeline::Common(Box::default()), ..chain(Step::Draw) }
}

/// After a bar comes the trace of the side's run without a clone.
fn judged(case: &Case, sides: [&str; 2], answers: [Answers; 2]) -> Vec<Difference<Case>> {
    let traces = sides.map(|side| {
        let mut parts = side.split('|').map(trace);
        (parts.next().unwrap(), Vec::from_iter(parts.map(|variant| (Property::Clone, variant))))
    });
    let mut observed = traces.each_ref().map(|(trace, variants)| Observed::new(trace, variants));
    observed.iter_mut().zip(answers).for_each(|(side, answers)| side.answers = answers);
    judge(case, observed)
}

fn told(differences: &[Difference<Case>]) -> String {
    let line = |found: &Difference<Case>| {
        format!("{} {} at {}", found.class.name(), found.signature.check, found.signature.site)
    };
    differences.iter().map(line).collect::<Vec<_>>().join("; ")
}

fn assert_told(case: &Case, rows: &[([&str; 2], &str)]) {
    for (sides, expected) in rows {
        assert_eq!(told(&judged(case, *sides, Default::default())), *expected, "{sides:?}");
    }
}

#[test]
fn a_stage_answers_for_its_own_output() {
    assert_told(
        &chain(Step::Draw),
        &[
            (["1/0=A 1=A"; 2], ""),
            (["1/0=A", "1/0=B"], "regressed pick at greedy"),
            (["1/0=B", "1/0=A"], "fixed pick at greedy"),
            (["1/0=B"; 2], "preexisting follows its definition at greedy"),
            (["1/0=A", "1/0=R"], "benign rounding at greedy"),
            (["1/x=A", "1/x=B"], "changed pick at x"),
            (["1/@0=V", "1/@0=W"], "benign order of equal logits at backend greedy"),
            (["1/0=V", "1/0=W"], "changed pick at greedy"),
            (["1/x=T", "1/x=U"], "changed order of equal logits at sorting"),
            (["1/0=A 2/0=B", "1/0=B 2/0=A"], "regressed pick at greedy; fixed pick at greedy"),
            (["1/x=A 1/y=A", "1/x=B 1/y=B"], "changed pick at x; changed pick at y"),
        ],
    );
    let [twice] = &judged(&chain(Step::Draw), ["1/0=A 2/0=A", "1/0=B 2/0=B"], Default::default())[..] else { panic!() };
    assert_eq!(twice.results.len(), 2);
    assert_eq!([&*twice.base.summary, &*twice.head.summary], ["picks 1", "picks 0; breaks \"follows its definition\""]);
}

#[test]
fn a_report_shows_each_sides_own_list() {
    let shown = |sides| judged(&chain(Step::Draw), sides, Default::default()).remove(0);
    let unlike = shown(["1/x=A", "1/x=B"]);
    assert!(unlike.base.detail.contains("selected 1") && unlike.head.detail.contains("selected 0"));
    assert!(
        shown(["1/0=B"; 2]).base.summary.starts_with("picks 0")
            && shown(["1/0=N"; 2]).base.summary.starts_with("logits")
    );
}

#[test]
fn a_clone_must_continue_like_its_original() {
    assert_told(
        &chain(Step::Clone),
        &[
            (["1/x=A | 1/x=A", "1/x=B | 1/x=A"], "regressed a clone continues alike at x"),
            (["1/x=A | 1/x=B", "1/x=B | 1/x=A"], "changed pick at x"),
            (["1/x=A | 1/x=B"; 2], "preexisting a clone continues alike at x"),
            // A run that starts later is compared from there, and one that gets other calls no further.
            (["1/x=A 2/x=A | 2/x=B"; 2], "preexisting a clone continues alike at x"),
            (["1/y=A 1/x=A | 1/z=A 1/x=B"; 2], ""),
            (["1=A 2=B | 1=A 2=B"; 2], ""),
            (["1=A 2=A | 1=A 2=B"; 2], "preexisting a clone continues alike at chain"),
            (["1=A | 1=A", "1=B | 1=A"], "regressed a clone continues alike at chain"),
            (["1/@x=A | 1/@x=A", "1/@x=B | 1/@x=A"], "regressed a clone continues alike at x"),
        ],
    );
    let repeated = judged(&chain(Step::Clone), ["1=A 2=A | 1=B 2=B"; 2], Default::default());
    assert_eq!(
        (told(&repeated).as_str(), repeated[0].results.len()),
        ("preexisting a clone continues alike at chain", 1)
    );
}

#[test]
fn nothing_after_the_sides_part_is_judged() {
    assert_told(
        &chain(Step::Draw),
        &[
            (["1/x=A 1=A 2/y=A", "1/x=B 1=B 2/y=B 2!crash"], "changed pick at chain; changed pick at x"),
            (["1=A 2/y=A", "1=R 2/y=B"], "benign rounding at chain; changed pick at y"),
            (["1=T", "1=U"], "changed order of equal logits at chain"),
            (["1/x=A 1/x+1 2/y=A", "1/x=B 2/x+1 2/y=B"], "changed calls at chain; changed pick at x"),
            (["1/0=A", "1/@0=B"], "benign stages on the backend at chain"),
            (["1/0=A", "1/@0=T"], "changed stages on the backend at chain"),
            (["1/0=A", "1/@0=W"], "benign stages on the backend at chain"),
            (["1/x=A", "1/@x=T"], "benign stages on the backend at chain"),
            (["1/@0=A", "1/0=A"], "changed stages on the backend at chain"),
            (["1/0=A", "2/@0=A"], "changed calls at chain"),
            (["1/0+1", "1/@0=A"], "changed calls at chain"),
            (["1/x=A", "1/y=A"], "changed calls at chain"),
            (["1/@0=A", "1/@0=R"], "benign rounding at backend greedy"),
            (["1/@x=A 1/@0=A 1/y=A 1=A", "1/@x=A 1/@0=B 1/y=B 1=B"], "regressed pick at backend greedy"),
            (["1/x+1 2/@x=A", "1/x+2 2/@x=B"], "changed calls at chain"),
        ],
    );
    let [calls] = &judged(&chain(Step::Draw), ["1/0+1", "1/0+2"], Default::default())[..] else { panic!() };
    assert_eq!(calls.head.summary, "step 1: greedy accepts 2");
    assert_told(
        &chain(Step::Speculate(Vec::new())),
        &[
            (["1=A", "1=B"], "changed pick at chain"),
            (["2=A", "2=B"], "changed survivors at verifying a draft"),
            (["2/x+1", "2/x=A"], "regressed sampling accepts its token at chain"),
            (["1/x+1 2/x=A", "1/x+1 2/x+1"], "fixed sampling accepts its token at chain"),
            (["2/x+1", "2/x+2"], "changed calls at chain"),
            (["2=A | 2=A", "2=B | 2=A"], "regressed a clone continues alike at chain"),
        ],
    );
}

#[test]
fn a_stage_that_common_runs_on_one_side_answers_for_what_differs() {
    assert_told(
        &common(),
        &[
            (["1/x=A 1/x+1 1=A", "1/x=A 1/x+2 1=B"], "changed pick at common"),
            (["1/x=A 1=A", "1/x=B 1=B"], "changed pick at common; changed pick at x"),
            (["1/x=A 1/y=A 1=A", "1/x=B 1=B"], "changed stages of common at y"),
            (["1/x=A 1/y=A 1=A", "1/x=B 1=A"], "changed pick at x"),
            (["1/y=A 1=A", "1=B 2!crash"], "changed pick at common"),
        ],
    );
    assert_told(&chain(Step::Draw), &[(["1/x=A 1=A 2/y=A", "1/x=B 1=B"], "changed pick at chain; changed pick at x")]);
}

#[test]
fn the_first_stop_is_compared() {
    assert_told(
        &chain(Step::Draw),
        &[
            (["1/0=A", "1/0!crash"], "regressed ending at greedy"),
            (["1/0!crash", "1/0=A"], "fixed ending at greedy"),
            (["1/0=A", "1/0!throw"], "changed ending at greedy"),
            (["1!crash"; 2], "preexisting ending at chain"),
            (["1!throw"; 2], ""),
            (["1/x!throw", "2/x!crash"], "changed ending at x"),
            (["1/x!crash", "1/x=A 1/y!crash"], "fixed ending at x"),
            // A side that goes on has to be right there, and from then on.
            (["1/0!crash", "1/0=B"], "changed ending at greedy"),
            (["1/0=B", "1/0!throw"], "fixed ending at greedy"),
            (["1/x!crash", "1/0=B"], "fixed ending at x"),
            (["1/0=A 2/0!crash", "1/0=B 2/0=A"], "regressed pick at greedy; fixed ending at greedy"),
        ],
    );
    assert_told(
        &chain(Step::Misuse(Misuse::CountOfNull)),
        &[
            (["2!crash"; 2], ""),
            (["2!crash", ""], "changed ending at count-of-null"),
            (["", "1!crash"], "regressed ending at chain"),
        ],
    );
}

#[test]
fn defaults_seeds_and_facts_are_compared() {
    assert_told(&common(), &[(["k:1 p:1 old:1", "k:2 p:1 new:1"], "changed default at k")]);
    let answered = |traces, sides: [(u32, &[(&str, &str)]); 2]| {
        let facts =
            |facts: &[(&str, &str)]| facts.iter().map(|(check, answer)| ((*check).into(), (*answer).into())).collect();
        told(&judged(
            &chain(Step::Inspect),
            traces,
            sides.map(|(seed, own)| Answers { seed: Some(seed), facts: facts(own) }),
        ))
    };
    let (base, head) = ([("count", "1"), (NAMES, "a"), ("count", "2")], [("count", "1"), (NAMES, "b"), ("count", "3")]);
    assert_eq!(answered([""; 2], [(1, &base), (1, &base)]), "");
    assert_eq!(answered([""; 2], [(1, &base), (2, &head)]), "changed seed in use at chain");
    assert_eq!(answered([""; 2], [(1, &base[..2]), (1, &head[..2])]), "benign names at chain");
    let both = "preexisting ending at chain; changed count at chain; benign names at chain";
    assert_eq!(answered(["1!crash"; 2], [(1, &base), (1, &head)]), both);
}
