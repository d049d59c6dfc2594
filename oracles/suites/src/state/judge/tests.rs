use super::*;

fn logits(error: f32, first: f32) -> Event {
    Event::Logits { error, bound: 0.02, first: vec![first, 1.0] }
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
fn states_of_unlike_size_are_not_compared_truncated() {
    let cut = |size: u64| Event::Answer { name: TRUNCATED.into(), value: size.to_string() };
    let (base, head) = ([saved(8, 0), cut(4), logits(0.0, 1.0)], [saved(6, 0), cut(3), logits(5.0, 2.0)]);
    assert_eq!(classes(&base, &head), [Class::Changed]);
}
