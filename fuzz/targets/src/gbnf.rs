#![no_main]

use pinproof_suites::grammar::gbnf::{Gbnf, Matcher, Sentences, lexemes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    assert_eq!(lexemes(text).concat(), text);
    let Ok(grammar) = Gbnf::parse(text, "root") else { return };
    assert!(grammar.is_renaming_of(&grammar));
    let (sentences, mut matcher) = (Sentences::new(&grammar), Matcher::new(&grammar));
    let start = matcher.start();
    for sentence in sentences.through_each_choice().into_iter().chain(sentences.at_bounds(&[2])).take(8) {
        matcher.read(&start, &sentence);
    }
});
