use super::*;
use crate::slots::case::{Ask, Damage, Scales, Settings, Step};
use crate::slots::generate;
use crate::slots::seen::{Failure, Files, Pick, Turn, Weights};
use pinproof_core::Choices;
use pinproof_llama::models::Family;

const SAVE: Step = Step::Save { slot: 0, page: 0 };
const RESTORE: Step = Step::Restore { slot: 0, page: 0 };

fn ask(lora: Scales) -> Step {
    Step::Ask(Ask { lora: Some(lora), ..Ask::PLAIN })
}

/// Of a prompt of this length, whose one generated token is `off` its cold run.
fn turn(lora: Scales, length: u32, cache_n: u32, off: f32) -> Seen {
    let reply = |logprob| vec![Pick { token: 0, logprob, top: vec![(0, logprob)] }];
    let (weights, prompt) = (Weights { scales: lora.0, versions: [0; 2] }, (1..=length).collect());
    Seen::Turn(Turn {
        slot: 0,
        prompt,
        weights,
        cache_n: Some(cache_n),
        reply: reply(off - 2.0),
        fields: Default::default(),
        cold: Some(reply(-2.0)),
    })
}

fn saved() -> Seen {
    Seen::Saved { tokens: 24, files: Files::from([(String::new(), Vec::new())]) }
}

/// Each side's history starts with a turn under A.
fn judged(family: Family, steps: &[Step], sides: [&[Seen]; 2]) -> Vec<String> {
    let (server, steps) = (Settings { adapters: true, ..Settings::PLAIN }, [&[ask(Scales::A)], steps].concat());
    let [base, head] = sides.map(|seen| [&[Seen::Nothing, turn(Scales::A, 24, 0, 0.0)], seen].concat());
    let contrasts = compare(&Case { model: Some(family), server, steps, upgrade: false }, [&base, &head]).contrasts;
    contrasts.iter().map(|found| format!("{} at {}", found.class.name(), found.signature.site)).collect()
}

#[test]
fn reuse_is_owed_and_must_be_right() {
    const SITE: &str = "at an earlier turn under the same adapters";
    let [kept, dropped, wrong] =
        [(24, 0.0), (0, 0.0), (24, 0.5)].map(|(cache_n, off)| [turn(Scales::A, 26, cache_n, off)]);
    for (base, head, class) in [
        (&kept, &dropped, "regressed"),
        (&kept, &wrong, "regressed"),
        (&dropped, &wrong, "regressed"),
        (&dropped, &kept, "fixed"),
        (&wrong, &dropped, "changed"),
        (&dropped, &dropped, "preexisting"),
        (&wrong, &wrong, "preexisting"),
    ] {
        assert_eq!(judged(Family::Plain, &[ask(Scales::A)], [base, head]), [format!("{class} {SITE}")]);
    }
    assert!(judged(Family::Plain, &[ask(Scales::A)], [&kept, &kept]).is_empty());
}

#[test]
fn a_cache_of_other_adapters_is_wrong_even_where_the_reply_hides_it() {
    let [cleared, kept] = [0, 24].map(|cache_n| [turn(Scales::B, 26, cache_n, 0.0)]);
    let found = judged(Family::Plain, &[ask(Scales::B)], [&cleared, &kept]);
    assert_eq!(found, ["regressed at an earlier turn under other adapters"]);
}

#[test]
fn a_recurrent_state_need_not_be_wound_back() {
    let again = [turn(Scales::A, 24, 0, 0.0)];
    assert!(judged(Family::Recurrent, &[ask(Scales::A)], [&again, &again]).is_empty());
    assert_eq!(judged(Family::Plain, &[ask(Scales::A)], [&again, &again]).len(), 1);
}

#[test]
fn one_fault_on_either_side_of_the_bound_is_no_regression() {
    let [under, over] = [0.9, 1.1].map(|share| [turn(Scales::A, 26, 24, share * crate::slots::case::BOUND)]);
    assert!(judged(Family::Plain, &[ask(Scales::A)], [&under, &over])[0].starts_with("preexisting"));
}

#[test]
fn a_fault_that_grows_is_a_change() {
    let [slight, gross] = [0.1, 1.0].map(|off| [turn(Scales::A, 26, 24, off)]);
    assert!(judged(Family::Plain, &[ask(Scales::A)], [&slight, &gross])[0].starts_with("changed"));
}

#[test]
fn a_side_that_hangs_before_its_cold_runs_is_not_taken_to_be_right() {
    let wrong = turn(Scales::A, 26, 24, 0.5);
    let Seen::Turn(unchecked) = wrong.clone() else { unreachable!() };
    let base = [Seen::Turn(Turn { cold: None, ..unchecked }), Seen::Failed(Failure::Hung)];
    let found = judged(Family::Plain, &[ask(Scales::A)], [&base, &[wrong, Seen::Nothing]]);
    assert_eq!(found, ["fixed at a completion without the cache"]);
}

#[test]
fn only_a_harmed_page_may_be_refused() {
    let (restored, refused) = (Seen::Restored { tokens: 24 }, Seen::Refused(400));
    let found = judged(Family::Plain, &[SAVE, RESTORE], [&[saved(), restored.clone()], &[saved(), refused.clone()]]);
    assert_eq!(found, ["regressed at a page"]);
    let steps = [SAVE, Step::Damage { page: 0, file: 1, how: Damage::Remove }, RESTORE];
    let found = judged(
        Family::Plain,
        &steps,
        [&[saved(), Seen::Nothing, restored], &[saved(), Seen::Damaged(".lora".into()), refused]],
    );
    assert_eq!(found, ["changed at a page whose PAGE.lora is missing"]);
}

#[test]
fn a_fix_does_not_hide_a_later_death() {
    let steps = [ask(Scales::A), Step::Erase { slot: 0 }];
    let base = [turn(Scales::A, 26, 24, 0.5), Seen::Erased { tokens: 26 }];
    let head = [turn(Scales::A, 26, 24, 0.0), Seen::Failed(Failure::Died("abort".into()))];
    assert_eq!(judged(Family::Plain, &steps, [&base, &head])[1], "regressed at an erasure");
}

#[test]
fn every_kind_of_step_is_generated_and_simpler_cases_come_to_an_end() {
    let cases: Vec<Case> = (0..200).map(|number| generate::case(&mut Choices::seeded(1, number))).collect();
    let titles: String = cases.iter().map(Case::to_string).collect();
    for word in [
        "hang up",
        "together",
        "erase",
        "restart",
        "remove sidecar",
        "truncate",
        "swap",
        "rewrite",
        "reordered",
        "default",
        "no lora",
    ] {
        assert!(titles.matches(word).count() >= 3, "{word}");
    }
    for case in cases {
        let last = std::iter::successors(Some(case), |case| case.simpler().pop()).nth(200);
        assert_eq!(last, None);
    }
}
