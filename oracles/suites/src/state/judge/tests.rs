use super::*;

fn logits(error: f32, first: f32) -> Event {
    Event::Logits { error: Some(error), bound: 0.02, sample: vec![first, 1.0] }
}

fn broken(how: &str) -> Event {
    Event::Broken { how: how.into(), detail: String::new() }
}

fn n_ctx(value: &str) -> Event {
    Event::Setting { name: "llama_n_ctx".into(), value: value.into() }
}

fn answer(value: &str) -> Event {
    Event::Answer { name: "llama_decode".into(), value: value.into() }
}

fn saved(size: u64, digest: u64) -> Event {
    Event::Saved { is_whole: true, size, digest, bytes: Vec::new() }
}

fn classes(base: &[Event], head: &[Event]) -> Vec<Class> {
    compare([base, head]).iter().map(|contrast| contrast.class).collect()
}

#[test]
fn the_cold_run_says_who_is_right() {
    let [sound, wrong] = [[logits(0.1, 1.0)], [logits(9.0, 2.0)]];
    assert_eq!(classes(&sound, &sound), []);
    assert_eq!(classes(&sound, &wrong), [Class::Regressed]);
    assert_eq!(classes(&wrong, &sound), [Class::Fixed]);
    assert_eq!(classes(&wrong, &wrong), [Class::Preexisting]);
    assert_eq!(classes(&wrong, &[broken("crashes")]), [Class::Changed]);
}

#[test]
fn a_fault_at_the_bound_is_shared() {
    assert_eq!(classes(&[logits(0.99, 1.0)], &[logits(1.01, 1.0)]), [Class::Preexisting]);
    assert_eq!(classes(&[logits(0.4, 1.0)], &[logits(1.01, 1.0)]), [Class::Regressed]);
}

#[test]
fn only_rounding_is_benign() {
    assert_eq!(classes(&[logits(0.0, 1.0)], &[logits(0.0, 1.001)]), [Class::Benign]);
    assert_eq!(classes(&[logits(0.0, 1.0)], &[logits(0.0, 1.1)]), [Class::Changed]);
}

#[test]
fn a_loud_cause_hides_no_later_fault() {
    let base = [n_ctx("100"), Event::Step(0), saved(8, 0), Event::Step(1), logits(0.0, 1.0)];
    let head = [n_ctx("256"), Event::Step(0), saved(8, 1), Event::Step(1), broken("crashes")];
    assert_eq!(classes(&base, &head), [Class::Changed, Class::Benign, Class::Regressed]);
    assert_eq!(compare([&base, &head])[2].step, Some(1));
    assert_eq!(
        classes(&[saved(8, 0), logits(0.0, 1.0)], &[saved(9, 0), logits(5.0, 2.0)]),
        [Class::Changed, Class::Regressed]
    );
}

#[test]
fn nothing_is_compared_once_the_states_part() {
    assert_eq!(classes(&[answer("1"), logits(0.0, 1.0)], &[answer("0"), logits(5.0, 2.0)]), [Class::Changed]);
    assert_eq!(classes(&[n_ctx("100"), answer("1")], &[n_ctx("256"), answer("0")]), [Class::Changed]);
    assert_eq!(classes(&[logits(0.0, 1.0)], &[]), [Class::Changed]);
}

#[test]
fn a_new_fault_does_not_hide_behind_an_old_one_of_its_kind() {
    assert_eq!(classes(&[logits(3.0, 1.0)], &[logits(50.0, 2.0)]), [Class::Changed]);
    assert_eq!(classes(&[logits(50.0, 1.0)], &[logits(3.0, 2.0)]), [Class::Preexisting]);
    let holds = |detail: &str| [Event::Broken { how: "holds the wrong positions".into(), detail: detail.into() }];
    assert_eq!(classes(&holds("0 to 2"), &holds("0 to 2")), [Class::Preexisting]);
    assert_eq!(classes(&holds("0 to 2"), &holds("nothing")), [Class::Changed]);
    let (base, head) = ([n_ctx("100"), logits(9.0, 1.0)], [n_ctx("256"), broken("crashes")]);
    assert_eq!(classes(&base, &head), [Class::Changed; 2]);
}

#[test]
fn logits_without_a_reference_are_judged_by_the_other_side() {
    let [base, head] = [1.0, 2.0].map(|first| [Event::Logits { error: None, bound: 0.02, sample: vec![first] }]);
    assert_eq!(classes(&base, &base), []);
    assert_eq!(classes(&base, &head), [Class::Changed]);
}
