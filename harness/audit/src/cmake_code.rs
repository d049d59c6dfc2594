//! What a CMake script says without its comments, spacing and help texts.

use regex::Regex;
use std::sync::LazyLock;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r##"(?s)#[^\n]*|[()\n]|(?:"(?:[^"\\]|\\.)*"|\\.|[^\s()#"\\])+|\S"##).expect("a valid pattern")
});

/// Scripts with bracket arguments or bracket comments are never the same: a `#` or a quote in those is plain text.
pub fn are_same_code(texts: [&str; 2]) -> bool {
    !texts.iter().any(|text| text.contains("[[") || text.contains("[=")) && commands(texts[0]) == commands(texts[1])
}

fn commands(text: &str) -> Vec<Vec<&str>> {
    let (mut commands, mut command, mut depth) = (Vec::new(), Vec::new(), 0);
    for token in TOKEN.find_iter(text).map(|found| found.as_str()).chain(["\n"]) {
        depth += i32::from(token == "(") - i32::from(token == ")");
        match token {
            "\n" if depth == 0 && !command.is_empty() => commands.push(std::mem::take(&mut command)),
            _ if token == "\n" || token.starts_with('#') => {}
            _ if token.starts_with('"') && token.ends_with('"') && is_before_help(&command) => command.push("\"\""),
            _ => command.push(token),
        }
    }
    commands.push(command);
    commands
}

fn is_before_help(command: &[&str]) -> bool {
    matches!(command, ["option", "(", _] | ["set", "(", .., "CACHE", _])
}

#[test]
fn only_comments_spacing_and_help_may_differ() {
    let base = "option(A \"on\" OFF)\nset(B \"1 # x\" CACHE STRING \"b\")\nadd(-DC=\"c\")\n";
    let with = |from, to| are_same_code([base, &base.replacen(from, to, 1)]);
    assert!(
        with("\"on\"", "\n  \"On (or \\\"off\\\")\"") && with("\"b\"", "\"bee\"") && with("\n", " # it's \"\r\n\n")
    );
    for (from, to) in [
        ("OFF", "ON"),
        ("# x", "# y"),
        ("\"on\" ", ""),
        ("=\"c\"", "= \"c\""),
        ("\nadd", " add"),
        ("\nadd", "\n# add"),
        ("\nadd", "\n#[[\nadd"),
        ("\"c\")", "\"c\""),
    ] {
        assert!(!with(from, to), "{from} -> {to}");
    }
}
