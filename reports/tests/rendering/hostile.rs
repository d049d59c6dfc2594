//! Text from users and subjects stays text.

use crate::sample::{full_of, render};
use pinproof_reports::{FORMATS, terminal, text};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

const HIDDEN: [char; 10] =
    ['\0', '\x08', '\x1b', '\r', '\u{85}', '\u{202e}', '\u{2066}', '\u{61c}', '\u{fffe}', '\u{ffff}'];
const PIECES: &[&str] = &[
    "`",
    "```",
    "\n",
    "\n\n",
    " ",
    "|",
    "\\",
    "\\|",
    "<b>",
    "</code>",
    "</details>",
    "<!--",
    "]]>",
    "&amp;",
    "\"",
    "'",
    "é",
    "*",
    "# ",
    "@team",
    "#1",
    "[a](b)",
    "www.example.invalid",
    "{0}",
    "~~~",
];
/// In every text. It holds no letter, so it is never a plain word.
const WITNESS: &str = "@@";

/// Each report of a harmless text, which has enough lines for a diff with a gap.
static PLAIN: LazyLock<BTreeMap<&str, String>> = LazyLock::new(|| {
    let evidence = full_of("a\nb\nc\nd\ne\nf\ng\nh");
    FORMATS.iter().map(|format| (format.name, (format.render)(&evidence))).collect()
});

fn hostile() -> impl Strategy<Value = String> {
    let pieces = PIECES.iter().map(|piece| piece.to_string()).chain(HIDDEN.map(String::from));
    let piece = prop::sample::select(pieces.collect::<Vec<_>>());
    let repeated = (piece, prop_oneof![9 => Just(1), 1 => Just(700)]).prop_map(|(piece, times)| piece.repeat(times));
    (prop::collection::vec(repeated, 1..8), any::<bool>()).prop_map(|(pieces, is_first)| {
        if is_first { WITNESS.to_owned() + &pieces.concat() } else { pieces.concat() + WITNESS }
    })
}

/// The markup outside code, without the words.
fn structure(markdown: &str) -> Vec<String> {
    let (mut shape, mut is_fenced) = (Vec::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) => {
                let could_refer = text.contains(['@', '#', '<', '[', '|']) || text.contains("www.");
                assert!(is_fenced || !could_refer, "{text:?} in {markdown}");
            }
            Event::Code(_) => {}
            Event::Start(Tag::CodeBlock(_)) => is_fenced = true,
            Event::End(TagEnd::CodeBlock) => is_fenced = false,
            other => shape.push(format!("{other:?}")),
        }
    }
    shape
}

fn elements(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap();
    let told = |node: roxmltree::Node| format!("{:?} {}", node.tag_name(), node.attributes().len());
    let mut elements: Vec<String> = document.descendants().filter(|node| !node.is_text()).map(told).collect();
    elements.sort();
    elements
}

/// The distinct tags of a page, each with its number of attribute values.
fn tags(page: &str) -> BTreeSet<(&str, usize)> {
    let tags = page.split('<').skip(1).map(|rest| rest.split_once('>').unwrap().0);
    tags.map(|tag| (tag.split(' ').next().unwrap(), tag.matches('"').count())).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, cases: 100, ..Config::default() })]

    #[test]
    fn hostile_text_changes_no_report_s_structure(text in hostile()) {
        let evidence = full_of(&text);
        let reports = FORMATS.iter().map(|format| (format.render)(&evidence));
        for shown in reports.chain([terminal::summary(&evidence, &text), terminal::finding(&evidence.findings[0])]) {
            prop_assert!(shown.contains(WITNESS) && !shown.contains(HIDDEN), "{shown:?}");
        }
        prop_assert_eq!(structure(&render("markdown", &evidence)), structure(&PLAIN["markdown"]));
        // A comment leaves out lines that are too long for it.
        let (comment, usual) = (structure(&render("comment", &evidence)), structure(&PLAIN["comment"]));
        prop_assert!(comment == usual || (text.len() > 700 && comment.iter().all(|part| usual.contains(part))));
        prop_assert_eq!(elements(&render("junit", &evidence)), elements(&PLAIN["junit"]));
        prop_assert!(tags(&render("html", &evidence)).is_subset(&tags(&PLAIN["html"])));

        let log: serde_json::Value = serde_json::from_str(&render("sarif", &evidence)).unwrap();
        for result in log["runs"][0]["results"].as_array().unwrap() {
            let message = result["message"]["text"].as_str().unwrap();
            let has_argument = message.replace("{{", "").contains('{');
            prop_assert!(!has_argument && !message.contains("](") && !message.contains(HIDDEN));
        }
    }

    #[test]
    fn a_line_is_the_two_ends_of_the_escaped_text(text in "(.|\n|\x1b){0,60}", width in 2..40usize) {
        let (line, whole) = (text::line(&text, width), text::block(&text).replace('\n', "\\n"));
        prop_assert_eq!(line.chars().count(), width.min(whole.chars().count()));
        let has_ends = |(place, gap): (usize, &str)| whole.starts_with(&line[..place]) && whole.ends_with(&line[place + gap.len()..]);
        prop_assert!(line == whole || line.match_indices('…').any(has_ends));
    }
}
