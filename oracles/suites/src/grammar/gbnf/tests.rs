//! Our reading of GBNF, against the `regex` crate on the grammars that are regular.

use super::*;
use pinproof_core::{Choices, Generated};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regex::Regex;

/// One language, as GBNF and as a regular expression.
fn regular(choices: &mut Choices, depth: u32) -> (String, String) {
    let options = choices.list(1..=3, 30, |choices| {
        let items = choices.list(1..=3, 50, |choices| {
            let (gbnf, regex) = match choices.chance(25) && depth < 2 {
                true => regular(choices, depth + 1),
                false => choices.pick(
                    &[("\"a\"", "a"), ("\"bc\"", "bc"), ("[a-b]", "[a-b]"), ("[^a]", "[^a]")]
                        .map(|(a, b)| (a.into(), b.into())),
                ),
            };
            let times = choices.maybe(40, crate::grammar::engine::repetition).unwrap_or_default();
            (format!("({gbnf}){times} "), format!("(?:{regex}){times}"))
        });
        items.into_iter().collect::<(String, String)>()
    });
    let (gbnf, regex): (Vec<_>, Vec<_>) = options.into_iter().unzip();
    (gbnf.join("| "), regex.join("|"))
}

fn language(choices: &mut Choices) -> (String, String) {
    let (gbnf, regex) = regular(choices, 0);
    (format!("root ::= {gbnf}"), format!("^(?:{regex})$"))
}

fn parse(text: &str) -> Gbnf {
    Gbnf::parse(text, "root").unwrap()
}

fn short_texts() -> Vec<String> {
    let longer = |texts: &Vec<String>| {
        Some(texts.iter().flat_map(|text| ["a", "b", "c"].map(|next| format!("{text}{next}"))).collect())
    };
    std::iter::successors(Some(vec![String::new()]), longer).take(5).flatten().collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_matcher_agrees_with_regex((gbnf, regex) in Generated(language)) {
        let (grammar, regex) = (parse(&gbnf), Regex::new(&regex).unwrap());
        for text in short_texts() {
            let mut matcher = Matcher::new(&grammar);
            let start = matcher.start();
            prop_assert_eq!(matcher.read(&start, &text).0.is_complete, regex.is_match(&text), "{}", text);
        }
        prop_assert!(Sentences::new(&grammar).through_each_choice().iter().all(|text| regex.is_match(text)));
        prop_assert_eq!(lexemes(&gbnf).concat(), gbnf);
    }

    #[test]
    fn witnesses_are_real_and_are_found(first in Generated(language), second in Generated(language)) {
        let regexes = [&first.1, &second.1].map(|regex| Regex::new(regex).unwrap());
        let found = disagreements([&parse(&first.0), &parse(&second.0)]);
        for witness in &found {
            prop_assert!(regexes[witness.accepted_by].is_match(&witness.text) && !regexes[1 - witness.accepted_by].is_match(&witness.text));
        }
        let differ = short_texts().iter().any(|text| regexes[0].is_match(text) != regexes[1].is_match(text));
        prop_assert!(!differ || !found.is_empty());
    }

    #[test]
    fn any_text_is_read_or_refused(text in r#"(root|x| ::= |[()|*+?{},\[\]"\\<>!^#\n.-]|[0-9]{1,12}|é| ){0,24}"#) {
        prop_assert_eq!(lexemes(&text).concat(), text.clone());
        if let Ok(grammar) = Gbnf::parse(&format!("root ::= {text}"), "root") {
            prop_assert!(grammar.is_renaming_of(&grammar) && disagreements([&grammar, &grammar]).is_empty());
        }
    }
}

#[test]
fn a_quiet_difference_is_found_behind_a_loud_one() {
    let found = disagreements([&parse(r#"root ::= " "? "a"{0,500} "b""#), &parse(r#"root ::= "a"{0,499} "b""#)]);
    assert!(found.iter().any(|witness| witness.text == " b"));
    assert!(found.iter().any(|witness| witness.text == "a".repeat(500) + "b"));
}

#[test]
fn only_names_may_differ_in_a_renaming() {
    let list = parse("root ::= \"[\" item* \"]\"\nitem ::= root | [0-9]");
    assert!(list.is_renaming_of(&parse("x ::= root | [0-45-9]\nroot ::= \"[\" x* \"]\"\nunused ::= \"a\"")));
    assert!(!list.is_renaming_of(&parse("root ::= \"[\" item* \"]\"\nitem ::= root | [0-8]")));
    assert!(!list.is_renaming_of(&parse("root ::= \"[\" item+ \"]\"\nitem ::= root | [0-9]")));
}

#[test]
fn malformed_grammars_say_why() {
    for (text, why) in [
        ("root ::= x", "undefined rule"),
        ("x ::= \"a\"", "missing start symbol"),
        ("root ::= \"a\"? root", "left recursion"),
        ("root ::= \"\\d\"", "unknown escape"),
        ("root ::= \"a\"{2,1}", "minimum above maximum"),
        ("root ::= (\"a\"", "broken syntax"),
    ] {
        assert_eq!(Gbnf::parse(text, "root").unwrap_err(), Malformed(why));
    }
}
