//! `--inputs`.

use crate::support::{NEW, OLD, Workplace, lines};

#[test]
fn findings_name_the_files_that_show_them_however_those_were_saved() {
    let place = Workplace::new();
    let tools = r#"{"tools": [{"type": "function", "function": {"name": "search", "parameters":
        {"type": "object", "properties": {"limit": {"type": "integer"}, "zip": {"type": "string", "minLength": 5.0}}}}}]}"#;
    let utf16: Vec<u8> = format!("\u{feff}{tools}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    place.write("mine/clean.json", tools);
    place.write("mine/from windows é.JSON", format!("\u{feff}{}", tools.replace('\n', "\r\n")));
    place.write("mine/utf16.json", utf16);
    place.write("mine/deep/long.gbnf", "\u{feff}# a comment\r\nroot ::= [a-z]{0,5000}\r\n");
    place.write("mine/no root.gbnf", "start ::= \"a\"");
    place.write("mine/notes.txt", "not an input");

    let evidence = place.evidence(&format!("audit --base {OLD} --head {NEW} --suite grammar --cases 1 --inputs mine"));
    let of =
        |file: &str| lines(evidence.findings.iter().filter(|finding| finding.inputs.contains(&format!("mine/{file}"))));
    assert_eq!(
        of("clean.json"),
        [
            r#"regressed at a count written with a fraction: {"type":"string","minLength":5.0} | converts | throws invalid_argument"#
        ]
    );
    assert_eq!((of("from windows é.JSON"), of("utf16.json")), (of("clean.json"), of("clean.json")));
    assert!(of("deep/long.gbnf")[0].contains("at large repetition"));
    assert_eq!(evidence.suites[0].unusable_inputs, ["mine/no root.gbnf"]);
    assert!(!evidence.findings[0].inputs.is_empty(), "the user's own come first");
}

#[test]
fn a_bad_input_is_named_before_anything_is_fetched() {
    let place = Workplace::with_empty_cache();
    place.write("broken.json", "{\n\"type\": }");
    place.write("empty.gbnf", "\n");
    place.write("nested.json", "[".repeat(200));
    place.write("huge.json", " ".repeat(5 << 20));
    place.write("latin.json", b"{\"const\": \"\xE9\"}");
    place.write("other/notes.txt", "");
    for (input, cause) in [
        ("broken.json", "line 2"),
        ("empty.gbnf", "no schema"),
        ("nested.json", "recursion limit"),
        ("huge.json", "4 MiB"),
        ("latin.json", "UTF-8"),
        ("other", ".gbnf"),
        ("absent", "No such file"),
    ] {
        let run = place.run(&format!("audit --base {OLD} --head {NEW} --inputs {input}"));
        assert!(run.code == 2 && run.stderr.contains(input) && run.stderr.contains(cause), "{input}: {}", run.stderr);
    }
}
